/* Recordings in files. docs/reference.md describes the format. */
#pragma once

#include "pausesample/model.h"

/* Errors in writing are left in the stream. */
void store_write(const Recording *recording, FILE *out);

typedef struct {
    bool no_values;                   /* as by store_without_values */
    void (*warn)(const char *notice); /* told of a file that is cut off; may be NULL */
} LoadOptions;

/* Reads the files as one Recording, which has at least one pause. "-" is standard input. */
Recording *store_load(const char *const *paths, unsigned count, const LoadOptions *options,
                      GError **error);

/* A copy without values, which an analysis cannot tell from the original in any other way. */
Recording *store_without_values(const Recording *recording);

/* One Recording from several that are pieces of the same run. */
Recording *store_join(const GPtrArray *pieces);
