/* All that is specific to the CPU: x86-64. Registers go by their DWARF numbers. */
#pragma once

#include "pausesample/base.h"

#include <elf.h>
#include <sys/user.h>

/* ---- Registers ---- */

enum {
    ARCH_FP = 6,
    ARCH_SP = 7,
    ARCH_PC = 16,
    ARCH_REGISTER_COUNT = 17,
    ARCH_FIRST_VECTOR = 17,
    ARCH_VECTOR_COUNT = 16,
    ARCH_VECTOR_SIZE = 16,
    ARCH_ALL_REGISTERS = (1 << ARCH_REGISTER_COUNT) - 1,
    ARCH_CALLEE_SAVED = 1 << 3 | 1 << ARCH_FP | 0xf << 12, /* rbx, rbp, r12 to r15 */
    ARCH_RED_ZONE = 128, /* bytes below the stack pointer that a leaf function may use */
    ARCH_PAGE_SIZE = 4096,
    ARCH_ELF_MACHINE = EM_X86_64,
};

#define ARCH_NAME "x86-64"

/* The general registers of one frame, and which of them are really known. */
typedef struct {
    uint64_t value[ARCH_REGISTER_COUNT];
    uint32_t known;
} Registers;

/* No call preserves these, so they say nothing about any frame but the innermost. */
typedef struct {
    uint8_t value[ARCH_VECTOR_COUNT][ARCH_VECTOR_SIZE];
    bool known;
} VectorRegisters;

static inline bool registers_get(const Registers *registers, uint64_t number, uint64_t *value)
{
    if (number >= ARCH_REGISTER_COUNT || !(registers->known >> number & 1))
        return false;
    *value = registers->value[number];
    return true;
}

static inline void registers_set(Registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= 1U << number;
}

/* ---- System calls ---- */

enum { SYSCALL_NONE = -1, SYSCALL_ARG_COUNT = 6 };

typedef struct {
    int64_t number;
    uint64_t args[SYSCALL_ARG_COUNT];
} Syscall;

/* NULL for a number that this build does not know. */
const char *arch_syscall_name(int64_t number);
