/* Reading one thread, in the way that policy.h chooses. */
#pragma once

#include "backlog.h"
#include "copy.h"
#include "placement.h"
#include "queueing.h"
#include "target/proc/layout.h"

/* What all threads share. */
typedef struct {
    bool no_stop;
    bool sleepers_only;
    Copier *copier;
    GHashTable *examined_files; /* by runtimes_prepare */
    Placement placement;
    Perf *perf;
    Backlog *backlog;
    unsigned runnable; /* threads that were so when last seen */
    int64_t slice_ns;  /* the time that the schedule has for this pause */
    CpuWaits waits;
    bool tracer_is_stuck; /* the calling thread must exit before any other stop */
} CaptureContext;

/* Whether waiting for each thread's turn on a CPU would overrun the schedule. */
bool context_sees_crowd(const CaptureContext *context);
void context_begin_pause(CaptureContext *context, int64_t slice_ns);
/* Whether it has to be done all the same, for want of perf. */
bool context_stops_in_turns(const CaptureContext *context);

/* The process that a thread belongs to. */
typedef struct {
    pid_t pid;
    int task_fd;
    CopyPlan plan;
    Layout *layout;
    GArray *tids;
    GHashTable *waiters; /* as in signals.h */
} ProcessContext;

/* What we remember of a thread between pauses. */
typedef struct Thread Thread;

Thread *thread_new(pid_t tid, const ProcessContext *process, CaptureContext *context);
void thread_free(Thread *thread);

/* Looks without touching. Returns whether the thread is worth another look. */
bool thread_survey(Thread *thread);

/* Whether it was asleep at the last pause, and not known to have run before that. */
bool thread_is_dormant(const Thread *thread);

bool thread_is_runnable(const Thread *thread); /* when it was last seen */

/* Whether it has been given a CPU since the last call. */
bool thread_has_run(Thread *thread);

/* NULL if the thread is gone. The Image is left to the caller. */
ThreadSnapshot *thread_capture(Thread *thread);
