/* Turns each thread that a source gives into a Sample. */
#pragma once

#include "pausesample/sampler.h"
#include "pausesample/source.h"
#include "sampler/look/look.h"

/* Reads to the source's end, or until the pauses are enough, and finishes it. Always returns the
 * pauses taken; after a failure of ours it also sets *error. `look` may be NULL. */
Recording *collect_pauses(SnapshotSource *source, const SamplerOptions *options, Look *look,
                          GError **error);
