/* A loop is a strongly connected part of the graph. Those inside it are what remains connected
 * without the edges to its entries. With one entry each, these are the natural loops. */
#include "graph.h"

enum { MAX_DOOMED_BLOCKS = 8, MAX_HANDLER_ROUNDS = 16 };

/* Tarjan's search. The arrays have a place for each block. */
typedef struct {
    FlowGraph *graph;
    unsigned *order; /* from 1; UINT_MAX once the block has left the stack */
    BasicBlock **stack;
    unsigned visited, height;
} ComponentSearch;

bool loop_holds(const CodeLoop *loop, const BasicBlock *block)
{
    const CodeLoop *inner = block->loop;
    while (inner && inner->depth > loop->depth)
        inner = inner->outer;
    return inner == loop;
}

bool loop_has_latch(const CodeLoop *loop, const BasicBlock *block)
{
    FOR_EACH_EDGE (edge, block) {
        const BasicBlock *to = edge->to;
        bool idle = to->edge_count == 1 && !to->is_entry;
        for (const Decoded *at = to->first; idle && at <= to->last; at++)
            idle = at->instruction.padding || at->instruction.flow == FLOW_JUMP ||
                   (at->operation.kind == OPERATION_COPY && !at->operation.to.in_memory);
        to = idle ? to->edges->to : to;
        if (to->is_entry && to->loop == loop)
            return true;
    }
    return false;
}

bool block_is_doomed(const BasicBlock *block)
{
    for (int i = 0; i < MAX_DOOMED_BLOCKS && block->edge_count == 1 && !block->leaves; i++)
        block = block->edges->to;
    return block->edge_count == 0 && !block->leaves;
}

static void close_component(ComponentSearch *search, const BasicBlock *root, bool cyclic)
{
    CodeLoop *loop = root->loop;
    if (cyclic) {
        loop = g_new(CodeLoop, 1);
        *loop = (CodeLoop){root->loop, .depth = root->loop ? root->loop->depth + 1 : 1};
        g_ptr_array_add(search->graph->loops, loop);
    }
    for (BasicBlock *member = NULL; member != root;) {
        member = search->stack[--search->height];
        search->order[member - search->graph->blocks] = UINT_MAX;
        member->loop = loop;
    }
}

/* Returns the earliest block on the stack that it leads to. */
static unsigned visit(ComponentSearch *search, BasicBlock *block)
{
    unsigned own = search->order[block - search->graph->blocks] = ++search->visited;
    unsigned earliest = UINT_MAX;
    search->stack[search->height++] = block;
    block->reached = true;
    FOR_EACH_EDGE (edge, block) {
        if (edge->to->loop != block->loop || edge->to->is_entry)
            continue;
        unsigned found = search->order[edge->to - search->graph->blocks] ?: visit(search, edge->to);
        earliest = MIN(earliest, found);
    }
    if (earliest < own)
        return earliest;
    close_component(search, block, earliest == own);
    return UINT_MAX;
}

static void mark_entry(BasicBlock *block, const BasicBlock *from, unsigned depth)
{
    CodeLoop *loop = block->loop;
    if (!loop || loop->depth != depth || (from && (!from->reached || from->loop == loop)))
        return;
    block->is_entry = true;
    loop->irreducible |= loop->header && loop->header != block;
    loop->header = loop->header && loop->header < block ? loop->header : block;
}

static bool find_level(FlowGraph *graph, unsigned depth)
{
    g_autofree unsigned *order = g_new0(unsigned, graph->block_count);
    g_autofree BasicBlock **stack = g_new(BasicBlock *, graph->block_count);
    ComponentSearch search = {graph, order, .stack = stack};
    unsigned before = graph->loops->len;
    FOR_EACH_BLOCK (block, graph)
        if (!order[block - graph->blocks] &&
            (depth == 1 ? block == graph->entry : block->loop && block->loop->depth == depth - 1))
            visit(&search, block);
    mark_entry(graph->entry, NULL, depth);
    FOR_EACH_EDGE (edge, graph)
        mark_entry(edge->to, edge->from, depth);
    return graph->loops->len > before;
}

static void find_nest(FlowGraph *graph)
{
    g_ptr_array_set_size(graph->loops, 0);
    FOR_EACH_BLOCK (block, graph) {
        block->loop = NULL;
        block->reached = block->is_entry = false;
    }
    for (unsigned depth = 1; depth <= MAX_LOOP_DEPTH && find_level(graph, depth); depth++)
        continue;
}

/* Compilers seldom make a loop with two ways in, but running on past a call that never returns
 * does. Such an edge stays in the graph's list, as one from the block to itself. */
static bool cut_doubtful_edges(FlowGraph *graph)
{
    bool cut = false;
    FOR_EACH_EDGE (edge, graph) {
        const BasicBlock *to = edge->to;
        if (to->first->instruction.padding && to->edge_count == 1 && !to->is_entry)
            to = to->edges->to;
        if (edge->doubtful && to->is_entry && to->loop->irreducible) {
            edge->from->edge_count = 0;
            edge->to = edge->from;
            cut = true;
        }
    }
    return cut;
}

static bool is_filler(const BasicBlock *block)
{
    for (const Decoded *at = block->first; at <= block->last; at++)
        if (!at->instruction.padding)
            return false;
    return !block->has_predecessor;
}

/* Code that no known edge reaches, such as a `catch`, is in the loop whose middle it leads to. */
static bool adopt_handlers(FlowGraph *graph)
{
    bool adopted = false;
    for (const FlowEdge *edge = graph->edges + graph->edge_count; edge-- > graph->edges;) {
        CodeLoop *loop = edge->to->is_entry ? edge->to->loop->outer : edge->to->loop;
        BasicBlock *block = edge->from;
        if (block->reached || is_filler(block))
            continue;
        edge->to->follows_handler = true;
        adopted |= loop && !block->loop;
        block->loop = block->loop ?: loop;
    }
    return adopted;
}

/* A test at either end of a loop is its condition, even if `exit` comes after it. */
static void count_exits(FlowGraph *graph)
{
    FOR_EACH_BLOCK (block, graph)
        for (CodeLoop *loop = block->reached ? block->loop : NULL; loop; loop = loop->outer) {
            loop->exit_count += block->leaves;
            FOR_EACH_EDGE (edge, block)
                if (!loop_holds(loop, edge->to) &&
                    (!block_is_doomed(edge->to) || block == loop->header ||
                     loop_has_latch(loop, block)))
                    loop->exit_count++;
        }
}

void graph_find_loops(FlowGraph *graph)
{
    find_nest(graph);
    if (cut_doubtful_edges(graph))
        find_nest(graph);
    for (int i = 0; i < MAX_HANDLER_ROUNDS && adopt_handlers(graph); i++)
        continue;
    count_exits(graph);
}
