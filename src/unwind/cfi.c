/* One step by a row of the unwind table. libdw parses the row but has no public evaluator. */
#include "steps.h"

#include "pausesample/expression.h"

typedef struct {
    Reader reader;
    const Memory *memory;
} CopyReader;

static size_t read_copy(const Reader *self, uint64_t address, void *out, size_t size,
                        bool *late G_GNUC_UNUSED)
{
    return memory_read(((const CopyReader *)self)->memory, address, out, size);
}

static bool evaluate(const Machine *machine, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
    Operand value;
    if (!expression_value(machine, &(Expression){.ops = ops, .count = count}, &value))
        return false;
    *result = value.bits;
    return true;
}

static int return_column(Dwarf_Frame *row)
{
    return dwarf_frame_info(row, NULL, NULL, NULL);
}

static bool restore(const Machine *machine, const Memory *memory, Dwarf_Frame *row, int index,
                    uint64_t *value)
{
    Dwarf_Op space[3], *ops;
    size_t count;
    const Arch *arch = machine->arch;
    int column = index == REGISTER_PC ? return_column(row) : arch->dwarf_numbers[index];
    if (dwarf_frame_register(row, column, space, &ops, &count) != 0)
        return false;
    /* With no rule a register is unchanged if calls preserve it. libdw 0.188 has its own list of
     * those, with rax in place of rbx. */
    if (count == 0 && index == REGISTER_PC)
        return registers_get(&machine->registers, arch->link_register, value);
    if (count == 0)
        return register_in(arch->callee_saved, index) &&
               registers_get(&machine->registers, index, value);
    if (count == 1 && ops[0].atom == DW_OP_regx)
        return registers_get(&machine->registers, arch_register(arch, ops[0].number), value);
    if (ops[count - 1].atom == DW_OP_stack_value)
        return evaluate(machine, ops, count - 1, value);
    return evaluate(machine, ops, count, value) && read_word(arch, memory, *value, value);
}

bool row_is_outermost(Dwarf_Frame *row)
{
    Dwarf_Op space[3], *ops;
    size_t count;
    /* No operations at a pointer that is not NULL: "undefined", as against "same value". */
    return dwarf_frame_register(row, return_column(row), space, &ops, &count) == 0 && count == 0 &&
           ops;
}

bool row_uses_link(const Arch *arch, Dwarf_Frame *row)
{
    Dwarf_Op space[3], *ops;
    size_t count;
    return arch_has_link(arch) &&
           dwarf_frame_register(row, return_column(row), space, &ops, &count) == 0 && count == 0;
}

bool row_frame_record(const Arch *arch, Dwarf_Frame *row, uint64_t *offset)
{
    Dwarf_Op space[3], *saved, *cfa;
    size_t saved_count, cfa_count;
    if (dwarf_frame_cfa(row, &cfa, &cfa_count) != 0 || cfa_count != 1 ||
        op_base_register(cfa) != arch->dwarf_numbers[REGISTER_SP] ||
        dwarf_frame_register(row, arch->dwarf_numbers[REGISTER_FP], space, &saved, &saved_count) !=
            0 ||
        saved_count != 2 || saved[1].atom != DW_OP_plus_uconst)
        return false;
    *offset = cfa->number2 + saved[1].number;
    return true;
}

bool row_is_signal_return(Dwarf_Frame *row)
{
    bool signal = false;
    return row && dwarf_frame_info(row, NULL, NULL, &signal) >= 0 && signal;
}

bool row_needs_frame_pointer(const Arch *arch, Dwarf_Frame *row)
{
    Dwarf_Op *ops;
    size_t count;
    return dwarf_frame_cfa(row, &ops, &count) == 0 && count > 0 &&
           op_base_register(ops) == arch->dwarf_numbers[REGISTER_FP];
}

bool row_step(const Arch *arch, Dwarf_Frame *row, const Memory *memory, const Registers *frame,
              Registers *caller)
{
    CopyReader copy = {{read_copy}, memory};
    Machine machine = {.arch = arch, .memory = &copy.reader, .registers = *frame};
    Dwarf_Op *ops;
    size_t count;
    *caller = (Registers){0};
    if (dwarf_frame_cfa(row, &ops, &count) != 0 || !evaluate(&machine, ops, count, &machine.cfa))
        return false;
    registers_set(caller, REGISTER_SP, machine.cfa);
    RegisterSet wanted = row_is_signal_return(row) ? UINT64_MAX : arch->callee_saved | PC_AND_SP;
    for (int index = 0; index < arch->register_count; index++) {
        uint64_t value;
        if (register_in(wanted, index) && restore(&machine, memory, row, index, &value))
            registers_set(caller, index, value);
    }
    return has_pc_and_sp(caller);
}
