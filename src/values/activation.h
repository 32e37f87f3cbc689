/* One machine frame as a Machine, and where its variables really are. */
#pragma once

#include "pausesample/values.h"

#include "functions.h"

typedef struct {
    Machine machine; /* first, so that its callbacks can find the rest */
    DebugCache *cache;
    const Activations *thread;
    unsigned index;
    Scopes scopes;
    Subprogram *function;
    uint64_t pc;    /* where to look in the debug info */
    unsigned *fuel; /* how many more callers may be asked for entry values */
} Activation;

/* False if the frame has no debug info. */
bool activation_init(Activation *activation, DebugCache *cache, const Activations *thread,
                     unsigned index, unsigned *fuel);

/* What a location or constant attribute gives at one address. */
typedef struct {
    enum { SOURCE_NONE, SOURCE_CONSTANT, SOURCE_LISTED, SOURCE_FIXED } kind;
    Expression expression;
    Expression after_call; /* the entry value that takes over at the return address, if any */
} Source;

/* The answer holds for every activation with the same `pc` and `exact_pc`. */
Source activation_source(const Activation *activation, Dwarf_Die scope, Dwarf_Attribute attribute);

/* Some values are passed by a hidden pointer. If that is in a stack slot of the caller, LLVM may
 * name the slot as the place of the value itself. */
bool activation_may_hold_pointer(const Activation *activation, const Source *source, Type *type);

void activation_locate(const Activation *activation, const Source *source, Storage *storage);
