/* The front process's part: turning each thread that arrives into a Sample. */
#pragma once

#include "pausesample/sampler.h"
#include "wire.h"

/* Reads until the helper is done or gone. Its last word fills in `command`. */
Recording *collect_pauses(int socket, const SamplerOptions *options, Command *command);
