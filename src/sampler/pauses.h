/* The helper process's whole life: wait for a moment, pause, send, repeat. */
#pragma once

#include "pausesample/sampler.h"
#include "pausesample/target.h"

void pauses_take(Capture *capture, const SamplerOptions *options, Helper *helper);
