/* The policy: which way of reading a thread cannot harm it. docs/safety.md tells the story. */
#pragma once

#include "copy.h"
#include "layout.h"
#include "perf.h"
#include "placement.h"

/* What all threads share. */
typedef struct {
    bool no_stop;
    bool sleepers_only;
    Copier *copier;
    PythonFinder *pythons;
    Placement placement;
    Perf *perf;           /* NULL until tools_perf is called */
    bool tracer_is_stuck; /* the calling thread must exit before any other stop */
} Tools;

Perf *tools_perf(Tools *tools);

/* The process that a thread belongs to. */
typedef struct {
    pid_t pid;
    int task_fd;
    CopyPlan plan;
    Layout *layout;
} Home;

/* What we remember of a thread between pauses. */
typedef struct Thread Thread;

Thread *thread_new(pid_t tid);
void thread_free(Thread *thread);

/* Looks without touching. Returns whether the thread is worth another look. */
bool thread_survey(Thread *thread, const Home *home, Tools *tools);

/* Whether it was asleep at the last pause, and not known to have run before that. */
bool thread_is_dormant(const Thread *thread);

/* NULL if the thread is gone, or has no stack of its own. The Image is left to the caller. */
ThreadSnapshot *thread_capture(Thread *thread, const Home *home, Tools *tools);
