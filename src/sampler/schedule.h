/* When to pause: at one uniformly random point in each of n equal slices. That is as unbiased
 * as n independent moments, but cannot bunch, and never locks onto a rhythm of the target.
 *
 * An open schedule is for a run of unknown length. Its slices start short, and then grow with the
 * time so far: whenever the run ends, every part of it has had at least its due of n pauses.
 * The front process drops the surplus (thinning.h). */
#pragma once

#include "pausesample/base.h"

typedef struct {
    GRand *random;
    double origin_ns, slice_ns;
    unsigned next, count;
    bool open;
    bool endless; /* set it to have a fixed schedule go on for ever */
    /* Set `most` to have a fixed schedule go on in rounds of the same length, up to that many. */
    unsigned most, earlier;
} Schedule;

/* How many pauses there are in all after one more round. */
unsigned schedule_after_round(unsigned taken, unsigned most);

/* A duration of 0 makes it open. */
void schedule_init(Schedule *schedule, unsigned pauses, int64_t duration_ns, uint32_t seed);
void schedule_clear(Schedule *schedule);

/* The next moment. Like `now_ns`, it counts from the start. False after the last. */
bool schedule_next(Schedule *schedule, int64_t now_ns, int64_t *moment_ns);
