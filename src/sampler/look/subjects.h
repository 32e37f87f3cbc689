/* What is worth a second look, and where to break for it. */
#pragma once

#include "look.h"
#include "meter.h"

/* A native loop, or a call instruction. */
typedef struct {
    const Location *location;
    uint64_t loop;
    const MachineFrame *frame; /* the last that stood in it */
    const Sample *last;
    double last_time;
    unsigned seen, of; /* samples, and all of working threads */
    bool sized;        /* the pauses gave its size */
    Sighting sighting;
    /* From the start of the sighting's mapping: the ways into a loop, then its header; or a call.
     */
    uint64_t points[MAX_BREAKPOINTS];
    unsigned entry_count;
    bool located, entries_may_skip, may_be_unrolled;
    Meter meter; /* of this look */
    Rate rate;   /* of the last that told something */
} Subject;

/* A set of Subjects, which owns them. */
GHashTable *subjects_new(void);

/* Adds to the set, and returns those to look at now, which were seen after the time `since`: loops
 * before lines, and most seen first. */
GPtrArray *subjects_choose(GHashTable *subjects, Recording *recording, Resolver *resolver,
                           const SamplerOptions *options, double since);
