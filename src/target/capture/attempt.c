#include "attempt.h"

#include "stop.h"
#include "target/proc/kernel.h"

#include <sched.h>
#include <string.h>

bool thread_read_call(const Thread *thread, TaskSyscall *at)
{
    return task_syscall(thread->process->plan.arch, thread->process->task_fd, thread->tid, at);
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

bool attempt_look_at_call(ReadAttempt *attempt)
{
    bool taken = thread_read_call(attempt->thread, &attempt->at);
    name_restarted_call(attempt->thread, &attempt->at.call);
    return taken;
}

bool attempt_has_not_run(const ReadAttempt *attempt)
{
    const Thread *thread = attempt->thread;
    if (attempt->counts.runs != 0)
        return task_schedstat(thread->process->task_fd, thread->tid).runs == attempt->counts.runs;
    TaskSyscall again;
    return thread_read_call(thread, &again) && !again.running &&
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
    return runtimes_describe(runtimes, at_rest && attempt_has_not_run(attempt));
}

static bool rests_in_same_call(const TaskSyscall *at, const ThreadFacts *before)
{
    return !at->running && at->registers.sp == before->registers.sp &&
           at->registers.pc == before->registers.pc &&
           strcmp(at->call.name, before->syscall.name) == 0 &&
           same_arguments(&at->call, &before->syscall);
}

bool attempt_reuse_resting(ReadAttempt *attempt)
{
    Thread *thread = attempt->thread;
    ThreadSnapshot *resting = thread->resting;
    if (!resting || attempt->counts.runs == 0 ||
        attempt->counts.runs != thread->counts.runs + thread->own_runs)
        return false;
    bool was_stopped = thread->own_runs > 0;
    if (was_stopped &&
        !(attempt_look_at_call(attempt) && rests_in_same_call(&attempt->at, &resting->facts)))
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
        ((was_stopped || changes.ranges->len > 0 || runtimes) && !attempt_has_not_run(attempt)))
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

ReadOutcome attempt_miss(ReadAttempt *attempt, Miss reason)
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
    if (!attempt_has_not_run(attempt)) {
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
        return attempt_miss(attempt, MISS_IN_KERNEL);
    case PERF_REFUSED:
        return attempt_miss(attempt, if_refused);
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
        if (!attempt_look_at_call(attempt) || attempt->at.running)
            return attempt_miss(attempt, MISS_TIMEOUT);
        facts->state = SEEN_ASLEEP;
        return read_asleep(attempt) == TAKEN ? TAKEN : attempt_miss(attempt, MISS_TIMEOUT);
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

ReadOutcome attempt_read(ReadAttempt *attempt, const ThreadCondition *condition)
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
        return attempt_miss(attempt, if_refused);
    }
}
