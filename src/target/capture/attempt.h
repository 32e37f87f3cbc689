/* One attempt to read a thread, by each of the methods. */
#pragma once

#include "target/safety/guard.h"
#include "target/safety/policy.h"
#include "thread.h"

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

bool thread_read_call(const Thread *thread, TaskSyscall *at);
bool attempt_look_at_call(ReadAttempt *attempt);

/* Proof that a copy of a sleeper is of one instant. A thread that was woken, but has not been
 * given a CPU yet, still passes. */
bool attempt_has_not_run(const ReadAttempt *attempt);

/* Keeps the registers of a thread that has not moved. Its memory is read again only because
 * other threads may have changed what its arguments point at. */
bool attempt_reuse_resting(ReadAttempt *attempt);

ReadOutcome attempt_miss(ReadAttempt *attempt, Miss reason);
ReadOutcome attempt_read(ReadAttempt *attempt, const ThreadCondition *condition);
