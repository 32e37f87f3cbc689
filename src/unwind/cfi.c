/* One step by a row of the unwind table. libdw parses the row but has no public evaluator. */
#include "steps.h"

#include <dwarf.h>

enum { MAX_OPERANDS = 16 };

typedef struct {
    const Memory *memory;
    const Registers *registers;
    uint64_t cfa;
    uint64_t stack[MAX_OPERANDS];
    unsigned depth;
} Machine;

static bool push(Machine *machine, uint64_t value)
{
    if (machine->depth == MAX_OPERANDS)
        return false;
    machine->stack[machine->depth++] = value;
    return true;
}

static bool pop(Machine *machine, uint64_t *value)
{
    if (machine->depth == 0)
        return false;
    *value = machine->stack[--machine->depth];
    return true;
}

static bool push_register(Machine *machine, uint64_t number, uint64_t offset)
{
    uint64_t value;
    return registers_get(machine->registers, number, &value) && push(machine, value + offset);
}

static bool apply_binary(Machine *machine, uint8_t atom)
{
    uint64_t a, b;
    if (!pop(machine, &b) || !pop(machine, &a))
        return false;
    switch (atom) {
    case DW_OP_plus:
        return push(machine, a + b);
    case DW_OP_minus:
        return push(machine, a - b);
    case DW_OP_mul:
        return push(machine, a * b);
    case DW_OP_and:
        return push(machine, a & b);
    case DW_OP_shl:
        return b < 64 && push(machine, a << b);
    case DW_OP_ge:
        return push(machine, (int64_t)a >= (int64_t)b);
    default:
        return false;
    }
}

/* The operations that compilers, linkers and hand-written assembly use in unwind tables. */
static bool apply(Machine *machine, const Dwarf_Op *op)
{
    uint64_t top;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(machine, op->atom - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return push(machine, op->number);
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(machine, op->atom - DW_OP_breg0, op->number);
    case DW_OP_bregx:
        return push_register(machine, op->number, op->number2);
    case DW_OP_call_frame_cfa:
        return push(machine, machine->cfa);
    case DW_OP_plus_uconst:
        return pop(machine, &top) && push(machine, top + op->number);
    case DW_OP_deref:
        return pop(machine, &top) && read_word(machine->memory, top, &top) && push(machine, top);
    case DW_OP_drop:
        return pop(machine, &top);
    default:
        return apply_binary(machine, op->atom);
    }
}

static bool evaluate(Machine *machine, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
    machine->depth = 0;
    for (size_t i = 0; i < count; i++)
        if (!apply(machine, &ops[i]))
            return false;
    return pop(machine, result);
}

static bool restore(Machine *machine, Dwarf_Frame *row, int number, uint64_t *value)
{
    Dwarf_Op space[3], *ops;
    size_t count;
    if (dwarf_frame_register(row, number, space, &ops, &count) != 0)
        return false;
    /* With no rule a register is unchanged if calls preserve it. libdw 0.188 has its own list of
     * those, with rax in place of rbx. */
    if (count == 0)
        return ARCH_CALLEE_SAVED >> number & 1 && registers_get(machine->registers, number, value);
    if (count == 1 && ops[0].atom == DW_OP_regx)
        return registers_get(machine->registers, ops[0].number, value);
    if (ops[count - 1].atom == DW_OP_stack_value)
        return evaluate(machine, ops, count - 1, value);
    return evaluate(machine, ops, count, value) && read_word(machine->memory, *value, value);
}

bool row_is_outermost(Dwarf_Frame *row)
{
    Dwarf_Op space[3], *ops;
    size_t count;
    /* No operations at a pointer that is not NULL: "undefined", as against "same value". */
    return dwarf_frame_register(row, ARCH_PC, space, &ops, &count) == 0 && count == 0 && ops;
}

bool row_is_signal_return(Dwarf_Frame *row)
{
    bool signal = false;
    return row && dwarf_frame_info(row, NULL, NULL, &signal) >= 0 && signal;
}

bool row_needs_frame_pointer(Dwarf_Frame *row)
{
    Dwarf_Op *ops;
    size_t count;
    return dwarf_frame_cfa(row, &ops, &count) == 0 && count > 0 &&
           (ops[0].atom == DW_OP_breg0 + ARCH_FP ||
            (ops[0].atom == DW_OP_bregx && ops[0].number == ARCH_FP));
}

bool row_step(Dwarf_Frame *row, const Memory *memory, const Registers *frame, Registers *caller)
{
    Machine machine = {.memory = memory, .registers = frame};
    Dwarf_Op *ops;
    size_t count;
    *caller = (Registers){0};
    if (dwarf_frame_cfa(row, &ops, &count) != 0 || !evaluate(&machine, ops, count, &machine.cfa))
        return false;
    registers_set(caller, ARCH_SP, machine.cfa);
    uint32_t wanted = row_is_signal_return(row) ? ARCH_ALL_REGISTERS
                                                : ARCH_CALLEE_SAVED | 1 << ARCH_PC | 1 << ARCH_SP;
    for (int number = 0; number < ARCH_REGISTER_COUNT; number++) {
        uint64_t value;
        if (wanted >> number & 1 && restore(&machine, row, number, &value))
            registers_set(caller, number, value);
    }
    return has_pc_and_sp(caller);
}
