/* The front process's part: turning each thread that arrives into a Sample. */
#pragma once

#include "pausesample/sampler.h"
#include "wire.h"

/* Reads until the helper is done or gone, and joins it. Its last word fills in its `command`.
 * Always returns the pauses taken; after a failure of ours it also sets *error. */
Recording *collect_pauses(Helper *helper, const SamplerOptions *options, GError **error);
