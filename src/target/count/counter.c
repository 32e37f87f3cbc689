/* Counts arrivals at an address with a hardware breakpoint. No code is changed, the kernel does
 * the counting, and the breakpoint goes away with our descriptor. */
#include "pausesample/counter.h"

#include "breakpoint.h"
#include "target/capture/perf.h"
#include "target/proc/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct Counter {
    GArray *fds; /* one for each thread; each also counts the threads that it starts */
};

static int open_breakpoint(pid_t tid, uint64_t address, bool forks)
{
    struct perf_event_attr attr = breakpoint_at(address);
    attr.inherit = 1;
    attr.inherit_thread = !forks;
    return breakpoint_open(&attr, tid, -1);
}

static void close_all(Counter *counter)
{
    for (unsigned i = 0; i < counter->fds->len; i++)
        close(g_array_index(counter->fds, int, i));
    g_array_set_size(counter->fds, 0);
}

void counter_free(Counter *counter)
{
    close_all(counter);
    g_array_unref(counter->fds);
    g_free(counter);
}

static bool explain(int number, GError **error)
{
    const char *way_out =
        number == ENOSPC ? "The CPU has four breakpoints, and clones of a function take one each: "
                           "count fewer functions."
        : number == EMFILE ? "Raise `ulimit -n`."
        : number == EINVAL || number == ENOENT || number == EOPNOTSUPP
            ? "Counting needs Linux 5.13, and a machine with hardware breakpoints."
            : perf_advice();
    return fail(error, "cannot count calls: the kernel refuses a hardware breakpoint (%s). %s",
                g_strerror(number), way_out);
}

static bool open_on_threads(Counter *counter, const GArray *tids, uint64_t address, bool forks,
                            GError **error)
{
    for (unsigned i = 0; i < tids->len; i++) {
        int fd = open_breakpoint(g_array_index(tids, pid_t, i), address, forks);
        if (fd >= 0)
            g_array_append_val(counter->fds, fd);
        else if (errno != ESRCH)
            return explain(errno, error);
    }
    return true;
}

Counter *counter_new(pid_t pid, uint64_t address, bool forks, GError **error)
{
    enum { MAX_TRIES = 20 };
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GArray) later = g_array_new(FALSE, FALSE, sizeof(pid_t));
    Counter *counter = g_new(Counter, 1);
    counter->fds = g_array_new(FALSE, FALSE, sizeof(int));
    int task_fd = proc_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    bool opened = true, settled = false;
    /* A thread that starts meanwhile may or may not have inherited the breakpoint. */
    for (int i = 0; i < MAX_TRIES && opened && !settled; i++) {
        close_all(counter);
        proc_list(task_fd, tids);
        opened = open_on_threads(counter, tids, address, forks, error);
        proc_list(task_fd, later);
        settled = later->len == 0 ||
                  (later->len <= tids->len && g_array_index(later, pid_t, later->len - 1) ==
                                                  g_array_index(tids, pid_t, tids->len - 1));
    }
    close(task_fd);
    if (!opened)
        g_clear_pointer(&counter, counter_free);
    return counter;
}

uint64_t counter_read(const Counter *counter)
{
    uint64_t total = 0, count;
    for (unsigned i = 0; i < counter->fds->len; i++)
        if (read(g_array_index(counter->fds, int, i), &count, sizeof count) == sizeof count)
            total += count;
    return total;
}

static void do_nothing(void)
{
    __asm__ volatile("");
}

bool counter_measure_cost(double *seconds_per_call, GError **error)
{
    enum { CALLS = 50, ROUNDS = 5 };
    void (*volatile call)(void) = do_nothing;
    int fd = open_breakpoint(0, (uintptr_t)do_nothing, false);
    if (fd < 0)
        return explain(errno, error);
    int64_t least = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t began = clock_ns();
        for (int i = 0; i < CALLS; i++)
            call();
        int64_t took = clock_ns() - began;
        least = MIN(least, took);
    }
    close(fd);
    *seconds_per_call = (double)least / CALLS / NS_PER_S;
    return true;
}
