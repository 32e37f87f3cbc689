/* The stage that lists the loops around each path, and how large they are. */
#pragma once

#include "paths.h"

enum { LARGE_LOOP = 64, DEEP_RECURSION = 8 }; /* passes, and calls */

typedef enum { LOOP_SMALL, LOOP_OF_UNKNOWN_SIZE, LOOP_LARGE } LoopSize;

/* One loop of the program, as all samples and the second look saw it. */
typedef struct {
    Key key;
    LoopFacts facts;
    int last_line;
    uint64_t furthest_pass;
    GArray *sizes; /* of double */
    bool endless;
} LoopSummary;

/* A loop on one path. */
typedef struct {
    const LoopSummary *summary;
    const Loop *seen; /* NULL for recursion, and for a scan that only its name gave away */
    Passes passes;
    LoopSize size;
    unsigned link;  /* whose function holds it, or calls the library that does */
    bool own;       /* it is around that link's line */
    bool outermost; /* of those that are not small: it may be an event loop or a benchmark's */
} NestLevel;

typedef struct {
    NestLevel *levels; /* outermost first */
    unsigned count;
} Nest;

typedef struct {
    const Paths *paths;
    GHashTable *summaries;
    Nest *of_path; /* by Path.index */
} Nests;

Nests *nests_new(const Paths *paths);
void nests_free(Nests *nests);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Nests, nests_free)

/* The loop that multiplies `inner`'s work: the nearest large one further out, or else the nearest
 * that may be large and is more than the program's main loop. NULL if there is none. */
const NestLevel *level_outer(const Nest *nest, const NestLevel *inner);

/* How large a loop was in one sample, by all that is known of it. `at` is in its function. */
Passes nests_passes(const Nests *nests, const Location *at, const Loop *loop);

static inline bool level_is_code(const NestLevel *level)
{
    return level->summary->facts.kind == LOOP_IN_CODE;
}

/* Sorts `numbers`, which are doubles and not none. */
double median_of(GArray *numbers);
