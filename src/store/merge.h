/* Several Recordings as one, in which each run follows the one before. */
#pragma once

#include "pausesample/model.h"

typedef struct Merger Merger;

Merger *merger_new(bool no_values);
void merger_add(Merger *merger, const Recording *part);
/* The caller takes over the result. */
Recording *merger_finish(Merger *merger);
void merger_free(Merger *merger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Merger, merger_free)
