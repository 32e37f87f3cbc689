/* The text of a /tmp/perf-PID.map: a line "START SIZE name" for each piece of generated code. */
#pragma once

#include "pausesample/model.h"

typedef struct PerfMap PerfMap;

PerfMap *perf_map_new(void);
void perf_map_free(PerfMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMap, perf_map_free)

/* Takes the whole lines of `text`, and returns how many bytes they are. Later code replaces
 * whatever it overlaps. */
size_t perf_map_add(PerfMap *map, const char *text, size_t size);

/* Fills in the function and, where the name tells them, its file and first line. The strings are
 * valid until the next call. */
bool perf_map_find(PerfMap *map, uint64_t address, Location *location);
