/* What a runtime's folder provides. runtime.h says when each function is called. */
#pragma once

#include "trail.h"

/* A mapped file that holds the runtime. */
typedef struct {
    const Mapping *first;
    const void *detected;
} RuntimeFile;

/* The stack that a thread was on. It must have memory. */
static inline Fetch first_stack(const ThreadSnapshot *thread)
{
    const MemoryRange *range = &g_array_index(thread->memory.ranges, MemoryRange, 0);
    return (Fetch){range->address, thread->memory.bytes->data + range->offset, range->size};
}

/* Takes suspended tasks that stand in one place. `walked` has their registers and stack; if it is
 * NULL, their frames are the last copy. */
typedef struct TaskSink {
    void (*add)(struct TaskSink *self, unsigned count, TaskWait wait, int socket,
                ThreadSnapshot *walked);
} TaskSink;

/* It has either `copy` and `describe`, or `walk`, and may leave out what follows them. */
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
    void (*walk)(void *state, ThreadSnapshot *thread, Trail *trail);
    unsigned (*find_stacks)(void *state, const ThreadFacts *facts, StackSpan *spans);
    pid_t (*holder)(void *state, pid_t tid);
    const ThreadSnapshot *(*task_host)(void *state, ThreadSnapshot *const *threads, unsigned count);
    void (*follow)(void *state, ThreadFacts *facts, TaskSink *sink); /* `sink` may be NULL */
    /* Before a frame of the trail is recorded: may move it to the source that the user wrote. */
    TrailPlacer *place;
    /* After the trail's frames are in, its description is the path of the runtime's file. */
    void (*weave)(Weave *weave, Cursor description);
    CodeTableOpener *open_code_table;
} Runtime;
