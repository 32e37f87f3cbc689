/* Where a thread's Python frames stand among its native ones. */
#pragma once

#include "python.h"

typedef struct {
    const PythonFrame *frame;
    unsigned group; /* it goes just inside of this one */
    uint64_t rank;  /* orders the chains beyond the end of a native stack that is cut */
} PythonPlace;

/* Gives PythonPlaces, innermost first. `paths` are those of the stack's modules, interned. `whole`
 * says that neither stack is known to be cut. Sets *lost if loops run frames that were not found.
 */
GArray *python_places(const PythonStack *python, const char *const *paths, const GArray *groups,
                      const Memory *memory, bool whole, bool *lost);
