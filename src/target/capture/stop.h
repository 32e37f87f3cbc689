/* One ptrace stop of one thread. Nothing else runs while a thread is stopped. */
#pragma once

#include "copy.h"
#include "target/proc/layout.h"

typedef enum {
    STOP_DONE,
    STOP_GONE,    /* the thread has exited */
    STOP_REFUSED, /* nothing was done to it */
    STOP_TIMEOUT,
} StopResult;

typedef struct {
    int task_fd;
    pid_t pid;
    bool on_our_cpu; /* then it cannot stop until we sleep */
    bool rehearsed;  /* the copier holds a recent copy of this thread */
    CopyPlan plan;
    Layout *layout;
} StopRequest;

typedef struct {
    bool still_attached; /* only the exit of the calling thread will let go of it */
    bool interrupted;    /* it was asleep in its system call */
    bool repeated;       /* it has to start its call anew */
    int64_t result;      /* of that call, otherwise */
} StopOutcome;

/* Stops facts->tid, fills in the facts and the copier, and lets the thread go on. */
StopResult stop_and_copy(const StopRequest *request, Copier *copier, ThreadFacts *facts,
                         StopOutcome *outcome);

/* Of a thread in a ptrace stop. It is refused if it runs another CPU's code. */
StopResult stopped_status(const Arch *arch, pid_t tid, ThreadStatus *status);
