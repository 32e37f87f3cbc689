/* When to pause: at one uniformly random point in each of n equal slices. That is as unbiased
 * as n independent moments, but cannot bunch, and never locks onto a rhythm of the target. */
#pragma once

#include "pausesample/base.h"

typedef struct {
    GRand *random;
    double slice_ns;
    unsigned next, count;
} Schedule;

void schedule_init(Schedule *schedule, unsigned pauses, int64_t duration_ns, uint32_t seed);
void schedule_clear(Schedule *schedule);

/* The next moment, counted from the start. False after the last. */
bool schedule_next(Schedule *schedule, int64_t *moment_ns);
