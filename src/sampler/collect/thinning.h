/* Keeps the pauses of an open schedule (schedule.h) few, and evenly spread. */
#pragma once

#include "pausesample/model.h"

typedef struct Thinner Thinner;

/* It aims at recording->pauses_wanted, which is n. */
Thinner *thinner_new(Recording *recording, uint32_t seed);
void thinner_free(Thinner *thinner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Thinner, thinner_free)

/* After each new pause. At 2n, keeps n that are evenly spread in time. */
void thinner_step(Thinner *thinner);

/* After the last: the same, up to recording->seconds. Where n cannot be spread evenly, because the
 * helper fell behind, it keeps fewer: uneven pauses would give wrong shares. */
void thinner_finish(Thinner *thinner);
