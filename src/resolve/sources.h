/* The source lines that a Recording quotes. */
#pragma once

#include "pausesample/model.h"
#include "pausesample/snapshot.h"

typedef struct Sources Sources;

Sources *sources_new(void);
void sources_free(Sources *sources);

/* Remembers that an interned Location was seen in a process. Nothing is read yet. */
void sources_want(Sources *sources, const Image *image, const Location *location);

/* The text of a wanted Location's line; NULL if it cannot be read. */
const char *sources_line(Sources *sources, const Location *location);

/* Adds every wanted line, with the text of its function around it. */
void sources_record(Sources *sources, Recording *recording);
