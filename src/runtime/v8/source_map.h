/* A source map, revision 3. It is untrusted. */
#pragma once

#include "pausesample/base.h"

typedef struct SourceMap SourceMap;

/* NULL if it is none. Relative sources start from `folder`. */
SourceMap *source_map_parse(const char *json, const char *folder);
void source_map_free(SourceMap *map);

/* Its strings live as long as the map. */
typedef struct {
    const char *file;    /* NULL if the place is not mapped */
    const char *name;    /* of the identifier there, or NULL */
    const char *content; /* of the file, or NULL */
    int line;
} MappedPlace;

/* Lines count from 1, columns from 0. */
MappedPlace source_map_find(const SourceMap *map, int line, int column);
