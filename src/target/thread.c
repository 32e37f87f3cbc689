#include "thread.h"

#include "guard.h"
#include "locks.h"
#include "stop.h"

#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    MAX_TRIES = 5,
    /* A sleeper that we stop gets a CPU twice: to stop, and to go back to sleep. */
    RUNS_PER_SLEEPER_STOP = 2,
};

struct Thread {
    pid_t tid;
    bool guarded;    /* a stop could cut one of its calls short */
    bool moves_bulk; /* for now, it looks as if it could */
    bool dormant;
    uint64_t runs;     /* at the last pause */
    unsigned own_runs; /* that our last stop has added since */
    /* The last capture, if the thread was not running then. */
    ThreadSnapshot *resting;
    /* The last call that we interrupted, which may go on under the name restart_syscall. */
    Syscall interrupted;
    Registers stopped_at; /* at the last stop */
    uint64_t thread_pointer;
};

/* One attempt to read a thread. */
typedef struct {
    Thread *thread;
    const Home *home;
    Tools *tools;
    TaskStat stat;
    uint64_t runs;
    Glance glance;
    ThreadSnapshot *out;
} Attempt;

typedef enum { TAKEN, GONE, AGAIN } Verdict;

Perf *tools_perf(Tools *tools)
{
    if (!tools->perf)
        tools->perf = perf_new();
    return tools->perf;
}

Thread *thread_new(pid_t tid)
{
    Thread *thread = g_new0(Thread, 1);
    thread->tid = tid;
    thread->interrupted.number = SYSCALL_NONE;
    return thread;
}

void thread_free(Thread *thread)
{
    g_clear_pointer(&thread->resting, thread_snapshot_free);
    g_free(thread);
}

bool thread_is_dormant(const Thread *thread)
{
    return thread->dormant || (thread->resting && thread->resting->facts.wakeups == 0);
}

static void update_guard(Thread *thread, const Home *home, Tools *tools, const TaskStat *stat,
                         const Glance *glance)
{
    if (thread->guarded || tools->no_stop)
        return;
    if (!glance->running)
        thread->guarded = guard_call_is_fragile(home->task_fd, thread->tid, &glance->call);
    else /* only a hint, so it must lose no samples, and is judged anew each time */
        thread->moves_bulk = guard_moves_bulk(home->task_fd, thread->tid, stat) &&
                             perf_sees_kernel(tools_perf(tools));
}

bool thread_survey(Thread *thread, const Home *home, Tools *tools)
{
    TaskStat stat;
    Glance glance;
    if (!task_stat(home->task_fd, thread->tid, &stat) ||
        !task_glance(home->task_fd, thread->tid, &glance))
        return false;
    if (glance.running)
        placement_note_busy(&tools->placement, stat.cpu);
    update_guard(thread, home, tools, &stat, &glance);
    if (thread->guarded)
        tools_perf(tools);
    return !thread->guarded &&
           (glance.running || arch_syscall_traits(&glance.call) & CALL_TAKES_FD);
}

static bool same_arguments(const Syscall *a, const Syscall *b)
{
    return memcmp(a->args, b->args, sizeof a->args) == 0;
}

static void name_restarted_call(const Thread *thread, Syscall *call)
{
    if (call->number == SYS_restart_syscall && thread->interrupted.number != SYSCALL_NONE &&
        same_arguments(call, &thread->interrupted))
        call->number = thread->interrupted.number;
}

static bool take_glance(Attempt *attempt)
{
    bool taken = task_glance(attempt->home->task_fd, attempt->thread->tid, &attempt->glance);
    name_restarted_call(attempt->thread, &attempt->glance.call);
    return taken;
}

/* Proof that a copy of a sleeper is of one instant. A thread that was woken, but has not been
 * given a CPU yet, still passes. */
static bool has_not_run(const Attempt *attempt)
{
    int task_fd = attempt->home->task_fd;
    pid_t tid = attempt->thread->tid;
    if (attempt->runs != 0)
        return task_runs(task_fd, tid) == attempt->runs;
    Glance again;
    return task_glance(task_fd, tid, &again) && !again.running && again.sp == attempt->glance.sp &&
           again.pc == attempt->glance.pc && same_arguments(&again.call, &attempt->glance.call);
}

static void store_copy(const Attempt *attempt)
{
    copier_store(attempt->tools->copier, attempt->out);
    if (attempt->home->plan.python)
        attempt->out->python = python_describe(attempt->home->plan.python, true);
}

/* Outside a stop. NULL if the process has no Python. */
static GBytes *read_python(const Attempt *attempt, const ThreadFacts *facts, bool at_rest)
{
    Python *python = attempt->home->plan.python;
    if (!python)
        return NULL;
    python_copy(python, facts, NULL);
    return python_describe(python, at_rest && has_not_run(attempt));
}

static bool rests_in_same_call(const Glance *glance, const ThreadFacts *before)
{
    return !glance->running && glance->sp == before->registers.value[ARCH_SP] &&
           glance->pc == before->registers.value[ARCH_PC] &&
           glance->call.number == before->syscall.number &&
           same_arguments(&glance->call, &before->syscall);
}

/* Keeps the registers of a thread that has not moved. Its memory is read again only because
 * other threads may have changed what its arguments point at. */
static bool reuse_resting(Attempt *attempt)
{
    Thread *thread = attempt->thread;
    ThreadSnapshot *resting = thread->resting;
    if (!resting || attempt->runs == 0 || attempt->runs != thread->runs + thread->own_runs)
        return false;
    bool was_stopped = thread->own_runs > 0;
    if (was_stopped &&
        !(take_glance(attempt) && rests_in_same_call(&attempt->glance, &resting->facts)))
        return false;
    g_auto(Memory) changes;
    memory_init(&changes);
    if (was_stopped || attempt->home->plan.pointees) {
        copier_retake(attempt->tools->copier, thread->tid, &resting->memory);
        if (!copier_changes(attempt->tools->copier, &resting->memory, &changes))
            return false;
    }
    g_autoptr(GBytes) python = read_python(attempt, &resting->facts, true);
    if (python && resting->python && g_bytes_equal(python, resting->python))
        g_clear_pointer(&python, g_bytes_unref);
    uint8_t byte;
    bool stack_changed = memory_read(&changes, resting->facts.registers.value[ARCH_SP], &byte, 1);
    if ((was_stopped && stack_changed) ||
        ((was_stopped || changes.ranges->len > 0 || python) && !has_not_run(attempt)))
        return false;
    memory_update(&resting->memory, &changes, NULL);
    ThreadSnapshot *out = attempt->out;
    out->facts = resting->facts;
    out->facts.stopped_ns = 0;
    out->facts.method = CAPTURED_AS_BEFORE;
    if (python) {
        g_clear_pointer(&resting->python, g_bytes_unref);
        resting->python = python;
        out->python = g_bytes_ref(g_steal_pointer(&python));
    }
    Memory empty = out->memory;
    out->memory = changes;
    changes = empty;
    return true;
}

static Verdict miss(Attempt *attempt, Miss reason)
{
    attempt->out->facts.method = CAPTURED_NOTHING;
    attempt->out->facts.miss = reason;
    return TAKEN;
}

static Verdict read_asleep(Attempt *attempt)
{
    ThreadFacts *facts = &attempt->out->facts;
    const Glance *glance = &attempt->glance;
    facts->method = CAPTURED_ASLEEP;
    facts->syscall = glance->call;
    facts->registers = arch_sleeper_registers(&glance->call, glance->sp, glance->pc);
    copier_take(attempt->tools->copier, &attempt->home->plan, facts);
    if (!has_not_run(attempt))
        return AGAIN;
    store_copy(attempt);
    return TAKEN;
}

static Verdict read_by_perf(Attempt *attempt, Miss if_refused)
{
    ThreadSnapshot *out = attempt->out;
    switch (
        perf_take(tools_perf(attempt->tools), attempt->home->task_fd, &out->facts, &out->memory)) {
    case PERF_NOT_RUNNING:
        return AGAIN;
    case PERF_IN_KERNEL:
        return miss(attempt, MISS_IN_KERNEL);
    case PERF_REFUSED:
        return miss(attempt, if_refused);
    case PERF_TAKEN:
        break;
    }
    uint64_t sp = out->facts.registers.value[ARCH_SP];
    out->facts.method = CAPTURED_BY_PERF;
    out->python = read_python(attempt, &out->facts, false);
    out->facts.stack_cut =
        sp + out->memory.bytes->len < stack_top(attempt->home->plan.mappings, sp, 0);
    return TAKEN;
}

static Verdict read_without_ptrace(Attempt *attempt)
{
    char status[PROC_TEXT_SIZE];
    if (!attempt->glance.running)
        return read_asleep(attempt);
    if (!task_read(attempt->home->task_fd, attempt->thread->tid, "status", status))
        return GONE;
    return read_by_perf(attempt, proc_field(status, "TracerPid", 10) ? MISS_TRACED : MISS_REFUSED);
}

static Verdict read_stopped(Attempt *attempt)
{
    Thread *thread = attempt->thread;
    ThreadFacts *facts = &attempt->out->facts;
    const Home *home = attempt->home;
    StopRequest request = {home->task_fd, home->pid, attempt->stat.cpu == sched_getcpu(),
                           home->plan, home->layout};
    StopOutcome outcome;
    placement_hurry(&attempt->tools->placement, true);
    StopResult result = stop_and_copy(&request, attempt->tools->copier, facts, &outcome);
    placement_hurry(&attempt->tools->placement, false);
    attempt->tools->tracer_is_stuck = outcome.still_attached;
    if (result == STOP_GONE)
        return GONE;
    if (result == STOP_REFUSED)
        return read_without_ptrace(attempt);
    if (result == STOP_TIMEOUT) {
        /* It sleeps where no signal reaches it, so /proc can read it. */
        attempt->runs = task_runs(home->task_fd, thread->tid);
        if (!take_glance(attempt) || attempt->glance.running)
            return miss(attempt, MISS_TIMEOUT);
        facts->state = SEEN_ASLEEP;
        return read_asleep(attempt) == TAKEN ? TAKEN : miss(attempt, MISS_TIMEOUT);
    }

    facts->method = CAPTURED_STOPPED;
    store_copy(attempt);
    thread->stopped_at = facts->registers;
    thread->thread_pointer = facts->thread_pointer;
    name_restarted_call(thread, &facts->syscall);
    if (outcome.interrupted)
        thread->interrupted = facts->syscall;
    if (facts->state == SEEN_RUNNING &&
        guard_fell_short(home->task_fd, thread->tid, &facts->syscall, outcome.result))
        facts->cut_call_short = thread->guarded = true;
    return TAKEN;
}

/* Much of a stop would go on cache misses, ours and the kernel's. Making the last copy again just
 * before, while the thread runs on, takes them out of it. */
static void rehearse(const Attempt *attempt)
{
    const Thread *thread = attempt->thread;
    if (attempt->stat.state != 'R' || attempt->tools->no_stop || thread->guarded)
        return;
    ThreadFacts facts = {.tid = thread->tid,
                         .syscall.number = SYSCALL_NONE,
                         .registers = thread->stopped_at,
                         .thread_pointer = thread->thread_pointer};
    if (!facts.registers.known)
        registers_set(&facts.registers, ARCH_SP, attempt->home->plan.stack_start - ARCH_PAGE_SIZE);
    copier_take(attempt->tools->copier, &attempt->home->plan, &facts);
}

static Verdict try_capture(Attempt *attempt)
{
    Thread *thread = attempt->thread;
    const Home *home = attempt->home;
    ThreadFacts *facts = &attempt->out->facts;
    if (thread->resting) {
        attempt->runs = task_runs(home->task_fd, thread->tid);
        thread->dormant = reuse_resting(attempt);
        if (thread->dormant)
            return TAKEN;
    }
    if (!task_stat(home->task_fd, thread->tid, &attempt->stat) || attempt->stat.state == 'Z' ||
        attempt->stat.state == 'X' || (attempt->tools->sleepers_only && attempt->stat.state == 'R'))
        return GONE;
    *facts = (ThreadFacts){.tid = thread->tid, .syscall.number = SYSCALL_NONE};
    memcpy(facts->name, attempt->stat.name, sizeof facts->name);
    rehearse(attempt);
    attempt->runs = task_runs(home->task_fd, thread->tid);
    if (!take_glance(attempt))
        return task_stat(home->task_fd, thread->tid, &attempt->stat) ? miss(attempt, MISS_REFUSED)
                                                                     : GONE;
    const Glance *glance = &attempt->glance;
    update_guard(thread, home, attempt->tools, &attempt->stat, glance);
    bool may_stop = !attempt->tools->no_stop && !thread->guarded;
    if (glance->running) {
        may_stop &= !thread->moves_bulk;
        placement_note_busy(&attempt->tools->placement, attempt->stat.cpu);
        if (may_stop)
            return read_stopped(attempt);
        return read_by_perf(attempt, attempt->tools->no_stop ? MISS_PERF_REFUSED : MISS_GUARDED);
    }
    if (glance->pc == 0) /* exiting, or a worker that the kernel runs for the process */
        return GONE;
    if (attempt->stat.state == 'R') /* it has just left the CPU */
        task_stat(home->task_fd, thread->tid, &attempt->stat);
    bool suspended = attempt->stat.state == 'T';
    /* Otherwise the tracer is most likely our own lookout, which holds it only for a moment. */
    bool debugged = attempt->stat.state == 't' && attempt->tools->no_stop;
    facts->state = suspended || debugged ? SEEN_STOPPED : SEEN_ASLEEP;
    if (suspended ? !attempt->tools->no_stop
                  : may_stop && attempt->stat.state != 'D' &&
                        guard_stop_is_harmless(home->task_fd, thread->tid, &glance->call))
        return read_stopped(attempt);
    return read_asleep(attempt);
}

static void remember(Thread *thread, const Attempt *attempt)
{
    const ThreadSnapshot *out = attempt->out;
    bool stopped_now = out->facts.method == CAPTURED_STOPPED && !thread->dormant;
    thread->runs = attempt->runs;
    thread->own_runs = !stopped_now ? 0 : attempt->glance.running ? 1 : RUNS_PER_SLEEPER_STOP;
    if (out->facts.method == CAPTURED_AS_BEFORE)
        return;
    g_clear_pointer(&thread->resting, thread_snapshot_free);
    if (out->facts.state != SEEN_RUNNING && out->facts.method != CAPTURED_NOTHING)
        thread->resting = thread_snapshot_copy(out);
}

ThreadSnapshot *thread_capture(Thread *thread, const Home *home, Tools *tools)
{
    g_autoptr(ThreadSnapshot) out = thread_snapshot_new();
    Attempt attempt = {.thread = thread, .home = home, .tools = tools, .out = out};
    Verdict verdict = AGAIN;
    thread->dormant = false;
    for (int i = 0; i < MAX_TRIES && verdict == AGAIN; i++)
        verdict = try_capture(&attempt);
    if (verdict == GONE) {
        g_clear_pointer(&thread->resting, thread_snapshot_free);
        return NULL;
    }
    if (verdict == AGAIN)
        miss(&attempt, MISS_RESTLESS);
    uint64_t expected = thread->runs + thread->own_runs;
    out->facts.wakeups = thread->runs && attempt.runs > expected ? attempt.runs - expected : 0;
    Schedstat counts = task_schedstat(home->task_fd, thread->tid);
    out->facts.cpu_ns = counts.cpu_ns;
    out->facts.queued_ns = counts.queued_ns;
    out->facts.holder = lock_owner(&out->facts);
    remember(thread, &attempt);
    return g_steal_pointer(&out);
}
