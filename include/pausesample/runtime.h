/* Language runtimes, read from outside. A process may have several.
 *
 * A runtime's frames, and even the names in them, may be freed or moved within microseconds. So the
 * helper copies them in the pause, and sends on a description that only that runtime understands.
 */
#pragma once

#include "pausesample/model.h"
#include "pausesample/snapshot.h"

/* ---- In the helper ---- */

typedef struct {
    uint64_t address;
    uint8_t *bytes;
    uint32_t size; /* wanted; after the fetch, how many there were */
} Fetch;

typedef void FetchMany(pid_t tid, Fetch *const *items, unsigned count);

typedef struct {
    const Image *image;
    const GArray *mappings; /* all of them; they must last through the pause */
    pid_t tid;              /* of any live thread */
    FetchMany *fetch;
} ProcessView;

/* The runtimes in one process. */
typedef struct Runtimes Runtimes;

/* Before each pause. Takes over the last answer, which may be NULL, and gives NULL if the process
 * has none. `examined` remembers files: a table of direct keys, whose values g_free frees. */
Runtimes *runtimes_prepare(Runtimes *old, GHashTable *examined, const ProcessView *process);
void runtimes_free(Runtimes *runtimes);

/* In the pause: only copies. `stack` is the thread's, if that is already copied. */
void runtimes_copy(Runtimes *runtimes, const ThreadFacts *facts, const Fetch *stack);

/* After it: what the last copy holds. `exact` is false if the thread ran on meanwhile. */
GBytes *runtimes_describe(Runtimes *runtimes, bool exact);

/* After all threads: the one that holds a runtime's lock for which `tid` waits, or 0. */
pid_t runtimes_holder(Runtimes *runtimes, pid_t tid);

/* After all threads: sets what the thread has to do with a GIL and an event loop. If that waits,
 * and `tasks` is not NULL, adds a ThreadSnapshot, with no Image, for each place in which tasks
 * stand. */
void runtimes_follow(Runtimes *runtimes, ThreadFacts *facts, GPtrArray *tasks);

/* ---- In the front process ---- */

/* One machine frame, and the Frames that stand for it. */
typedef struct {
    const Registers *registers;
    uint64_t cfa;
    const Location *location; /* of the machine frame itself */
    GPtrArray *frames;        /* innermost first */
} FrameGroup;

/* A native stack, into which each runtime weaves its frames. */
typedef struct Weave {
    Recording *recording;
    const ThreadSnapshot *thread;
    FrameGroup *groups; /* innermost first */
    unsigned group_count;
    GPtrArray *beyond; /* frames outside of the last group */
    const char *cut;   /* as in a Stack */
    bool waits_for_gil;
    /* Has the lines around `location` recorded. `path` is its file as the process spells it. */
    void (*want_source)(const struct Weave *self, const Location *location, const char *path);
    void *sources;
} Weave;

void runtimes_weave(Weave *weave);
