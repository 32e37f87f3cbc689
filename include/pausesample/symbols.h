/* What an address means: modules, symbols, lines and inlined calls, through libdw. */
#pragma once

#include "pausesample/model.h"
#include "pausesample/snapshot.h"

#include <elfutils/libdw.h>

/* The code of one Image. */
typedef struct Space Space;

/* What the debug info says about one address. */
typedef struct {
    /* The inlined calls around the address, innermost first, and last the real function
     * (DW_TAG_subprogram). None without debug info. */
    const Dwarf_Die *functions;
    unsigned function_count;
    uint64_t bias; /* run-time address minus the address in the debug info */
} Scopes;

/* The answer lives as long as the Space. */
Scopes space_scopes(Space *space, uint64_t address);

/* The demangled name of the function or object that holds `address`, and how far into it the
 * address lies; NULL if there is none. The name lives as long as the Space. */
const char *space_symbol(Space *space, uint64_t address, uint64_t *offset);
