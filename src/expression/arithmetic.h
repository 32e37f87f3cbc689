/* Arithmetic on the entries of a DWARF stack. What has no defined result fails. */
#pragma once

#include "pausesample/expression.h"

static inline int64_t sign_extended(uint64_t bits, unsigned width)
{
    return (int64_t)(bits << (64 - width)) >> (64 - width);
}

static inline uint64_t low_bits(uint64_t bits, unsigned width)
{
    return bits << (64 - width) >> (64 - width);
}

/* DWARF's generic type is as wide as an address. */
static inline Operand operand_generic(uint64_t bits, unsigned size)
{
    return (Operand){.bits = low_bits(bits, size * 8), .size = size};
}

/* Each leaves its result in the first Operand. Of `type`, only size and encoding count. */
bool operand_unary(Operand *value, unsigned atom);
bool operand_binary(Operand *left, unsigned atom, Operand right);
bool operand_convert(Operand *value, Operand type);
