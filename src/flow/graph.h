/* One function's control-flow graph and its loops. Addresses here are the module's own. */
#pragma once

#include "pausesample/arch.h"
#include "pausesample/model.h"

/* Larger functions, such as an interpreter's main loop, are not read. */
enum { MAX_FUNCTION_BYTES = 32 << 10 };

/* A module, as far as the graph needs it. Each function is like the one in symbols.h. */
typedef struct ModuleCode {
    const Arch *arch;
    size_t (*read)(const struct ModuleCode *self, uint64_t address, void *out, size_t size);
    bool (*bounds)(const struct ModuleCode *self, uint64_t address, uint64_t *start, uint64_t *end);
    bool (*starts_function)(const struct ModuleCode *self, uint64_t address);
    uint64_t (*slot_target)(const struct ModuleCode *self, uint64_t slot, const char **name);
    uint64_t (*stub_slot)(const struct ModuleCode *self, uint64_t address);
    GHashTable *callees; /* address -> CallOutcome */
    const char *(*name_at)(const struct ModuleCode *self, uint64_t entry); /* may be NULL */
} ModuleCode;

typedef struct CodeLoop CodeLoop;
typedef struct BasicBlock BasicBlock;

typedef struct {
    uint64_t address;
    Instruction instruction;
    Operation operation;
    BasicBlock *block;
    bool is_target; /* of a jump */
} Decoded;

typedef struct {
    BasicBlock *from, *to;
    bool doubtful; /* it assumes that a call returns */
} FlowEdge;

struct BasicBlock {
    Decoded *first, *last;
    FlowEdge *edges; /* a branch's target comes first */
    unsigned edge_count;
    CodeLoop *loop; /* the innermost */
    bool reached;   /* from the entry: an exception's handler is not */
    bool has_predecessor;
    bool follows_handler; /* code that is not `reached` leads to it */
    bool is_entry;        /* of `loop` */
    bool leaves;          /* by a return, a tail call or an unknown jump */
};

struct CodeLoop {
    CodeLoop *outer;
    BasicBlock *header; /* the first of its entries */
    unsigned depth;
    bool irreducible;    /* it has several entries */
    unsigned exit_count; /* the ways out, but for those into a failed check */
};

typedef struct {
    const Arch *arch;
    Decoded *code; /* by address */
    BasicBlock *blocks, *entry;
    FlowEdge *edges;
    unsigned code_count, block_count, edge_count;
    GPtrArray *loops;
} FlowGraph;

#define FOR_EACH_BLOCK(block, graph)                                                               \
    for (BasicBlock * (block) = (graph)->blocks; (block) < (graph)->blocks + (graph)->block_count; \
         (block)++)
/* Of a block or a whole graph. */
#define FOR_EACH_EDGE(edge, owner)                                                                 \
    for (FlowEdge * (edge) = (owner)->edges; (edge) < (owner)->edges + (owner)->edge_count;        \
         (edge)++)
#define FOR_EACH_DECODED(at, graph)                                                                \
    for (Decoded * (at) = (graph)->code; (at) < (graph)->code + (graph)->code_count; (at)++)

/* ---- code.c ---- */

/* The entry of the function that holds `address`, also from a cold part; or 0. */
uint64_t code_function_entry(const ModuleCode *module, uint64_t address);
/* A function with its cold parts, as Decoded by address. NULL unless all of it can be read.
 * `cold` is 0, or in a part that no direct jump leads to. */
GArray *code_read_function(const ModuleCode *module, uint64_t entry, uint64_t cold);

/* As much of the code from `start` on as makes sense and is allowed, as Decoded. */
GArray *code_read_start(const ModuleCode *module, uint64_t start, uint64_t end);
/* The linkage name of what a call or jump leads to, through a stub or a slot too; or NULL. */
const char *code_callee_name(const ModuleCode *module, const Decoded *call);

typedef enum { CALLEE_UNKNOWN = 1, CALLEE_RETURNS, CALLEE_NEVER_RETURNS } CallOutcome;

CallOutcome code_call_outcome(const ModuleCode *module, const Decoded *call);

/* ---- graph.c ---- */

/* With its loops. NULL if the function cannot be read. */
FlowGraph *graph_new(const ModuleCode *module, uint64_t entry);
void graph_free(FlowGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowGraph, graph_free)
/* The instruction that holds `address`, or NULL. */
Decoded *graph_find(const FlowGraph *graph, uint64_t address);

/* ---- jump_tables.c ---- */

/* Adds the Decoded that an indirect jump leads to, if it goes through a table. Returns a case in
 * a cold part that the graph lacks, or 0. */
uint64_t jump_table_targets(const ModuleCode *module, const FlowGraph *graph, const Decoded *jump,
                            GPtrArray *targets);

/* ---- nest.c ---- */

void graph_find_loops(FlowGraph *graph);
bool loop_holds(const CodeLoop *loop, const BasicBlock *block);
/* Whether it leads straight back to the start of the loop. */
bool loop_has_latch(const CodeLoop *loop, const BasicBlock *block);
/* Whether it leads only to a trap, or to a call that does not return. */
bool block_is_doomed(const BasicBlock *block);
