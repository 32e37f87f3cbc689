#include "guard.h"

#include "restart.h"

#include <string.h>
#include <unistd.h>

/* The kernel copies between files through a pipe of this size, and heeds signals between two. */
#define PIPE_BYTES (16 * (uint64_t)getpagesize())

static const char *const ENDLESS[] = {"/dev/zero", "/dev/full", "/dev/urandom", "/dev/random",
                                      NULL};

static bool may_fall_short(int task_fd, pid_t tid, const Syscall *call)
{
    /* Only a fatal signal ends a plain write to a disk early. */
    return call->traits & CALL_FALLS_SHORT &&
           (call->traits & CALL_COPIES || task_fd_type(task_fd, tid, call->args[0]) != S_IFREG);
}

void guard_note_sleep(Guard *guard, int task_fd, pid_t tid, const Syscall *call)
{
    guard->seen = guard->seen || may_fall_short(task_fd, tid, call);
}

static bool has_endless_source(int task_fd, pid_t tid)
{
    g_autoptr(GArray) sources = task_fds_to(task_fd, tid, ENDLESS);
    return sources && sources->len > 0;
}

/* sendfile and copy_file_range count as a read and a write at once. A loop of reads and writes
 * gives itself away sooner or later, by being caught between the two. */
void guard_note_counts(Guard *guard, const Arch *arch, int task_fd, pid_t tid, const TaskStat *stat)
{
    g_autofree char *io = task_text(task_fd, tid, "io");
    uint64_t read = proc_field(io, "rchar", 10) - guard->read_bytes,
             written = proc_field(io, "wchar", 10) - guard->written_bytes,
             writes = proc_field(io, "syscw", 10) - guard->writes;
    uint64_t reads = proc_field(io, "syscr", 10) - guard->reads;
    if (!io)
        return;
    bool bulk = written > writes * PIPE_BYTES;
    if (!guard->has_counts) {
        guard->suspected = bulk && stat->system_ticks >= stat->user_ticks;
    } else if (read > 0 || written > 0) {
        guard->reads_apart_from_writes |= MAX(read, written) - MIN(read, written) >= PIPE_BYTES;
        /* A write to /dev/null is too quick ever to be caught. */
        guard->suspected = bulk && !guard->reads_apart_from_writes &&
                           !task_fd_is(task_fd, tid, STDOUT_FILENO, "/dev/null");
    } else if (stat->user_ticks > 2 * stat->system_ticks + 1) {
        guard->suspected = false;
    }
    /* Such a read could not be made again. It is counted only when it is over. */
    bool may_read_much = read > reads * SMALLEST_PAGE || ((reads == 0 || !guard->has_counts) &&
                                                          stat->system_ticks > stat->user_ticks);
    guard->suspected |= arch->rewinding && may_read_much && has_endless_source(task_fd, tid);
    guard->has_counts = true;
    guard->reads += reads;
    guard->read_bytes += read;
    guard->written_bytes += written;
    guard->writes += writes;
}

bool guard_source_is_endless(int task_fd, pid_t tid, const Syscall *call)
{
    if (!(call->traits & CALL_READS))
        return call->id == SYSCALL_GETRANDOM;
    g_autofree char *link = task_fd_link(task_fd, tid, call->args[0]);
    return link && g_strv_contains(ENDLESS, link);
}

/* The transfers that a stop ends even though they never sleep. */
static bool ends_while_busy(const Arch *arch, int task_fd, pid_t tid, const Syscall *call)
{
    uint64_t size = call->size;
    if (call->traits & CALL_COPIES)
        return size > PIPE_BYTES;
    if (call->id == SYSCALL_WRITE)
        return size > SMALLEST_PAGE && task_fd_type(task_fd, tid, call->args[0]) == S_IFCHR &&
               !task_fd_is(task_fd, tid, call->args[0], "/dev/null");
    /* A read of a known size is made again if it can be, which matters only if it is long. */
    return (size == 0 || size > (arch->rewinding ? SMALLEST_PAGE : PIPE_BYTES)) &&
           guard_source_is_endless(task_fd, tid, call);
}

/* It is bound to sleep sooner or later, but on a slow machine the watch may not have seen it. */
static bool fills_a_buffer(int task_fd, pid_t tid, const Syscall *call)
{
    if (call->id != SYSCALL_WRITE || call->size <= PIPE_BYTES)
        return false;
    unsigned type = task_fd_type(task_fd, tid, call->args[0]);
    return (type == S_IFIFO || type == S_IFSOCK) && task_fd_blocks(task_fd, tid, call->args[0]);
}

/* For a call whose number is not to be had: whether its arguments would suit a long transfer. */
static bool could_end_while_busy(const Arch *arch, int task_fd, pid_t tid, const uint64_t *args)
{
    if (!task_fd_type(task_fd, tid, args[0]) || args[0] > INT32_MAX)
        return false;
    bool sends =
        args[1] <= INT32_MAX && task_fd_type(task_fd, tid, args[1]) && args[3] > PIPE_BYTES;
    bool splices = args[2] <= INT32_MAX && task_fd_type(task_fd, tid, args[2]);
    Syscall call = syscall_named(sends ? "sendfile" : splices ? "splice" : "read", args);
    return ends_while_busy(arch, task_fd, tid, &call);
}

void guard_probe(Guard *guard, const Arch *arch, Perf *perf, int task_fd, pid_t tid,
                 const TaskStat *stat)
{
    if (guard->has_counts && stat->system_ticks == guard->system_ticks && !guard->suspected)
        return;
    guard->has_counts = true;
    guard->system_ticks = stat->system_ticks;
    guard->suspected = false;
    Registers registers;
    int64_t number;
    uint64_t args[SYSCALL_ARG_COUNT];
    g_clear_pointer(&guard->probed_frames, g_free);
    if (!perf_finds_in_kernel(perf, task_fd, tid, &registers, &guard->probed_frames))
        return;
    guard->probed_pc = registers.pc;
    if (!follows_syscall(arch, tid, registers.pc, &number))
        return;
    for (unsigned i = 0; i < SYSCALL_ARG_COUNT; i++)
        args[i] = registers.value[arch->syscall_arguments[i]];
    if (arch->syscall_number != arch->syscall_result) /* then the kernel has left it alone */
        number = (int32_t)registers.value[arch->syscall_number];
    Syscall call = syscall_numbered(arch, number, args, NULL);
    if (call.id == SYSCALL_NONE)
        guard->suspected = could_end_while_busy(arch, task_fd, tid, args);
    else
        guard->seen =
            ends_while_busy(arch, task_fd, tid, &call) || fills_a_buffer(task_fd, tid, &call);
    /* A 32-bit program's calls all go through the vdso, so no later look will know any better. */
    guard->seen |= guard->suspected && arch->word_size < sizeof(uint64_t);
}

bool guard_fell_short(int task_fd, pid_t tid, const Syscall *call, int64_t result)
{
    if (result <= 0 || (uint64_t)result >= call->size)
        return false;
    if (call->id == SYSCALL_GETRANDOM) /* and it could not be made again */
        return call->args[0] == ARGUMENT_UNKNOWN;
    return may_fall_short(task_fd, tid, call) && task_fd_blocks(task_fd, tid, call->args[0]);
}
