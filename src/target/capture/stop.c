/* The rules here keep the target whole even if we are killed between any two lines:
 *
 * - Seize with no options and interrupt; never SIGSTOP, which would outlive us.
 * - Never consume a stop (WNOWAIT). If the stop is a signal's delivery, the kernel then still
 *   delivers that signal should we die; otherwise we hand it on when we detach.
 * - Never stay attached, and never hold two threads: a second seize can deadlock with an exec. */
#include "stop.h"

#include "repair.h"
#include "target/proc/procfs.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPIN_NS (100 * NS_PER_US)
#define NAP_NS (200 * NS_PER_US)
#define DEADLINE_NS (50 * NS_PER_MS)
#define RUNNABLE_DEADLINE_NS (500 * NS_PER_MS)

static bool still_in_process(int task_fd, pid_t tid)
{
    char name[16];
    snprintf(name, sizeof name, "%d", tid);
    return faccessat(task_fd, name, F_OK, 0) == 0;
}

/* A thread that only lacks a CPU gets longer: abandoned, it could meet an unrepaired EINTR. */
static bool worth_waiting(const StopRequest *request, pid_t tid, int64_t waited_ns)
{
    TaskStat stat;
    return waited_ns < DEADLINE_NS ||
           (waited_ns < RUNNABLE_DEADLINE_NS && task_stat(request->task_fd, tid, &stat) &&
            (stat.state == 'R' || stat.state == 't'));
}

static void nap_until_child_signal(void)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = NAP_NS});
}

/* Spinning at first saves the time that our own wake-up would add to the stop.
 * Moves *since_ns up to the last moment at which the thread was known to be going still. */
static StopResult await_stop(const StopRequest *request, pid_t tid, siginfo_t *event,
                             int64_t *since_ns)
{
    const int events = WEXITED | WSTOPPED | __WALL | __WNOTHREAD | WNOHANG;
    for (int64_t asked = *since_ns, looked = asked;; looked = clock_ns()) {
        event->si_pid = 0;
        if (waitid(P_ALL, 0, event, events | WNOWAIT) != 0)
            return STOP_GONE;
        if (event->si_pid != 0)
            return event->si_code == CLD_TRAPPED ? STOP_DONE : STOP_GONE;
        if (looked - asked > SPIN_NS)
            *since_ns = looked;
        if (!worth_waiting(request, tid, looked - asked))
            return STOP_TIMEOUT;
        if (request->on_our_cpu || looked - asked > SPIN_NS)
            nap_until_child_signal();
    }
}

/* 0 unless the stop is that of a signal on its way to the thread. */
static int delivered_signal(const siginfo_t *event)
{
    return event->si_status >> 8 == 0 ? event->si_status : 0;
}

StopResult stopped_status(const Arch *arch, pid_t tid, ThreadStatus *status)
{
    RegisterRoom room;
    FrameReader memory = task_memory(tid);
    Cursor set = register_set_read(tid, NT_PRSTATUS, &room);
    return !set.left                                 ? STOP_GONE
           : arch->read_status(set, &memory, status) ? STOP_DONE
                                                     : STOP_REFUSED;
}

static StopResult read_stopped(const StopRequest *request, const siginfo_t *event, Copier *copier,
                               ThreadFacts *facts, StopOutcome *outcome)
{
    const Arch *arch = request->plan.arch;
    ThreadStatus status;
    RegisterRoom room;
    pid_t tid = facts->tid = event->si_pid; /* an exec gives the thread its process's id */
    StopResult result = stopped_status(arch, tid, &status);
    if (result != STOP_DONE)
        return result;
    bool job_control =
        event->si_status >> 8 == PTRACE_EVENT_STOP && (event->si_status & 0xff) != SIGTRAP;
    StoppedCall call = {arch, request->task_fd, tid, delivered_signal(event), &status};
    if (status.call.id != SYSCALL_NONE && !job_control)
        outcome->repeated = stopped_call_repair(&call);
    outcome->result = status.result;
    outcome->interrupted = status_is_interrupted(&status);
    facts->registers = status.registers;
    facts->syscall = status.call;
    facts->thread_pointer = status.thread_pointer;
    if (arch->thread_pointer_set) {
        Cursor set = register_set_read(tid, arch->thread_pointer_set, &room);
        cursor_copy(&set, &facts->thread_pointer, sizeof facts->thread_pointer);
    }
    facts->state = job_control ? SEEN_STOPPED : outcome->interrupted ? SEEN_ASLEEP : SEEN_RUNNING;
    arch->read_vectors(register_set_read(tid, arch->vector_set, &room), &facts->vectors);
    copier_take(copier, &request->plan, facts);
    if (facts->state == SEEN_RUNNING)
        layout_witness(request->layout);
    return STOP_DONE;
}

StopResult stop_and_copy(const StopRequest *request, Copier *copier, ThreadFacts *facts,
                         StopOutcome *outcome)
{
    pid_t tid = facts->tid;
    *outcome = (StopOutcome){0};
    if (ptrace(PTRACE_SEIZE, tid, 0, 0) != 0)
        return errno == ESRCH ? STOP_GONE : STOP_REFUSED;
    outcome->still_attached = true;
    /* The id may have passed to a stranger, or the thread may have called exec. */
    if (!still_in_process(request->task_fd, tid))
        return STOP_GONE;

    int64_t since_ns = clock_ns();
    if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) != 0 &&
        ptrace(PTRACE_INTERRUPT, request->pid, 0, 0) != 0)
        return STOP_GONE;
    siginfo_t event;
    StopResult result = await_stop(request, tid, &event, &since_ns);
    if (result != STOP_DONE)
        return result; /* our exit hands a dead thread back to its parent, status and all */

    if (request->rehearsed)
        copier_start_early(copier, event.si_pid);
    result = read_stopped(request, &event, copier, facts, outcome);
    copier_forget_early(copier);
    long signal = delivered_signal(&event);
    outcome->still_attached = ptrace(PTRACE_DETACH, event.si_pid, 0, signal) != 0;
    facts->stopped_ns = clock_ns() - since_ns;
    return result;
}
