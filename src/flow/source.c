#include "source.h"

static int line_in(const LoadedSpot *spot, unsigned scope, const Decoded *at)
{
    return space_scope_line(spot->space, (CodeSpot){spot->address, scope},
                            at->address + spot->bias);
}

/* The compiler adds the rest to move values about, with whatever line was at hand. */
static bool is_from_source(const Decoded *at)
{
    const Operation *operation = &at->operation;
    bool stores = operation->to.in_memory && operation->to.base != REGISTER_SP;
    return !at->instruction.padding && at->instruction.flow != FLOW_JUMP &&
           (operation->kind != OPERATION_COPY || stores);
}

/* An inlined iterator may hold every branch of a loop, but not its body too. */
static bool scope_holds(const LoadedSpot *spot, unsigned scope, const CodeLoop *loop)
{
    FOR_EACH_DECODED (at, spot->graph)
        if (at->block->reached && loop_holds(loop, at->block) && is_from_source(at) &&
            line_in(spot, scope, at) == OUTSIDE_SCOPE)
            return false;
    return true;
}

static bool steers(const Decoded *at)
{
    return at->instruction.flow == FLOW_BRANCH || at->instruction.flow == FLOW_CALL;
}

static void find_lines(const LoadedSpot *spot, const CodeLoop *loop, SourceLoop *source)
{
    int first = INT_MAX, first_steering = INT_MAX;
    FOR_EACH_DECODED (at, spot->graph) {
        bool counts = loop_holds(loop, at->block) && is_from_source(at);
        int line = counts ? line_in(spot, source->scope, at) : 0;
        if (line <= 0)
            continue;
        first = MIN(first, line);
        first_steering = steers(at) ? MIN(first_steering, line) : first_steering;
        source->last_line = MAX(source->last_line, line);
    }
    if (source->last_line)
        source->line = first_steering < INT_MAX ? first_steering : first;
}

static bool has_effect(const Decoded *at)
{
    return steers(at) || (at->operation.to.in_memory && is_from_source(at));
}

/* Calls on the loop's own line are told apart by their targets: that line also starts the loop. */
static gpointer mark_of(const SourceLoop *source, const Decoded *at, int line)
{
    if (line != source->line)
        return GINT_TO_POINTER(-line);
    return at->instruction.flow == FLOW_CALL ? GSIZE_TO_POINTER(at->instruction.target + 1) : NULL;
}

/* One test before the loop is its guard. More of it outside means that some iterations run there,
 * and its test in an inner loop that some run in that. */
static bool is_whole(const LoadedSpot *spot, const CodeLoop *loop, const SourceLoop *source)
{
    g_autoptr(GHashTable) inside = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) outside = g_hash_table_new(NULL, NULL);
    unsigned other_tests = 0;
    FOR_EACH_DECODED (at, spot->graph) {
        int line = at->block->reached && has_effect(at) ? line_in(spot, source->scope, at) : 0;
        bool held = loop_holds(loop, at->block);
        if (line < source->line || line > source->last_line)
            continue;
        if (line == source->line && at->instruction.flow == FLOW_BRANCH && at->block->loop != loop)
            other_tests += held ? 2 : 1;
        gpointer mark = mark_of(source, at, line);
        if (mark && g_hash_table_contains(held ? outside : inside, mark))
            return false;
        g_hash_table_add(held ? inside : outside, mark);
    }
    return other_tests <= 1;
}

SourceLoop source_loop(const LoadedSpot *spot, const CodeLoop *loop)
{
    SourceLoop source = {0};
    unsigned count = space_scopes(spot->space, spot->address).function_count;
    while (source.scope + 1 < count && !scope_holds(spot, source.scope, loop))
        source.scope++;
    if (count)
        find_lines(spot, loop, &source);
    source.whole = source.line && is_whole(spot, loop, &source);
    return source;
}
