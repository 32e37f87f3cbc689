#include "thread.h"

#include "stop.h"
#include "target/proc/kernel.h"
#include "target/safety/guard.h"
#include "target/safety/policy.h"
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

struct Thread {
    pid_t tid, inner_tid;
    const ProcessContext *process;
    CaptureContext *context;
    Guard guard;
    bool reuses_remainder, forks, beyond_repair;
    Syscall judged; /* the last wait that the latter was decided by */
    bool runnable;
    bool dormant;
    Schedstat counts;  /* at the last pause */
    unsigned own_runs; /* that our last stop has added since */
    TurnWaits turn_waits;
    uint64_t turns_seen; /* by thread_has_run */
    /* The last capture, if the thread was not running then. */
    ThreadSnapshot *resting;
    /* The last call that we interrupted, which may go on under the name restart_syscall. */
    Syscall interrupted;
    Registers last_registers;
    uint64_t thread_pointer; /* at the last stop */
    KernelCounts kernel;     /* at the last pause */
};

/* One attempt to read a thread. */
typedef struct {
    Thread *thread;
    const ProcessContext *process;
    CaptureContext *context;
    TaskStat stat;
    Schedstat counts;
    TaskSyscall at;
    bool rehearsed;
    int64_t began_ns; /* the copy or the sample is younger */
    ThreadSnapshot *out;
} ReadAttempt;

typedef enum { TAKEN, GONE, AGAIN } ReadOutcome;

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

static bool read_call(const Thread *thread, TaskSyscall *at)
{
    return task_syscall(thread->process->plan.arch, thread->process->task_fd, thread->tid, at);
}

bool thread_survey(Thread *thread)
{
    TaskStat stat;
    TaskSyscall at;
    if (!task_stat(thread->process->task_fd, thread->tid, &stat) || !read_call(thread, &at))
        return false;
    learn(thread, &stat, &at);
    return !thread->guard.seen && (at.running || at.call.traits & CALL_TAKES_FD);
}

static bool same_arguments(const Syscall *a, const Syscall *b)
{
    return memcmp(a->args, b->args, sizeof a->args) == 0;
}

static void name_restarted_call(const Thread *thread, Syscall *call)
{
    if (call->id == SYSCALL_RESTART && thread->interrupted.id != SYSCALL_NONE &&
        same_arguments(call, &thread->interrupted))
        *call = thread->interrupted;
}

static bool look_at_call(ReadAttempt *attempt)
{
    bool taken = read_call(attempt->thread, &attempt->at);
    name_restarted_call(attempt->thread, &attempt->at.call);
    return taken;
}

/* Proof that a copy of a sleeper is of one instant. A thread that was woken, but has not been
 * given a CPU yet, still passes. */
static bool has_not_run(const ReadAttempt *attempt)
{
    const Thread *thread = attempt->thread;
    if (attempt->counts.runs != 0)
        return task_schedstat(thread->process->task_fd, thread->tid).runs == attempt->counts.runs;
    TaskSyscall again;
    return read_call(thread, &again) && !again.running &&
           memcmp(again.registers.value, attempt->at.registers.value,
                  sizeof again.registers.value) == 0;
}

static void store_copy(const ReadAttempt *attempt)
{
    copier_store(attempt->context->copier, attempt->out);
    attempt->out->runtimes = runtimes_describe(attempt->process->plan.runtimes, true);
    runtimes_walk(attempt->process->plan.runtimes, attempt->out, attempt->began_ns);
}

/* Outside a stop. NULL if the stack says it all. */
static GBytes *read_runtimes(const ReadAttempt *attempt, const ThreadFacts *facts, bool at_rest)
{
    Runtimes *runtimes = attempt->process->plan.runtimes;
    if (!runtimes_need_description(runtimes))
        return NULL;
    runtimes_copy(runtimes, facts, NULL);
    return runtimes_describe(runtimes, at_rest && has_not_run(attempt));
}

static bool rests_in_same_call(const TaskSyscall *at, const ThreadFacts *before)
{
    return !at->running && at->registers.sp == before->registers.sp &&
           at->registers.pc == before->registers.pc &&
           strcmp(at->call.name, before->syscall.name) == 0 &&
           same_arguments(&at->call, &before->syscall);
}

/* Keeps the registers of a thread that has not moved. Its memory is read again only because
 * other threads may have changed what its arguments point at. */
static bool reuse_resting(ReadAttempt *attempt)
{
    Thread *thread = attempt->thread;
    ThreadSnapshot *resting = thread->resting;
    if (!resting || attempt->counts.runs == 0 ||
        attempt->counts.runs != thread->counts.runs + thread->own_runs)
        return false;
    bool was_stopped = thread->own_runs > 0;
    if (was_stopped &&
        !(look_at_call(attempt) && rests_in_same_call(&attempt->at, &resting->facts)))
        return false;
    g_auto(Memory) changes;
    memory_init(&changes);
    copier_retake(attempt->context->copier, thread->tid, &resting->memory);
    if (!copier_changes(attempt->context->copier, &resting->memory, &changes))
        return false;
    g_autoptr(GBytes) runtimes = read_runtimes(attempt, &resting->facts, true);
    if (runtimes && resting->runtimes && g_bytes_equal(runtimes, resting->runtimes))
        g_clear_pointer(&runtimes, g_bytes_unref);
    uint8_t byte;
    bool stack_changed = memory_read(&changes, resting->facts.registers.sp, &byte, 1);
    if ((was_stopped && stack_changed) ||
        ((was_stopped || changes.ranges->len > 0 || runtimes) && !has_not_run(attempt)))
        return false;
    memory_update(&resting->memory, &changes, NULL);
    ThreadSnapshot *out = attempt->out;
    out->facts = resting->facts;
    out->facts.stopped_ns = 0;
    out->facts.method = CAPTURED_AS_BEFORE;
    if (runtimes) {
        g_clear_pointer(&resting->runtimes, g_bytes_unref);
        resting->runtimes = runtimes;
        out->runtimes = g_bytes_ref(g_steal_pointer(&runtimes));
    }
    Memory empty = out->memory;
    out->memory = changes;
    changes = empty;
    return true;
}

static ReadOutcome miss(ReadAttempt *attempt, Miss reason)
{
    attempt->out->facts.method = CAPTURED_NOTHING;
    attempt->out->facts.miss = reason;
    return TAKEN;
}

static ReadOutcome read_asleep(ReadAttempt *attempt)
{
    ThreadFacts *facts = &attempt->out->facts;
    const TaskSyscall *at = &attempt->at;
    facts->method = CAPTURED_ASLEEP;
    facts->syscall = at->call;
    facts->registers = at->registers;
    facts->uninterruptible = attempt->stat.state == 'D';
    attempt->out->kernel =
        facts->uninterruptible ? kernel_sleep_frames(attempt->process->task_fd, facts->tid) : NULL;
    copier_take(attempt->context->copier, &attempt->process->plan, facts);
    if (!has_not_run(attempt)) {
        g_clear_pointer(&attempt->out->kernel, g_free);
        return AGAIN;
    }
    store_copy(attempt);
    return TAKEN;
}

static ReadOutcome read_by_perf(ReadAttempt *attempt, Miss if_refused)
{
    ThreadSnapshot *out = attempt->out;
    switch (perf_take(attempt->context->perf, attempt->process->task_fd, out)) {
    case PERF_AWAITED:
    case PERF_NOT_RUNNING:
        return AGAIN;
    case PERF_IN_KERNEL:
        return miss(attempt, MISS_IN_KERNEL);
    case PERF_REFUSED:
        return miss(attempt, if_refused);
    case PERF_TAKEN:
        break;
    }
    out->facts.method = CAPTURED_BY_PERF;
    stack_note_end(out, attempt->process->plan.mappings);
    out->runtimes = read_runtimes(attempt, &out->facts, false);
    runtimes_walk(attempt->process->plan.runtimes, out, attempt->began_ns);
    return TAKEN;
}

/* A runtime's frames may not be on the stack, so they are read now, while the thread waits its
 * turn. */
static ReadOutcome read_by_perf_later(ReadAttempt *attempt)
{
    ThreadSnapshot *out = attempt->out;
    Runtimes *runtimes = attempt->process->plan.runtimes;
    ThreadFacts facts = out->facts;
    facts.registers = attempt->thread->last_registers; /* its stack tells which thread it is */
    bool described = runtimes_need_description(runtimes);
    bool identified = !described || facts.registers.known || facts.tid == attempt->process->pid;
    const PerfRequest *request =
        identified ? backlog_add(attempt->context->backlog, attempt->context->perf, out,
                                 &attempt->process->plan)
                   : NULL;
    if (!request)
        return read_by_perf(attempt, MISS_PERF_REFUSED);
    if (described) {
        runtimes_copy(runtimes, &facts, NULL);
        out->runtimes = runtimes_describe(runtimes, !perf_request_has_run(request));
    }
    return TAKEN;
}

static ReadOutcome read_without_ptrace(ReadAttempt *attempt)
{
    if (!attempt->at.running)
        return read_asleep(attempt);
    g_autofree char *status = task_text(attempt->process->task_fd, attempt->thread->tid, "status");
    if (!status)
        return GONE;
    return read_by_perf(attempt, proc_field(status, "TracerPid", 10) ? MISS_TRACED : MISS_REFUSED);
}

static ReadOutcome read_stopped(ReadAttempt *attempt)
{
    Thread *thread = attempt->thread;
    ThreadFacts *facts = &attempt->out->facts;
    const ProcessContext *process = attempt->process;
    StopRequest request = {process->task_fd,   process->pid,  attempt->stat.cpu == sched_getcpu(),
                           attempt->rehearsed, process->plan, process->layout};
    StopOutcome outcome;
    placement_hurry(&attempt->context->placement, true);
    StopResult result = stop_and_copy(&request, attempt->context->copier, facts, &outcome);
    placement_hurry(&attempt->context->placement, false);
    attempt->context->tracer_is_stuck = outcome.still_attached;
    if (result == STOP_GONE)
        return GONE;
    if (result == STOP_REFUSED)
        return read_without_ptrace(attempt);
    if (result == STOP_TIMEOUT) {
        /* It sleeps where no signal reaches it, so /proc can read it. */
        attempt->counts = task_schedstat(process->task_fd, thread->tid);
        if (!look_at_call(attempt) || attempt->at.running)
            return miss(attempt, MISS_TIMEOUT);
        facts->state = SEEN_ASLEEP;
        return read_asleep(attempt) == TAKEN ? TAKEN : miss(attempt, MISS_TIMEOUT);
    }

    facts->method = CAPTURED_STOPPED;
    store_copy(attempt);
    thread->thread_pointer = facts->thread_pointer;
    /* A stop waits until the thread leaves the kernel. The probe just before it saw the inside. */
    if (facts->state == SEEN_RUNNING && thread->guard.probed_pc == facts->registers.pc)
        attempt->out->kernel = g_steal_pointer(&thread->guard.probed_frames);
    name_restarted_call(thread, &facts->syscall);
    if (outcome.interrupted)
        thread->interrupted = facts->syscall;
    thread->guard.seen |= outcome.repeated;
    if (facts->state == SEEN_RUNNING &&
        guard_fell_short(process->task_fd, thread->tid, &facts->syscall, outcome.result))
        facts->cut_call_short = thread->guard.seen = true;
    return TAKEN;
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
            has_not_run(attempt);
    }
    return condition;
}

static ReadOutcome read_as_chosen(ReadAttempt *attempt, const ThreadCondition *condition)
{
    Miss if_refused = condition->no_stop ? MISS_PERF_REFUSED : MISS_GUARDED;
    attempt->began_ns = clock_ns();
    switch (policy_choose(condition)) {
    case READ_IN_STOP:
        return read_stopped(attempt);
    case READ_THROUGH_PROC:
        return read_asleep(attempt);
    case READ_BY_PERF:
        return read_by_perf(attempt, if_refused);
    case READ_BY_PERF_LATER:
        return read_by_perf_later(attempt);
    default:
        return miss(attempt, if_refused);
    }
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
        thread->dormant = reuse_resting(attempt);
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
    if (!look_at_call(attempt))
        return task_stat(task_fd, thread->tid, stat) ? miss(attempt, MISS_REFUSED) : GONE;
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
        return read_as_chosen(attempt, &condition);
    }
    if (backlog_join(attempt->context->backlog, attempt->out))
        return TAKEN;
    if (!was_running)
        condition = prepare_for_runnable(attempt);
    condition.cuts_transfers = thread->guard.seen || thread->guard.suspected;
    return read_as_chosen(attempt, &condition);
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
        miss(&attempt, MISS_RESTLESS);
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
