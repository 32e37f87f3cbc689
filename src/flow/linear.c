#include "linear.h"

enum { WHOLE = sizeof(uint64_t), HALF = sizeof(uint32_t) };

static Linear plus(Linear value, uint64_t amount, unsigned width)
{
    width = MIN(width, value.width);
    if (width != WHOLE && width != HALF)
        return (Linear){0};
    return (Linear){wrap_to(value.offset + amount, width), value.symbol, width};
}

static bool is_on_stack(Linear value)
{
    return value.width && value.symbol == SYMBOL_STACK;
}

/* Leaves out the index. */
static Linear address_of(const LinearState *state, const CodeOperand *operand)
{
    Linear base = {0, operand->base == REGISTER_PC ? SYMBOL_BIAS : SYMBOL_ZERO, WHOLE};
    if (operand->base > REGISTER_PC)
        base = state->variables[operand->base];
    return plus(base, operand->offset, operand->opaque || !operand->size ? 0 : WHOLE);
}

static Linear read_slot(StackLayout *layout, const LinearState *state, int64_t offset,
                        unsigned size, bool in_loop)
{
    for (unsigned i = 0; i < layout->slot_count; i++)
        if (layout->slots[i].offset == offset)
            return plus(state->variables[MAX_REGISTERS + i], 0, MIN(size, layout->slots[i].size));
    if (in_loop && offset < layout->exposed && layout->slot_count < MAX_SLOTS &&
        (size == WHOLE || size == HALF)) {
        layout->slots[layout->slot_count].offset = offset;
        layout->slots[layout->slot_count++].size = size;
    }
    return (Linear){0};
}

static Linear value_of(StackLayout *layout, const LinearState *state, const Decoded *at,
                       const CodeOperand *operand)
{
    Linear address = address_of(state, operand);
    if (operand->index != REGISTER_NONE)
        return (Linear){0};
    if (!operand->in_memory)
        return plus(address, 0, operand->size);
    if (!is_on_stack(address) || address.offset >= layout->exposed)
        return (Linear){0};
    return read_slot(layout, state, address.offset, operand->size, at->block->loop);
}

static Linear result_of(StackLayout *layout, const LinearState *state, const Decoded *at)
{
    const Operation *operation = &at->operation;
    Linear from = value_of(layout, state, at, &operation->from);
    Linear to = operation->kind == OPERATION_COPY ? (Linear){0}
                                                  : value_of(layout, state, at, &operation->to);
    if (operation->kind == OPERATION_COPY)
        return plus(from, 0, operation->to.size);
    if (operation->kind == OPERATION_INSERT && to.symbol == SYMBOL_ZERO) {
        to.offset &= (int64_t) ~((uint64_t)UINT16_MAX << operation->from.shift);
        return plus(to, operation->from.offset, WHOLE);
    }
    bool adds = operation->kind == OPERATION_ADD;
    if ((!adds && operation->kind != OPERATION_SUBTRACT) || from.symbol != SYMBOL_ZERO)
        return (Linear){0};
    return plus(to, adds ? (uint64_t)from.offset : -(uint64_t)from.offset,
                from.width < operation->to.size ? 0 : WHOLE);
}

/* An object reaches upward from its address, and nothing here says how far. */
static void note_exposure(StackLayout *layout, const LinearState *state, const Operation *operation)
{
    const CodeOperand *to = &operation->to, *from = &operation->from;
    Linear source = address_of(state, from), destination = address_of(state, to);
    bool is_record = arch_has_link(layout->graph->arch) || source.offset == -(int64_t)to->size;
    bool moves_frame =
        !to->in_memory && (to->base == REGISTER_SP || (to->base == REGISTER_FP && is_record));
    if (is_on_stack(source) && (from->in_memory ? from->index != REGISTER_NONE : !moves_frame))
        layout->exposed = MIN(layout->exposed, source.offset);
    if (is_on_stack(destination) && to->index != REGISTER_NONE)
        layout->exposed = MIN(layout->exposed, destination.offset);
}

static void store(const StackLayout *layout, LinearState *state, const CodeOperand *to,
                  Linear value)
{
    Linear address = address_of(state, to);
    for (unsigned i = 0; is_on_stack(address) && i < layout->slot_count; i++) {
        uint64_t distance = (uint64_t)address.offset - layout->slots[i].offset;
        if (distance < layout->slots[i].size || -distance < to->size)
            state->variables[MAX_REGISTERS + i] =
                plus(value, 0, distance ? 0 : MIN(to->size, layout->slots[i].size));
    }
}

static bool does_work(const LinearState *state, const Decoded *at)
{
    const CodeOperand *to = &at->operation.to, *from = &at->operation.from;
    bool counts = at->operation.kind == OPERATION_COPY || at->operation.kind == OPERATION_COMPARE ||
                  (at->operation.kind != OPERATION_OTHER && from->base == REGISTER_NONE);
    return at->instruction.flow == FLOW_CALL || (to->size && !counts) ||
           (to->in_memory && !is_on_stack(address_of(state, to))) ||
           (from->in_memory && !is_on_stack(address_of(state, from)));
}

/* Aligning the stack before there is a frame, as 32-bit main does, only moves where it starts. */
static bool realigns(LinearState *state, const Operation *operation)
{
    if (operation->kind != OPERATION_AND || operation->to.in_memory ||
        operation->to.base != REGISTER_SP || is_on_stack(state->variables[REGISTER_FP]))
        return false;
    for (unsigned i = 0; i < VARIABLE_COUNT; i++)
        if (i >= MAX_REGISTERS || is_on_stack(state->variables[i]))
            state->variables[i] = (Linear){0};
    state->variables[REGISTER_SP] = (Linear){0, SYMBOL_STACK, WHOLE};
    return true;
}

static void execute(StackLayout *layout, LinearState *state, const Decoded *at)
{
    const Operation *operation = &at->operation;
    const CodeOperand *to = &operation->to;
    state->worked |= does_work(state, at);
    Linear result = result_of(layout, state, at), *variables = state->variables;
    if (operation->kind == OPERATION_COMPARE && operation->written)
        variables[__builtin_ctzll(operation->written)] = (Linear){0}; /* it keeps the difference */
    if (operation->kind == OPERATION_COMPARE || at->instruction.padding ||
        realigns(state, operation))
        return;
    note_exposure(layout, state, operation);
    if (!result.width)
        result = (Linear){0, SYMBOL_RESULT + (at - layout->graph->code), WHOLE};
    if (to->in_memory)
        store(layout, state, to, result);
    RegisterSet lost = operation->written;
    if (at->instruction.flow == FLOW_CALL)
        lost = ~(layout->graph->arch->callee_saved | REGISTER_BIT(REGISTER_SP));
    for (int i = 0; lost && i < MAX_REGISTERS; i++)
        if (register_in(lost, i))
            variables[i] = (Linear){0};
    if (result.symbol == SYMBOL_ZERO && to->size == HALF) /* it clears the upper half */
        result = (Linear){(uint32_t)result.offset, SYMBOL_ZERO, WHOLE};
    if (!to->in_memory && to->base > REGISTER_PC && register_in(lost, to->base))
        variables[to->base] = result;
    if (operation->step)
        variables[operation->stepped] = plus(variables[operation->stepped], operation->step, WHOLE);
}

LinearState linear_state_at(const LinearRun *run, const BasicBlock *block, const Decoded *end)
{
    LinearState state = run->states[block - run->layout->graph->blocks];
    for (const Decoded *at = block->first; at < end; at++)
        execute(run->layout, &state, at);
    return state;
}

static bool step_of(Linear value, const PassEffects *effects, int64_t *step)
{
    bool varies = value.symbol < VARIABLE_COUNT;
    *step = varies ? effects->of[value.symbol].offset : 0;
    return value.width && (varies ? effects->of[value.symbol].width : value.symbol < SYMBOL_RESULT);
}

int64_t exit_test_step(const ExitTest *test, const PassEffects *effects)
{
    int64_t left, right;
    bool known = step_of(test->left, effects, &left) && step_of(test->right, effects, &right);
    return known ? left - right : 0;
}

/* What the branch that ends a block compares, and when it is taken. */
static ExitTest branch_test(const LinearRun *run, const BasicBlock *block)
{
    const Decoded *at = block->last;
    ExitTest test = {.condition = at->operation.condition};
    while (at > block->first && !at->operation.sets_flags)
        at--;
    LinearState state = linear_state_at(run, block, at);
    bool subtracts = at->operation.kind == OPERATION_SUBTRACT && at->operation.sets_flags &&
                     (test.condition > IF_UNEQUAL || at->operation.from.base != REGISTER_NONE);
    if (at->operation.kind == OPERATION_COMPARE || subtracts) {
        test.left = value_of(run->layout, &state, at, &at->operation.to);
        test.right = value_of(run->layout, &state, at, &at->operation.from);
    } else if (at->operation.sets_flags && test.condition <= IF_UNEQUAL) {
        test.left = result_of(run->layout, &state, at);
        test.right = (Linear){0, SYMBOL_ZERO, WHOLE};
    }
    return test;
}

/* Of several tests, the loop's own comes first, unless the compiler has moved it to the end. */
static void pass_test(const LinearRun *run, const BasicBlock *block, LinearState *state)
{
    if (!block->last->operation.condition || block->edge_count != 2)
        return;
    bool stays_if_taken = loop_holds(run->loop, block->edges[0].to);
    const BasicBlock *way_out = block->edges[stays_if_taken].to;
    bool at_bottom = loop_has_latch(run->loop, block);
    if (loop_holds(run->loop, way_out) ||
        (!at_bottom && (state->test.condition || block_is_doomed(way_out))))
        return;
    ExitTest test = branch_test(run, block);
    test.condition ^= !stays_if_taken;
    test.place = at_bottom ? TEST_AT_BOTTOM : state->worked ? TEST_IN_MIDDLE : TEST_AT_TOP;
    if (exit_test_step(&test, run->effects))
        state->test = test;
}

static bool same_value(Linear a, Linear b)
{
    return a.offset == b.offset && a.symbol == b.symbol && a.width == b.width;
}

bool linear_meet(LinearState *state, const LinearState *other)
{
    bool changed = !state->reached || (other->worked && !state->worked);
    if (!state->reached)
        *state = *other;
    state->worked |= other->worked;
    for (unsigned i = 0; i < VARIABLE_COUNT; i++) {
        Linear own = state->variables[i], met = plus(own, 0, other->variables[i].width);
        if (!same_value(met, plus(other->variables[i], 0, own.width)))
            met = (Linear){0};
        changed |= !same_value(met, own);
        state->variables[i] = met;
    }
    const ExitTest *a = &state->test, *b = &other->test;
    if (a->condition && (a->condition != b->condition || a->place != b->place ||
                         !same_value(a->left, b->left) || !same_value(a->right, b->right))) {
        state->test = (ExitTest){.condition = 0};
        changed = true;
    }
    return changed;
}

static bool keeps_frame(const LinearState *state, unsigned variable)
{
    return (variable == REGISTER_SP || variable == REGISTER_FP) &&
           is_on_stack(state->variables[variable]);
}

LinearState linear_start(const LinearState *before)
{
    LinearState state = {.reached = true};
    for (unsigned i = REGISTER_SP; i < VARIABLE_COUNT; i++)
        state.variables[i] =
            before && keeps_frame(before, i) ? before->variables[i] : (Linear){0, i, WHOLE};
    if (!before)
        state.variables[REGISTER_SP].symbol = SYMBOL_STACK;
    return state;
}

/* Returns whether the block at its end must be looked at again. */
static bool follow_edge(LinearRun *run, const BasicBlock *to, LinearState state)
{
    for (unsigned i = 0; to->follows_handler && i < VARIABLE_COUNT; i++)
        if (!keeps_frame(&state, i))
            state.variables[i] = (Linear){0};
    if (run->loop && to == run->loop->header) {
        linear_meet(&run->again, &state);
        return false;
    }
    return (!run->loop || loop_holds(run->loop, to)) &&
           linear_meet(&run->states[to - run->layout->graph->blocks], &state);
}

void linear_solve(LinearRun *run, const LinearState *start)
{
    const FlowGraph *graph = run->layout->graph;
    g_autofree bool *pending = g_new0(bool, graph->block_count);
    unsigned next = (run->loop ? run->loop->header : graph->entry) - graph->blocks;
    run->states = g_new0(LinearState, graph->block_count);
    run->states[next] = *start;
    run->again.reached = false;
    pending[next] = true;
    for (unsigned waiting = 1; waiting > 0; next = (next + 1) % graph->block_count) {
        if (!pending[next])
            continue;
        pending[next] = false;
        waiting--;
        const BasicBlock *block = &graph->blocks[next];
        LinearState state = linear_state_at(run, block, block->last + 1);
        if (run->effects)
            pass_test(run, block, &state);
        FOR_EACH_EDGE (edge, block) {
            bool *mark = &pending[edge->to - graph->blocks];
            if (follow_edge(run, edge->to, state) && !*mark) {
                *mark = true;
                waiting++;
            }
        }
    }
}
