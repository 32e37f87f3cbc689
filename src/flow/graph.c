/* From instructions to basic blocks and their edges. */
#include "graph.h"

#include <stdlib.h>

enum { MAX_TABLES = 64 };

typedef struct {
    const ModuleCode *module;
    FlowGraph *graph;
    GHashTable *tables; /* an indirect jump -> GPtrArray of its targets */
    GArray *edges;
    uint64_t missing_case;
} GraphBuilder;

static int compare_with_instruction(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const Decoded *at = element;
    return address < at->address ? -1 : address - at->address >= at->instruction.size;
}

Decoded *graph_find(const FlowGraph *graph, uint64_t address)
{
    return bsearch(&address, graph->code, graph->code_count, sizeof(Decoded),
                   compare_with_instruction);
}

static Decoded *next_of(const FlowGraph *graph, Decoded *at)
{
    bool adjoins = at + 1 < graph->code + graph->code_count &&
                   at[1].address == at->address + at->instruction.size;
    return adjoins ? at + 1 : NULL;
}

/* It may be inside an instruction: glibc jumps over `lock` prefixes. */
static Decoded *target_of(const FlowGraph *graph, const Decoded *at)
{
    bool jumps = at->instruction.flow != FLOW_CALL && at->instruction.target;
    return jumps ? graph_find(graph, at->instruction.target) : NULL;
}

static void mark_targets(GraphBuilder *builder)
{
    FOR_EACH_DECODED (at, builder->graph) {
        Decoded *target = target_of(builder->graph, at);
        if (target)
            target->is_target = true;
        if (at->instruction.flow != FLOW_JUMP || at->instruction.target ||
            g_hash_table_size(builder->tables) == MAX_TABLES)
            continue;
        GPtrArray *cases = g_ptr_array_new();
        builder->missing_case =
            jump_table_targets(builder->module, builder->graph, at, cases) ?: builder->missing_case;
        g_hash_table_insert(builder->tables, at, cases);
        for (unsigned i = 0; i < cases->len; i++)
            ((Decoded *)cases->pdata[i])->is_target = true;
    }
}

static void make_blocks(FlowGraph *graph)
{
    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(BasicBlock));
    BasicBlock open = {.first = graph->code};
    FOR_EACH_DECODED (at, graph) {
        const Decoded *next = next_of(graph, at);
        if (next && !next->is_target && at->instruction.flow == FLOW_NEXT)
            continue;
        open.last = at;
        g_array_append_val(blocks, open);
        open.first = at + 1;
    }
    graph->block_count = blocks->len;
    graph->blocks = (BasicBlock *)g_array_free(blocks, FALSE);
    FOR_EACH_BLOCK (block, graph)
        for (Decoded *at = block->first; at <= block->last; at++)
            at->block = block;
}

static void add_edge(GraphBuilder *builder, BasicBlock *from, const Decoded *to, bool doubtful)
{
    from->leaves |= !to;
    if (!to)
        return;
    g_array_append_val(builder->edges, ((FlowEdge){from, to->block, doubtful}));
    from->edge_count++;
    to->block->has_predecessor = true;
}

/* Code that nothing else leads to is there because the call returns. */
static void link_call(GraphBuilder *builder, BasicBlock *block)
{
    Decoded *next = next_of(builder->graph, block->last), *code = next;
    while (code && code->instruction.padding && !code->is_target)
        code = next_of(builder->graph, code);
    if (!code)
        return;
    CallOutcome outcome =
        code->is_target ? code_call_outcome(builder->module, block->last) : CALLEE_RETURNS;
    if (outcome != CALLEE_NEVER_RETURNS)
        add_edge(builder, block, next, outcome == CALLEE_UNKNOWN);
}

static void link_block(GraphBuilder *builder, BasicBlock *block)
{
    ControlFlow flow = block->last->instruction.flow;
    const GPtrArray *cases = g_hash_table_lookup(builder->tables, block->last);
    for (unsigned i = 0; cases && i < cases->len; i++)
        add_edge(builder, block, cases->pdata[i], false);
    if (flow == FLOW_BRANCH || flow == FLOW_RETURN || (flow == FLOW_JUMP && !block->edge_count))
        add_edge(builder, block, target_of(builder->graph, block->last), false);
    if (flow == FLOW_BRANCH || flow == FLOW_NEXT)
        add_edge(builder, block, next_of(builder->graph, block->last), false);
    if (flow == FLOW_CALL)
        link_call(builder, block);
}

static void make_edges(GraphBuilder *builder)
{
    FlowGraph *graph = builder->graph;
    builder->edges = g_array_sized_new(FALSE, FALSE, sizeof(FlowEdge), graph->block_count);
    FOR_EACH_BLOCK (block, graph)
        link_block(builder, block);
    graph->edge_count = builder->edges->len;
    FlowEdge *next = graph->edges = (FlowEdge *)g_array_free(builder->edges, FALSE);
    FOR_EACH_BLOCK (block, graph) {
        block->edges = next;
        next += block->edge_count;
    }
}

static FlowGraph *build(const ModuleCode *module, uint64_t entry, uint64_t cold)
{
    GArray *code = code_read_function(module, entry, cold);
    if (!code)
        return NULL;
    g_autoptr(FlowGraph) graph = g_new(FlowGraph, 1);
    *graph = (FlowGraph){module->arch, .code_count = code->len,
                         .loops = g_ptr_array_new_with_free_func(g_free)};
    graph->code = (Decoded *)g_array_free(code, FALSE);
    Decoded *first = graph_find(graph, entry);
    if (!first)
        return NULL;
    first->is_target = true;
    g_autoptr(GHashTable) tables =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    GraphBuilder builder = {module, graph, .tables = tables};
    mark_targets(&builder);
    if (builder.missing_case && !cold)
        return build(module, entry, builder.missing_case);
    make_blocks(graph);
    make_edges(&builder);
    graph->entry = first->block;
    graph_find_loops(graph);
    return g_steal_pointer(&graph);
}

FlowGraph *graph_new(const ModuleCode *module, uint64_t entry)
{
    return build(module, entry, 0);
}

void graph_free(FlowGraph *graph)
{
    g_ptr_array_unref(graph->loops);
    g_free(graph->edges);
    g_free(graph->blocks);
    g_free(graph->code);
    g_free(graph);
}
