/* From pauses to findings. No I/O. docs/statistics.md explains the method. */
#pragma once

#include "pausesample/model.h"

/* The lists are NULL or NULL-terminated. A pattern with * or ? must match a whole name; any
 * other may match a part of it. */
typedef struct {
    const char *const *mine;     /* --mine: functions, files or modules */
    const char *const *not_mine; /* --not-mine */
    const char *const *threads;  /* --thread: names or ids */
    bool count_idle;             /* --idle */
    bool native;                 /* --native */
} AnalysisOptions;

/* ---- Statistics ---- */

typedef struct {
    double low, high;
} Range;

typedef enum { CONFIDENCE_LEAD, CONFIDENCE_LIKELY, CONFIDENCE_SURE } Confidence;

/* The 90% range of the share of time behind `seen` of `of` pauses. */
Range stats_share(unsigned seen, unsigned of);

/* Whether a site on `seen` of `of` pauses, with `threads` working threads in each, is more
 * than the luckiest of many small ones. */
Confidence stats_confidence(unsigned seen, unsigned of, double threads);
const char *confidence_name(Confidence confidence);

/* ---- Arguments ---- */

enum { KEPT_VALUES = 4 };

/* What one argument held over several samples. */
typedef struct {
    const char *name;
    const char *values[KEPT_VALUES]; /* the first few distinct ones */
    unsigned value_count;
    unsigned known; /* samples in which it had a value */
    bool late;
} ArgValues;

/* A call site, as several samples saw it. */
typedef struct {
    const Location *location;
    unsigned samples;
    ArgValues *args;
    unsigned arg_count;
    bool mine;
    bool recursive; /* outer calls of this function were folded into this one */
    bool guessed;
} Step;

/* ---- Findings ---- */

/* One thing that a finding's line was busy with. Any of the parts may be missing. */
typedef struct {
    const Location *callee; /* the user's function that the line calls */
    const Location *inner;  /* the user's innermost named function, if that is another */
    Step library;           /* where the user's code calls into a library */
    const Call *call;
    bool on_others; /* the same call was also made on other files or sockets */
    bool gap;       /* there are frames between `callee` and `inner` */
    unsigned samples;
} Route;

typedef struct {
    Step step; /* the line to change */
    const Process *process;
    unsigned process_count, thread_count;
    GArray *pauses; /* of unsigned: the indexes of those that saw it */
    Range share;
    Confidence confidence;
    unsigned waiting; /* how many of step.samples used no CPU */
    bool polling;     /* its threads do nothing but wake and sleep again */
    bool own_time;    /* it leaves out the pauses that were in the user's functions below it */
    struct {
        int first, last;
        unsigned seen;
    } loop;          /* the line with its busy neighbours; all 0 if it has none */
    GArray *chain;   /* of Step: the callers that its samples share, innermost first */
    GArray *callers; /* of Step: the callers beyond `chain`, where they differ; most seen first */
    GArray *routes;  /* of Route, most seen first */
} Finding;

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
    ROLE_MISSED,   /* no stack could be taken */
    ROLE_LEFT_OUT, /* by --thread */
} Role;

/* Idle samples that wait in the same place. */
typedef struct {
    const Process *process;
    const Location *location; /* the user's innermost frame, a named one if there is any */
    bool mine;                /* false if there is none, and `location` is a library's */
    const char *thread_name;
    const Call *call;
    unsigned threads; /* those that did nothing else */
    unsigned seen;    /* pauses */
} IdlePlace;

typedef struct {
    const char *reason;
    unsigned samples;
} Shortfall;

/* ---- The whole ---- */

typedef struct AnalysisState AnalysisState;

typedef struct Analysis {
    const Recording *recording;
    GPtrArray *processes; /* of const Process *, in order of appearance */
    GArray *findings;     /* of Finding, best first */
    TreeNode *tree;
    GArray *idle;         /* of IdlePlace, most threads first */
    GArray *missed, *cut; /* of Shortfall, commonest first: no stack, and part of one */
    unsigned usable;      /* pauses, less those that missed every working thread */
    unsigned working_threads, idle_threads;
    bool parallel; /* threads work side by side, so one's share is not the program's */
    struct {
        unsigned counted;
        unsigned in_library; /* those of `counted` that ended in a library under the user's code */
        unsigned with_lines; /* those whose innermost frame of the user's has a line */
        unsigned stopped;    /* by a signal */
    } samples;
    AnalysisState *state;
} Analysis;

/* The Recording must outlive the Analysis. Fails if the options leave no thread. */
Analysis *analysis_new(const Recording *recording, const AnalysisOptions *options, GError **error);
void analysis_free(Analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)

Role analysis_role(const Analysis *analysis, unsigned pause, unsigned sample);
bool analysis_counts(const Analysis *analysis, Role role);
bool analysis_pause_is_usable(const Analysis *analysis, unsigned pause);
bool analysis_is_mine(const Analysis *analysis, const Process *process, const Location *location);

/* "running", "waiting", "idle" or "stopped". */
const char *sample_state_name(const Sample *sample, Role role);
