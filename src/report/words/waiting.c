#include "waiting.h"

#include "wording.h"

#include <math.h>

static const struct {
    const char *name, *words;
} PEER_STATES[] = {
    [PEER_UNKNOWN] = {NULL, NULL},
    [PEER_BUSY] = {"busy", "was busy"},
    [PEER_WAITING] = {"waiting", "was waiting too"},
    [PEER_STOPPED] = {"stopped", "was stopped by a signal"},
    [PEER_NOT_ACCEPTING] = {"not_accepting", "had not yet accepted the connection"},
    [PEER_AWAITS_EXIT] = {"awaits_exit", "was waiting for this process to exit"},
    [PEER_CANNOT_WRITE] = {"cannot_write",
                           "was blocked on a full pipe that this process does not read"},
    [PEER_CANNOT_READ] = {"cannot_read", "was reading from a pipe that this process keeps open"},
};

char *shared_thing(const Recording *recording)
{
    return g_strdelimit(g_strconcat("the ", recording->event ?: "time", NULL), "-", ' ');
}

static bool is_sampled(const Analysis *analysis, int pid)
{
    for (unsigned i = 0; i < analysis->processes->len; i++)
        if (((const Process *)analysis->processes->pdata[i])->pid == pid)
            return true;
    return false;
}

char *counterpart_label(const Analysis *analysis, const Finding *finding)
{
    const Counterpart *other = &finding->counterpart;
    if (!other->call)
        return NULL;
    int pid = other->call->end.pid;
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%s (pid %d%s)", other->call->peer ?: "?", pid,
                    other->several ? " and others" : "");
    if (pid == finding->process->pid)
        g_string_append(out, ", the same process");
    else if (other->state != PEER_UNKNOWN)
        g_string_append_printf(out, ", which %s on %u of %u samples",
                               PEER_STATES[other->state].words, other->in_state, other->samples);
    g_string_append_c(out, '.');
    if (!is_sampled(analysis, pid) && !finding->stuck && !analysis->recording->command_seconds)
        g_string_append_printf(out, " `pausesample -p %d` shows why.", pid);
    return g_string_free(out, FALSE);
}

char *tasks_label(const Finding *finding)
{
    const TaskFacts *tasks = &finding->tasks;
    if (tasks->serial)
        return g_strdup(
            "Only one is under way at a time: each pass of the loop waits for its own.");
    if (tasks->most_tasks > 1)
        return g_strdup_printf("Up to %u tasks wait here at once.", tasks->most_tasks);
    if (!finding_stalls_tasks(finding))
        return NULL;
    if (tasks->most_ready == 0)
        return g_strdup(
            "It stalls the event loop. No task was seen ready, but any input had to wait.");
    return g_strdup_printf("It stalls the event loop, with %s%u task%s ready behind it.",
                           tasks->most_ready > 1 ? "up to " : "", tasks->most_ready,
                           plural(tasks->most_ready));
}

static void append_faults(GString *out, double rate, const char *kind)
{
    g_autofree char *count = count_label(rate);
    append_separator(out, ", ");
    g_string_append_printf(out, "%s %s page faults a second", count, kind);
}

char *kernel_label(const Finding *finding)
{
    enum { FEW_MINOR_FAULTS = 1000 };
    const KernelWork *work = &finding->kernel;
    g_autoptr(GString) rates = g_string_new(NULL);
    if (!work->notable)
        return NULL;
    if (work->minor_faults >= FEW_MINOR_FAULTS)
        append_faults(rates, work->minor_faults, "minor");
    if (work->major_faults >= 1)
        append_faults(rates, work->major_faults, "major");
    if (work->system_share > 0) {
        append_separator(rates, ", and ");
        g_string_append_printf(rates, "%.0f%% system time", work->system_share * 100);
    }
    GString *out = g_string_new(NULL);
    if (work->disk_waits > 0)
        g_string_printf(out, "It waited for a disk on %u of its %u samples.", work->disk_waits,
                        finding->step.samples);
    if (rates->len > 0) {
        append_separator(out, " ");
        g_string_append_printf(out, "Its thread%s had about %s.", plural(finding->thread_count),
                               rates->str);
    }
    if (work->swapped_kb > 0 && work->major_faults >= 1)
        g_string_append_printf(out, " %.1f MB of the process is swapped out.",
                               (double)work->swapped_kb * 1024 / 1e6);
    return g_string_free(out, out->len == 0);
}

char *kernel_frames_label(const KernelWork *work)
{
    GString *out = g_string_new(NULL);
    for (unsigned i = 0; i < work->frame_count; i++) {
        append_separator(out, " > ");
        g_string_append(out, work->frames[i]);
    }
    return g_string_free(out, out->len == 0);
}

char *busy_children_label(const Analysis *analysis)
{
    const BusyChildren *children = &analysis->busy_children;
    if (!children->process)
        return NULL;
    g_autofree char *command =
        analysis->recording->command_seconds
            ? g_strdup("leave out --no-children")
            : g_strdup_printf("pausesample --children -p %d", children->process->pid);
    return g_strdup_printf(
        "On %u of %u pauses it only waited, while %s%u child process%s busy. To see why: %s",
        children->seen, analysis->recording->pauses->len, children->most > 1 ? "up to " : "",
        children->most, children->most > 1 ? "es were" : " was", command);
}

void append_circumstances(GString *out, const Sample *sample)
{
    const Call *call = sample->call;
    g_autoptr(GString) more = g_string_new(NULL);
    if (call && call->end.pid)
        g_string_append_printf(more, ", for %s (pid %d)", call->peer ?: "?", call->end.pid);
    if (sample->holds_gil)
        g_string_append(more, ", holding the GIL");
    if (sample->ready_tasks)
        g_string_append_printf(more, ", with %u task%s ready", sample->ready_tasks,
                               plural(sample->ready_tasks));
    for (unsigned i = 0; sample->kernel && i < sample->kernel->depth; i++)
        g_string_append_printf(more, "%s%s", i ? " < " : ", in the kernel at ",
                               sample->kernel->frames[i]->location->function ?: "??");
    g_string_append(out, more->str + (out->len == 0 && more->len > 0 ? sizeof "," : 0));
}

json_t *peer_json(const Call *call)
{
    if (!call || !call->end.pid)
        return NULL;
    return json_pack("{s:i, s:s?, s:s?}", "pid", call->end.pid, "name", call->peer, "state",
                     PEER_STATES[call->end.state].name);
}

static json_t *kernel_json(const Finding *finding)
{
    const KernelWork *work = &finding->kernel;
    if (!work->notable && work->frame_count == 0)
        return NULL;
    json_t *frames = json_array();
    for (unsigned i = work->frame_count; i-- > 0;)
        json_array_append_new(frames, json_string(work->frames[i]));
    g_autofree char *why = kernel_label(finding);
    return json_pack("{s:f, s:f, s:o?, s:i, s:I, s:o, s:s?}", "minor_faults_per_second",
                     round(work->minor_faults), "major_faults_per_second",
                     round(work->major_faults), "system_share",
                     work->system_share > 0 ? json_real(round(work->system_share * 100) / 100)
                                            : NULL,
                     "disk_waits", work->disk_waits, "swapped_kb", (json_int_t)work->swapped_kb,
                     "frames", frames, "why", why);
}

json_t *finding_waits_json(const Analysis *analysis, const Finding *finding)
{
    const TaskFacts *facts = &finding->tasks;
    json_t *peer = peer_json(finding->counterpart.call);
    g_autofree char *other = counterpart_label(analysis, finding), *why = tasks_label(finding);
    if (peer)
        json_object_update_new(peer, json_pack("{s:s?, s:s}", "state",
                                               PEER_STATES[finding->counterpart.state].name, "why",
                                               other));
    json_t *tasks =
        facts->awaiting || finding_stalls_tasks(finding)
            ? json_pack("{s:i, s:b, s:b, s:i, s:s?}", "awaiting", facts->most_tasks, "serial",
                        facts->serial, "stalls_loop", finding_stalls_tasks(finding), "ready",
                        facts->most_ready, "why", why)
            : NULL;
    return json_pack("{s:o?, s:o?, s:o?}", "peer", peer, "tasks", tasks, "kernel",
                     kernel_json(finding));
}
