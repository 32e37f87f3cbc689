/* The counted samples by function, call and line, as other profilers see a run. Unlike the
 * findings it holds every frame, the libraries' too. Recursion counts once in every Tally. */
#pragma once

#include "pausesample/analysis.h"

enum { KEPT_SPANS = 8 };

/* Consecutive pauses, by their indexes. */
typedef struct {
    unsigned first, last;
} Span;

typedef struct {
    Step step;     /* samples and arguments */
    unsigned seen; /* pauses */
    Span *spans;   /* the first few */
    unsigned span_count;
    unsigned next_pause, mark; /* for counting */
} Tally;

typedef struct {
    const Location *location; /* the first that was seen in it */
    unsigned index;
    bool has_namesake;
    Tally inclusive, exclusive;
} Function;

/* A distinct stack and state of one thread. */
typedef struct {
    const Sample *sample; /* the first */
    const char *state;
    Function **functions; /* one for each frame, innermost first */
    unsigned index, depth, samples;
} Trace;

/* A counted sample. */
typedef struct {
    const Trace *trace;
    unsigned pause;
} Hit;

typedef struct {
    const Analysis *analysis;
    GPtrArray *functions, *traces; /* in order of appearance */
    GArray *hits;                  /* in time order */
    unsigned deepest;
    const Language *hidden; /* some stacks are without its interpreter's frames; or NULL */
    double pause_seconds;   /* the wall time that one pause stands for; 0 if it is not known */
    GHashTable *function_table, *trace_table;
} Profile;

Profile *profile_new(const Analysis *analysis);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* A row of a table or a node of a tree. */
typedef struct Branch {
    const Function *function;
    const Function *callee; /* in a table of calls, `function` is the caller */
    int line;               /* in `function`; 0 if lines are merged or unknown */
    Tally tally;
    GPtrArray *children; /* most seen first; never NULL in a root */
} Branch;

/* Each of these returns a root, whose children are a table's rows. */

/* Calls, with the callee's arguments. With `only`, just those from or to that function. */
typedef enum {
    CALLS_BY_FUNCTION,
    CALLS_BY_LINE,
    /* By line, and only into each function's outermost frame, so that a function's callers add
     * up to its inclusive samples. The caller of a stack's outermost frame is NULL. */
    CALLS_ENTERING,
} CallGrouping;
Branch *profile_calls(const Profile *profile, CallGrouping grouping, const Function *only);
/* Lines: anywhere on the stack, or at its `innermost` end. With `only`, just that function's. */
Branch *profile_lines(const Profile *profile, bool innermost, const Function *only);
/* Innermost functions, and under each the lines that call it, with recursion folded. */
Branch *profile_bottom_up(const Profile *profile);
/* Functions from the outermost inward. */
Branch *profile_top_down(const Profile *profile, bool fold_recursion);

void branch_free(Branch *root);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Branch, branch_free)
