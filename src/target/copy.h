/* Copying a thread's stack, and what its pointers point at, in as few system calls as can be. */
#pragma once

#include "pausesample/snapshot.h"

/* A buffer that is ready before the pause, so that a stopped thread never waits for malloc. */
typedef struct Copier Copier;

Copier *copier_new(void);
void copier_free(Copier *copier);

typedef struct {
    const GArray *mappings;
    uint64_t stack_start; /* of the main thread */
    bool pointees;
} CopyPlan;

/* Where the stack that `sp` points into ends; 0 if it points at nothing. */
uint64_t stack_top(const GArray *mappings, uint64_t sp, uint64_t thread_pointer);

/* Replaces the copier's contents with the thread's memory, and sets facts->stack_cut. */
void copier_take(Copier *copier, const CopyPlan *plan, ThreadFacts *facts);

/* Replaces the copier's contents with today's bytes in the ranges of an earlier copy. */
void copier_retake(Copier *copier, pid_t tid, const Memory *earlier);

typedef enum { COPY_SAME, COPY_SAME_STACK, COPY_DIFFERENT } Likeness;
Likeness copier_compare(const Copier *copier, const Memory *earlier);

/* After the thread was released: replaces `memory` with the copier's contents. */
void copier_store(const Copier *copier, Memory *memory);
