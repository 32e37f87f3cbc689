/* A core file as a source of snapshots. It gives one pause, and is never read as a whole. */
#pragma once

#include "pausesample/source.h"

typedef struct {
    int root_fd;                      /* where its files now are; AT_FDCWD for our own root */
    const char *const *debug_folders; /* NULL, or NULL-terminated: searched by build id */
    void (*warn)(const char *notice); /* told if the core is cut off; may be NULL */
} CoreOptions;

/* Borrows `fd`. `name` is for messages. Only one may exist at a time. */
SnapshotSource *core_source_new(int fd, const char *name, const CoreOptions *options,
                                GError **error);
void core_source_free(SnapshotSource *source);
