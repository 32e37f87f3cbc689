#include "dump.h"

#include "pausesample/language.h"

#include <string.h>

Dump dump_begin(Input *input, Recording *recording)
{
    return (Dump){input,
                  recording,
                  cursor_over(input->text, input->size),
                  g_string_new(NULL),
                  .thread = {recording_process(recording, &(Process){.in_dump = true}),
                             .state = THREAD_UNKNOWN},
                  .frames = g_ptr_array_new(),
                  .samples = g_array_new(FALSE, FALSE, sizeof(Sample)),
                  .tids = g_hash_table_new(NULL, NULL),
                  .numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void dump_clear(Dump *dump)
{
    g_string_free(dump->line, TRUE);
    g_ptr_array_unref(dump->frames);
    g_array_unref(dump->samples);
    g_hash_table_unref(dump->tids);
    g_hash_table_unref(dump->numbers);
}

char *dump_next_line(Dump *dump)
{
    if (!dump_check(dump, NULL) || !next_line(&dump->text, dump->line))
        return NULL;
    return (char *)after_spaces(g_strchomp(dump->line->str));
}

unsigned dump_line_number(const Dump *dump)
{
    unsigned number = 1;
    for (const char *c = dump->input->text; c + 1 < (const char *)dump->text.next; c++)
        number += *c == '\n' || (*c == '\r' && c[1] != '\n');
    return number;
}

void dump_pass_over(Dump *dump)
{
    if (dump->unread_lines++ == 0)
        dump->first_unread = dump_line_number(dump);
}

int dump_thread_number(Dump *dump, const char *key)
{
    if (!g_hash_table_contains(dump->numbers, key))
        g_hash_table_insert(dump->numbers, g_strdup(key),
                            GUINT_TO_POINTER(g_hash_table_size(dump->numbers) + 1));
    return GPOINTER_TO_INT(g_hash_table_lookup(dump->numbers, key));
}

bool dump_has_thread(const Dump *dump, int tid)
{
    return g_hash_table_contains(dump->tids, GINT_TO_POINTER(tid));
}

static const char *language_owning(const char *file)
{
    for (unsigned i = 0; language_at(i); i++)
        if (language_at(i)->owns_file && language_at(i)->owns_file(file))
            return language_at(i)->name;
    return NULL;
}

void dump_add_script_frame(Dump *dump, Location location, const GArray *args)
{
    if (location.file && *location.file)
        location.language = language_owning(location.file) ?: location.language;
    dump_add_frame(dump, location, args);
}

void dump_add_frame(Dump *dump, Location location, const GArray *args)
{
    location.unnamed =
        !location.function || !*location.function || strcmp(location.function, "??") == 0;
    if (location.unnamed)
        location.function = NULL;
    if (!location.file || !*location.file)
        location = (Location){.function = location.function,
                              .module = location.module,
                              .language = location.language,
                              .inlined = location.inlined,
                              .unnamed = location.unnamed};
    if (location_is_call_helper(&location))
        return;
    Frame frame = {.location = recording_location(dump->recording, &location),
                   .args = args ? (const Value *)args->data : NULL,
                   .arg_count = args ? args->len : 0};
    g_ptr_array_add(dump->frames, (Frame *)recording_frame(dump->recording, &frame));
}

void dump_mark_last_inlined(Dump *dump)
{
    if (dump->frames->len == 0)
        return;
    gpointer *last = &dump->frames->pdata[dump->frames->len - 1];
    Frame frame = *(const Frame *)*last;
    Location location = *frame.location;
    if (location.inlined)
        return;
    location.inlined = true;
    frame.location = recording_location(dump->recording, &location);
    *last = (Frame *)recording_frame(dump->recording, &frame);
}

static const Stack *take_frames(Dump *dump, unsigned first, const char *cut)
{
    Stack stack = {(const Frame *const *)dump->frames->pdata + first, dump->frames->len - first,
                   cut};
    const Stack *kept = recording_stack(dump->recording, &stack);
    g_ptr_array_set_size(dump->frames, first);
    return kept;
}

void dump_take_kernel_frames(Dump *dump, unsigned first)
{
    if (first < dump->frames->len)
        dump->thread.kernel = take_frames(dump, first, NULL);
}

bool dump_passes_through(const Dump *dump, unsigned depth, const char *const *parts)
{
    for (unsigned i = 0; i < MIN(depth, dump->frames->len); i++)
        if (contains_any(((const Frame *)dump->frames->pdata[i])->location->function, parts))
            return true;
    return false;
}

void dump_set_wait(Dump *dump, Call call)
{
    dump->thread.state = THREAD_WAITING;
    dump->thread.call = recording_call(dump->recording, &call);
}

static void guess_state(Dump *dump)
{
    Call call = wait_shown_by(dump->thread.stack);
    if (call.name || dump->thread.state == THREAD_WAITING)
        dump_set_wait(dump, call.name ? call : (Call){.name = CALL_BLOCKED});
    else
        dump->thread.state = THREAD_RUNNING;
}

bool dump_take_thread(Dump *dump, Sample *sample)
{
    Sample *thread = &dump->thread;
    thread->stack =
        dump->frames->len > 0 ? take_frames(dump, 0, dump->cut) : g_steal_pointer(&thread->kernel);
    if (thread->stack && thread->state != THREAD_RUNNING && !thread->call)
        guess_state(dump);
    *sample = *thread;
    *thread = (Sample){sample->process, .state = THREAD_UNKNOWN};
    dump->cut = NULL;
    return sample->stack;
}

static void add_pauses(Dump *dump, unsigned times)
{
    Spent *spent = dump->input->spent;
    const Sample *samples = (const Sample *)dump->samples->data;
    if (dump->samples->len == 0)
        return;
    for (unsigned i = 0; i < dump->samples->len; i++)
        spent->work +=
            work_of_stack(samples[i].stack) + (uint64_t)times * work_of_sample(&samples[i], i);
    spent->pauses += times;
    for (unsigned i = 0; i < times && spent->pauses <= MAX_STORED_PAUSES; i++)
        recording_add_pause(dump->recording, 0, samples, dump->samples->len);
    g_array_set_size(dump->samples, 0);
    g_hash_table_remove_all(dump->tids);
}

void dump_end_thread(Dump *dump)
{
    Sample sample;
    gpointer index;
    if (!dump_take_thread(dump, &sample))
        return;
    if (g_hash_table_lookup_extended(dump->tids, GINT_TO_POINTER(sample.tid), NULL, &index)) {
        Sample *earlier = &g_array_index(dump->samples, Sample, GPOINTER_TO_UINT(index));
        if (dump->one_instant) {
            *earlier = sample.stack->depth >= earlier->stack->depth ? sample : *earlier;
            return;
        }
        add_pauses(dump, 1);
    }
    g_hash_table_insert(dump->tids, GINT_TO_POINTER(sample.tid),
                        GUINT_TO_POINTER(dump->samples->len));
    g_array_append_val(dump->samples, sample);
}

void dump_end_pause(Dump *dump, unsigned times)
{
    dump_end_thread(dump);
    add_pauses(dump, times);
}

bool dump_check(const Dump *dump, GError **error)
{
    return budget_check(dump->input->spent, dump->input->name, error);
}

bool dump_refuse(const char *name, GError **error)
{
    return fail(error,
                "%s is not a recording and holds no stacks. Expected a file from --save, the "
                "output of gdb's `bt` or `thread apply all bt` (lines like `#0 f (x=1) at a.c:3`), "
                "of eu-stack, jstack, `perf script`, `py-spy dump`, faulthandler, Austin, bpftrace "
                "or DTrace, a goroutine dump, or folded stacks (`main;f 12`).",
                name);
}

bool dump_finish(Dump *dump, GError **error)
{
    dump_end_pause(dump, 1);
    dump->recording->pauses_wanted = dump->recording->pauses->len;
    if (dump->unread_lines == 1)
        recording_add_note(dump->recording, "Line %u of %s could not be read, and is left out.",
                           dump->first_unread, dump->input->name);
    else if (dump->unread_lines > 1)
        recording_add_note(dump->recording,
                           "Line %u of %s and %u more could not be read, and are left out.",
                           dump->first_unread, dump->input->name, dump->unread_lines - 1);
    return dump_check(dump, error) &&
           (dump->recording->pauses->len > 0 || dump_refuse(dump->input->name, error));
}
