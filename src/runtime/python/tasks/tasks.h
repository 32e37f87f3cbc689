/* asyncio's tasks, from the list of them to what each awaits. */
#pragma once

#include "heap.h"

enum { MAX_TASKS = 200000, MAX_AWAIT_DEPTH = 200 };

typedef struct {
    uint64_t address, code, position;
} SuspendedFrame;

typedef enum { TASK_IS_OVER, TASK_IS_RUNNING, TASK_IS_READY, TASK_IS_SUSPENDED } TaskPhase;

typedef struct PythonTask {
    uint64_t address, coroutine, waiter;
    TaskPhase phase;
    unsigned first_frame, frame_count; /* among all tasks' frames; innermost first */
    struct PythonTask *parent;         /* a task that awaits it */
    bool has_child;
} PythonTask;

/* ---- listing.c ---- */

/* Of PythonTask: those of a thread's loop, with only their first three members set. */
GArray *tasks_list(CPython *runtime, Heap *heap, const ThreadSight *thread);
/* Whether a future's callbacks have yet to be scheduled. True if that cannot be told. */
bool future_is_pending(Heap *heap, uint64_t future);

/* ---- awaits.c ---- */

SuspendedFrame suspended_frame(Heap *heap, uint64_t address);
/* Sets its phase, and appends its SuspendedFrames. */
void task_follow(Heap *heap, PythonTask *task, GArray *frames);
/* Appends the futures and tasks whose end it awaits, as far as they can be found. */
void task_list_awaited(Heap *heap, const PythonTask *task, const SuspendedFrame *frames,
                       GArray *futures);
/* Any sleep that may end soon is TASK_SLEEPS here. */
TaskWait task_wait_of(Heap *heap, const PythonTask *task, const SuspendedFrame *frames,
                      int *socket);
bool task_sleep_is_over(Heap *heap, const SuspendedFrame *innermost);
/* Whether one of its functions was given a connection to answer on. */
bool task_answers_client(Heap *heap, const PythonTask *task, const SuspendedFrame *frames);
