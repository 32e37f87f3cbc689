/* What a wait is for, and what would end it. A Snapshot and a Recording say this alike. */
#pragma once

#include "pausesample/base.h"

/* By the descriptors that a wait is on. */
typedef enum {
    NEED_UNKNOWN,
    NEED_WORK,   /* a client, a user or a wake-up */
    NEED_DATA,   /* whatever comes over a connection that it made, or from its child */
    NEED_ANSWER, /* the same, and it has asked; in a server, on behalf of a client */
} Need;

/* The process at the other end. */
typedef enum {
    PEER_UNKNOWN,
    PEER_BUSY,
    PEER_WAITING,
    PEER_STOPPED,
    PEER_NOT_ACCEPTING, /* the connection is still in its queue */
    PEER_AWAITS_EXIT,   /* of the very process that waits for it */
    PEER_CANNOT_WRITE,  /* to a full pipe that only the waiting process could read */
    PEER_CANNOT_READ,   /* from a pipe that only the waiting process could write to or close */
} PeerState;

static inline bool peer_is_stuck(PeerState state)
{
    return state == PEER_CANNOT_WRITE || state == PEER_CANNOT_READ;
}

typedef struct {
    Need need;
    PeerState state;
    int pid; /* 0 if it is on another machine, or was not found */
} WaitEnd;

/* How a process stands with its clients. */
typedef enum {
    SERVICE_NONE, /* it neither waits for a connection nor has one that it accepted */
    SERVICE_IDLE,
    SERVICE_MAY_OWE,  /* there is a client, and who spoke last cannot be told */
    SERVICE_OWES,     /* a client spoke last */
    SERVICE_NEGLECTS, /* a client waits, and no thread listens to it */
} Service;

/* What a suspended task awaits. */
typedef enum {
    TASK_NONE,   /* this is a thread */
    TASK_IDLE,   /* a queue, an event, or a sleep that only keeps the program alive */
    TASK_TICKS,  /* a sleep in a loop that may go on for ever */
    TASK_SLEEPS, /* any other sleep */
    TASK_SOCKET,
    TASK_FUTURE, /* something that a library will deliver */
    TASK_LOCKED, /* a mutex that another task holds */
    TASK_HELD,   /* the garbage collector */
} TaskWait;

/* Of a thread that runs an event loop. */
typedef enum { EVENT_LOOP_NONE, EVENT_LOOP_WAITS, EVENT_LOOP_RUNS } EventLoop;

/* What the kernel has done for a thread since it began. */
typedef struct {
    uint64_t minor_faults, major_faults;
    uint64_t user_ms, system_ms;
    uint64_t swapped_kb; /* of its process, now; only read after a major fault */
} KernelCounts;
