/* Which way of reading a thread cannot harm it. docs/safety.md tells the story. */
#pragma once

#include <stdbool.h>

typedef enum {
    TASK_RUNNABLE,
    TASK_SLEEPING,
    TASK_UNINTERRUPTIBLE, /* no stop can reach it */
    TASK_SUSPENDED,       /* by a signal */
} TaskState;

/* What is known of a thread. A fact that could not be read counts against a stop. */
typedef struct {
    TaskState state;
    bool no_stop; /* the user's wish */
    bool perf_allowed;
    bool sleep_restarts;   /* the kernel would resume its call with nothing changed (restart.h) */
    bool cuts_transfers;   /* a stop could leave one of its transfers half done (guard.h) */
    bool diverts_signals;  /* a signal sent during its stop could disturb another thread */
    bool reuses_remainder; /* it sleeps by a timespec that an interruption would overwrite */
    bool beyond_repair;    /* it makes waits that we could not have it make again */
    bool crowded;          /* too many threads wait for a CPU to await each one's turn */
} ThreadCondition;

typedef enum {
    READ_IN_STOP,
    READ_THROUGH_PROC,
    READ_BY_PERF,
    READ_BY_PERF_LATER, /* when it next gets a CPU, while the pauses go on */
    READ_NOT_AT_ALL,
} ReadMethod;

ReadMethod policy_choose(const ThreadCondition *thread);
