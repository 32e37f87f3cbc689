/* The source lines that a Recording quotes. */
#pragma once

#include "pausesample/model.h"
#include "pausesample/snapshot.h"

typedef struct Sources Sources;

/* `maps` is NULL, or a NULL-terminated list of "OLD=NEW" that outlives the Sources. */
Sources *sources_new(const char *const *maps);
void sources_free(Sources *sources);

typedef struct {
    const char *path; /* the very bytes, which a Location may show escaped */
    const Image *image;
    int64_t built; /* when the code was written to disk, in seconds; 0 if unknown */
} SourceOrigin;

/* Remembers that an interned Location was seen in a process. Nothing is read yet. */
void sources_want(Sources *sources, const SourceOrigin *origin, const Location *location);

/* The line that begins a loop around a wanted Location, by the text. It is recorded too. */
int sources_loop_line(Sources *sources, const Location *location, const Loop *loop);

/* The text of a wanted Location's line; NULL if it cannot be read. */
const char *sources_line(Sources *sources, const Location *location);

/* Adds every newly wanted line, with the text of its function around it. */
void sources_record(Sources *sources, Recording *recording);
