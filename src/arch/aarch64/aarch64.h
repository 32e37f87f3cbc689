/* The parts of the description; arch.h says what each does. */
#pragma once

#include "arch/effect.h"

#include <string.h>

extern const Arch AARCH64;

enum { A64_SIZE = 4, A64_FP = 29, A64_LR = 30, A64_SP_OR_ZERO = 31 };

/* Our index for the register that the CPU calls x0 to x30. */
#define X(number)                                                                                  \
    ((number) == A64_FP ? REGISTER_FP : REGISTER_OTHERS + (number) - ((number) > A64_FP))

#define A64_SVC UINT32_C(0xd4000001)
#define A64_NOP UINT32_C(0xd503201f)

static inline uint32_t a64_word(const uint8_t *code)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}

/* The bits from `high` down to `low`. */
static inline uint32_t a64_bits(uint32_t word, unsigned high, unsigned low)
{
    return word << (31 - high) >> (31 - high + low);
}

static inline int64_t a64_signed_bits(uint32_t word, unsigned high, unsigned low)
{
    return (int32_t)(word << (31 - high)) >> (31 - high + low);
}

/* An instruction, with what only an InstructionEffect has room for. */
typedef struct {
    uint32_t word;
    uint64_t address;
    Instruction instruction;
    Operation operation;
    /* The whole general registers that a load or store moves, or REGISTER_NONE. */
    int moved[2];
} A64Decoded;

static inline CodeOperand a64_constant(int64_t value, uint8_t size)
{
    return (CodeOperand){value, REGISTER_NONE, REGISTER_NONE, .size = size};
}

/* The register whose number starts at bit `low`. The last is sp, or else reads as zero. */
static inline CodeOperand a64_register(uint32_t word, unsigned low, uint8_t size, bool may_be_sp)
{
    int number = (int)a64_bits(word, low + 4, low);
    int index = number != A64_SP_OR_ZERO ? X(number) : may_be_sp ? REGISTER_SP : REGISTER_NONE;
    return (CodeOperand){0, (int8_t)index, REGISTER_NONE, .size = size};
}

static inline RegisterSet a64_set_of(CodeOperand operand)
{
    return operand.base == REGISTER_NONE ? 0 : REGISTER_BIT(operand.base);
}

/* ---- arithmetic.c, memory.c: the groups of the instruction set ---- */

void a64_decode_immediate(A64Decoded *decoded);
void a64_decode_registers(A64Decoded *decoded);
void a64_decode_memory(A64Decoded *decoded);

/* ---- instruction.c ---- */

bool a64_decode_operation(const uint8_t *code, size_t size, uint64_t address,
                          Instruction *instruction, Operation *operation);
bool a64_effect(const uint8_t *code, size_t size, uint64_t address, InstructionEffect *effect);
bool a64_is_idle(const uint8_t *code, const Registers *registers);

/* ---- stubs.c ---- */

void a64_skim(const uint8_t *code, size_t size, uint64_t address, GArray *targets);
CodeTraits a64_recognize(const CodeWindow *window);
uint64_t a64_stub_slot(const uint8_t *code, size_t size, uint64_t address, uint64_t got);
