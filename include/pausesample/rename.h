/* Naming a saved recording's frames later, from debug info that is found by build id. */
#pragma once

#include "pausesample/model.h"

/* As in ResolveOptions. */
typedef struct {
    const char *const *debug_folders, *const *source_maps;
    bool (*download)(const char *module, int64_t done, int64_t total);
    int root_fd; /* under which the modules' paths are; AT_FDCWD for our own root */
} RenameOptions;

/* Gives frames without lines their names, lines, inlined calls, loops and source, as far as those
 * are found, and adds a note. Returns how many modules gained something. */
unsigned recording_rename(Recording *recording, const RenameOptions *options);
