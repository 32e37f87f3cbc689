/* The sites of two runs, matched and counted. */
#pragma once

#include "analysis/stages.h"
#include "pausesample/diff.h"

/* The pauses of both runs that saw something. */
typedef struct {
    PauseCount pauses[SIDES];
    double twins[SIDES]; /* the most of any thread that was there */
    uint64_t pattern;    /* a hash of which they were */
    const Finding *finding[SIDES];
} DiffEvidence;

typedef struct Pair {
    GHashTable *sites; /* of both runs */
    const Site *busiest[SIDES];
    int first_line[SIDES], last_line[SIDES];
    Match match;
    bool merged; /* as in Change */
    DiffEvidence anywhere, innermost;
} Pair;

/* Of Pair, in order of appearance. */
GPtrArray *diff_pairs(const Analysis *const analyses[SIDES]);
