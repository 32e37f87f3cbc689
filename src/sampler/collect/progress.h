/* From positions in files, pause by pause, to how far each was read. */
#pragma once

#include "pausesample/model.h"
#include "pausesample/snapshot.h"

/* `files` owns its keys and values: "pid path" -> FileProgress. */
void progress_add(Recording *recording, GHashTable *files, const FilePosition *position);
/* Leaves the files that were read furthest in the Recording. */
void progress_finish(Recording *recording, GHashTable *files);
