/* What a function without a name shows of itself. */
#pragma once

#include "graph.h"

/* How often a module's code seems to refer to each address. At most a few megabytes are skimmed. */
GHashTable *clues_count_references(const ModuleCode *module, uint64_t start, uint64_t end);

/* As in `calls strcoll, memcmp; mentions "bad key"`, for the piece of a function at `address`; NULL
 * if it shows nothing. With `absolute`, a constant in an instruction may be an address. */
char *clues_describe(const ModuleCode *module, uint64_t address, GHashTable *references,
                     bool absolute);
