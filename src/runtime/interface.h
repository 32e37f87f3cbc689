/* What a runtime's folder provides. runtime.h says when each function is called. */
#pragma once

#include "pausesample/language.h"
#include "pausesample/runtime.h"

/* A mapped file that holds the runtime. */
typedef struct {
    const Mapping *first;
    const void *detected;
} RuntimeFile;

/* Takes suspended tasks that stand in one place, while their frames are the last copy. */
typedef struct TaskSink {
    void (*add)(struct TaskSink *self, unsigned count, TaskWait wait, int socket);
} TaskSink;

typedef struct {
    const Language *language;
    /* Once for each file: NULL, or what it learnt, in one block for g_free. */
    void *(*detect)(const Mapping *first);
    /* Gives the `state` of a process that has such files, and takes over the old one, or NULL. */
    void *(*prepare)(void *old, const GArray *files, const ProcessView *process);
    GDestroyNotify free;
    void (*copy)(void *state, const ThreadFacts *facts, const Fetch *stack);
    /* Appends the same bytes for the same stack: that tells that a sleeper is as before. */
    void (*describe)(void *state, bool exact, GString *out);
    pid_t (*holder)(void *state, pid_t tid);
    void (*follow)(void *state, ThreadFacts *facts, TaskSink *sink); /* `sink` may be NULL */
    void (*weave)(Weave *weave, Cursor description);
} Runtime;
