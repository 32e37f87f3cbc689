/* From pauses to findings. No I/O. docs/statistics.md explains the method. */
#pragma once

#include "pausesample/language.h"

/* The lists are NULL or NULL-terminated. A pattern with * or ? must match a whole name; any
 * other may match a part of it. */
typedef struct {
    const char *const *mine;     /* --mine: functions, files or modules */
    const char *const *not_mine; /* --not-mine */
    const char *const *threads;  /* --thread: names or ids */
    bool count_idle;             /* --idle */
    bool gil_only;               /* --gil */
    bool native;                 /* --native */
} AnalysisOptions;

/* ---- Statistics ---- */

typedef struct {
    double low, high;
} Range;

typedef enum { CONFIDENCE_LEAD, CONFIDENCE_LIKELY, CONFIDENCE_SURE } Confidence;

/* The 90% range of the share of time behind `seen` of `of` pauses. */
Range stats_share(unsigned seen, unsigned of);

/* "35-80%" after `about`; at the ends of the scale "over 99%" or "under 1%". To be freed. */
char *share_label(Range share, const char *about);

typedef struct {
    unsigned seen, of;
} Fraction;

/* What `seen` of `of` pauses are worth, if `inflation` of them at a time saw the same instant. */
Fraction stats_deflate(unsigned seen, unsigned of, double inflation);

/* Whether a site on `seen` of `of` pauses, with `threads` working threads in each, is more
 * than the luckiest of many small ones. */
Confidence stats_confidence(unsigned seen, unsigned of, double threads);
/* The same for several lines together. Lines, loops and functions each had their chance. */
Confidence stats_merged_confidence(unsigned seen, unsigned of, double threads);
/* The stopping rule of --until-sure: the top finding is sure, or even the site seen most is most
 * likely under a tenth of the time. */
bool stats_enough(Confidence top, unsigned most_seen, unsigned of);
const char *confidence_name(Confidence confidence);

/* ---- Arguments ---- */

enum { KEPT_VALUES = 4 };

/* What one argument held over several samples. */
typedef struct {
    const char *name;
    const Value *values[KEPT_VALUES]; /* the first few that read differently */
    unsigned value_count;
    unsigned echoes; /* of `known`, in findings: those that saw an instant again */
    unsigned known;  /* samples in which it had a value */
    unsigned exact;  /* samples in which that was whole and not late */
    bool late;
} ArgValues;

typedef struct {
    double count; /* 0 if unknown */
    bool at_least;
} Passes;

/* A loop that several samples stood in. */
typedef struct {
    const Loop *loop; /* as the first saw it */
    int last_line;
    double fewest; /* of the sizes that are known; 0 if none is */
    Passes most;
    bool large;
} LoopSizes;

static inline bool sizes_hold_line(const LoopSizes *sizes, int line)
{
    int first = sizes->loop->line;
    return first > 0 && line >= first && line <= MAX(first, sizes->last_line);
}

/* A call site, as several samples saw it. */
typedef struct {
    const Location *location;
    unsigned samples;
    ArgValues *args;
    unsigned arg_count;
    GArray *loops; /* of LoopSizes, outer ones first; only in the prefix tree and for a Function */
    bool mine;
    bool recursive; /* outer calls of this function were folded into this one */
    bool guessed;
} Step;

/* ---- System calls ---- */

enum { KEPT_OBJECTS = 4 };

/* The system calls of several samples. */
typedef struct {
    const char *name;                  /* the first one's */
    const char *objects[KEPT_OBJECTS]; /* the first few distinct files, sockets or locks */
    const Call *detailed;              /* the last that has a time or a size */
    uint64_t least_bytes, most_bytes;
    unsigned samples, object_count;
    bool names_vary, more_objects, details_vary;
} CallSummary;

/* A NULL call adds nothing. */
void call_summary_add(CallSummary *summary, const Call *call);

/* ---- Locks ---- */

/* Where the holder of a mutex was while a finding's line waited for it. */
typedef struct {
    const Sample *sample;     /* the first */
    const Location *location; /* the user's innermost frame; NULL if the sample was missed */
    const Location *library;  /* what that calls, if it is always the same */
    CallSummary call;
    unsigned pauses, waiting, next_pause;
    bool several_threads;
} Holder;

typedef struct {
    const Sample *sample;
    const Location *location, *caller; /* the user's innermost frame, and the next or NULL */
} BlockedThread;

/* Waits that lasted for two pauses or more, until their threads were last seen. */
typedef struct {
    GArray *threads; /* of BlockedThread; each waits for the next, and the last for the first */
    unsigned first_pause, last_pause;
    /* Unless this is 0, no cycle is known: so many threads, all that the process has, wait with no
     * timeout and never woke. `threads` are those of them that wait for a lock. */
    unsigned stuck_threads;
} Deadlock;

/* The thread in the same pause that holds the mutex that `waiter` waits for, or NULL. */
const Sample *sample_holder(const Pause *pause, const Sample *waiter);

/* ---- Other processes, tasks and the kernel ---- */

/* The process that a finding's samples mostly waited for. */
typedef struct {
    const Call *call; /* the last that names it; NULL if there is none */
    unsigned samples;
    PeerState state; /* the commonest, on `in_state` of them */
    unsigned in_state;
    bool several; /* processes of that name */
} Counterpart;

typedef struct {
    unsigned awaiting, most_tasks; /* samples of suspended tasks, and the most in one pause */
    bool serial;                   /* a loop awaits one thing after another, and nothing else */
    unsigned stalling, most_ready; /* samples that kept an event loop from its other tasks */
    unsigned blocking;             /* those of `stalling` that waited */
} TaskFacts;

enum { KERNEL_FRAMES_KEPT = 4 };

/* The rates and the share are of the whole threads that a finding was seen in; 0 if unknown. */
typedef struct {
    double minor_faults, major_faults; /* a second */
    double system_share;               /* of their CPU time */
    uint64_t swapped_kb;
    unsigned disk_waits; /* samples */
    /* Outermost first: the innermost frames that most of its samples in the kernel share. */
    const char *frames[KERNEL_FRAMES_KEPT];
    unsigned frame_count, framed;
    bool notable; /* the figures explain something */
} KernelWork;

/* ---- Imports ---- */

const char *activity_name(Activity activity);

typedef struct Import {
    const Location *location;            /* `import` is the module; the line imports it */
    struct Import *importer;             /* the import that this one is inside, or NULL */
    GPtrArray *children;                 /* most seen first */
    unsigned seen, self;                 /* pauses, with and without nested imports */
    unsigned activities[ACTIVITY_COUNT]; /* the pauses of `self` */
} Import;

typedef struct {
    const char *name;
    unsigned samples;
} NameCount;

/* ---- Loops ---- */

typedef enum { LOOP_IN_CODE, LOOP_SCAN, LOOP_RECURSION } LoopKind;

typedef struct {
    Location location; /* its `for` or `while`, the line that scans, or the recursive function */
    LoopKind kind;
    const char *scan;  /* the routine that goes through its input */
    Passes passes;     /* of a usual run through it; for recursion, the depth */
    double per_second; /* 0 if unknown */
} LoopFacts;

/* ---- Findings ---- */

enum { KEPT_ALLOCATORS = 3 };

/* A line of the user's that was seen getting memory from a garbage collector. */
typedef struct {
    const Location *location;
    unsigned seen; /* pauses */
} Allocator;

/* One thing that a finding's line was busy with. Any of the parts may be missing. */
typedef struct {
    const Location *callee; /* the user's function that the line calls */
    const Location *inner;  /* the user's innermost named function, if that is another */
    Step library;           /* where the user's code calls into a library */
    const Call *call;       /* the last sample's */
    CallSummary calls;
    const char *loading; /* the library that the dynamic loader works on */
    bool gap;            /* there are frames between `callee` and `inner` */
    unsigned samples;
} Route;

/* What most of a finding's samples were doing, by the table in knowledge.c. */
typedef struct {
    const char *activity, *question; /* NULL if no row is borne out */
    unsigned samples;
    CallSummary calls; /* where their objects belong to the activity */
    char *type;        /* of the object that is created and destroyed, or NULL */
    bool decisive;     /* its question says more than any about loops */
} Hint;

/* A function that was seen with equal arguments in different calls. */
typedef struct {
    const Location *location;
    const Frame *frame; /* one that has those arguments */
    unsigned calls;     /* at least so many; 0 if there is no such function */
} Repeat;

typedef struct {
    Step step; /* the line to change */
    const Process *process;
    unsigned process_count, thread_count;
    GArray *pauses; /* of unsigned: the indexes of those that saw it */
    Range share;
    Range thread_share; /* of the working time of the threads that it was seen in */
    Confidence confidence;
    unsigned waiting; /* how many of step.samples used no CPU */
    bool polling;     /* its threads do nothing but wake and sleep again */
    bool own_time;    /* it leaves out the pauses that were in the user's functions below it */
    struct {
        int first, last;
        unsigned on_line; /* pauses */
    } merged; /* the lines of one loop or function that it speaks for; all 0 if only for itself */
    GArray *loops; /* of LoopFacts: those that may be large, outermost first */
    const LoopFacts *inner_loop, *outer_loop; /* the two that matter most; either may be NULL */
    bool inner_is_below; /* it is around the line or in its callees, and no slower call is in it */
    bool grows;          /* there is evidence that their product grows faster than the input */
    double calls_per_second; /* that the line makes; 0 if unknown */
    GArray *inside; /* NULL, or of one Finding: the place within the library that the line calls */
    const Package *package; /* that library's, or NULL */
    GArray *chain;          /* of Step: the callers that its samples share, innermost first */
    GArray *callers; /* of Step: the callers beyond `chain`, where they differ; most seen first */
    GArray *routes;  /* of Route, most seen first */
    Hint hint;
    Repeat repeat;
    GArray *holders; /* of Holder, most seen first */
    struct {
        unsigned samples, most_waiters;
        unsigned for_gil; /* of `samples` */
        CallSummary locks;
    } blocks;   /* its samples that held a mutex for which other threads waited */
    bool stuck; /* in a deadlock, so there is nothing to speed up */
    Counterpart counterpart;
    TaskFacts tasks;
    KernelWork kernel;
    bool collects;                         /* it is a runtime's garbage collection */
    Allocator allocators[KEPT_ALLOCATORS]; /* then most seen first, as far as there are any */
    /* If the line is an import: its samples by their innermost import, most seen first. */
    GArray *modules, *packages; /* of NameCount */
    unsigned activities[ACTIVITY_COUNT];
} Finding;

static inline const Finding *finding_inside(const Finding *finding)
{
    return finding->inside ? &g_array_index(finding->inside, Finding, 0) : NULL;
}

static inline bool finding_holds_lock(const Finding *finding)
{
    return finding->blocks.samples >= 2 && finding->blocks.samples * 2 > finding->step.samples;
}

static inline bool finding_holds_gil(const Finding *finding)
{
    return finding_holds_lock(finding) && finding->blocks.for_gil * 2 > finding->blocks.samples;
}

static inline bool finding_stalls_tasks(const Finding *finding)
{
    return finding->tasks.stalling >= 2 && finding->tasks.stalling * 2 > finding->step.samples;
}

/* ---- The prefix tree ----
 * It holds the user's frames, with recursion folded, and the library function that they call. */

typedef struct TreeNode {
    Step step;              /* the root has no location */
    const Process *process; /* the first that was seen here */
    unsigned seen;          /* pauses */
    struct TreeNode *parent;
    GPtrArray *children; /* most seen first; NULL for a leaf */
} TreeNode;

/* ---- Threads ---- */

typedef enum {
    ROLE_WORKING,
    ROLE_POLLING,  /* asleep, in a thread that keeps waking only to sleep again */
    ROLE_LOCKED,   /* waiting for a lock */
    ROLE_IDLE,     /* waiting for work; not counted without --idle */
    ROLE_GIL,      /* waiting for a global interpreter lock; never counted */
    ROLE_MISSED,   /* no stack could be taken */
    ROLE_LEFT_OUT, /* by --thread or --gil */
} SampleRole;

/* Idle samples that wait in the same place. */
typedef struct {
    const Process *process;
    const Location *location; /* the user's innermost frame, a named one if there is any */
    bool mine;                /* false if there is none, and `location` is a library's */
    bool of_runtime;          /* its threads are a runtime's own */
    const char *thread_name;
    CallSummary call;
    unsigned threads; /* those that did nothing else */
    unsigned tasks;   /* the most in one pause */
    unsigned seen;    /* pauses */
} IdlePlace;

typedef struct {
    const char *reason;
    unsigned samples;
} ReasonCount;

/* The working processes of one executable and name. */
typedef struct {
    const Process *process; /* the first */
    unsigned process_count;
    unsigned seen; /* pauses */
} Program;

/* How long its threads were ready to run but had no CPU. */
typedef struct {
    double running_seconds, waiting_seconds;
    double share;         /* the second's, of both */
    double ready_threads; /* in the mean pause, on a CPU or not */
    bool since_start;     /* no thread was seen twice, so the times are of their whole lives */
    bool notable;
    bool throttled, own_threads, other_load; /* the causes, if it is notable and they are known */
} CpuWait;

/* ---- The whole ---- */

typedef struct {
    unsigned seen, activities[ACTIVITY_COUNT]; /* pauses in any import */
} Importing;

typedef struct {
    unsigned threads, seen; /* that waited for it, and pauses in which one did */
} GilWaits;

/* Pauses in which a process only waits, while children that were not sampled work. */
typedef struct {
    const Process *process; /* NULL unless there are enough to matter */
    unsigned seen, most;    /* pauses, and children at once */
} BusyChildren;

/* The module whose debug info would add most. */
typedef struct {
    const Location *location; /* some place in it; NULL if there is none that matters */
    const Package *package;   /* or NULL */
} Stripped;

typedef struct Stages Stages;

typedef struct Analysis {
    /* Folded: the interpreter's frames are hidden, and importlib's have become `import NAME`
     * frames with the importing file and line. Its stacks are not interned. */
    const Recording *recording;
    GPtrArray *processes; /* of const Process *, in order of appearance */
    GArray *findings;     /* of Finding, best first */
    GArray *deadlocks;    /* of Deadlock */
    TreeNode *tree;
    GArray *programs;   /* of Program, most seen first */
    GPtrArray *imports; /* of Import, one for each module, most seen first */
    Importing importing;
    GilWaits gil;
    bool gil_only;
    BusyChildren busy_children;
    Stripped stripped;
    const UnreadLanguage *unread; /* that many samples ran in, or NULL */
    bool in_jit;                  /* many were under generated code that no runtime reads */
    GArray *idle;                 /* of IdlePlace, most threads first */
    GArray *missed, *cut;         /* of ReasonCount, commonest first: no stack, and part of one */
    unsigned usable;              /* pauses, less those that missed every working thread */
    unsigned instants;            /* those of `usable` that hold more than echoes */
    CpuWait cpu;
    unsigned working_threads, idle_threads;
    bool parallel; /* threads work side by side, so one's share is not the program's */
    struct {
        unsigned counted;
        unsigned echoes;     /* those of `counted` */
        unsigned in_library; /* those of `counted` that ended in a library under the user's code */
        unsigned with_lines; /* those to which debug info would add no line */
        unsigned stopped;    /* by a signal */
    } samples;
    Stages *stages;
} Analysis;

/* The Recording must outlive the Analysis. Fails if the options leave no thread. */
Analysis *analysis_new(const Recording *recording, const AnalysisOptions *options, GError **error);
void analysis_free(Analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)

bool analysis_is_enough(const Analysis *analysis);
SampleRole analysis_role(const Analysis *analysis, unsigned pause, unsigned sample);
bool analysis_counts(const Analysis *analysis, SampleRole role);
bool analysis_pause_is_usable(const Analysis *analysis, unsigned pause);
/* Whether the thread has had no CPU since its last sample, which this one only repeats.
 * `sample` must be from `analysis->recording`. */
bool analysis_is_echo(const Analysis *analysis, unsigned pause, const Sample *sample);
/* How many pauses it takes to make one observation: 1 unless there are echoes. */
double analysis_inflation(const Analysis *analysis);
bool analysis_is_mine(const Analysis *analysis, const Process *process, const Location *location);
/* Whether a counted sample is one of those behind the finding with that index. */
bool analysis_finding_has(const Analysis *analysis, unsigned index, const Sample *sample);

typedef struct {
    unsigned seen; /* pauses that were inside the function */
    Range seconds; /* for one call; an end that the pauses do not support is 0 */
} CallTime;

CallTime analysis_call_time(const Analysis *analysis, const CallCount *count);

/* Then advice on our own options for sampling is of no use. */
static inline bool analysis_is_of_dumps(const Analysis *analysis)
{
    return analysis->processes->len == 1 &&
           ((const Process *)analysis->processes->pdata[0])->in_dump;
}

/* Whether the whole program would gain what this finding's share suggests. */
static inline bool finding_has_speedup(const Analysis *analysis, const Finding *finding)
{
    return !analysis->parallel && finding->holders->len == 0 && !finding->stuck &&
           !analysis->recording->event && !analysis->recording->weighted;
}

/* "running", "waiting", "idle" or "stopped". */
const char *sample_state_name(const Sample *sample, SampleRole role);
