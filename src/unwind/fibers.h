/* Where the stacks of fibers, coroutines and greenlets begin. No unwind table says so. */
#pragma once

#include "pausesample/unwind.h"

/* Whether a walk that can go no further than this frame is at the top of a hand-made stack. */
bool fiber_stack_ends(Space *space, const ThreadSnapshot *thread, const Registers *frame);

/* How many of the frames are a greenlet's own; 0 if they are not a greenlet's. `lost` says that the
 * walk ran into nonsense. */
unsigned greenlet_depth(Space *space, const GArray *frames, bool lost);
