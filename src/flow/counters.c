#include "counters.h"

enum { MAX_BLOCKS = 1500, MAX_STEP = 1 << 20 };
/* A bound as far off as INT_MAX stands for "no limit". */
enum { MAX_PASSES = 2000000000 };

struct LoopCounters {
    StackLayout layout;
    PassEffects effects;
    Linear starts[VARIABLE_COUNT]; /* in terms of what the loop does not change */
    ExitTest test;
    LinearState here;
};

static void find_effects(PassEffects *effects, const LinearState *again)
{
    for (unsigned i = 0; i < VARIABLE_COUNT; i++) {
        Linear value = again->variables[i];
        bool steady = again->reached && value.symbol == i && value.offset > -MAX_STEP &&
                      value.offset < MAX_STEP;
        effects->of[i] = steady ? value : (Linear){0};
    }
}

static bool has_counter(const PassEffects *effects)
{
    for (unsigned i = 0; i < VARIABLE_COUNT; i++)
        if (effects->of[i].offset)
            return true;
    return false;
}

static LinearState state_on_entry(const LinearRun *function, const CodeLoop *loop)
{
    const FlowGraph *graph = function->layout->graph;
    LinearState entry =
        loop->header == graph->entry ? linear_start(NULL) : (LinearState){.reached = false};
    FOR_EACH_EDGE (edge, graph)
        if (edge->to == loop->header && edge->from->reached && !loop_holds(loop, edge->from)) {
            LinearState state = linear_state_at(function, edge->from, edge->from->last + 1);
            linear_meet(&entry, &state);
        }
    return entry;
}

/* A cursor's start is known while some variable still holds what it was computed from. */
static Linear start_of(const LinearState *entry, const PassEffects *effects, Linear start)
{
    if (start.symbol >= SYMBOL_ZERO && start.symbol < SYMBOL_RESULT)
        return start;
    for (unsigned i = VARIABLE_COUNT; start.width && i-- > 0;) {
        Linear kept = entry->variables[i];
        unsigned width = MIN(MIN(kept.width, start.width), effects->of[i].width);
        if (width && kept.symbol == start.symbol && effects->of[i].offset == 0)
            return (Linear){(int64_t)((uint64_t)start.offset - kept.offset), i, width};
    }
    return (Linear){0};
}

/* The first run finds the slots, and which of them are exposed. */
static LinearState solve_function(StackLayout *layout, const CodeLoop *loop, LinearState *header)
{
    LinearRun run = {.layout = layout};
    LinearState start = linear_start(NULL);
    linear_solve(&run, &start);
    g_free(run.states);
    linear_solve(&run, &start);
    *header = linear_start(&run.states[loop->header - layout->graph->blocks]);
    LinearState entry = state_on_entry(&run, loop);
    g_free(run.states);
    return entry;
}

LoopCounters *counters_new(const FlowGraph *graph, const CodeLoop *loop, const Decoded *at,
                           bool in_call)
{
    if (loop->irreducible || graph->block_count > MAX_BLOCKS)
        return NULL;
    g_autofree LoopCounters *counters = g_new0(LoopCounters, 1);
    counters->layout = (StackLayout){graph, .exposed = INT64_MAX};
    LinearState header, entry = solve_function(&counters->layout, loop, &header);
    for (unsigned i = 0; i < MAX_SLOTS; i++)
        if (i >= counters->layout.slot_count ||
            counters->layout.slots[i].offset >= counters->layout.exposed)
            header.variables[MAX_REGISTERS + i] = (Linear){0};
    LinearRun run = {&counters->layout, .loop = loop};
    linear_solve(&run, &header);
    g_free(run.states);
    find_effects(&counters->effects, &run.again);
    if (!has_counter(&counters->effects))
        return NULL;
    run.effects = &counters->effects;
    linear_solve(&run, &header);
    counters->test = run.again.test;
    counters->here = linear_state_at(&run, at->block, at + in_call);
    g_free(run.states);
    for (unsigned i = 0; i < VARIABLE_COUNT; i++) {
        counters->starts[i] = start_of(&entry, &counters->effects, entry.variables[i]);
        /* An instruction that copies or scans a whole block can be interrupted halfway. */
        if (i < MAX_REGISTERS && at->operation.kind == OPERATION_OTHER && !in_call &&
            register_in(at->operation.written, (int)i))
            counters->here.variables[i] = (Linear){0};
    }
    return g_steal_pointer(&counters);
}

static bool makes_lone_call(const FlowGraph *graph, const CodeLoop *loop)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) repeated = g_hash_table_new(NULL, NULL);
    FOR_EACH_BLOCK (block, graph) {
        gpointer target = GSIZE_TO_POINTER(block->last->instruction.target);
        if (block->last->instruction.flow == FLOW_CALL && block->reached &&
            loop_holds(loop, block) && !g_hash_table_add(seen, target))
            g_hash_table_add(repeated, target);
    }
    return g_hash_table_size(seen) > g_hash_table_size(repeated);
}

static bool steps_by_size(const PassEffects *effects, const CodeOperand *operand)
{
    return operand->in_memory && ((operand->base > REGISTER_PC &&
                                   ABS(effects->of[operand->base].offset) == operand->size) ||
                                  (operand->index > REGISTER_PC &&
                                   ABS(effects->of[operand->index].offset) == operand->size));
}

/* Unrolling repeats every call, and multiplies every step. It needs a counter. */
bool loop_is_rolled(const FlowGraph *graph, const CodeLoop *loop, const LoopCounters *counters)
{
    if (makes_lone_call(graph, loop))
        return true;
    bool single = !counters && !loop->irreducible && graph->block_count <= MAX_BLOCKS;
    for (unsigned i = 0; counters && i < VARIABLE_COUNT; i++)
        single |= ABS(counters->effects.of[i].offset) == 1;
    FOR_EACH_DECODED (at, graph) {
        if (at->block->loop != loop)
            continue;
        if (at->operation.packed)
            return false;
        single |= counters && (steps_by_size(&counters->effects, &at->operation.to) ||
                               steps_by_size(&counters->effects, &at->operation.from));
    }
    return single;
}

typedef struct {
    const LoopCounters *counters;
    const LoopFrame *frame;
    uint64_t bias;
} CounterReader;

static bool read_symbol(const CounterReader *reader, unsigned symbol, unsigned width,
                        uint64_t *value);

static bool read_variable(const CounterReader *reader, unsigned variable, unsigned width,
                          uint64_t *value)
{
    if (variable < MAX_REGISTERS)
        return registers_get(reader->frame->registers, (int)variable, value);
    const StackLayout *layout = &reader->counters->layout;
    const Reader *memory = reader->frame->memory;
    unsigned slot = variable - MAX_REGISTERS;
    uint64_t stack;
    bool late = false;
    *value = 0;
    return width <= layout->slots[slot].size && layout->slots[slot].offset < layout->exposed &&
           read_symbol(reader, SYMBOL_STACK, layout->graph->arch->word_size, &stack) &&
           memory->read(memory, stack + layout->slots[slot].offset, value, width, &late) == width &&
           !late;
}

/* From any variable that holds it now, plus whatever has been added in this pass. */
static bool read_symbol(const CounterReader *reader, unsigned symbol, unsigned width,
                        uint64_t *value)
{
    *value = symbol == SYMBOL_BIAS ? reader->bias : 0;
    if (symbol == SYMBOL_ZERO || symbol == SYMBOL_BIAS)
        return true;
    for (unsigned i = 0; i < (symbol == SYMBOL_STACK ? MAX_REGISTERS : VARIABLE_COUNT); i++) {
        Linear held = reader->counters->here.variables[i];
        if (held.symbol == symbol && held.width >= width &&
            read_variable(reader, i, width, value)) {
            *value -= held.offset;
            return true;
        }
    }
    return false;
}

static unsigned width_of(const PassEffects *effects, Linear value)
{
    return value.symbol < VARIABLE_COUNT ? MIN(value.width, effects->of[value.symbol].width)
                                         : value.width;
}

/* How far `to` lies ahead of `from`, in the direction of `step`. */
static bool read_distance(const CounterReader *reader, Linear from, Linear to, int64_t step,
                          int64_t *distance)
{
    const PassEffects *effects = &reader->counters->effects;
    unsigned width = MIN(width_of(effects, from), width_of(effects, to));
    uint64_t low, high;
    if (!width || !step || !read_symbol(reader, from.symbol, width, &low) ||
        !read_symbol(reader, to.symbol, width, &high))
        return false;
    uint64_t difference = high + to.offset - low - from.offset;
    *distance = wrap_to(step > 0 ? difference : -difference, width);
    return *distance > -ABS(step) && *distance / ABS(step) < MAX_PASSES;
}

static bool read_done(const CounterReader *reader, uint64_t *done)
{
    for (unsigned i = 0; i < VARIABLE_COUNT; i++) {
        Linear effect = reader->counters->effects.of[i], start = reader->counters->starts[i];
        int64_t distance;
        if (start.width >= effect.width &&
            read_distance(reader, start, (Linear){0, i, effect.width}, effect.offset, &distance) &&
            distance % effect.offset == 0) {
            *done = distance / ABS(effect.offset);
            return true;
        }
    }
    return false;
}

static bool read_left(const CounterReader *reader, uint64_t *left)
{
    ExitTest test = reader->counters->test;
    int64_t step = exit_test_step(&test, &reader->counters->effects), distance;
    bool inclusive = test.condition == (step > 0 ? IF_AT_MOST : IF_AT_LEAST);
    bool exclusive = test.condition == (step > 0 ? IF_LESS : IF_GREATER);
    if (inclusive)
        test.right.offset = (int64_t)((uint64_t)test.right.offset + (step > 0 ? 1 : -1));
    if (!read_distance(reader, test.left, test.right, step, &distance) ||
        !(inclusive || exclusive || (test.condition == IF_UNEQUAL && distance % step == 0)))
        return false;
    *left = (distance + ABS(step) - 1) / ABS(step) + (test.place == TEST_AT_BOTTOM);
    return true;
}

PassCounts counters_read(const LoopCounters *counters, const LoopFrame *frame, uint64_t bias)
{
    CounterReader reader = {counters, frame, bias};
    PassCounts counts = {.left_is_exact = counters->test.place != TEST_IN_MIDDLE};
    counts.has_done = counters->here.reached && read_done(&reader, &counts.done);
    counts.has_left = counters->here.reached && read_left(&reader, &counts.left);
    return counts;
}
