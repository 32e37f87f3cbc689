/* Language runtimes, read from outside. A process may have several.
 *
 * A runtime's frames, and even the names in them, may be freed or moved within microseconds. So the
 * helper copies them in the pause, and sends on a description that only that runtime understands.
 * Frames that lie on the machine stack are walked from its copy instead, and leave a trail. */
#pragma once

#include "pausesample/code_table.h"
#include "pausesample/language.h"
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
Runtimes *runtimes_ref(Runtimes *runtimes); /* both take NULL */
void runtimes_unref(Runtimes *runtimes);

/* Whether there are frames that a copy of the stack does not lead to. */
bool runtimes_need_description(const Runtimes *runtimes);

enum { MAX_STACKS = 3 };

typedef struct {
    uint64_t sp, top; /* the top is 0 if only the mappings tell */
} StackSpan;

/* In the pause, first of all: the stacks that the thread's calls are on, if a runtime keeps them in
 * its heap. The first is the one in use. Returns how many there are, or 0. */
unsigned runtimes_find_stacks(Runtimes *runtimes, const ThreadFacts *facts,
                              StackSpan spans[static MAX_STACKS]);

/* In the pause: only copies. `stack` is the thread's, if that is already copied. */
void runtimes_copy(Runtimes *runtimes, const ThreadFacts *facts, const Fetch *stack);

/* After it: what the last copy holds. `exact` is false if the thread ran on meanwhile. */
GBytes *runtimes_describe(Runtimes *runtimes, bool exact);

/* Likewise: sets the trail of a thread whose stack was copied at `taken_ns` or a little later. Only
 * a stop or a sleep has let runtimes_find_stacks add other stacks; else the walk may add them. */
void runtimes_walk(Runtimes *runtimes, ThreadSnapshot *thread, int64_t taken_ns);

/* After all threads: the one that stands for tasks which any of them may run, or NULL. */
const ThreadSnapshot *runtimes_task_host(Runtimes *runtimes, ThreadSnapshot *const *threads,
                                         unsigned count);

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
    const Waypoint *waypoint; /* or NULL */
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
    const char *awaited; /* by tasks, in words; NULL if the runtime does not say */
    TaskWait task_wait;  /* a runtime may know better once it has the frames */
    TargetFiles *files;  /* NULL if the process's root is gone */
    GHashTable *kept;    /* for what runtimes keep from one stack to the next */
    /* Has the lines around `location` recorded. `path` is its file as the process spells it. */
    void (*want_source)(const struct Weave *self, const Location *location, const char *path);
    void *sources;
} Weave;

void runtimes_weave(Weave *weave);

CodeTable *runtimes_open_code_table(int fd);
