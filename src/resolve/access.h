/* Opening the files that a target names. It can name any, so we must not read for it what its
 * user could not. */
#pragma once

#include "pausesample/symbols.h"

typedef struct {
    int root_fd;
    uid_t uid;
    gid_t gid;
} Viewpoint;

/* Like open_regular_file. */
int open_as_target(const Viewpoint *viewpoint, const char *path);
int open_folder_as_target(const Viewpoint *viewpoint, const char *path);
