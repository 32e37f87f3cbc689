/* Sums up the frames that were seen at one site. */
#pragma once

#include "nests.h"

void step_add(Step *step, const Link *link, unsigned samples);
void step_add_frame(Step *step, const Frame *frame, unsigned samples);
/* Adds the loops that the frame stands in. `at` is in the function that they count for. */
void step_add_loops(Step *step, const Nests *nests, const Location *at, const Frame *frame);
/* Says that so many of the samples of a frame that was added are echoes. */
void step_add_echoes(Step *step, const Frame *frame, unsigned echoes);
/* After the last sample: a value that was seen at just one instant counts as known once. */
void step_discount_echoes(Step *step);
void step_clear(gpointer step);
