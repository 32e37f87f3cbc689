/* Did the fix work? Two Analyses compared, as plain data. docs/statistics.md has the method. */
#pragma once

#include "pausesample/analysis.h"

typedef enum { BEFORE, AFTER, SIDES } Side;
typedef enum { VERDICT_UNCLEAR, VERDICT_LESS, VERDICT_MORE } Verdict;

/* How a site was found again in the other run. */
typedef enum {
    MATCH_SOURCE,   /* by the text of its line */
    MATCH_OFFSET,   /* without sources: by its distance from the start of its function */
    MATCH_FUNCTION, /* it has no line, or stands for all the changed lines of its function */
} Match;

typedef enum {
    BASIS_SHARE,     /* the exact test on the pauses */
    BASIS_TIME,      /* the command's time changed severalfold, and the site's with it */
    BASIS_DISPLACED, /* unclear: its share moved, but the change in the rest explains that */
} Basis;

typedef struct {
    const Location *location;  /* the busiest line; NULL if this run never saw the site */
    const char *source;        /* its text, or NULL */
    int first_line, last_line; /* of all the lines that it counts */
    const Finding *finding;    /* if it is one in this run */
    unsigned seen, of;
    Fraction worth; /* the same, with pauses that saw one instant as one */
    Range seconds;  /* the 90% range of its time, if the Diff is `timed` */
} Presence;

typedef struct {
    Presence side[SIDES];
    const Location *location; /* to name it by: the later run's, if that saw it */
    Match match;
    bool merged;   /* it counts all the lines of a finding that speaks for several */
    bool own_time; /* as in Finding */
    double p_value;
    Verdict verdict;
    Basis basis;
    const struct Pair *pair; /* these two are for diff_change_has */
    bool innermost;
} Change;

typedef struct {
    const Analysis *side[SIDES];
    GArray *changes;     /* of Change: those with a verdict first, then by their size */
    unsigned tests;      /* how many sites the test allowed for */
    bool timed;          /* both runs were whole commands */
    double speedup;      /* if `timed`: the time before over the time after */
    bool same_program;   /* some function of the user's was seen in both */
    const Finding *next; /* the later run's first, or NULL */
    GPtrArray *pairs;
} Diff;

/* The Analyses must outlive it. */
Diff *diff_new(const Analysis *before, const Analysis *after);
void diff_free(Diff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)

/* Whether a counted sample of that side is one of those behind the Change. */
bool diff_change_has(const Diff *diff, const Change *change, Side side, const Sample *sample);

/* What tells namesakes apart in both runs. Folders are left out, and so is the program: the two
 * builds may lie anywhere. */
const char *diff_function_home(const Location *location);

const char *verdict_name(Verdict verdict);

/* Fisher's exact test, two-sided, of `a` in `of_a` against `b` in `of_b`. */
double diff_p_value(unsigned a, unsigned of_a, unsigned b, unsigned of_b);
