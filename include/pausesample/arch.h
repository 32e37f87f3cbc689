/* All that is specific to the CPU: x86-64. Registers go by their DWARF numbers. */
#pragma once

#include "pausesample/base.h"

#include <elf.h>
#include <linux/audit.h>
#include <stddef.h>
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

/* What stopping a thread does to the call that it is in. docs/safety.md has the evidence. */
typedef enum {
    CALL_RESUMES = 1 << 0,         /* the kernel can take it up again, with the same deadline */
    CALL_RESUMES_ON_PIPE = 1 << 1, /* the same, but only on a pipe or an inotify descriptor */
    CALL_FAILS = 1 << 2,           /* it may fail with EINTR, and is safe to make again */
    CALL_FALLS_SHORT = 1 << 3,     /* it may return having done part of its work */
    CALL_TAKES_FD = 1 << 4,        /* args[0] is a descriptor */
} CallTraits;

CallTraits arch_syscall_traits(const Syscall *call);

/* The bytes that the call asks to move; 0 if its arguments do not say. */
uint64_t arch_syscall_size(const Syscall *call);

/* ---- Registers as the kernel hands them out ---- */

typedef struct user_regs_struct RawRegisters;
typedef struct user_fpregs_struct RawVectors;

/* Where PTRACE_POKEUSER finds a system call's result. */
#define ARCH_RESULT_OFFSET offsetof(struct user, regs.rax)
#define ARCH_AUDIT AUDIT_ARCH_X86_64

/* False for a thread that runs 32-bit code. */
bool arch_decode_registers(const RawRegisters *raw, Registers *registers, uint64_t *thread_pointer);
void arch_decode_vectors(const RawVectors *raw, VectorRegisters *vectors);
Syscall arch_decode_syscall(const RawRegisters *raw, int64_t *result);

/* The registers that /proc/PID/syscall reveals. */
Registers arch_sleeper_registers(const Syscall *call, uint64_t sp, uint64_t pc);

/* Of the code that ends at a thread's pc. A 64-bit program can also make 32-bit calls, whose
 * numbers mean something else. */
enum { SYSCALL_CODE_SIZE = 7 };
bool arch_follows_native_syscall(const uint8_t code[static SYSCALL_CODE_SIZE]);

/* The call of a thread that perf saw in the kernel. Its number is gone from the registers: it is
 * that which the code has just loaded, if any. Good enough to be careful by, not to show. */
Syscall arch_guess_syscall(const Registers *registers,
                           const uint8_t code[static SYSCALL_CODE_SIZE]);

/* For perf_event_attr.sample_regs_user, and the words that a sample then holds. */
uint64_t arch_perf_register_mask(void);
Registers arch_decode_perf_registers(Cursor *sample);

/* If the stack at `address` is an alternate signal stack: the stack pointer of the code that the
 * signal interrupted. Otherwise 0. */
uint64_t arch_interrupted_sp(const void *stack, size_t size, uint64_t address);
