/* Argument values: where the debug info says they are, and how they read. */
#pragma once

#include "pausesample/unwind.h"

/* An unwound thread. */
typedef struct {
    Space *space;
    const NativeFrame *frames; /* innermost first */
    unsigned frame_count;
    const VectorRegisters *vectors; /* of frames[0] */
    const Reader *memory;
} Activations;

/* Caches what it learns about functions and types. Free it before the modules it has seen. */
typedef struct Values Values;

Values *values_new(void);
void values_free(Values *values);

/* Call this before asking about another thread's frames. Asking about the outer ones first finds
 * the most, since an argument may have been handed down through many calls. */
void values_start_thread(Values *values, const Activations *thread);

/* The parameters, in the order of the source, of functions[scope] in the Scopes of
 * frames[frame]. The array of Value and all that it leads to are valid until the next call. */
const GArray *values_arguments(Values *values, const Activations *thread, unsigned frame,
                               unsigned scope);

/* The functions that tail calls have taken off the stack between a call and the function that
 * runs at `callee_address`. Fills `pcs` with the address just past each jump, outermost first, or
 * leaves it empty if there were none or they are not certain. */
void values_tail_calls(Values *values, Space *space, uint64_t return_pc, uint64_t callee_address,
                       GArray *pcs);
