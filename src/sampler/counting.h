/* --count: real numbers of calls. It all happens in the front process. */
#pragma once

#include "pausesample/sampler.h"
#include "pausesample/target.h"

typedef struct Counting Counting;

/* Fails if the kernel will not count. `options` must outlive it. */
Counting *counting_new(const SamplerOptions *options, GError **error);
void counting_free(Counting *counting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counting, counting_free)

/* For running processes: counts over a window, before the pauses so as not to skew them. */
bool counting_take_window(Counting *counting, Capture *capture, GError **error);

/* For a command that waits at `gate`: counts from its start. */
void counting_follow_command(Counting *counting, int gate);

/* Adds the counts, and a note for each function that could not be counted. */
void counting_finish(Counting *counting, Recording *recording);
