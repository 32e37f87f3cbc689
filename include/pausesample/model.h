/* A Recording: what the pauses saw, as plain data.
 *
 * It holds no pointer into libdw or a process. Every string in it is printable (base.h) and
 * lives as long as the Recording. Strings, Locations, Frames, Stacks, Calls and Processes are
 * interned: equal values are the same pointer. What is unknown is NULL or 0. */
#pragma once

#include "pausesample/value.h"
#include "pausesample/wait.h"

#define LANGUAGE_JIT "jit"
#define MODULE_KERNEL "[kernel]"
#define MODULE_JDK "[jdk]" /* in a thread dump, which names no files */

/* A place in the code. An inlined call is a place of its own. */
typedef struct {
    const char *function; /* demangled and qualified, without parameters */
    const char *file;
    const char *module;   /* path of the program or library */
    const char *language; /* NULL for native code; LANGUAGE_JIT, or a name as in language.h */
    int line;
    int function_line; /* where the function starts in `file` */
    int function_end;  /* its last line that has code */
    int object_line;   /* if this calls a destructor: the line that made the object */
    bool inlined;
    bool approximate;   /* `line` is that of code nearby, or of a function with the same code */
    bool unnamed;       /* there is no symbol: `function` is "module+0xSTART", or NULL */
    bool interpreter;   /* native code of an interpreter itself */
    const char *import; /* in a runtime's import machinery: the module that is being imported */
    const char *clues;  /* if `unnamed`: what its code calls and mentions. Evidence, never a name */
} Location;

/* From glibc 2.41 on, `read`, `poll` and the like all wait in these, which tell a reader nothing.
 */
static inline bool location_is_call_helper(const Location *location)
{
    const char *name = location->function;
    return name && *name == '_' &&
           (g_str_has_prefix(name, "__syscall_cancel") ||
            g_str_equal(name, "__internal_syscall_cancel"));
}

enum { MAX_LOOP_DEPTH = 32 };

/* A loop that a frame stands in. */
typedef struct Loop {
    const struct Loop *outer; /* the next one around it in the same frame */
    /* Tells the loops of a function apart; never 0. In native code it is the loop's header, counted
     * as a MachineFrame's offset is. */
    uint64_t id;
    int line, last_line; /* in the frame's file; `line` is its `for` or `while` */
    /* If not NULL, the loop is inside this built-in operation, which goes through its input. */
    const char *scan;
    uint64_t size; /* the passes that it makes from its start to its end, unless it is left early */
    uint64_t pass; /* the one that it is in, from 1 */
    bool at_least; /* `size` is only a lower bound */
    bool endless;  /* it has no test for an end, as in `for (;;)` */
    bool again;    /* it goes through the very object that a loop further out goes through */
    unsigned depth; /* worked out on interning: 1 without `outer` */
} Loop;

typedef struct {
    const Location *location;
    const Value *args;
    unsigned arg_count;
    bool guessed;     /* reached by an unconfirmed frame pointer, or read too late to be sure */
    bool tail_call;   /* it jumped to its callee, so it is known only from the debug info */
    const Loop *loop; /* the innermost */
} Frame;

typedef struct {
    const Frame *const *frames; /* innermost first */
    unsigned depth;
    const char *cut; /* why the walk ended early; NULL if it reached the outermost frame */
} Stack;

/* Whatever their values: other threads may change what a sleeper's arguments point at. */
static inline bool stacks_share_places(const Stack *a, const Stack *b)
{
    for (unsigned i = 0; a != b && i < MIN(a->depth, b->depth); i++)
        if (a->frames[i]->location != b->frames[i]->location)
            return false;
    return a->depth == b->depth;
}

/* Where the CPU stood in one real activation: enough to look it up again in a debug file. */
typedef struct {
    const char *module, *build_id; /* the id in hex; both are NULL for code that is in no file */
    uint64_t offset;               /* an address as the module's symbols and debug info count */
    bool is_return;                /* a return address: look up offset - 1 */
    /* After `skipped` Frames that an interpreter ran, the Stack's next `frame_count` are its. */
    unsigned skipped, frame_count;
} MachineFrame;

/* Apart from the Stack, so that two moments in one line are still the same Stack. */
typedef struct {
    const MachineFrame *const *frames; /* innermost first */
    unsigned depth;
    uint64_t span; /* worked out on interning: how many Frames it accounts for */
} MachineStack;

typedef enum { DESCRIPTOR_OTHER, DESCRIPTOR_PIPE, DESCRIPTOR_ANON_INODE } DescriptorKind;

/* What a Call's time is. A deadline's is not kept. */
typedef enum { TIMING_NONE, TIMING_LENGTH, TIMING_LEFT, TIMING_DEADLINE, TIMING_TIMEOUT } Timing;

enum { FEW_BYTES = 128 };

#define CALL_AWAIT "await" /* a task makes no system call */
/* A stack dump may tell what a wait is for, and not which system call it is in. */
#define CALL_LOCK "lock"
#define CALL_SLEEP "sleep"
#define CALL_WAIT "wait"      /* for another thread */
#define CALL_BLOCKED "a call" /* it does not even tell that */

/* False for those. */
static inline bool call_is_named(const char *name)
{
    static const char *const KINDS[] = {CALL_AWAIT, CALL_LOCK,    CALL_SLEEP,
                                        CALL_WAIT,  CALL_BLOCKED, NULL};
    return !name || !g_strv_contains(KINDS, name);
}

/* The system call that a thread is in. */
typedef struct {
    const char *name;
    const char *on; /* the file, socket or symbol that it concerns */
    bool for_gil;   /* it waits for a global interpreter lock */
    bool for_peer;  /* a patient poll for what a peer sends: no different from a read */
    bool sealed;    /* it has no timeout, and only a thread of its own process can end it */
    WaitEnd end;
    const char *peer; /* the name of the process `end.pid` */
    Timing timing;
    uint64_t seconds, nanoseconds;
    const char *detail; /* only in format 1: the time or size, in words */
    uint64_t bytes;     /* how many it asks to move */
    bool on_vague;      /* `on` fits other objects too: "a socket", a path that is cut short */
    /* What the analysis needs to know of `on` and `bytes`. It stays when they are left out. */
    DescriptorKind on_kind;
    bool few_bytes;     /* from 1 to FEW_BYTES */
    unsigned on_number; /* in place of `on`, from 1: equal where that was equal */
} Call;

/* Equal for calls that name the very same object; NULL if that cannot be told. */
static inline const void *call_object(const Call *call)
{
    return call->on_vague ? NULL : call->on ?: GUINT_TO_POINTER(call->on_number);
}

/* A process that runs one program: after an exec it is another Process with the same pid. */
typedef struct {
    int pid;
    const char *name;    /* as ps shows it */
    const char *program; /* path of the executable */
    const char *command; /* its arguments, joined by spaces; only the first with --no-args */
    /* What the analysis needs to know of a command that was left out. */
    const char *definitions; /* what each language notes of the functions defined in it */
    unsigned variant;        /* tells processes apart that differed only there */
    bool in_core;            /* a core file shows it: all its threads at one instant */
    bool in_dump;            /* the text of another tool shows it */
} Process;

/* Whether a waiting thread is idle is for the analysis to say. */
typedef enum { THREAD_RUNNING, THREAD_WAITING, THREAD_STOPPED, THREAD_UNKNOWN } ThreadState;

/* One thread in one pause, or suspended tasks of its event loop that stand in the same place. */
typedef struct {
    const Process *process;
    const char *name;
    const Stack *stack;  /* never NULL; if no sample could be taken, empty, and `cut` says why */
    const Call *call;    /* NULL outside a system call; a running thread may be busy in one */
    const char *loading; /* in the dynamic loader: the library that it is working on */
    const MachineStack *machine; /* NULL in stack dumps and format 1 */
    int tid;
    int holder; /* the thread of the same process that holds the mutex it waits for */
    ThreadState state;
    float stopped_us; /* how long we kept it stopped */
    /* How often it got a CPU since the last pause, our own stops apart. At its first sighting
     * in a run this is 0. */
    unsigned wakeups;
    bool uninterruptible; /* it sleeps where no signal reaches it, as for a disk */
    bool holds_gil;
    /* Since the thread began: its time on a CPU, and ready but waiting for one. The kernel adds to
     * the first at ticks and switches, and to the second when a wait ends. A sleeper that has not
     * run since its last sample has neither. */
    uint64_t cpu_ns, queued_ns;
    KernelCounts counts;    /* likewise */
    const Stack *kernel;    /* its frames in the kernel, if it was there and they could be read */
    Service service;        /* of its process, if the thread waits */
    unsigned busy_children; /* on one thread of a process in which all wait, without --children */
    EventLoop event_loop;
    unsigned ready_tasks; /* at least so many could run, if the thread returned to its loop */
    TaskWait task_wait;
    unsigned tasks; /* how many it stands for; 0 for a thread */
} Sample;

typedef struct {
    double time; /* seconds since sampling began */
    Sample *samples;
    unsigned sample_count;
    uint64_t events; /* while sampling with Recording.event: how many there had been */
} Pause;

/* A file that a process was reading through, as it stood at two pauses. */
typedef struct {
    const char *path;
    int pid;
    uint64_t size, first_position, last_position;
    double first_time, last_time;
} FileProgress;

/* The real calls of one function, in all threads. */
typedef struct {
    const char *function;
    const char *process; /* its name */
    uint64_t count;
    double seconds;      /* for how long they were counted */
    double cost_seconds; /* an estimate of what that cost the target */
    bool whole_run;      /* from the command's start to its end, not over a window */
    bool during_pauses;  /* then the cost skews the pauses toward this function */
    const char *caveat;  /* a sentence on calls that the count cannot include, or NULL */
} CallCount;

/* What the second look measured of a loop, or of the call on a line. A bound on a loop's passes is
 * the most that it was seen to make after one entry. */
typedef struct {
    const Location *location; /* the line, or any place in the function that holds the loop */
    uint64_t loop;            /* its id; 0 for a line */
    double per_second;        /* passes or calls of one thread, less its waits for a CPU */
    double passes;            /* each time that the loop is entered, in the mean */
    bool at_least;            /* a loop's `passes`, or a line's `per_second`, is a lower bound */
} Rate;

/* Installed software that some frames belong to. */
typedef struct {
    const char *path; /* a Location's module or file, or a folder above it, with a final slash */
    const char *name, *version;
    bool from_dpkg;
} Package;

/* The instructions of a native loop that had no lines, so that it can be given them later. */
typedef struct {
    const char *build_id;
    uint64_t loop;    /* its id */
    const char *text; /* as flow.h spells it */
} Outline;

/* A cgroup's limit on CPU time, and its effect during the run. */
typedef struct {
    const char *cgroup;
    double cpus;
    uint64_t periods, throttled_periods;
    double throttled_seconds; /* summed over the CPUs */
} Quota;

typedef enum {
    ENDED_ON_SCHEDULE,
    ENDED_BY_USER,
    ENDED_BY_EXIT,
    ENDED_BY_FAILURE,
    ENDED_SOMEHOW
} Ending;

typedef struct Interner Interner;

typedef struct {
    GArray *pauses;   /* of Pause, in time order */
    GPtrArray *notes; /* of const char *: whole sentences that every report must show */
    unsigned pauses_wanted;
    unsigned merged_runs; /* timed runs that follow one another in it; 0 means one */
    double seconds;       /* how long sampling lasted */
    double stopped_us;    /* all stops of all threads together */
    Ending ending;
    /* The pauses are spread over a command's run from start to end. `seconds` is then its length,
     * `ending` is ENDED_BY_EXIT, and fewer pauses than wanted mean that it was too short. */
    bool whole_command;
    double command_seconds; /* the wall time of a command that we ran to its end; otherwise 0 */
    const char *event;      /* the pauses are at occurrences of this perf event; NULL for time */
    uint64_t events;        /* how many there were in all */
    bool weighted;          /* the pauses are shares of some weight, and no observations */
    unsigned cpus;          /* on which the running threads were allowed */
    Quota quota;            /* of the target's cgroups and their ancestors, the most throttled */
    GArray *progress;       /* of FileProgress, furthest first */
    GArray *counts;         /* of CallCount */
    GArray *rates;          /* of Rate */
    GArray *packages;       /* of Package */
    GArray *outlines;       /* of Outline */
    const char *system;     /* the ID and ID_LIKE of the target's os-release */
    GHashTable *sources;    /* file -> (line number -> text) */
    Interner *interner;
} Recording;

Recording *recording_new(void);
void recording_free(Recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)

/* Each returns the Recording's own copy. Strings, also those inside the structs, may be any
 * bytes and need not outlive the call; the other pointers must be interned already. */
const char *recording_text(Recording *recording, const char *bytes);
const Location *recording_location(Recording *recording, const Location *location);
const Loop *recording_loop(Recording *recording, const Loop *loop);
const Frame *recording_frame(Recording *recording, const Frame *frame);
const Stack *recording_stack(Recording *recording, const Stack *stack);
const MachineFrame *recording_machine_frame(Recording *recording, const MachineFrame *frame);
const MachineStack *recording_machine_stack(Recording *recording, const MachineStack *stack);
const Call *recording_call(Recording *recording, const Call *call);
const Process *recording_process(Recording *recording, const Process *process);

/* For a run without end: frees what was interned before the last call but one. Only Locations,
 * MachineFrames, Processes and the results of recording_text last. From the first call on, equal
 * values may be different pointers, so only a copy by store_merge can be analysed. */
void recording_age(Recording *recording);
/* Like recording_text, for a text that need last no longer than a Stack. */
const char *recording_passing_text(Recording *recording, const char *bytes);

/* Copies the samples, whose pointers must all be interned. */
void recording_add_pause(Recording *recording, double time, const Sample *samples, unsigned count);

static inline const Pause *recording_pause(const Recording *recording, unsigned index)
{
    return &g_array_index(recording->pauses, Pause, index);
}

void recording_add_outline(Recording *recording, Outline outline);

/* The same path twice is kept once. */
void recording_add_package(Recording *recording, Package package);
/* What tells a Location's package. A language's archive, such as a jar, comes before its file. */
static inline const char *package_path(const Location *location)
{
    bool in_archive = location->module && g_str_has_suffix(location->module, ".jar");
    return location->language && !in_archive ? location->file : location->module;
}

/* The one with the longest path that fits, or NULL. */
const Package *recording_package(const Recording *recording, const Location *location);

void recording_sort_progress(Recording *recording);

/* Adds to the Recording's, if it is of the same cgroup; otherwise the more throttled one stays. */
void recording_add_quota(Recording *recording, Quota quota);

/* The same note twice is kept once. */
void recording_add_note(Recording *recording, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Source lines for reports to quote. `file` is a Location's. Tabs become spaces. */
void recording_add_source(Recording *recording, const char *file, int line, const char *bytes);
const char *recording_source(const Recording *recording, const char *file, int line);
/* The same without its indentation. */
const char *recording_statement(const Recording *recording, const char *file, int line);

typedef struct {
    const char *file, *text;
    int line;
} SourceLine;

/* Sets a line whose text is a Recording's already, so that it is not cut a second time. */
void recording_set_source(Recording *recording, const SourceLine *source);
/* Of SourceLine, by file and line. */
GArray *recording_list_sources(const Recording *recording);
