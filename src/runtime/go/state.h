/* What the helper knows of a Go process. The runtime calls a goroutine `g` and a thread `m`. */
#pragma once

#include "file.h"
#include "runtime/fetcher.h"
#include "runtime/interface.h"
#include "runtime/peeker.h"

extern const Language GO_LANGUAGE;

/* Offsets. A goroutine starts with its stack's bounds, and a thread with its own goroutine. */
typedef struct {
    uint32_t sp, pc, link, self; /* where a goroutine that does not run will go on */
    uint32_t call_sp, call_pc;   /* where it entered a system call or C */
    uint32_t thread, status, id;
    uint32_t goroutine_size; /* up to the last of these */
    uint32_t current, for_signals, locked, tid, next, vdso_sp, vdso_pc;
    uint32_t thread_size;
} GoLayout;

enum { MAX_RECORD_SIZE = 2048 };

typedef struct {
    uint64_t low, high;
} GoStack;

static inline bool stack_holds(GoStack stack, uint64_t sp)
{
    return sp >= stack.low && sp < stack.high;
}

typedef struct {
    GoStack stack;
    uint64_t sp, pc, link, call_sp, call_pc, id;
    unsigned status;
} Goroutine;

typedef struct {
    uint64_t address, system; /* of its record, and of the goroutine that has its own stack */
    GoStack own_stack, signal_stack;
    uint64_t current; /* when it was last copied */
} GoThread;

/* A thread, as it was in its last stop. */
typedef struct {
    pid_t tid;
    Goroutine current;         /* all zeros if it runs none */
    uint64_t callback_sp;      /* on its own stack, if C may have called Go */
    uint64_t vdso_sp, vdso_pc; /* of the caller, while it reads the clock */
} GoSight;

/* What a walk needs of the function at an address. */
typedef struct {
    const char *name, *file; /* NULL outside Go's code */
    const char *own_file;    /* the function's, where `file` is that of an inlined call */
    int frame_size;          /* -1 if unknown */
    unsigned flags;
} GoSite;

typedef struct {
    const GoFile *file;
    char *path;
    uint64_t bias;
    const Arch *arch;
    FetchMany *fetch;
    pid_t pid, reader;
    uint64_t return_mask;
    Peeker *peeker;
    GoLayout layout;
    uint64_t goroutines;  /* the address of the slice of all; 0 until it is found */
    GArray *thread_lists; /* addresses of variables that may start the list of all threads */
    GHashTable *threads;  /* by the id that the process knows */
    GHashTable *sites;    /* by address */
    GoSight sight;
    pid_t host;
    int64_t next_census_ns;
    bool at_work; /* on this pause, some thread runs a goroutine */
} GoProcess;

/* ---- layout.c ---- */

/* Sets the layout, `goroutines` and `thread_lists`, unless the runtime has yet to start. */
void go_find_roots(GoProcess *go);
Goroutine go_goroutine(const GoLayout *layout, const Fetch *record);

/* ---- threads.c ---- */

void *go_detect(const Mapping *first);
void *go_prepare(void *old, const GArray *files, const ProcessView *process);
void go_free(void *state);
unsigned go_find_stacks(void *state, const ThreadFacts *facts, StackSpan *spans);
/* For a thread that perf has sampled, and that ran on: if it is found at the same switch of stacks
 * as in the sample, adds the other stack and sets the sight. `switch_sp` is 0 on its own stack. */
bool go_catch_up(GoProcess *go, ThreadSnapshot *thread, uint64_t switch_sp);
const ThreadSnapshot *go_task_host(void *state, ThreadSnapshot *const *threads, unsigned count);

/* ---- walk.c ---- */

const GoSite *go_site(GoProcess *go, uint64_t address);

/* Where a function with a frame of this size at `sp` has its return address. With a link register
 * it is the first word, and a function without a frame has none. */
static inline uint64_t go_return_slot(const GoProcess *go, uint64_t sp, int frame_size)
{
    return arch_has_link(go->arch) ? sp : sp + frame_size;
}

void go_walk(void *state, ThreadSnapshot *thread, Trail *trail);

/* ---- goroutines.c ---- */

void go_follow(void *state, ThreadFacts *facts, TaskSink *sink);

/* ---- code.c ---- */

CodeTable *go_open_code_table(int fd);

/* ---- labels.c ---- */

typedef struct {
    const char *function; /* the start of its name */
    TaskWait wait;
    const char *awaited;
} GoWait;

/* What a goroutine waits for if it has parked in this function; or NULL. */
const GoWait *go_wait_in(const char *function);
CodeRole go_role(const char *function, const char *file);
void go_find_packages(Recording *recording, const GPtrArray *paths, TargetFiles *files);
