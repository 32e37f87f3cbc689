/* Recordings in files. docs/reference.md describes the format. */
#pragma once

#include "pausesample/model.h"

/* Errors in writing are left in the stream. */
void store_write(const Recording *recording, FILE *out);

typedef struct {
    bool no_values;                   /* as by store_merge */
    void (*warn)(const char *notice); /* told of a file that is cut off; may be NULL */
    /* For a file that starts as ELF files do, which it may read anywhere; may be NULL. */
    Recording *(*read_core)(int fd, const char *name, void *context, GError **error);
    void *context;
} LoadOptions;

/* Reads the files as one Recording, which has at least one pause. "-" is standard input. */
Recording *store_load(const char *const *paths, unsigned count, const LoadOptions *options,
                      GError **error);

/* Several Recordings as one, in which each run follows the one before. Without values, an analysis
 * cannot tell the result from the originals in any other way. */
Recording *store_merge(Recording *const *parts, unsigned count, bool no_values);
