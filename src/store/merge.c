/* Ids stay as they were seen. A pause holds the threads of one run only, so equal ids in
 * different runs never meet in one. */
#include "pausesample/store.h"

#include "redact.h"

#include <math.h>
#include <string.h>

typedef struct {
    Recording *whole;
    Redactor *redactor; /* NULL unless values are left out */
    unsigned parts;
    double runs;           /* of a whole command; a part may have been merged itself */
    GHashTable *copies;    /* a frame or stack of the current part -> the whole's */
    GHashTable *disagreed; /* files whose text differs between the parts */
} Merger;

static const Loop *copy_loop(Recording *whole, const Loop *loop)
{
    if (!loop)
        return NULL;
    Loop own = *loop;
    own.outer = copy_loop(whole, loop->outer);
    return recording_loop(whole, &own);
}

static const Frame *copy_frame(Merger *merger, const Frame *frame)
{
    const Frame *copy = g_hash_table_lookup(merger->copies, frame);
    if (!copy) {
        Frame own = *frame;
        own.location = recording_location(merger->whole, frame->location);
        own.loop = copy_loop(merger->whole, frame->loop);
        own.arg_count = merger->redactor ? 0 : frame->arg_count;
        copy = recording_frame(merger->whole, &own);
        g_hash_table_insert(merger->copies, (void *)frame, (void *)copy);
    }
    return copy;
}

static const Stack *copy_stack(Merger *merger, const Stack *stack)
{
    const Stack *copy = g_hash_table_lookup(merger->copies, stack);
    if (!copy) {
        g_autofree const Frame **frames = g_new(const Frame *, stack->depth);
        for (unsigned i = 0; i < stack->depth; i++)
            frames[i] = copy_frame(merger, stack->frames[i]);
        Stack own = *stack;
        own.frames = frames;
        copy = recording_stack(merger->whole, &own);
        g_hash_table_insert(merger->copies, (void *)stack, (void *)copy);
    }
    return copy;
}

static const MachineStack *copy_machine_stack(Merger *merger, const MachineStack *stack)
{
    const MachineStack *copy = g_hash_table_lookup(merger->copies, stack);
    if (stack && !copy) {
        g_autofree const MachineFrame **frames = g_new(const MachineFrame *, stack->depth);
        for (unsigned i = 0; i < stack->depth; i++) {
            frames[i] = g_hash_table_lookup(merger->copies, stack->frames[i])
                            ?: recording_machine_frame(merger->whole, stack->frames[i]);
            g_hash_table_insert(merger->copies, (void *)stack->frames[i], (void *)frames[i]);
        }
        copy =
            recording_machine_stack(merger->whole, &(MachineStack){frames, .depth = stack->depth});
        g_hash_table_insert(merger->copies, (void *)stack, (void *)copy);
    }
    return copy;
}

static const Call *copy_call(Merger *merger, const Call *call)
{
    if (!call)
        return NULL;
    return merger->redactor ? redactor_call(merger->redactor, call, merger->parts)
                            : recording_call(merger->whole, call);
}

static const Process *copy_process(Merger *merger, const Process *process)
{
    return merger->redactor ? redactor_process(merger->redactor, process)
                            : recording_process(merger->whole, process);
}

static void copy_pause(Merger *merger, const Pause *pause, double start)
{
    g_autofree Sample *samples = g_memdup2(pause->samples, pause->sample_count * sizeof *samples);
    for (unsigned s = 0; s < pause->sample_count; s++) {
        Sample *sample = &samples[s];
        sample->process = copy_process(merger, sample->process);
        sample->stack = copy_stack(merger, sample->stack);
        sample->kernel = sample->kernel ? copy_stack(merger, sample->kernel) : NULL;
        sample->machine = copy_machine_stack(merger, sample->machine);
        sample->call = copy_call(merger, sample->call);
        sample->name = recording_text(merger->whole, sample->name);
        sample->loading = recording_text(merger->whole, sample->loading);
    }
    recording_add_pause(merger->whole, start + pause->time, samples, pause->sample_count);
}

static void copy_sources(Merger *merger, const Recording *part)
{
    g_autoptr(GArray) sources = recording_list_sources(part);
    for (unsigned i = 0; i < sources->len; i++) {
        const SourceLine *source = &g_array_index(sources, SourceLine, i);
        const char *file = recording_text(merger->whole, source->file);
        const char *known = recording_source(merger->whole, file, source->line);
        if (known && strcmp(known, source->text) != 0 &&
            g_hash_table_add(merger->disagreed, (char *)file)) {
            g_hash_table_remove(merger->whole->sources, file);
            recording_add_note(merger->whole,
                               "%s differs between the recordings, so its lines may not match and "
                               "none is quoted. `pausesample diff` compares two versions.",
                               file);
        }
        if (!g_hash_table_contains(merger->disagreed, file))
            recording_set_source(merger->whole, source);
    }
}

static void add_count(Recording *whole, CallCount count)
{
    count.function = recording_text(whole, count.function);
    count.process = recording_text(whole, count.process);
    count.caveat = recording_text(whole, count.caveat);
    g_array_append_val(whole->counts, count);
}

static void add_progress(Recording *whole, FileProgress file, double start)
{
    file.path = recording_text(whole, file.path);
    file.first_time += start;
    file.last_time += start;
    if (file.last_time > file.first_time)
        g_array_append_val(whole->progress, file);
}

static void add_totals(Merger *merger, const Recording *part)
{
    Recording *whole = merger->whole;
    bool first = merger->parts++ == 0;
    whole->pauses_wanted = MIN((uint64_t)whole->pauses_wanted + part->pauses_wanted, INT_MAX);
    if (part->seconds > 0) /* dumps of one process make one run together */
        whole->merged_runs = MIN((uint64_t)whole->merged_runs + MAX(part->merged_runs, 1), INT_MAX);
    whole->seconds += part->seconds;
    whole->event = recording_text(whole, part->event);
    whole->system = first || g_strcmp0(whole->system, part->system) == 0
                        ? recording_text(whole, part->system)
                        : NULL;
    whole->weighted |= part->weighted;
    whole->events += part->events;
    whole->stopped_us += part->stopped_us;
    whole->cpus = MAX(whole->cpus, part->cpus);
    recording_add_quota(whole, part->quota);
    whole->whole_command = (first || whole->whole_command) && part->whole_command;
    if (first || whole->ending == ENDED_ON_SCHEDULE || part->ending == ENDED_BY_USER ||
        part->ending == ENDED_BY_FAILURE)
        whole->ending = part->ending;
    merger->runs += part->command_seconds > 0 ? part->seconds / part->command_seconds : 1;
    /* The mean run, so that a diff can set three runs against one. */
    whole->command_seconds = first ? part->command_seconds
                             : whole->whole_command && merger->runs > 0
                                 ? whole->seconds / merger->runs
                                 : 0;
}

static void add_part(Merger *merger, const Recording *part)
{
    Recording *whole = merger->whole;
    double start = whole->seconds;
    if (whole->pauses->len > 0)
        start = fmax(start, recording_pause(whole, whole->pauses->len - 1)->time);
    for (unsigned p = 0; p < part->pauses->len; p++)
        copy_pause(merger, recording_pause(part, p), start);
    g_hash_table_remove_all(merger->copies);
    for (unsigned i = 0; i < part->notes->len; i++)
        recording_add_note(whole, "%s", (const char *)part->notes->pdata[i]);
    for (unsigned i = 0; i < part->counts->len; i++)
        add_count(whole, g_array_index(part->counts, CallCount, i));
    for (unsigned i = 0; i < part->rates->len; i++) {
        Rate rate = g_array_index(part->rates, Rate, i);
        rate.location = recording_location(whole, rate.location);
        g_array_append_val(whole->rates, rate);
    }
    for (unsigned i = 0; i < part->packages->len; i++)
        recording_add_package(whole, g_array_index(part->packages, Package, i));
    for (unsigned i = 0; i < part->outlines->len; i++)
        recording_add_outline(whole, g_array_index(part->outlines, Outline, i));
    for (unsigned i = 0; i < part->progress->len && !merger->redactor; i++)
        add_progress(whole, g_array_index(part->progress, FileProgress, i), start);
    copy_sources(merger, part);
    add_totals(merger, part);
}

Recording *store_merge(Recording *const *parts, unsigned count, bool no_values)
{
    Recording *whole = recording_new();
    g_autoptr(Redactor) redactor = no_values ? redactor_new(whole) : NULL;
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) disagreed = g_hash_table_new(NULL, NULL);
    Merger merger = {whole, redactor, .copies = copies, .disagreed = disagreed};
    for (unsigned i = 0; i < count; i++)
        add_part(&merger, parts[i]);
    recording_sort_progress(whole);
    if (count > 1)
        recording_add_note(
            whole, "%u recordings are merged, one after the other. Every pause weighs the same.",
            count);
    return whole;
}
