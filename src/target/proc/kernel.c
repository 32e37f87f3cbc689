#include "kernel.h"

#include <string.h>
#include <unistd.h>

KernelCounts kernel_counts(int task_fd, pid_t tid, const TaskStat *stat, const KernelCounts *last)
{
    uint64_t ticks_per_s = sysconf(_SC_CLK_TCK);
    g_autofree char *status =
        stat->major_faults > last->major_faults ? task_text(task_fd, tid, "status") : NULL;
    return (KernelCounts){
        stat->minor_faults, stat->major_faults, stat->user_ticks * 1000 / ticks_per_s,
        stat->system_ticks * 1000 / ticks_per_s, proc_field(status, "VmSwap", 10)};
}

/* Only root gets the whole stack, in lines like "[<0>] name+0x1c/0x40". Others get its top. */
char *kernel_sleep_frames(int task_fd, pid_t tid)
{
    g_autofree char *stack = task_text(task_fd, tid, "stack");
    GString *frames = g_string_new(NULL);
    for (const char *name = stack ?: ""; (name = strstr(name, "] ")); name++)
        g_string_append_printf(frames, "%.*s\n", (int)strcspn(name + 2, "+\n"), name + 2);
    g_autofree char *top = frames->len == 0 ? task_text(task_fd, tid, "wchan") : NULL;
    if (top && *top && *top != '0')
        g_string_append_printf(frames, "%s\n", top);
    return g_string_free(frames, frames->len == 0);
}
