/* What the debug info says about functions, learnt once for each. */
#pragma once

#include "pausesample/expression.h"
#include "types.h"

/* Owns all that is learnt. Each table is keyed by the address of a debugging entry. */
typedef struct {
    GHashTable *types, *parameters, *functions;
    GHashTable *units; /* -> (name -> its only definition in that unit) */
    GStringChunk *names;
    GArray *entry_values; /* of EntryValues, by frame of the thread at hand */
} DebugCache;

/* The last few that were asked for in one frame. Each may rest on its caller's, so without these
 * a recursion would take time by the square of its depth. */
typedef struct {
    struct {
        const Dwarf_Op *op;
        Operand value;
        bool known;
    } slots[8];
    unsigned asked;
} EntryValues;

void debug_cache_init(DebugCache *cache);
void debug_cache_clear(DebugCache *cache);

typedef struct {
    const char *name;
    Type *type;
    Dwarf_Attribute source; /* its location or constant; `valp` is NULL if it has neither */
} Parameter;

/* The Parameters of a real or inlined function, in the order of the source. */
const GArray *debug_cache_parameters(DebugCache *cache, Dwarf_Die scope);

typedef struct {
    Dwarf_Die die;
    uint64_t return_pc;  /* 0 for a tail call */
    uint64_t after_jump; /* 0 for any other */
    bool tail;
} CallSite;

typedef enum { UNDECIDED, DECIDED_NO, DECIDED_YES } Decision;

/* A real function. Addresses are those of the debug info. */
typedef struct {
    Dwarf_Die die;
    uint64_t entry;
    uint64_t body; /* where the prologue ends; `entry` if that is not known */
    uint64_t body_depth;
    bool depth_measured;
    Expression frame_base;
    bool is_go; /* go.h says why its locations are not used */
    bool is_rust;
    bool optimised;
    bool tracks_registers; /* its compiler noted when a register stops holding a variable */
    GArray *calls;         /* of CallSite, by return address */
    Decision reenters;     /* whether tail calls can lead from it back to it */
} Subprogram;

Subprogram *debug_cache_function(DebugCache *cache, Space *space, Scopes scopes);

/* A Subprogram in one process. */
typedef struct {
    Subprogram *function; /* NULL without debug info */
    uint64_t bias;
} Routine;

Routine routine_at(DebugCache *cache, Space *space, uint64_t address);

/* The register whose value is the frame base, or -1. */
int64_t function_base_register(const Subprogram *function);

/* ---- calls.c ---- */

GArray *calls_list(Dwarf_Die function);
const CallSite *calls_find(const Subprogram *caller, uint64_t return_pc);

/* The run-time address of the function that the site names; 0 if that is not certain. */
uint64_t call_destination(DebugCache *cache, Space *space, Routine caller, const CallSite *call);

/* What the site passes for `op`, which is an entry value or a parameter reference. */
bool call_argument(const CallSite *site, const Expression *expression, const Dwarf_Op *op,
                   Expression *value);

/* How the site computes the address that it calls. */
bool call_target(const CallSite *site, Expression *target);

/* ---- tails.c ---- */

/* If so, a call site may describe an earlier activation, which tail calls have replaced. */
bool function_may_reenter(DebugCache *cache, Space *space, Routine routine);

/* See values_tail_calls. */
void tails_find(DebugCache *cache, Space *space, uint64_t return_pc, uint64_t callee_address,
                GArray *pcs);

/* ---- prologue.c ---- */

/* How far the CFA lies above the stack pointer in the body; 0 if that is not known. */
uint64_t function_body_depth(Subprogram *function, Space *space, uint64_t bias);

static inline bool die_expression(Dwarf_Die die, unsigned name, Expression *expression)
{
    Dwarf_Op *ops = NULL;
    bool found = dwarf_attr(&die, name, &expression->attribute) &&
                 dwarf_getlocation(&expression->attribute, &ops, &expression->count) == 0;
    expression->ops = ops;
    expression->count = found ? expression->count : 0;
    return expression->count;
}
