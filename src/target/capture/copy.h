/* Copying a thread's stack, and what its pointers point at, in as few system calls as can be. */
#pragma once

#include "pausesample/runtime.h"

/* A buffer that is ready before the pause, so that a stopped thread never waits for malloc. */
typedef struct Copier Copier;

Copier *copier_new(void);
void copier_free(Copier *copier);

typedef struct {
    const Arch *arch;
    const GArray *mappings;
    uint64_t stack_start; /* of the main thread */
    int task_fd;
    Runtimes *runtimes; /* NULL if the process has none */
} CopyPlan;

/* Sets stack_cut for a stack that perf copied: it stops at 64 KiB, or at a page never touched. */
void stack_note_end(ThreadSnapshot *thread, const GArray *mappings);

/* A FetchMany. */
void copy_many(pid_t tid, Fetch *const *items, unsigned count);

/* Replaces the copier's contents with the thread's memory, has its runtimes' frames copied, and
 * sets facts->stack_cut. */
void copier_take(Copier *copier, const CopyPlan *plan, ThreadFacts *facts);

/* A thread that has reported its stop takes some microseconds to leave its CPU, and only then gives
 * its registers. This uses that time to read the ranges of the last copy again, which copier_take
 * then need not. They must be forgotten before the thread goes on. */
void copier_start_early(Copier *copier, pid_t tid);
void copier_forget_early(Copier *copier);

/* Replaces the copier's contents with today's bytes in the ranges of an earlier copy. */
void copier_retake(Copier *copier, pid_t tid, const Memory *earlier);

/* After copier_retake: adds the ranges that are no longer as they were to `changes`. Fails if one
 * can no longer be read. */
bool copier_changes(const Copier *copier, const Memory *earlier, Memory *changes);

/* After the thread was released: gives the copier's contents to a thread that has none. */
void copier_store(Copier *copier, ThreadSnapshot *thread);
