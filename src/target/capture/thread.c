#include "thread.h"

#include "attempt.h"
#include "target/proc/kernel.h"
#include "target/safety/restart.h"
#include "target/safety/signals.h"

#include <sched.h>
#include <string.h>

enum {
    MAX_TRIES = 5,
    /* A sleeper that we stop gets a CPU twice: to stop, and to go back to sleep. */
    RUNS_PER_SLEEPER_STOP = 2,
};

#define HALF_A_TURN_NS (2 * NS_PER_MS) /* of one thread on a crowded CPU */
#define LEAST_PATIENCE_NS (50 * NS_PER_MS)

static int64_t patience_ns(const CaptureContext *context)
{
    return MAX(context->slice_ns, LEAST_PATIENCE_NS);
}

bool context_sees_crowd(const CaptureContext *context)
{
    int64_t threads = context->runnable, cpus = MAX(CPU_COUNT(&context->placement.used), 1);
    int64_t expected_ns = threads > cpus ? threads * threads / cpus * HALF_A_TURN_NS : 0;
    return expected_ns > patience_ns(context) ||
           cpu_waits_are_long(&context->waits, patience_ns(context));
}

void context_begin_pause(CaptureContext *context, int64_t slice_ns)
{
    cpu_waits_end_pause(&context->waits, patience_ns(context));
    context->slice_ns = slice_ns;
}

bool context_stops_in_turns(const CaptureContext *context)
{
    return perf_refusal(context->perf) != 0 &&
           context->runnable > 2 * (unsigned)CPU_COUNT(&context->placement.used);
}

Thread *thread_new(pid_t tid, const ProcessContext *process, CaptureContext *context)
{
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){.tid = tid, .process = process, .context = context};
    return thread;
}

static void set_runnable(Thread *thread, bool runnable)
{
    thread->context->runnable += (unsigned)runnable - thread->runnable;
    thread->runnable = runnable;
}

void thread_free(Thread *thread)
{
    set_runnable(thread, false);
    g_hash_table_remove(thread->process->waiters, GINT_TO_POINTER(thread->tid));
    g_clear_pointer(&thread->resting, thread_snapshot_free);
    g_free(thread->guard.probed_frames);
    g_free(thread);
}

bool thread_is_dormant(const Thread *thread)
{
    return thread->dormant || (thread->resting && thread->resting->facts.wakeups == 0);
}

bool thread_is_runnable(const Thread *thread)
{
    return thread->runnable;
}

bool thread_has_run(Thread *thread)
{
    uint64_t before = thread->turns_seen;
    thread->turns_seen = task_schedstat(thread->process->task_fd, thread->tid).runs;
    return thread->turns_seen != before;
}

/* Where the kernel keeps a failed call's first argument to itself, few waits can be made again. */
static void judge_wait(Thread *thread, const TaskSyscall *at)
{
    int task_fd = thread->process->task_fd;
    const Syscall *call = &at->call;
    if (thread->beyond_repair || !restart_fails(task_fd, thread->tid, call))
        return;
    bool is_new =
        call->args[0] != thread->judged.args[0] || !g_str_equal(call->name, thread->judged.name);
    thread->judged = *call;
    thread->beyond_repair = restart_follows_handler(thread->tid, &at->registers) ||
                            (is_new && restart_find_descriptor(task_fd, thread->tid, call) < 0);
}

/* Keeps what one sight of the thread says about stopping it later. */
static void learn(Thread *thread, const TaskStat *stat, const TaskSyscall *at)
{
    int task_fd = thread->process->task_fd;
    pid_t tid = thread->tid;
    set_runnable(thread, at->running);
    if (at->running)
        placement_note_busy(&thread->context->placement, stat->cpu);
    if (thread->context->no_stop || stat->kernel_worker)
        return;
    if (at->running) {
        if (!thread->guard.seen && !perf_sees_kernel(thread->context->perf))
            guard_note_counts(&thread->guard, thread->process->plan.arch, task_fd, tid, stat);
        return;
    }
    guard_note_sleep(&thread->guard, task_fd, tid, &at->call);
    thread->reuses_remainder |= restart_overwrites_request(tid, &at->call);
    if (thread->process->plan.arch->rewinding)
        judge_wait(thread, at);
    if (!g_hash_table_contains(thread->process->waiters, GINT_TO_POINTER(tid)) &&
        restart_fails(task_fd, tid, &at->call))
        g_hash_table_add(thread->process->waiters, GINT_TO_POINTER(tid));
}

bool thread_survey(Thread *thread)
{
    TaskStat stat;
    TaskSyscall at;
    if (!task_stat(thread->process->task_fd, thread->tid, &stat) || !thread_read_call(thread, &at))
        return false;
    learn(thread, &stat, &at);
    return !thread->guard.seen && (at.running || at.call.traits & CALL_TAKES_FD);
}

/* Much of a stop would go on cache misses, ours and the kernel's. Making the last copy again just
 * before, while the thread runs on, takes them out of it. */
static void rehearse(ReadAttempt *attempt)
{
    enum { LIKELY_GROWTH = 512 };
    const Thread *thread = attempt->thread;
    ThreadFacts facts = {.tid = thread->tid,
                         .inner_tid = attempt->out->facts.inner_tid,
                         .registers = thread->last_registers,
                         .thread_pointer = thread->thread_pointer};
    if (!facts.registers.known)
        registers_set(&facts.registers, REGISTER_SP,
                      attempt->process->plan.stack_start - SMALLEST_PAGE);
    facts.registers.sp -= LIKELY_GROWTH;
    copier_take(attempt->context->copier, &attempt->process->plan, &facts);
    attempt->rehearsed = true;
}

static ThreadCondition condition_of(const ReadAttempt *attempt, TaskState state)
{
    const Thread *thread = attempt->thread;
    return (ThreadCondition){
        .state = state,
        .no_stop = attempt->context->no_stop,
        .perf_allowed = perf_refusal(attempt->context->perf) == 0,
        .cuts_transfers = thread->guard.seen || thread->guard.suspected,
        .reuses_remainder = thread->reuses_remainder,
        .beyond_repair = thread->beyond_repair,
        .crowded = context_sees_crowd(attempt->context) ||
                   (state == TASK_RUNNABLE && turn_waits_are_long(&thread->turn_waits)),
    };
}

static bool diverts_signals(const ReadAttempt *attempt)
{
    const ProcessContext *process = attempt->process;
    return signals_may_be_diverted(process->task_fd, process->pid, attempt->thread->tid,
                                   process->tids, process->waiters, &attempt->thread->forks);
}

/* All that takes time comes first, so that the last look at a running thread is fresh when it is
 * stopped. The dearer facts are only read while a stop is still in question. */
static ThreadCondition prepare_for_runnable(ReadAttempt *attempt)
{
    Thread *thread = attempt->thread;
    Perf *perf = attempt->context->perf;
    ThreadCondition condition = condition_of(attempt, TASK_RUNNABLE);
    condition.cuts_transfers = thread->guard.seen; /* a suspicion is about to be judged anew */
    if (policy_choose(&condition) == READ_IN_STOP)
        condition.diverts_signals = diverts_signals(attempt);
    if (attempt->stat.state != 'R' || policy_choose(&condition) != READ_IN_STOP)
        return condition;
    if (perf_sees_kernel(perf))
        guard_probe(&thread->guard, attempt->process->plan.arch, perf, attempt->process->task_fd,
                    thread->tid, &attempt->stat);
    rehearse(attempt);
    return condition;
}

static ThreadCondition condition_at_rest(ReadAttempt *attempt)
{
    const ProcessContext *process = attempt->process;
    pid_t tid = attempt->thread->tid;
    char state = attempt->stat.state;
    /* Otherwise the tracer is most likely our own LoadTracer, which holds it only for a moment. */
    bool debugged = state == 't' && attempt->context->no_stop;
    attempt->out->facts.state = state == 'T' || debugged ? SEEN_STOPPED : SEEN_ASLEEP;
    ThreadCondition condition = condition_of(attempt, state == 'T'   ? TASK_SUSPENDED
                                                      : state == 'S' ? TASK_SLEEPING
                                                                     : TASK_UNINTERRUPTIBLE);
    condition.sleep_restarts = true;
    if (state == 'S' && policy_choose(&condition) == READ_IN_STOP) {
        condition.diverts_signals = diverts_signals(attempt);
        condition.sleep_restarts =
            restart_is_invisible(process->task_fd, tid, process->plan.mappings, &attempt->at) &&
            attempt_has_not_run(attempt);
    }
    return condition;
}

static pid_t inner_tid(Thread *thread)
{
    const ProcessContext *process = thread->process;
    const Image *image = layout_image(process->layout);
    if (!process->plan.runtimes || !image || !image->inner_pid || image->inner_pid == image->pid)
        return thread->tid;
    if (!thread->inner_tid) {
        g_autofree char *status = task_text(process->task_fd, thread->tid, "status");
        thread->inner_tid = (pid_t)proc_last_field(status, "NSpid");
    }
    return thread->inner_tid;
}

static ReadOutcome try_capture(ReadAttempt *attempt)
{
    Thread *thread = attempt->thread;
    int task_fd = attempt->process->task_fd;
    ThreadFacts *facts = &attempt->out->facts;
    if (thread->resting) {
        attempt->counts = task_schedstat(task_fd, thread->tid);
        thread->dormant = attempt_reuse_resting(attempt);
        if (thread->dormant)
            return TAKEN;
    }
    TaskStat *stat = &attempt->stat;
    if (!task_stat(task_fd, thread->tid, stat) || stat->state == 'Z' || stat->state == 'X' ||
        (attempt->context->sleepers_only && stat->state == 'R'))
        return GONE;
    *facts = (ThreadFacts){.tid = thread->tid, .inner_tid = inner_tid(thread)};
    memcpy(facts->name, stat->name, sizeof facts->name);
    if (stat->kernel_worker) { /* it has no code of the program's, and at rest no cost */
        attempt->counts = task_schedstat(task_fd, thread->tid);
        facts->method = CAPTURED_IN_KERNEL;
        facts->state = stat->state == 'R' ? SEEN_RUNNING : SEEN_ASLEEP;
        return stat->state == 'R' || stat->state == 'D' ? TAKEN : GONE;
    }
    bool was_running = stat->state == 'R';
    ThreadCondition condition = {0};
    if (was_running)
        condition = prepare_for_runnable(attempt);
    attempt->counts = task_schedstat(task_fd, thread->tid);
    if (!attempt_look_at_call(attempt))
        return task_stat(task_fd, thread->tid, stat) ? attempt_miss(attempt, MISS_REFUSED) : GONE;
    if (!attempt->at.running && attempt->at.registers.pc == 0) /* exiting */
        return GONE;
    if (!attempt->at.running && was_running) /* it has just left the CPU */
        task_stat(task_fd, thread->tid, stat);
    /* A thread that is being woken outside any call, as after a stop, only lacks a CPU. /proc
     * would give two of its registers, and so no arguments. */
    attempt->at.running |= stat->state == 'R' && attempt->at.call.id == SYSCALL_NONE;
    learn(thread, stat, &attempt->at);
    if (!attempt->at.running) {
        condition = condition_at_rest(attempt);
        return attempt_read(attempt, &condition);
    }
    if (backlog_join(attempt->context->backlog, attempt->out))
        return TAKEN;
    if (!was_running)
        condition = prepare_for_runnable(attempt);
    condition.cuts_transfers = thread->guard.seen || thread->guard.suspected;
    return attempt_read(attempt, &condition);
}

static void remember(Thread *thread, const ReadAttempt *attempt)
{
    const ThreadSnapshot *out = attempt->out;
    bool stopped_now = out->facts.method == CAPTURED_STOPPED && !thread->dormant;
    thread->counts = attempt->counts;
    thread->own_runs = !stopped_now ? 0 : attempt->at.running ? 1 : RUNS_PER_SLEEPER_STOP;
    if (out->facts.method == CAPTURED_AS_BEFORE)
        return;
    g_clear_pointer(&thread->resting, thread_snapshot_free);
    if (out->facts.registers.known)
        thread->last_registers = out->facts.registers;
    if (out->facts.state != SEEN_RUNNING && out->facts.registers.known)
        thread->resting = thread_snapshot_copy(out);
}

ThreadSnapshot *thread_capture(Thread *thread)
{
    g_autoptr(ThreadSnapshot) out = thread_snapshot_new();
    ReadAttempt attempt = {thread, thread->process, thread->context, .out = out};
    int64_t began_ns = clock_ns();
    ReadOutcome verdict = AGAIN;
    thread->dormant = false;
    for (int i = 0; i < MAX_TRIES && verdict == AGAIN; i++)
        verdict = try_capture(&attempt);
    int64_t waited_ns = attempt.at.running ? clock_ns() - began_ns : 0;
    cpu_waits_add(&thread->context->waits, waited_ns);
    if (verdict == GONE) {
        set_runnable(thread, false);
        g_clear_pointer(&thread->resting, thread_snapshot_free);
        return NULL;
    }
    if (verdict == AGAIN)
        attempt_miss(&attempt, MISS_RESTLESS);
    uint64_t expected = thread->counts.runs + thread->own_runs;
    out->facts.wakeups =
        thread->counts.runs && attempt.counts.runs > expected ? attempt.counts.runs - expected : 0;
    g_clear_pointer(&thread->guard.probed_frames, g_free);
    if (out->facts.method != CAPTURED_AS_BEFORE)
        thread->kernel = out->facts.counts =
            kernel_counts(thread->process->task_fd, thread->tid, &attempt.stat, &thread->kernel);
    out->facts.cpu_ns = attempt.counts.cpu_ns;
    out->facts.queued_ns = attempt.counts.queued_ns;
    FrameReader memory = task_memory(thread->tid);
    out->facts.holder = lock_owner(thread->process->plan.arch, &out->facts, &memory);
    out->facts.sealed = lock_is_sealed(&out->facts, thread->process->plan.mappings);
    if (out->facts.method != CAPTURED_LATER)
        backlog_answer(thread->context->backlog, out);
    turn_waits_note(&thread->turn_waits, &attempt.counts, out->facts.wakeups, waited_ns,
                    patience_ns(thread->context));
    remember(thread, &attempt);
    return g_steal_pointer(&out);
}
