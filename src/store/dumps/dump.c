#include "dump.h"

#include <string.h>

/* A dump does not say whether a thread runs, but its innermost function tells a wait. */
static const Call *call_of(Recording *recording, const Location *innermost)
{
    static const char *const waits[] = {
        "epoll_wait", "epoll_pwait",     "poll",  "ppoll",     "select", "accept", "accept4",
        "nanosleep",  "clock_nanosleep", "pause", "wait4",     "waitid", "read",   "recvfrom",
        "recvmsg",    "io_getevents",    "fsync", "fdatasync", NULL};
    static const char *const aliases[][2] = {{"select_nocancel", "select"},
                                             {"pselect", "pselect6"},
                                             {"pselect64", "pselect6"},
                                             {"nanosleep_nocancel", "nanosleep"},
                                             {"waitpid", "wait4"},
                                             {"sigsuspend", "rt_sigsuspend"},
                                             {"sigtimedwait", "rt_sigtimedwait"},
                                             {"sigwait", "rt_sigtimedwait"},
                                             {"do_sigwait", "rt_sigtimedwait"},
                                             {"sigwaitinfo", "rt_sigtimedwait"},
                                             {"read_nocancel", "read"},
                                             {"recv", "recvfrom"},
                                             {"pthread_join", "futex"},
                                             {"sem_wait", "futex"}};
    static const char *const futex_waits[] = {
        "futex_wait",          "futex_abstimed_wait", "futex_reltimed_wait",    "lll_lock_wait",
        "lll_mutex_lock_wait", "pthread_cond_wait",   "pthread_cond_timedwait", NULL};
    const char *name = innermost->function ?: "";
    bool in_libc = !innermost->file || strstr(innermost->file, "sysdeps/") ||
                   strstr(innermost->file, "nptl/") || *name == '_';
    name += strspn(name, "_");
    name += g_str_has_prefix(name, "libc_") ? strlen("libc_") : 0;
    if (in_libc && g_strv_contains(waits, name))
        return recording_call(recording, &(Call){.name = name});
    for (size_t i = 0; in_libc && i < G_N_ELEMENTS(aliases); i++)
        if (strcmp(name, aliases[i][0]) == 0)
            return recording_call(recording, &(Call){.name = aliases[i][1]});
    bool in_futex = in_libc && starts_with_any(name, futex_waits);
    return in_futex ? recording_call(recording, &(Call){.name = "futex"}) : NULL;
}

/* syscall() says nothing itself; libaio and std::sync call it to wait. */
static const Call *call_of_stack(Recording *recording, const Stack *stack)
{
    const Location *innermost = stack->frames[0]->location;
    if (g_strcmp0(innermost->function, "syscall") != 0 || stack->depth < 2)
        return call_of(recording, innermost);
    const Location *caller = stack->frames[1]->location;
    if (caller->module && strstr(caller->module, "libaio"))
        return recording_call(recording, &(Call){.name = "io_getevents"});
    return caller->function && strstr(caller->function, "futex_wait")
               ? recording_call(recording, &(Call){.name = "futex"})
               : NULL;
}

Dump dump_begin(Input *input, Recording *recording)
{
    return (Dump){input,
                  recording,
                  .thread.process = recording_process(recording, &(Process){0}),
                  .frames = g_ptr_array_new(),
                  .samples = g_array_new(FALSE, FALSE, sizeof(Sample)),
                  .tids = g_hash_table_new(NULL, NULL)};
}

void dump_clear(Dump *dump)
{
    g_ptr_array_unref(dump->frames);
    g_array_unref(dump->samples);
    g_hash_table_unref(dump->tids);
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
    location.inlined = true;
    frame.location = recording_location(dump->recording, &location);
    *last = (Frame *)recording_frame(dump->recording, &frame);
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
    Sample sample = dump->thread;
    if (dump->frames->len > 0) {
        if (g_hash_table_contains(dump->tids, GINT_TO_POINTER(sample.tid)))
            add_pauses(dump, 1);
        sample.stack =
            recording_stack(dump->recording, &(Stack){(const Frame *const *)dump->frames->pdata,
                                                      dump->frames->len, dump->cut});
        sample.call = call_of_stack(dump->recording, sample.stack);
        sample.state = sample.call ? THREAD_WAITING : THREAD_RUNNING;
        g_array_append_val(dump->samples, sample);
        g_hash_table_add(dump->tids, GINT_TO_POINTER(sample.tid));
    }
    g_ptr_array_set_size(dump->frames, 0);
    dump->thread = (Sample){.process = sample.process};
    dump->cut = NULL;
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
                "of eu-stack, or folded stacks (`main;f 12`).",
                name);
}

bool dump_finish(Dump *dump, GError **error)
{
    dump_end_pause(dump, 1);
    dump->recording->pauses_wanted = dump->recording->pauses->len;
    return dump_check(dump, error) &&
           (dump->recording->pauses->len > 0 || dump_refuse(dump->input->name, error));
}
