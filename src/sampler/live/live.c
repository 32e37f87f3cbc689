#include "live.h"

#include "cpu_limits.h"
#include "wire.h"

typedef struct {
    SnapshotSource source;
    Helper *helper;
    Receiver *receiver;
    CpuLimits *limits;
    bool has_command, joined;
    char *failure;
} LiveSource;

static char *explain_death(int signal)
{
    if (signal == SIGKILL)
        return g_strdup("the process that takes the pauses was killed by SIGKILL. If nobody sent "
                        "that, memory or CPU time ran out: see `dmesg` and `ulimit -t`.");
    return g_strdup_printf("the process that takes the pauses crashed (%s). Check `ulimit -a` for "
                           "a low limit; otherwise this is a bug in pausesample.",
                           signal ? g_strsignal(signal) : "it exited in mid-run");
}

static Event next_event(SnapshotSource *source)
{
    LiveSource *live = (LiveSource *)source;
    Event event;
    if (!receiver_next(live->receiver, &event)) {
        live->joined = true;
        live->failure = explain_death(helper_join(live->helper));
    } else if (event.kind == EVENT_FAILURE) {
        live->failure = g_strdup(event.failure);
        /* The command's status is still to come. */
        while (live->has_command && event.kind != EVENT_END &&
               receiver_next(live->receiver, &event))
            g_clear_pointer(&event.thread, thread_snapshot_free);
    }
    return live->failure ? (Event){EVENT_FAILURE, .failure = live->failure} : event;
}

static size_t read_late(SnapshotSource *source G_GNUC_UNUSED, pid_t pid, uint64_t address,
                        void *out, size_t size, bool *late)
{
    size_t count = target_read_live(pid, address, out, size);
    *late |= count > 0;
    return count;
}

static char *name_socket(SnapshotSource *source G_GNUC_UNUSED, pid_t pid, uint64_t inode,
                         bool *connected)
{
    return target_socket_name(pid, inode, connected);
}

static void observe_limits(SnapshotSource *source, const Pause *pause)
{
    cpu_limits_observe(((LiveSource *)source)->limits, pause);
}

static void finish_helper(SnapshotSource *source, Recording *recording)
{
    LiveSource *live = (LiveSource *)source;
    if (!live->joined)
        helper_join(live->helper);
    cpu_limits_finish(live->limits, recording);
}

static char *read_kernel_symbols(SnapshotSource *source G_GNUC_UNUSED)
{
    char *text = NULL;
    g_file_get_contents("/proc/kallsyms", &text, NULL, NULL);
    return text;
}

SnapshotSource *live_source_new(Helper *helper, bool has_command)
{
    LiveSource *live = g_new(LiveSource, 1);
    *live = (LiveSource){
        {next_event, read_late, name_socket, observe_limits, finish_helper, read_kernel_symbols},
        helper,
        receiver_new(helper->socket, &helper->command),
        cpu_limits_new(),
        .has_command = has_command};
    return &live->source;
}

void live_source_free(SnapshotSource *source)
{
    LiveSource *live = (LiveSource *)source;
    receiver_free(live->receiver);
    g_free(live->failure);
    g_free(live);
}
