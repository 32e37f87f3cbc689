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

static bool steers(const Decoded *at)
{
    return at->instruction.flow == FLOW_BRANCH || at->instruction.flow == FLOW_CALL;
}

/* An instruction of a loop that comes from its source. */
typedef struct {
    uint64_t address;
    bool steers;
} LoopStep;

static GArray *steps_of(const FlowGraph *graph, const CodeLoop *loop)
{
    GArray *steps = g_array_new(FALSE, FALSE, sizeof(LoopStep));
    FOR_EACH_DECODED (at, graph) {
        LoopStep step = {at->address, steers(at)};
        if (loop_holds(loop, at->block) && is_from_source(at))
            g_array_append_val(steps, step);
    }
    return steps;
}

static int line_of_step(const LoadedSpot *spot, unsigned scope, const GArray *steps, unsigned index)
{
    return line_in(spot, scope,
                   &(Decoded){.address = g_array_index(steps, LoopStep, index).address});
}

/* An inlined iterator may hold every branch of a loop, but not its body too. */
static bool scope_holds(const LoadedSpot *spot, unsigned scope, const GArray *steps)
{
    for (unsigned i = 0; i < steps->len; i++)
        if (line_of_step(spot, scope, steps, i) == OUTSIDE_SCOPE)
            return false;
    return true;
}

static SourceLoop place_steps(const LoadedSpot *spot, const GArray *steps)
{
    SourceLoop source = {0};
    unsigned count = space_scope_count(spot->space, spot->address);
    while (source.scope + 1 < count && !scope_holds(spot, source.scope, steps))
        source.scope++;
    int first = INT_MAX, first_steering = INT_MAX;
    for (unsigned i = 0; count && i < steps->len; i++) {
        int line = line_of_step(spot, source.scope, steps, i);
        if (line <= 0)
            continue;
        first = MIN(first, line);
        if (g_array_index(steps, LoopStep, i).steers)
            first_steering = MIN(first_steering, line);
        source.last_line = MAX(source.last_line, line);
    }
    if (source.last_line)
        source.line = first_steering < INT_MAX ? first_steering : first;
    return source;
}

/* Each step's distance from the last, and then "!" if it steers or else a space. */
char *source_outline(const FlowGraph *graph, const CodeLoop *loop)
{
    g_autoptr(GArray) steps = steps_of(graph, loop);
    GString *out = g_string_new(NULL);
    for (uint64_t i = 0, last = 0; i < steps->len;
         last = g_array_index(steps, LoopStep, i++).address) {
        const LoopStep *step = &g_array_index(steps, LoopStep, i);
        g_string_append_printf(out, "%" G_GUINT64_FORMAT "%c", step->address - last,
                               step->steers ? '!' : ' ');
    }
    return g_string_free(out, FALSE);
}

SourceLoop source_from_outline(const LoadedSpot *spot, const char *outline)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(LoopStep));
    LoopStep step = {0};
    for (char *end; g_ascii_isdigit(*outline); outline = end + (*end != '\0')) {
        step.address += g_ascii_strtoull(outline, &end, 10);
        step.steers = *end == '!';
        g_array_append_val(steps, step);
    }
    return place_steps(spot, steps);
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
    g_autoptr(GArray) steps = steps_of(spot->graph, loop);
    SourceLoop source = place_steps(spot, steps);
    source.whole = source.line && is_whole(spot, loop, &source);
    return source;
}
