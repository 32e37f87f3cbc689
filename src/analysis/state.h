/* What the stages of the analysis hand to each other, in the order in which they run. */
#pragma once

#include "pausesample/analysis.h"

/* ---- keys.c ---- */

/* Up to four pointers or integers. A struct that starts with one can be its own table entry. */
typedef struct {
    const void *part[4];
} Key;

GHashTable *key_table_new(GDestroyNotify free_entry);
/* The entry for `key`; if there is none, adds one of `size` bytes, zeroed after its Key. */
void *key_table_get(GHashTable *table, Key key, size_t size, bool *added);

/* Counts distinct pauses, given in rising order. */
typedef struct {
    unsigned count, next;
} PauseCount;

static inline void pause_count_add(PauseCount *pauses, unsigned pause)
{
    pauses->count += pause >= pauses->next;
    pauses->next = pause + 1;
}

/* ---- patterns.c ---- */

/* The length of the longest of the patterns that matches `text`, or 0. */
size_t patterns_match(const char *const *patterns, const char *text);
bool starts_with_any(const char *text, const char *const *prefixes);
bool contains_any(const char *text, const char *const *parts);

/* ---- names.c ---- */

typedef enum { LIFETIME_NONE, LIFETIME_BEGINS, LIFETIME_ENDS } Lifetime;

/* Without template arguments and the C library's prefixes: "__GI___libc_malloc" is "malloc". */
char *bare_name(const char *function);
/* Whether it is a constructor or a destructor, and of which type. */
Lifetime lifetime_of(const char *function);
char *type_name(const char *function);

/* ---- python.c ---- */

const Location *python_innermost(const Stack *stack);
bool python_is_importlib(const Location *location);
/* What a decorator puts around the function that was asked for, going by the usual names. */
bool python_is_wrapper(const Location *location);
/* The standard library, installed packages and their C extensions. */
bool python_is_library(const Location *location);
/* Code that a library made with exec() has the same file name as that of `python -c`. */
bool python_is_generated(const Location *location, const Process *process, bool by_library);
/* "Python start-up" and the like, or NULL. */
const char *python_phase(const Sample *sample, bool is_python);
bool python_waits_for_gil(const Sample *sample);
bool python_sleeps(const Recording *recording, const Stack *stack);
bool python_locks(const Recording *recording, const Stack *stack);
/* False if the sample is in no import. */
bool python_import_activity(const Sample *sample, Activity *activity);

/* ---- fold.c ---- */

/* A folded stack, with what only the raw one could tell. */
typedef struct {
    Key key;
    Stack stack;
    const Stack *raw;
    const Frame *phase; /* what to blame if none of the user's code is on it, or NULL */
    Activity activity;  /* if `imports` */
    bool imports, sleeps, locks, in_python;
} Folded;

const Recording *fold_recording(AnalysisState *state, const Recording *raw, bool native);
void fold_clear(AnalysisState *state);

static inline const Folded *folded_of(const Sample *sample)
{
    return (const Folded *)((const char *)sample->stack - offsetof(Folded, stack));
}

/* ---- waits.c ---- */

typedef enum {
    WAIT_NONE,   /* it computes, or waits for a device */
    WAIT_EVENTS, /* for a client or an event */
    WAIT_POLL,   /* for descriptors, perhaps with a timeout */
    WAIT_PEER,   /* for another thread, a child or a signal */
    WAIT_TIMED,  /* the same, with a timeout */
    WAIT_SLEEP,
    WAIT_INPUT,
    WAIT_LOCK,
} Wait;

Wait wait_of(const Sample *sample);
bool waits_on_pipe(const Sample *sample);

/* ---- threads.c ---- */

typedef struct {
    Key key;
    unsigned samples, busy, asleep, event_waits, counted;
    unsigned running, running_echoes; /* of `counted` */
    double twins; /* ordered pairs of counted samples that saw the same instant */
    bool waited_for_gil;
    uint64_t wakeups;
    double first_time, last_time;
} ThreadSummary;

bool threads_classify(Analysis *analysis, const AnalysisOptions *options, GError **error);
ThreadSummary *thread_of(const Analysis *analysis, const Sample *sample);

/* ---- stalls.c, shortage.c ---- */

void stalls_find(Analysis *analysis);
/* For ranking: the instants of a running thread share its time evenly, however long each lasted. */
double stalls_weight(const Analysis *analysis, unsigned pause, const Sample *sample);
/* As analysis_inflation(), for threads with these sums of `twins` and `counted`. */
double stalls_inflation(const Analysis *analysis, double twins, unsigned samples);
void shortage_judge(Analysis *analysis);

/* ---- ownership.c ---- */

/* How good a claim code has to be the user's. In each process the best claim wins. */
typedef enum {
    CLAIM_RUNTIME,
    CLAIM_SYSTEM,
    CLAIM_PACKAGE,
    CLAIM_LOCAL,
    CLAIM_SOURCE,
    CLAIM_STATED
} Claim;

void ownership_judge(Analysis *analysis, const AnalysisOptions *options);
Claim claim_of(const Analysis *analysis, const Location *location);
Claim claim_needed(const Analysis *analysis, const Process *process);

/* ---- paths.c ---- */

/* A line of one program, or a function where there are no lines. */
typedef struct {
    Key key;
    Location location;
    unsigned index;
    bool mine;
    PauseCount pauses;
} Site;

typedef struct {
    Site *site;
    const Frame *frame;
    bool recursive;
} Link;

/* A distinct stack of one process, as a list of sites. */
typedef struct {
    Key key;
    const Process *process;
    Link *links; /* the user's frames, innermost first, with recursion folded; never empty */
    unsigned length;
    Link library;  /* the frame that links[0] calls, if any */
    bool computes; /* links[0] is in no call, other than inlined ones */
    unsigned samples, echoes;
    double weight;
    bool explained; /* by a finding */
    PauseCount pauses;
} Path;

/* One counted sample. */
typedef struct {
    const Sample *sample;
    Path *path;
    unsigned pause;
    SampleRole role;
    bool echo;
} Observation;

Path *path_of(Analysis *analysis, const Sample *sample);
/* The innermost that has a name. */
const Site *telling_site(const Path *path);
void paths_collect(Analysis *analysis);
void path_free(gpointer path);

/* ---- steps.c ---- */

void step_add(Step *step, const Link *link, unsigned samples);
void step_add_frame(Step *step, const Frame *frame, unsigned samples);
/* Says that so many of the samples of a frame that was added are echoes. */
void step_add_echoes(Step *step, const Frame *frame, unsigned echoes);
/* After the last sample: a value that was seen at just one instant counts as known once. */
void step_discount_echoes(Step *step);
void step_clear(gpointer step);

/* ---- choose.c, evidence.c ---- */

typedef struct {
    const Site *site;
    bool own_time;         /* only the paths that end at `site` */
    GPtrArray *neighbours; /* of Site: the busy lines around it, or NULL */
} Choice;

void findings_choose(Analysis *analysis);
/* Which of the links of `path` is the chosen site, or -1. */
int choice_position(const Choice *choice, const Path *path);
/* Whether `path` ends on one of its neighbours. */
bool choice_is_beside(const Choice *choice, const Path *path);
Finding finding_new(Analysis *analysis, const Choice *choice);
void finding_clear(gpointer data);

/* ---- support.c, hints.c, locks.c, repeats.c ---- */

/* A sample at a finding's site. */
typedef struct {
    const Observation *observation;
    unsigned position; /* of the site among the links of its path */
} Visit;

/* `visits` are in time order. */
void support_weigh(const Analysis *analysis, Finding *finding, const GArray *visits,
                   GHashTable *its_threads);
void hints_explain(const Analysis *analysis, Finding *finding, const GArray *visits);
void locks_explain(Analysis *analysis, Finding *finding, const GArray *visits);
void repeats_explain(const Analysis *analysis, Finding *finding, const GArray *visits);

const Sample *thread_in_pause(const Pause *pause, const Process *process, int tid);
void deadlocks_find(Analysis *analysis);
void deadlock_clear(gpointer deadlock);
bool is_deadlocked(const Analysis *analysis, const Observation *observation);

/* ---- imports.c ---- */

void imports_collect(Analysis *analysis);
/* Adds a sample to a finding whose site is an import. */
void imports_explain(const Analysis *analysis, Finding *finding, const Sample *sample);

/* ---- tree.c, programs.c, uncounted.c ---- */

void tree_build(Analysis *analysis);
void programs_collect(Analysis *analysis);
void uncounted_summarize(Analysis *analysis);

struct AnalysisState {
    Recording recording; /* folded; all but its pauses is the raw one's */
    GStringChunk *names;
    GHashTable *folded, *made, *imports;
    GHashTable *generated; /* the Locations that python_is_generated() */
    GHashTable *hint_matches;
    bool count_idle;
    bool has_holders;   /* some sample names the holder of a mutex */
    bool serves;        /* an event loop was seen working */
    size_t *first_role; /* for each pause, its place in `roles` */
    uint8_t *roles;
    unsigned *echoes; /* as `roles`: how many earlier samples saw the same instant */
    double twins;     /* of all threads */
    bool *unusable;   /* for each pause */
    GHashTable *threads, *claims, *claims_needed, *site_table, *path_table, *nodes;
    GPtrArray *sites, *paths; /* in order of appearance; only paths that are counted */
    GArray *observations;     /* in time order */
};
