#include "guard.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { BULK_BYTES = 4 * ARCH_PAGE_SIZE };

bool guard_has_seccomp(int task_fd, pid_t tid)
{
    char status[PROC_TEXT_SIZE];
    return task_read(task_fd, tid, "status", status) && proc_field(status, "Seccomp", 10) != 0;
}

static bool fd_is(int task_fd, pid_t tid, uint64_t fd, const char *name)
{
    g_autofree char *link = task_fd_link(task_fd, tid, fd);
    return g_strcmp0(link, name) == 0;
}

bool guard_stop_is_harmless(int task_fd, pid_t tid, const Syscall *call)
{
    CallTraits traits = arch_syscall_traits(call);
    bool resumes =
        traits & CALL_RESUMES || (traits & CALL_RESUMES_ON_PIPE &&
                                  (task_fd_type(task_fd, tid, call->args[0]) == S_IFIFO ||
                                   fd_is(task_fd, tid, call->args[0], "anon_inode:inotify")));
    /* A filter may forbid restart_syscall, which only a stopped thread makes. */
    return resumes && !guard_has_seccomp(task_fd, tid);
}

bool guard_call_is_fragile(int task_fd, pid_t tid, const Syscall *call)
{
    if (!(arch_syscall_traits(call) & CALL_FALLS_SHORT))
        return false;
    /* Only a fatal signal ends a plain write to a disk early. */
    return call->number == SYS_sendfile || call->number == SYS_splice ||
           task_fd_type(task_fd, tid, call->args[0]) != S_IFREG;
}

bool guard_moves_bulk(int task_fd, pid_t tid, const TaskStat *stat)
{
    char io[PROC_TEXT_SIZE];
    if (stat->system_ticks <= 2 * stat->user_ticks + 1 || !task_read(task_fd, tid, "io", io))
        return false;
    return proc_field(io, "rchar", 10) > proc_field(io, "syscr", 10) * BULK_BYTES ||
           proc_field(io, "wchar", 10) > proc_field(io, "syscw", 10) * BULK_BYTES;
}

static bool is_nonblocking(int task_fd, pid_t tid, uint64_t fd)
{
    char name[32], info[PROC_TEXT_SIZE];
    snprintf(name, sizeof name, "fdinfo/%d", (int)fd);
    return task_read(task_fd, tid, name, info) && proc_field(info, "flags", 8) & O_NONBLOCK;
}

bool guard_fell_short(int task_fd, pid_t tid, const Syscall *call, int64_t result)
{
    if (result <= 0 || (uint64_t)result >= arch_syscall_size(call))
        return false;
    uint64_t fd = call->args[0];
    if (call->number == SYS_getrandom)
        return true;
    /* Most reads are short by nature. These devices never run dry. */
    if (call->number == SYS_read || call->number == SYS_pread64)
        return fd_is(task_fd, tid, fd, "/dev/zero") || fd_is(task_fd, tid, fd, "/dev/urandom") ||
               fd_is(task_fd, tid, fd, "/dev/random");
    return guard_call_is_fragile(task_fd, tid, call) && !is_nonblocking(task_fd, tid, fd);
}
