#include "pausesample/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FRONT_NICENESS = 10, EXPECTED_DESCRIPTORS = 16384 };

/* Both processes keep a descriptor for each library of each target. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* Once a process has threads, each doubling of its table of descriptors stalls it for 20 ms. */
static void widen_descriptor_table(int any_fd)
{
    close(fcntl(any_fd, F_DUPFD, MIN(EXPECTED_DESCRIPTORS, getdtablesize()) - 1));
}

static void become_helper(void)
{
    setsid();                    /* out of reach of the terminal, and of signals to the job */
    signal(SIGCHLD, SIG_DFL);    /* if ignored, a stop would not wake us */
    prctl(PR_SET_TIMERSLACK, 1); /* or our moments would drift toward the target's own timers */
}

bool helper_start(Helper *helper, char *const *command, bool gated, GError **error)
{
    int ends[2], gate[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (gated && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0))
        return fail(error, "cannot make a socket: %s. Raise `ulimit -n`.", g_strerror(errno));
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    *helper = (Helper){.pid = fork()};
    int fork_errno = errno;
    helper->socket = ends[helper->pid == 0];
    close(ends[helper->pid != 0]);
    helper->gate = gate[helper->pid == 0];
    if (gated)
        close(gate[helper->pid != 0]);
    if (command && helper->pid == 0) /* first, so that it inherits none of what follows */
        command_start(&helper->command, command, &before, helper->gate);
    if (command)
        command_release_descriptors();
    raise_descriptor_limit();
    if (helper->pid == 0) {
        if (gated)
            close(helper->gate);
        widen_descriptor_table(helper->socket);
        become_helper();
        return true;
    }
    signal(SIGCHLD, SIG_DFL); /* if ignored, how the helper ended would be lost */
    sigprocmask(SIG_SETMASK, &before, NULL);
    /* Debug info can wait until the command is done with the CPUs. */
    if (command)
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + FRONT_NICENESS);
    if (helper->pid > 0)
        return true;
    close(helper->socket);
    return fail(error,
                "cannot start the sampling process: %s. Free some memory, or raise `ulimit -u`.",
                g_strerror(fork_errno));
}

typedef struct {
    bool (*run)(void *data);
    void *data;
} TracerJob;

static gpointer run_task(gpointer data)
{
    const TracerJob *task = data;
    return GINT_TO_POINTER(task->run(task->data));
}

void helper_run_tracer(bool (*task)(void *data), void *data)
{
    while (!g_thread_join(g_thread_new("pausesample", run_task, &(TracerJob){task, data})))
        continue;
}

void helper_exit(void)
{
    _exit(0); /* the buffers and exit handlers belong to the other process */
}

int helper_join(Helper *helper)
{
    int status = 0;
    close(helper->socket);
    TEMP_FAILURE_RETRY(waitpid(helper->pid, &status, 0));
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}
