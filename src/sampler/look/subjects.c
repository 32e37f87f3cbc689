#include "subjects.h"

#include "pausesample/flow.h"
#include "pausesample/language.h"

#include <string.h>

enum { MAX_LOOPS = 16, LEAST_SEEN = 2, LEAST_SHARE = 5 /* one in so many */ };

typedef struct {
    GHashTable *subjects;
    const Location *lines[MAX_LINES_WATCHED];
    unsigned line_count;
} Census;

static uint64_t offset_of(const Subject *subject)
{
    return subject->loop ?: subject->frame->offset;
}

static guint subject_hash(gconstpointer subject)
{
    return offset_of(subject);
}

static gboolean subject_equal(gconstpointer left, gconstpointer right)
{
    const Subject *a = left, *b = right;
    return a->loop == b->loop && offset_of(a) == offset_of(b) &&
           a->frame->module == b->frame->module && a->frame->build_id == b->frame->build_id;
}

GHashTable *subjects_new(void)
{
    return g_hash_table_new_full(subject_hash, subject_equal, g_free, NULL);
}

static void sight(GHashTable *subjects, const Subject *seen)
{
    Subject *subject = g_hash_table_lookup(subjects, seen);
    if (!subject)
        g_hash_table_add(subjects, subject = g_memdup2(seen, sizeof *seen));
    subject->seen += subject->seen == 0 || subject->last != seen->last;
    subject->last = seen->last;
    subject->last_time = seen->last_time;
    subject->frame = seen->frame;
    subject->sized |= seen->sized;
}

static bool is_c_library(const char *path)
{
    const char *name = strrchr(path, '/') ?: path;
    return g_str_has_prefix(name, "/libc.so") || g_str_has_prefix(name, "/libc-2") ||
           g_str_has_prefix(name, "/libm.so") || g_str_has_prefix(name, "/libpthread") ||
           g_str_has_prefix(name, "/ld-");
}

static bool same_line(const Location *a, const Location *b)
{
    return a->line > 0 && a->line == b->line && a->file == b->file && a->function == b->function;
}

static void count_frame(const Census *census, const Frame *frame, bool calls, Subject seen)
{
    seen.location = frame->location;
    if (seen.location->interpreter || !is_machine_code(seen.location))
        return;
    /* Breakpoints are on one thread. A goroutine moves on, so only its ratios can be measured. */
    for (unsigned i = 0; i < census->line_count && calls && !seen.location->language; i++)
        if (same_line(census->lines[i], seen.location))
            sight(census->subjects, &seen);
    for (const Loop *loop = frame->loop; loop; loop = loop->outer) {
        seen.loop = loop->id;
        seen.sized = loop->size > 0 && !loop->at_least;
        if (!loop->scan && !is_c_library(seen.frame->module))
            sight(census->subjects, &seen);
    }
}

static void count_sample(const Census *census, const Sample *sample, double time)
{
    for (unsigned i = 0, next = 0; i < sample->machine->depth; i++) {
        const MachineFrame *machine = sample->machine->frames[i];
        next += machine->skipped;
        for (unsigned scope = 0; scope < machine->frame_count; scope++, next++)
            if (machine->module)
                count_frame(census, sample->stack->frames[next], scope == 0 && machine->is_return,
                            (Subject){.frame = machine, .last = sample, .last_time = time});
    }
}

/* Returns how many samples are of threads that do something. */
static unsigned count_samples(const Census *census, const Recording *recording)
{
    unsigned working = 0;
    for (unsigned i = 0; i < recording->pauses->len; i++) {
        const Pause *pause = recording_pause(recording, i);
        for (const Sample *sample = pause->samples; sample < pause->samples + pause->sample_count;
             sample++)
            if (sample->machine && (sample->state == THREAD_RUNNING || sample->wakeups > 0)) {
                count_sample(census, sample, pause->time);
                working++;
            }
    }
    return working;
}

/* Code after a call may be reached in other ways, so only the instruction itself counts calls. */
static uint64_t call_before(Space *space, uint64_t return_address)
{
    enum { LONGEST_INSTRUCTION = 16, FURTHEST = 1 << 16 };
    uint64_t address, end;
    if (!space_function_bounds(space, return_address - 1, &address, &end) ||
        return_address - address > FURTHEST)
        return 0;
    for (Instruction instruction; address < return_address; address += instruction.size) {
        uint8_t code[LONGEST_INSTRUCTION];
        size_t size = space_read_constant(space, address, code, sizeof code);
        if (!arch_decode(space_arch(space), code, size, address, &instruction))
            return 0;
        if (address + instruction.size == return_address)
            return instruction.flow == FLOW_CALL || instruction.flow == FLOW_JUMP ? address : 0;
    }
    return 0;
}

static bool find_points(Space *space, Flows *flows, Subject *subject, uint64_t address)
{
    G_STATIC_ASSERT((int)MAX_LOOP_ENTRIES < MAX_BREAKPOINTS);
    LoopProbes probes = {0};
    if (!subject->loop)
        probes.header = call_before(space, address);
    else if (!flows_probes(flows, space, address, &probes))
        return false;
    for (unsigned i = 0; i <= probes.entry_count; i++)
        subject->points[i] = (i < probes.entry_count ? probes.entries[i] : probes.header) -
                             subject->sighting.mapping.start;
    subject->entry_count = probes.entry_count;
    subject->entries_may_skip = probes.entries_may_skip;
    subject->may_be_unrolled = subject->loop && !probes.one_iteration;
    return probes.header != 0;
}

static void locate(Space *space, Flows *flows, void *data)
{
    Subject *subject = data;
    const GArray *mappings = space_image(space)->mappings;
    for (unsigned i = 0; i < mappings->len && !subject->located; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        MachineFrame start = {0};
        if (mapping->executable && strcmp(mapping->path, subject->frame->module) == 0)
            space_identify(space, mapping->start, &start);
        uint64_t into = offset_of(subject) - start.offset;
        if (!start.module || g_strcmp0(start.build_id, subject->frame->build_id) != 0 ||
            into >= mapping->end - mapping->start)
            continue;
        subject->sighting.mapping = *mapping;
        subject->located = find_points(space, flows, subject, mapping->start + into);
    }
}

static bool prepare(Subject *subject, Resolver *resolver)
{
    const Sample *last = subject->last;
    subject->sighting.pid = last->process->pid;
    subject->sighting.tid = last->tid;
    g_strlcpy(subject->sighting.name, last->name ?: "", sizeof subject->sighting.name);
    if (!subject->located && !resolver_examine(resolver, last->process->pid, locate, subject))
        subject->located = false;
    return subject->located;
}

static int compare_subjects(gconstpointer left, gconstpointer right)
{
    const Subject *a = *(Subject *const *)left, *b = *(Subject *const *)right;
    return !a->loop - !b->loop ?: (int)b->seen - (int)a->seen;
}

/* A line's Rate is that of its most seen call. */
static bool is_wanted(const Subject *subject, const GPtrArray *chosen)
{
    for (unsigned i = 0; i < chosen->len && !subject->loop; i++) {
        const Subject *other = chosen->pdata[i];
        if (!other->loop && same_line(other->location, subject->location))
            return false;
    }
    return subject->seen >= LEAST_SEEN &&
           (!subject->loop ||
            (chosen->len < MAX_LOOPS && subject->seen * LEAST_SHARE >= subject->of));
}

GPtrArray *subjects_choose(GHashTable *subjects, Recording *recording, Resolver *resolver,
                           const SamplerOptions *options, double since)
{
    Census census = {subjects, .line_count = 0};
    census.line_count = options->top_lines(recording, options->context, census.lines);
    GHashTableIter each;
    Subject *subject;
    for (g_hash_table_iter_init(&each, subjects);
         g_hash_table_iter_next(&each, (gpointer *)&subject, NULL);)
        subject->seen = 0;
    unsigned working = count_samples(&census, recording);
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (g_hash_table_iter_init(&each, subjects);
         g_hash_table_iter_next(&each, (gpointer *)&subject, NULL);)
        g_ptr_array_add(all, subject);
    g_ptr_array_sort(all, compare_subjects);
    GPtrArray *chosen = g_ptr_array_new();
    for (unsigned i = 0; i < all->len; i++) {
        subject = all->pdata[i];
        subject->of = MAX(working, 1);
        subject->meter = (Meter){0};
        if (subject->last_time >= since && is_wanted(subject, chosen) && prepare(subject, resolver))
            g_ptr_array_add(chosen, subject);
    }
    return chosen;
}
