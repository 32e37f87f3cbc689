/* Running processes as a source of snapshots: a helper process pauses them, and sends the copies.
 */
#pragma once

#include "pausesample/sampler.h"
#include "pausesample/source.h"
#include "pausesample/spawn.h"
#include "pausesample/target.h"

/* The helper's whole life: wait for a moment, pause, send, repeat. */
void pauses_take(Capture *capture, const SamplerOptions *options, Helper *helper);

/* In the front process. Finishing joins the helper, whose last word fills in its `command`. */
SnapshotSource *live_source_new(Helper *helper, bool has_command);
/* Closes the descriptors in the Images that it gave out. */
void live_source_free(SnapshotSource *source);
