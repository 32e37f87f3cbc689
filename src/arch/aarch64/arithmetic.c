/* Data processing on general registers. All of it writes the register in the lowest five bits. */
#include "aarch64.h"

enum { RD = 0, RN = 5, RM = 16, WIDE = 8 };

static uint8_t width_of(uint32_t word)
{
    return word >> 31 ? WIDE : WIDE / 2;
}

static void set_result(A64Decoded *decoded, bool may_be_sp)
{
    Operation *operation = &decoded->operation;
    operation->to = a64_register(decoded->word, RD, width_of(decoded->word), may_be_sp);
    operation->written = a64_set_of(operation->to);
}

static void copy_from(A64Decoded *decoded, CodeOperand from)
{
    decoded->operation.kind = OPERATION_COPY;
    decoded->operation.from = from;
}

static bool is_constant(const CodeOperand *operand)
{
    return operand->base == REGISTER_NONE && operand->index == REGISTER_NONE;
}

/* add, sub and their variants that set the flags. `right` is a constant, a register or an index. */
static void add_or_subtract(A64Decoded *decoded, CodeOperand left, CodeOperand right, bool takes_sp)
{
    Operation *operation = &decoded->operation;
    bool subtracts = a64_bits(decoded->word, 30, 30), plain = right.index == REGISTER_NONE;
    operation->sets_flags = a64_bits(decoded->word, 29, 29);
    set_result(decoded, takes_sp && !operation->sets_flags);
    operation->from = right;
    if (operation->written && operation->to.base == left.base && plain) {
        operation->kind = subtracts ? OPERATION_SUBTRACT : OPERATION_ADD;
    } else if (operation->written && is_constant(&right)) {
        left.offset = subtracts ? -right.offset : right.offset;
        copy_from(decoded, left);
    } else if (operation->sets_flags && (subtracts || is_constant(&right))) {
        operation->kind = OPERATION_COMPARE;
        operation->to = left;
        operation->from.offset = subtracts ? right.offset : -right.offset;
    } else if (!subtracts) {
        right.index = plain ? right.base : right.index;
        right.base = left.base;
        copy_from(decoded, right);
    }
}

/* A run of ones, rotated within an element that repeats. */
static int64_t logical_immediate(uint32_t word)
{
    unsigned ones = a64_bits(word, 15, 10), form = a64_bits(word, 22, 22) << 6 | (~ones & 63);
    unsigned size = 1U << (g_bit_storage(form) - 1), rotation = a64_bits(word, 21, 16) % size;
    uint64_t mask = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        mask |= (uint64_t)((bit + rotation) % size <= ones % size) << bit;
    return width_of(word) == WIDE ? (int64_t)mask : (int32_t)mask;
}

static void decode_logical_immediate(A64Decoded *decoded)
{
    enum { AND, OR, EXCLUSIVE_OR, AND_WITH_FLAGS };
    Operation *operation = &decoded->operation;
    uint32_t word = decoded->word, kind = a64_bits(word, 30, 29);
    CodeOperand left = a64_register(word, RN, width_of(word), false);
    operation->sets_flags = kind == AND_WITH_FLAGS;
    set_result(decoded, !operation->sets_flags);
    operation->from = a64_constant(logical_immediate(word), width_of(word));
    if (kind == OR && is_constant(&left))
        operation->kind = OPERATION_COPY;
    else if (kind == AND && left.base == operation->to.base)
        operation->kind = OPERATION_AND;
}

static void decode_move(A64Decoded *decoded)
{
    enum { INVERTS = 0, KEEPS = 3 };
    uint32_t word = decoded->word, kind = a64_bits(word, 30, 29),
             shift = 16 * a64_bits(word, 22, 21);
    uint64_t value = (uint64_t)a64_bits(word, 20, 5) << shift;
    copy_from(decoded, a64_constant((int64_t)(kind == INVERTS ? ~value : value), width_of(word)));
    if (kind == KEEPS) {
        decoded->operation.kind = OPERATION_INSERT;
        decoded->operation.from.shift = shift;
    }
}

static void decode_address(A64Decoded *decoded)
{
    uint32_t word = decoded->word;
    uint64_t distance = a64_signed_bits(word, 23, 5) * 4 + a64_bits(word, 30, 29);
    bool page = word >> 31;
    uint64_t address = page ? (decoded->address / SMALLEST_PAGE + distance) * SMALLEST_PAGE
                            : decoded->address + distance;
    decoded->operation.to.size = WIDE;
    decoded->instruction.takes_page = page;
    decoded->instruction.reference = page ? 0 : address;
    copy_from(decoded, (CodeOperand){(int64_t)address, REGISTER_PC, REGISTER_NONE, .size = WIDE});
}

void a64_decode_immediate(A64Decoded *decoded)
{
    enum { ADDRESS, ADDRESS_TOO, SUM, TAGGED_SUM, LOGICAL, MOVE, BIT_FIELD };
    uint32_t word = decoded->word, group = a64_bits(word, 25, 23);
    uint8_t width = width_of(word);
    set_result(decoded, group == TAGGED_SUM);
    if (group <= ADDRESS_TOO)
        decode_address(decoded);
    else if (group == SUM)
        add_or_subtract(
            decoded, a64_register(word, RN, width, true),
            a64_constant((int64_t)a64_bits(word, 21, 10) << 12 * a64_bits(word, 22, 22), width),
            true);
    else if (group == LOGICAL)
        decode_logical_immediate(decoded);
    else if (group == MOVE)
        decode_move(decoded);
    else if (word >> 10 == 0x93407c00 >> 10) /* sxtw */
        copy_from(decoded, a64_register(word, RN, WIDE / 2, false));
}

/* The second register, as an index if anything is done to it first. */
static CodeOperand second_register(uint32_t word, bool extended)
{
    CodeOperand right = a64_register(word, RM, width_of(word), false);
    unsigned extension = a64_bits(word, 15, 13);
    right.shift = extended ? a64_bits(word, 12, 10) : a64_bits(word, 15, 10);
    right.signed_index = extended && extension >= 4;
    right.opaque = !extended && a64_bits(word, 23, 22); /* shifted to the right */
    if (right.shift || (extended && extension % 4 != 3)) {
        right.index = right.base;
        right.base = REGISTER_NONE;
    }
    return right;
}

void a64_decode_registers(A64Decoded *decoded)
{
    enum { LOGICAL = 0x0a, SUM = 0x0b, WITH_CARRY = 0xd0, CONDITIONAL_COMPARE = 0xd2 };
    Operation *operation = &decoded->operation;
    uint32_t word = decoded->word, group = a64_bits(word, 28, 24), kind = a64_bits(word, 28, 21);
    bool extended = a64_bits(word, 21, 21);
    set_result(decoded, false);
    if (group == SUM) {
        add_or_subtract(decoded, a64_register(word, RN, width_of(word), extended),
                        second_register(word, extended), extended);
    } else if ((word & 0x7fe0ffe0) == 0x2a0003e0) { /* mov */
        copy_from(decoded, a64_register(word, RM, width_of(word), false));
    } else if (kind == CONDITIONAL_COMPARE) {
        *operation =
            (Operation){.to = a64_constant(0, 0), .from = operation->from, .sets_flags = true};
    } else {
        operation->sets_flags = group == LOGICAL ? a64_bits(word, 30, 29) == 3
                                                 : kind == WITH_CARRY && a64_bits(word, 29, 29);
    }
}
