/* Sees each piece of a command's code before it can run, by tracing the command from its first
 * instruction until the caller has found what it wants. This is the one case in which we stay
 * attached. It runs on a thread of the front process, whose exit lets go of everything. */
#include "pausesample/counter.h"

#include "target/capture/stop.h"
#include "target/proc/layout.h"
#include "target/proc/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

struct LoadTracer {
    pthread_t thread;
    int gate;
    OnNewCode *on_new_code;
    void *data;
    Files *files;
    int refusal;
};

static bool show_code(LoadTracer *tracer, pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", tid);
    int dir_fd = proc_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    int task_fd = proc_open(dir_fd, "task", O_RDONLY | O_DIRECTORY);
    g_autofree char *status = task_text(task_fd, tid, "status");
    Layout *layout = layout_new((pid_t)proc_field(status, "Tgid", 10), dir_fd, task_fd);
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_val(tids, tid);
    bool done = layout_begin(layout, tids, tracer->files) &&
                tracer->on_new_code((Image *)layout_image(layout), tracer->data);
    layout_free(layout);
    close(task_fd);
    close(dir_fd);
    return done;
}

static bool has_mapped_code(pid_t tid)
{
    ThreadStatus status;
    const Arch *arch = arch_native();
    while (arch && stopped_status(arch, tid, &status) != STOP_DONE)
        arch = arch->compatible;
    return arch && status.call.id == SYSCALL_MMAP && status.result % SMALLEST_PAGE == 0 &&
           status.call.args[2] & PROT_EXEC && !(status.call.args[3] & MAP_ANONYMOUS);
}

/* Returns true, with the thread still stopped, once nothing more is wanted. */
static bool handle_stop(LoadTracer *tracer, pid_t tid, int status)
{
    int event = status >> 8, signal = status & 0xff;
    bool in_call = signal == (SIGTRAP | 0x80);
    if ((event == PTRACE_EVENT_EXEC || (in_call && has_mapped_code(tid))) && show_code(tracer, tid))
        return true;
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
        ptrace(PTRACE_LISTEN, tid, 0, 0); /* stopped by job control, it stays so */
    else
        ptrace(PTRACE_SYSCALL, tid, 0, (long)(event || in_call ? 0 : signal));
    return false;
}

/* Only here can the thread be cancelled. As in stop.c, no stop is consumed. */
static bool next_event(siginfo_t *event)
{
    const int events = WEXITED | WSTOPPED | __WALL | __WNOTHREAD;
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    int result = waitid(P_ALL, 0, event, events | WNOWAIT);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    if (result == 0 && event->si_code != CLD_TRAPPED)
        waitid(P_PID, event->si_pid, event, events | WNOHANG); /* hands it on to its parent */
    if (result != 0)
        event->si_code = 0;
    return result == 0 || errno == EINTR;
}

static void *trace_loads(void *data)
{
    const long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE |
                         PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
    LoadTracer *tracer = data;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    pid_t pid = 0;
    if (read(tracer->gate, &pid, sizeof pid) == sizeof pid &&
        ptrace(PTRACE_SEIZE, pid, 0, options) != 0)
        tracer->refusal = errno;
    close(tracer->gate);
    for (siginfo_t event; next_event(&event);)
        if (event.si_code == CLD_TRAPPED && handle_stop(tracer, event.si_pid, event.si_status))
            break;
    return NULL;
}

LoadTracer *load_tracer_start(int gate, OnNewCode *on_new_code, void *data)
{
    LoadTracer *tracer = g_new(LoadTracer, 1);
    *tracer =
        (LoadTracer){.gate = gate, .on_new_code = on_new_code, .data = data, .files = files_new()};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&tracer->thread, NULL, trace_loads, tracer) != 0)
        g_error("cannot start a thread");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return tracer;
}

int load_tracer_stop(LoadTracer *tracer)
{
    pthread_cancel(tracer->thread);
    pthread_join(tracer->thread, NULL);
    return tracer->refusal;
}

void load_tracer_free(LoadTracer *tracer)
{
    files_free(tracer->files);
    g_free(tracer);
}
