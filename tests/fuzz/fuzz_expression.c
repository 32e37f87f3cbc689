/* DWARF expressions: any operations with any operands, on a machine with some unknown registers. */
#include "fuzz.h"
#include "pausesample/expression.h"

#include <string.h>

enum { MAX_OPS = 64, SP = 0x7000, LATE_FROM = 0x9000, MEMORY_END = 0xa000, WIDE = 0x80 };

static size_t read_memory(G_GNUC_UNUSED const Reader *self, uint64_t address, void *out,
                          size_t size, bool *late)
{
    size = address < MEMORY_END ? MIN(size, MEMORY_END - address) : 0;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)out)[i] = address + i;
    *late |= address + size > LATE_FROM;
    return size;
}

static bool details(G_GNUC_UNUSED const Expression *expression, const Dwarf_Op *op, Details *out)
{
    static unsigned char block[32] = {0xff, 0xff, 0xff, 0x7f, 0, 0, 0xf0, 0xff};
    size_t length = op->number % sizeof block;
    *out = (Details){.number = op->number,
                     .type_size = op->number,
                     .type_encoding = op->number2,
                     .block = {length, block + sizeof block - length}};
    return op->number2 != UINT64_MAX;
}

static bool entry_value(G_GNUC_UNUSED const Machine *machine,
                        G_GNUC_UNUSED const Expression *expression, const Dwarf_Op *op,
                        Operand *value)
{
    *value = (Operand){.bits = op->number, .size = sizeof op->number};
    return op->number2;
}

/* One byte for a small number of either sign; eight more for any other. */
static uint64_t take_operand(Cursor *input)
{
    uint8_t small = fuzz_number(input, 1);
    return small == WIDE ? fuzz_number(input, 8) : (uint64_t)(int8_t)small;
}

/* Every operation, after two operands of every type. */
int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    const uint8_t types[][2] = {
        {0, 0}, {4, DW_ATE_float}, {8, DW_ATE_float}, {1, DW_ATE_signed}, {8, DW_ATE_unsigned}};
    for (size_t t = 0; t < G_N_ELEMENTS(types); t++) {
        for (unsigned atom = 0; atom <= UINT8_MAX; atom++) {
            const uint8_t seed[][3] = {
                {DW_OP_breg7, 8},         {DW_OP_convert, types[t][0], types[t][1]},
                {DW_OP_consts, 0xff},     {DW_OP_convert, types[t][0], types[t][1]},
                {atom, 4, DW_ATE_signed}, {DW_OP_stack_value},
                {DW_OP_piece, 4}};
            fuzz_seed(seed, sizeof seed);
        }
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Reader memory = {read_memory};
    static const VectorRegisters vectors = {.value = {{9}}, .count = 16};
    Cursor input = cursor_over(data, size);
    Dwarf_Op taken[MAX_OPS];
    size_t count = 0;
    for (; input.left && !input.failed && count < MAX_OPS; count++) {
        taken[count] = (Dwarf_Op){.atom = fuzz_number(&input, 1), .offset = count * 3};
        taken[count].number = take_operand(&input);
        taken[count].number2 = take_operand(&input);
    }
    g_autofree Dwarf_Op *ops =
        g_memdup2(taken, count * sizeof *ops); /* so that ASan sees its end */
    Expression expression = {.ops = ops, .count = count};
    Machine machine = {
        .arch = arch_native(),
        .registers = {.value = {[REGISTER_SP] = SP, [REGISTER_OTHERS] = INT64_MIN, UINT64_MAX, 42},
                      .known = 0x1fe},
        .vectors = size % 2 ? &vectors : NULL,
        .memory = &memory,
        .cfa = SP + 0x40,
        .frame_base = SP + 0x20,
        .stack_floor = SP - arch_native()->red_zone,
        .stack_only = size % 5 == 0,
        .details = details,
        .entry_value = entry_value,
    };
    Operand value;
    if (expression_value(&machine, &expression, &value))
        g_assert_true(value.size >= 1 && value.size <= sizeof value.bits);
    Storage storage;
    uint8_t bytes[40];
    bool late = false;
    expression_locate(&machine, &expression, &storage);
    g_assert_cmpuint(storage.count, <=, MAX_PIECES);
    for (uint64_t offset = 0; offset < sizeof bytes; offset += 7)
        g_assert_cmpuint(storage_read(&storage, &memory, offset, bytes, sizeof bytes, &late), <=,
                         sizeof bytes);
    g_assert_false(late); /* a parameter's own bytes are of the instant, or unknown */
    return 0;
}
