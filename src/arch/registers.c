#include "pausesample/prologue.h"

#include <asm/perf_regs.h>
#include <string.h>
#include <ucontext.h>

#ifndef __x86_64__
#error "pausesample supports x86-64 only; src/arch is what a port has to replace"
#endif

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };
enum { USER_CODE_SEGMENT = 0x33 };

bool arch_decode_registers(const RawRegisters *raw, Registers *registers, uint64_t *thread_pointer)
{
    *registers = (Registers){
        .value = {raw->rax, raw->rdx, raw->rcx, raw->rbx, raw->rsi, raw->rdi, raw->rbp, raw->rsp,
                  raw->r8, raw->r9, raw->r10, raw->r11, raw->r12, raw->r13, raw->r14, raw->r15,
                  raw->rip},
        .known = ARCH_ALL_REGISTERS,
    };
    *thread_pointer = raw->fs_base;
    return raw->cs == USER_CODE_SEGMENT;
}

void arch_decode_vectors(const RawVectors *raw, VectorRegisters *vectors)
{
    memcpy(vectors->value, raw->xmm_space, sizeof vectors->value);
    vectors->known = true;
}

Syscall arch_decode_syscall(const RawRegisters *raw, int64_t *result)
{
    *result = (int64_t)raw->rax;
    if ((int64_t)raw->orig_rax < 0)
        return (Syscall){.number = SYSCALL_NONE};
    return (Syscall){(int64_t)raw->orig_rax,
                     {raw->rdi, raw->rsi, raw->rdx, raw->r10, raw->r8, raw->r9}};
}

static const unsigned argument_registers[SYSCALL_ARG_COUNT] = {RDI, RSI, RDX, R10, R8, R9};

bool arch_follows_native_syscall(const uint8_t code[static SYSCALL_CODE_SIZE])
{
    return memcmp(code + SYSCALL_CODE_SIZE - 2, "\x0f\x05", 2) == 0;
}

Syscall arch_guess_syscall(const Registers *registers, const uint8_t code[static SYSCALL_CODE_SIZE])
{
    Syscall call = {.number = SYSCALL_NONE};
    if (code[0] == 0xb8 && code[3] == 0 && code[4] == 0) /* mov $number, %eax */
        call.number = code[1] | code[2] << 8;
    else if (code[3] == 0x31 && code[4] == 0xc0) /* xor %eax, %eax */
        call.number = 0;
    for (unsigned i = 0; i < SYSCALL_ARG_COUNT; i++)
        call.args[i] = registers->value[argument_registers[i]];
    return call;
}

Registers arch_sleeper_registers(const Syscall *call, uint64_t sp, uint64_t pc)
{
    Registers registers = {0};
    registers_set(&registers, RSP, sp);
    registers_set(&registers, RIP, pc);
    for (unsigned i = 0; call->number != SYSCALL_NONE && i < SYSCALL_ARG_COUNT; i++)
        registers_set(&registers, argument_registers[i], call->args[i]);
    return registers;
}

uint64_t arch_perf_register_mask(void)
{
    return ((UINT64_C(1) << (PERF_REG_X86_IP + 1)) - 1) | UINT64_C(0xff) << PERF_REG_X86_R8;
}

Registers arch_decode_perf_registers(Cursor *sample)
{
    static const unsigned order[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP,
                                     R8,  R9,  R10, R11, R12, R13, R14, R15};
    Registers registers = {.known = ARCH_ALL_REGISTERS};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        cursor_copy(sample, &registers.value[order[i]], sizeof(uint64_t));
    return registers;
}

/* The kernel's signal frame holds a ucontext that describes the very stack it lies on. */
uint64_t arch_interrupted_sp(const void *stack, size_t size, uint64_t address)
{
    enum { MAX_ALTERNATE_STACK = 1 << 30 }; /* a greater size is some pointer, in no signal frame */
    enum { ALIGNMENT = 16, NEEDED = offsetof(ucontext_t, uc_mcontext.fpregs) };
    for (size_t at = -address % ALIGNMENT; at + NEEDED <= size; at += ALIGNMENT) {
        const char *context = (const char *)stack + at;
        uint16_t segment;
        memcpy(&segment, context + offsetof(ucontext_t, uc_mcontext.gregs[REG_CSGSFS]),
               sizeof segment);
        if (segment != USER_CODE_SEGMENT)
            continue;
        stack_t own;
        uint64_t sp;
        memcpy(&own, context + offsetof(ucontext_t, uc_stack), sizeof own);
        memcpy(&sp, context + offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]), sizeof sp);
        uint64_t base = (uintptr_t)own.ss_sp;
        if (own.ss_size <= MAX_ALTERNATE_STACK && address + ARCH_RED_ZONE - base < own.ss_size &&
            address + at - base < own.ss_size && sp - base >= own.ss_size)
            return sp;
    }
    return 0;
}

Registers signal_context_registers(const uint8_t context[static SIGNAL_CONTEXT_SIZE])
{
    static const unsigned order[] = {R8,  R9,  R10, R11, R12, R13, R14, R15, RDI,
                                     RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP};
    G_STATIC_ASSERT(offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP + 1]) == SIGNAL_CONTEXT_SIZE);
    Registers registers = {.known = ARCH_ALL_REGISTERS};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        memcpy(&registers.value[order[i]],
               context + offsetof(ucontext_t, uc_mcontext.gregs) + i * sizeof(greg_t),
               sizeof(greg_t));
    return registers;
}
