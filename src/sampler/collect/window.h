/* The latest pauses of a run without end. */
#pragma once

#include "pausesample/resolve.h"
#include "pausesample/sampler.h"

typedef struct {
    double start;        /* of the run's seconds, those that the Recording no longer covers */
    unsigned generation; /* how often the Recording has been aged */
    unsigned young;      /* pauses since then */
} PauseWindow;

/* After each pause: drops the oldest, frees what only dropped ones held, and shows the rest. */
void window_slide(PauseWindow *window, Recording *recording, Resolver *resolver,
                  const SamplerOptions *options);
