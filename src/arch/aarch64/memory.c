/* Loads and stores. */
#include "aarch64.h"

enum { RT = 0, RN = 5, RT2 = 10, RS = 16, WIDE = 8, LARGEST = 64 };

typedef enum { AT_OFFSET, STEP_AFTER, STEP_BEFORE } Addressing;

static bool is_vector(uint32_t word)
{
    return a64_bits(word, 26, 26);
}

static CodeOperand memory_at(uint32_t word, int64_t offset, unsigned size)
{
    CodeOperand memory = a64_register(word, RN, size, true);
    memory.offset = offset;
    memory.in_memory = true;
    return memory;
}

/* Sets the operands, and moves the base if the instruction does. */
static void transfer(A64Decoded *decoded, bool loads, CodeOperand memory, Addressing addressing)
{
    Operation *operation = &decoded->operation;
    CodeOperand data = a64_register(decoded->word, RT, memory.size, false);
    if (is_vector(decoded->word))
        data = (CodeOperand){0, REGISTER_NONE, REGISTER_NONE, memory.size, .opaque = true};
    if (addressing != AT_OFFSET) {
        operation->stepped = memory.base;
        operation->step = (int16_t)memory.offset;
        memory.offset = addressing == STEP_BEFORE ? memory.offset : 0;
    }
    operation->to = loads ? data : memory;
    operation->from = loads ? memory : data;
    operation->written = loads ? a64_set_of(data) : 0;
    operation->packed = is_vector(decoded->word) && memory.size > WIDE;
}

static void decode_pair(A64Decoded *decoded)
{
    static const Addressing MODES[] = {AT_OFFSET, STEP_AFTER, AT_OFFSET, STEP_BEFORE};
    uint32_t word = decoded->word, form = a64_bits(word, 31, 30);
    unsigned size = 4U << (is_vector(word) ? form : form / 2);
    bool loads = a64_bits(word, 22, 22);
    transfer(decoded, loads, memory_at(word, a64_signed_bits(word, 21, 15) * size, 2 * size),
             MODES[a64_bits(word, 24, 23)]);
    if (is_vector(word))
        return;
    CodeOperand second = a64_register(word, RT2, size, false);
    decoded->operation.written |= loads ? a64_set_of(second) : 0;
    if (size == WIDE) {
        decoded->moved[0] = (int)a64_register(word, RT, size, false).base;
        decoded->moved[1] = (int)second.base;
    }
}

static CodeOperand indexed_memory(uint32_t word, unsigned scale)
{
    CodeOperand memory = memory_at(word, 0, 1U << scale);
    memory.index = a64_register(word, RS, WIDE, false).base;
    memory.shift = a64_bits(word, 12, 12) ? scale : 0;
    return memory;
}

static void decode_single(A64Decoded *decoded)
{
    enum { STORE, LOAD, LOAD_SIGNED, PREFETCH_SCALE = 3 };
    static const Addressing MODES[] = {AT_OFFSET, STEP_AFTER, AT_OFFSET, STEP_BEFORE};
    uint32_t word = decoded->word, kind = a64_bits(word, 23, 22);
    unsigned scale = a64_bits(word, 31, 30) + (is_vector(word) && kind >= LOAD_SIGNED ? 4 : 0);
    unsigned size = 1U << scale;
    bool loads = is_vector(word) ? kind % 2 : kind != STORE;
    if (!is_vector(word) && kind == LOAD_SIGNED && scale == PREFETCH_SCALE)
        return;
    if (a64_bits(word, 24, 24))
        transfer(decoded, loads, memory_at(word, (int64_t)a64_bits(word, 21, 10) * size, size),
                 AT_OFFSET);
    else if (a64_bits(word, 21, 21))
        transfer(decoded, loads, indexed_memory(word, scale), AT_OFFSET);
    else
        transfer(decoded, loads, memory_at(word, a64_signed_bits(word, 20, 12), size),
                 MODES[a64_bits(word, 11, 10)]);
    if (size == WIDE || size == WIDE / 2)
        decoded->operation.kind = OPERATION_COPY;
    if (size == WIDE && !is_vector(word))
        decoded->moved[0] = (int)a64_register(word, RT, size, false).base;
}

/* Atomics, vector lists and block copies. Whatever may be a register that changes is taken for one.
 */
static void decode_rare(A64Decoded *decoded)
{
    enum { VECTOR_LIST = 0x06, ORDERED = 0x08, UNPAIRED = 31 };
    Operation *operation = &decoded->operation;
    uint32_t word = decoded->word;
    RegisterSet base = a64_set_of(a64_register(word, RN, WIDE, true));
    bool is_list = a64_bits(word, 29, 25) == VECTOR_LIST && word >> 31 == 0;
    operation->to = memory_at(word, 0, is_list ? LARGEST : 2 * WIDE);
    operation->packed = is_list;
    if (is_list) {
        operation->written = a64_bits(word, 23, 23) ? base : 0;
        return;
    }
    operation->written = a64_set_of(a64_register(word, RT, WIDE, false));
    bool is_atomic = a64_bits(word, 29, 27) == 7 && !a64_bits(word, 10, 10);
    if (is_atomic)
        return;
    operation->written |= a64_set_of(a64_register(word, RS, WIDE, false));
    if (a64_bits(word, 29, 24) != ORDERED) {
        operation->written |= base;
        operation->sets_flags = true;
    } else if (a64_bits(word, 23, 21) % 2 && !a64_bits(word, 23, 23)) { /* a pair */
        operation->written |= a64_set_of(a64_register(word, RT2, WIDE, false)) |
                              a64_set_of(a64_register(word + (1 << RS), RS, WIDE, false));
    }
}

void a64_decode_memory(A64Decoded *decoded)
{
    enum { LITERAL = 3, PAIR = 5, SINGLE = 7, REGISTER_OFFSET = 2 };
    uint32_t word = decoded->word, group = a64_bits(word, 29, 27);
    bool immediate = a64_bits(word, 24, 24);
    if (group == PAIR) {
        decode_pair(decoded);
    } else if (group == SINGLE && (immediate || !a64_bits(word, 21, 21) ||
                                   a64_bits(word, 11, 10) == REGISTER_OFFSET)) {
        decode_single(decoded);
    } else if (group == LITERAL && !immediate) {
        uint64_t address = decoded->address + a64_signed_bits(word, 23, 5) * A64_SIZE;
        decoded->instruction.reference = address;
        transfer(
            decoded, true,
            (CodeOperand){(int64_t)address, REGISTER_PC, REGISTER_NONE, WIDE, .in_memory = true},
            AT_OFFSET);
    } else {
        decode_rare(decoded);
    }
}
