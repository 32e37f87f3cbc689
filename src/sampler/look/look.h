/* The second look: how often the loops and lines that the pauses found come round. It happens in
 * the front process. docs/statistics.md has the method. */
#pragma once

#include "pausesample/resolve.h"
#include "pausesample/sampler.h"

typedef struct Look Look;

/* NULL if the options, which must outlive it, rule one out. */
Look *look_new(const SamplerOptions *options, pid_t helper);
void look_free(Look *look);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Look, look_free)

/* A command is looked at while it runs: after its last pause, or each time its age has doubled. */
void look_after_pause(Look *look, Recording *recording, Resolver *resolver);

/* Looks at running processes, now that their pauses are over, and adds the Rates. */
void look_finish(Look *look, Recording *recording, Resolver *resolver);
