/* From positions in files, pause by pause, to how far each was read. */
#pragma once

#include "pausesample/model.h"
#include "pausesample/snapshot.h"

typedef struct Progress Progress;

Progress *progress_new(Recording *recording);
void progress_add(Progress *progress, const FilePosition *position, double time);

/* Leaves the files that were read furthest in the Recording, and frees the rest. */
void progress_finish(Progress *progress);
