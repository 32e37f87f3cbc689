/* What waits hang on, in words and in JSON. The labels are to be freed, and may be NULL. */
#pragma once

#include "pausesample/analysis.h"

#include <jansson.h>

/* "the time", or as in "the page faults". */
char *shared_thing(const Recording *recording);

char *counterpart_label(const Analysis *analysis, const Finding *finding);
char *tasks_label(const Finding *finding);
char *kernel_label(const Finding *finding);
char *kernel_frames_label(const KernelWork *work);
char *busy_children_label(const Analysis *analysis);

/* Appends what the sample waits for or holds, beyond its call, each after a comma. */
void append_circumstances(GString *out, const Sample *sample);

json_t *peer_json(const Call *call); /* NULL without one */
json_t *finding_waits_json(const Analysis *analysis, const Finding *finding);
