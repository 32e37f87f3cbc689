/* Follows the registers in which a Go function got its arguments. */
#include "go.h"

#include <string.h>

enum { MAX_CODE_SIZE = 16 << 10, MAX_ROUNDS = 64 };

typedef struct {
    uint64_t address;
    Instruction instruction;
    Operation operation;
    uint64_t live_pointers; /* in a call */
    SinceEntry before;
} GoStep;

/* False if an instruction is unknown, or jumps to where only a table tells. */
static bool decode_function(Space *space, uint64_t start, uint64_t end, GArray *steps)
{
    size_t size = end - start;
    g_autofree uint8_t *code = size <= MAX_CODE_SIZE ? g_malloc(size) : NULL;
    if (!code || space_read_constant(space, start, code, size) < size)
        return false;
    for (size_t at = 0; at < size;) {
        GoStep step = {.address = start + at};
        ArgumentRoom room;
        if (!space_arch(space)->decode_operation(code + at, size - at, step.address,
                                                 &step.instruction, &step.operation) ||
            (step.instruction.flow == FLOW_JUMP && !step.instruction.target))
            return false;
        if (step.instruction.flow == FLOW_CALL && space_argument_room(space, step.address, &room))
            step.live_pointers = room.live_pointers;
        at += step.instruction.size;
        g_array_append_val(steps, step);
    }
    return true;
}

static bool is_register(const CodeOperand *operand)
{
    return operand->size && !operand->in_memory && !operand->opaque &&
           operand->base > REGISTER_SP && operand->index == REGISTER_NONE && !operand->offset;
}

static SinceEntry after(const GoStep *step)
{
    const Operation *operation = &step->operation;
    SinceEntry state = step->before;
    for (int index = 0; index < MAX_REGISTERS; index++)
        if (step->instruction.flow == FLOW_CALL || register_in(operation->written, index) ||
            (operation->step && operation->stepped == index))
            state.registers[index].argument = 0;
    if (step->instruction.flow == FLOW_CALL) {
        state.safe_pointers &= step->live_pointers;
        state.has_called = true;
    }
    if (operation->kind != OPERATION_COPY || !is_register(&operation->from))
        return state;
    typeof(*state.registers) source = step->before.registers[operation->from.base];
    source.size = MIN(source.size, MIN(operation->from.size, operation->to.size));
    if (is_register(&operation->to))
        state.registers[operation->to.base] = source;
    else if (source.argument && operation->to.in_memory && operation->to.base == REGISTER_SP)
        state.stored |= 1U << (source.argument - 1);
    return state;
}

/* Returns whether that has changed what is known. */
static bool merge(SinceEntry *into, const SinceEntry *from)
{
    if (!into->reached) {
        *into = *from;
        return true;
    }
    SinceEntry old = *into;
    for (int index = 0; index < MAX_REGISTERS; index++) {
        if (into->registers[index].argument != from->registers[index].argument)
            into->registers[index].argument = 0;
        into->registers[index].size = MIN(into->registers[index].size, from->registers[index].size);
    }
    into->safe_pointers &= from->safe_pointers;
    into->stored &= from->stored;
    into->has_called &= from->has_called;
    return memcmp(old.registers, into->registers, sizeof old.registers) != 0 ||
           old.safe_pointers != into->safe_pointers || old.stored != into->stored ||
           old.has_called != into->has_called;
}

static int compare_addresses(const void *address, const void *step)
{
    uint64_t wanted = *(const uint64_t *)address, own = ((const GoStep *)step)->address;
    return (wanted > own) - (wanted < own);
}

static GoStep *step_at(const GArray *steps, uint64_t address)
{
    return bsearch(&address, steps->data, steps->len, sizeof(GoStep), compare_addresses);
}

/* A jump to the entry starts the function again, after its stack has grown, with all as it was. */
static bool spread(const GArray *steps)
{
    GoStep *all = (GoStep *)steps->data;
    bool changed = false;
    for (unsigned i = 0; i < steps->len; i++) {
        if (!all[i].before.reached)
            continue;
        ControlFlow flow = all[i].instruction.flow;
        SinceEntry state = after(&all[i]);
        GoStep *target = flow == FLOW_BRANCH || flow == FLOW_JUMP
                             ? step_at(steps, all[i].instruction.target)
                             : NULL;
        if (target && target != all)
            changed |= merge(&target->before, &state);
        if (i + 1 < steps->len && (flow == FLOW_NEXT || flow == FLOW_CALL || flow == FLOW_BRANCH))
            changed |= merge(&all[i + 1].before, &state);
    }
    return changed;
}

SinceEntry go_follow_entry(Space *space, uint64_t address)
{
    const Arch *arch = space_arch(space);
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(GoStep));
    uint64_t start, end;
    if (!space_function_bounds(space, address, &start, &end) ||
        !decode_function(space, start, end, steps) || !step_at(steps, address))
        return (SinceEntry){.reached = false};
    SinceEntry *entry = &g_array_index(steps, GoStep, 0).before;
    *entry = (SinceEntry){.safe_pointers = UINT64_MAX, .reached = true};
    for (unsigned i = 0; arch->go_arguments[i] != REGISTER_NONE; i++) {
        entry->registers[arch->go_arguments[i]].argument = i + 1;
        entry->registers[arch->go_arguments[i]].size = arch->word_size;
    }
    for (int round = 0; round < MAX_ROUNDS; round++)
        if (!spread(steps))
            return step_at(steps, address)->before;
    return (SinceEntry){.reached = false};
}
