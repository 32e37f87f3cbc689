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

SourceLoop source_loop(const LoadedSpot *spot, const CodeLoop *loop)
{
    SourceLoop source = {0};
    unsigned count = space_scopes(spot->space, spot->address).function_count;
    while (source.scope + 1 < count && !scope_holds(spot, source.scope, loop))
        source.scope++;
    if (count)
        find_lines(spot, loop, &source);
    return source;
}
