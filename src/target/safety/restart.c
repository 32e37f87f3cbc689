/* The conditions follow the kernel's fs/select.c, kernel/time/hrtimer.c, kernel/futex/waitwake.c
 * and fs/pipe.c. A resumed call looks at its arguments afresh, so they must mean what they did. */
#include "restart.h"

#include "pausesample/target.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <time.h>

enum { MAX_POLLED = 64, SELECT_SETS = 3 };

static bool read_exactly(pid_t tid, uint64_t address, void *out, size_t size)
{
    return target_read_live(tid, address, out, size) == size;
}

static bool is_known_zero(const char *status, const char *name)
{
    return proc_has_field(status, name) && proc_field(status, name, 16) == 0;
}

bool restart_may_be_forbidden(int task_fd, pid_t tid)
{
    g_autofree char *status = task_text(task_fd, tid, "status");
    return !is_known_zero(status, "Seccomp");
}

static bool is_writable(const GArray *mappings, uint64_t address, size_t size)
{
    const Mapping *first = maps_find(mappings, address),
                  *last = maps_find(mappings, address + size - 1);
    return first && first->writable && last && last->writable;
}

/* select and ppoll resume from the time left, and give EINTR if they may not write it back. */
static bool timeout_is_updated(int task_fd, pid_t tid, const GArray *mappings, const Syscall *call)
{
    uint64_t timeout = call->args[call->id == SYSCALL_PPOLL ? 2 : 4];
    if (timeout == 0)
        return true;
    g_autofree char *personality = task_text(task_fd, tid, "personality");
    return personality && !(strtoul(personality, NULL, 16) & STICKY_TIMEOUTS) &&
           is_writable(mappings, timeout, syscall_time_size(call));
}

static bool is_open(int task_fd, pid_t tid, int fd)
{
    struct statx status;
    return task_fd_status(task_fd, tid, fd, &status);
}

/* A descriptor that another thread has closed meanwhile would end the call with an error. */
static bool polled_are_open(int task_fd, pid_t tid, const Syscall *call)
{
    struct pollfd polled[MAX_POLLED];
    uint32_t count = call->args[1];
    if (count > MAX_POLLED || !read_exactly(tid, call->args[0], polled, count * sizeof *polled))
        return false;
    for (unsigned i = 0; i < count; i++)
        if (polled[i].fd >= 0 && !is_open(task_fd, tid, polled[i].fd))
            return false;
    return true;
}

static bool selected_are_open(int task_fd, pid_t tid, const Syscall *call)
{
    uint32_t limit = call->args[0], count = 0;
    for (unsigned set = 1; set <= SELECT_SETS; set++) {
        uint8_t bits[FD_SETSIZE / 8];
        if (call->args[set] == 0)
            continue;
        if (limit > FD_SETSIZE || !read_exactly(tid, call->args[set], bits, (limit + 7) / 8))
            return false;
        for (unsigned fd = 0; fd < limit; fd++)
            if (bits[fd / 8] >> fd % 8 & 1 &&
                (++count > MAX_POLLED || !is_open(task_fd, tid, (int)fd)))
                return false;
    }
    return true;
}

static bool reads_pipe(int task_fd, pid_t tid, const Syscall *call)
{
    uint64_t fd = call->args[0];
    return call->traits & CALL_RESUMES_ON_PIPE &&
           (task_fd_type(task_fd, tid, fd) == S_IFIFO ||
            task_fd_is(task_fd, tid, fd, "anon_inode:inotify")) &&
           task_fd_blocks(task_fd, tid, fd);
}

/* Where a sleep for a length of time keeps its request and its remainder. */
static const uint64_t *relative_sleep(const Syscall *call)
{
    if (call->id == SYSCALL_CLOCK_NANOSLEEP && !(call->args[1] & TIMER_ABSTIME))
        return call->args + 2;
    return call->id == SYSCALL_NANOSLEEP ? call->args : NULL;
}

static bool resumes_unchanged(int task_fd, pid_t tid, const GArray *mappings, const Syscall *call)
{
    const uint64_t *sleep = relative_sleep(call);
    uint32_t word;
    if (call->traits & CALL_RESUMES_ON_PIPE)
        return reads_pipe(task_fd, tid, call);
    switch (call->id) {
    case SYSCALL_NANOSLEEP:
    case SYSCALL_CLOCK_NANOSLEEP: /* the remainder is written at every interruption */
        return !sleep || sleep[1] == 0;
    case SYSCALL_POLL:
        return polled_are_open(task_fd, tid, call);
    case SYSCALL_PPOLL:
        return timeout_is_updated(task_fd, tid, mappings, call) &&
               polled_are_open(task_fd, tid, call);
    case SYSCALL_SELECT:
        return timeout_is_updated(task_fd, tid, mappings, call) &&
               selected_are_open(task_fd, tid, call);
    case SYSCALL_FUTEX: /* it would return at once if the word has changed without a wake-up */
        return read_exactly(tid, call->args[0], &word, sizeof word) &&
               word == (uint32_t)call->args[2];
    default:
        return true;
    }
}

bool follows_syscall(const Arch *arch, pid_t tid, uint64_t pc, int64_t *number)
{
    uint8_t code[SYSCALL_CODE_SIZE];
    return read_exactly(tid, pc - sizeof code, code, sizeof code) &&
           arch->ends_in_syscall(code, number);
}

bool restart_is_invisible(int task_fd, pid_t tid, const GArray *mappings, const TaskSyscall *at)
{
    int64_t number;
    if (!(at->call.traits & (CALL_RESUMES | CALL_RESUMES_ON_PIPE)) ||
        !follows_syscall(at->arch, tid, at->registers.pc, &number) ||
        !resumes_unchanged(task_fd, tid, mappings, &at->call))
        return false;
    /* A filter may forbid restart_syscall, which only an interrupted thread makes. A signal that
     * is blocked just for this call would be delivered between its two tries. */
    g_autofree char *status = task_text(task_fd, tid, "status");
    return is_known_zero(status, "Seccomp") && is_known_zero(status, "SigPnd") &&
           is_known_zero(status, "ShdPnd");
}

bool restart_fails(int task_fd, pid_t tid, const Syscall *call)
{
    CallTraits traits = call->traits;
    if (!(traits & CALL_FAILS) || traits & CALL_RESUMES || reads_pipe(task_fd, tid, call))
        return false;
    return !(traits & CALL_TAKES_FD) || traits & CALL_FALLS_SHORT ||
           task_fd_type(task_fd, tid, call->args[0]) == S_IFSOCK ||
           call->id == SYSCALL_IO_URING_ENTER;
}

/* A call that is made again on another descriptor would do far more harm than its EINTR. */
int restart_find_descriptor(int task_fd, pid_t tid, const Syscall *call)
{
    g_autoptr(GArray) sets =
        g_str_has_prefix(call->name, "epoll_")
            ? task_fds_to(task_fd, tid, (const char *[]){"anon_inode:[eventpoll]", NULL})
            : NULL;
    return sets && sets->len == 1 ? g_array_index(sets, int, 0) : -1;
}

/* A signal's frame holds sp and pc side by side, and stays below the stack when it is over. */
bool restart_follows_handler(pid_t tid, const Registers *registers)
{
    enum { PAGES = 4 };
    const uint64_t place[] = {registers->sp, registers->pc};
    uint8_t bytes[SMALLEST_PAGE];
    uint64_t end = registers->sp, start = (end - 1) / SMALLEST_PAGE * SMALLEST_PAGE;
    for (int i = 0; i < PAGES; i++, end = start, start -= SMALLEST_PAGE)
        if (memmem(bytes, target_read_live(tid, start, bytes, end - start), place, sizeof place))
            return true;
    return false;
}

bool restart_overwrites_request(pid_t tid, const Syscall *call)
{
    const uint64_t *sleep = relative_sleep(call);
    uint8_t request[MAX_TIME_SIZE];
    return sleep && sleep[0] == sleep[1] &&
           (!read_exactly(tid, sleep[0], request, syscall_time_size(call)) ||
            syscall_time(call, request).tv_sec == 0);
}
