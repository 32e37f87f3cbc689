/* The kernel's layouts are spelled out, since its headers are those of the CPU we are built for. */
#include "x86_64.h"

#include <elf.h>
#include <linux/audit.h>
#include <string.h>

enum { WORD = 8, RED_ZONE = 128, USER_CODE_SEGMENT = 0x33, VECTOR_COUNT = 16 };

/* struct user_regs_struct */
typedef struct {
    uint64_t general[15], orig_rax, rip, cs, flags, rsp, ss, fs_base, other_segments[5];
} UserRegisters;

G_STATIC_ASSERT(offsetof(UserRegisters, general[10]) == X86_RESULT_OFFSET);

/* How ucontext_t begins. */
typedef struct {
    uint64_t flags, link, stack_base, stack_flags, stack_size;
    uint64_t general[15], rsp, rip, rflags;
    uint16_t cs;
} SignalContext;

static bool read_status(Cursor prstatus, const FrameReader *memory, ThreadStatus *status)
{
    static const int order[] = {R15, R14, R13, R12, RBP, RBX, R11, R10,
                                R9,  R8,  RAX, RCX, RDX, RSI, RDI};
    UserRegisters user;
    Cursor general = prstatus;
    cursor_copy(&prstatus, &user, sizeof user);
    Registers registers = registers_in_order(&general, WORD, order, G_N_ELEMENTS(order));
    registers_set(&registers, RIP, user.rip);
    registers_set(&registers, RSP, user.rsp);
    *status = (ThreadStatus){registers, user.fs_base,
                             syscall_in(&X86_64, (int64_t)user.orig_rax, &registers, memory),
                             (int64_t)registers.value[RAX]};
    return user.cs == USER_CODE_SEGMENT;
}

void x86_read_vectors(Cursor fxsave, unsigned count, VectorRegisters *vectors)
{
    enum { X87_STATE = 160 };
    cursor_take(&fxsave, X87_STATE);
    cursor_copy(&fxsave, vectors->value, count * sizeof *vectors->value);
    vectors->count = fxsave.failed ? 0 : count;
}

static void read_vectors(Cursor set, VectorRegisters *vectors)
{
    x86_read_vectors(set, VECTOR_COUNT, vectors);
}

static Registers read_perf_sample(Cursor *sample)
{
    static const int order[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP,
                                R8,  R9,  R10, R11, R12, R13, R14, R15};
    return registers_in_order(sample, WORD, order, G_N_ELEMENTS(order));
}

static bool read_signal_frame(const FrameReader *reader, uint64_t sp, Registers *interrupted)
{
    static const int order[] = {R8,  R9,  R10, R11, R12, R13, R14, R15, RDI,
                                RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP};
    uint64_t words[G_N_ELEMENTS(order)], start = sp + offsetof(SignalContext, general);
    Cursor saved = cursor_over(words, reader->stack(reader->context, start, words, sizeof words));
    *interrupted = registers_in_order(&saved, WORD, order, G_N_ELEMENTS(order));
    return !saved.failed;
}

/* The kernel's signal frame holds a context that describes the very stack it lies on. */
static uint64_t interrupted_sp(const void *stack, size_t size, uint64_t address)
{
    enum { ALIGNMENT = 16 };
    SignalContext context;
    for (size_t at = -address % ALIGNMENT; at + sizeof context <= size; at += ALIGNMENT) {
        const char *bytes = (const char *)stack + at;
        memcpy(&context.cs, bytes + offsetof(SignalContext, cs), sizeof context.cs);
        if (context.cs != USER_CODE_SEGMENT)
            continue;
        memcpy(&context, bytes, sizeof context);
        if (switched_stacks(address + RED_ZONE, address + at, context.stack_base,
                            context.stack_size, context.rsp))
            return context.rsp;
    }
    return 0;
}

static bool decode_operation(const uint8_t *code, size_t size, uint64_t address,
                             Instruction *instruction, Operation *operation)
{
    return x86_decode_operation(WORD, code, size, address, instruction, operation);
}

/* A loop that probes the stack counts as one instruction. */
static bool find_effect(const uint8_t *code, size_t size, uint64_t address,
                        InstructionEffect *effect)
{
    int64_t bytes;
    size_t loop = x86_64_probe_loop(code, size, &bytes);
    if (!loop)
        return x86_effect(WORD, code, size, address, effect);
    *effect = (InstructionEffect){.instruction.size = loop, .lost = REGISTER_BIT(R11)};
    effect_add(effect, (RegisterTransfer){TRANSFER_ADD, RSP, RSP, -bytes});
    return true;
}

static const char *const SYSCALL_NAMES[] = {
#include "syscalls.inc"
};

const Arch X86_64 = {
    .name = "x86-64",
    .elf_class = ELFCLASS64,
    .elf_machine = EM_X86_64,
    .got_relocation = R_X86_64_GLOB_DAT,
    .word_size = WORD,
    .compatible = &I386,

    .register_count = REGISTER_COUNT,
    .dwarf_numbers = (const uint8_t[]){16, 7, 6, 0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15},
    .first_vector = 17,
    .callee_saved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .arguments = {RDI, RSI, RDX, RCX, R8, R9},
    .go_arguments = (const int[]){RAX, RBX, RCX, RDI, RSI, R8, R9, R10, R11, REGISTER_NONE},
    .go_vectors = 15,
    .jvm = {R13, RSP, .locals = 7, .call_wrapper = 6},
    .red_zone = RED_ZONE,
    .pushed_by_call = WORD,
    .link_register = REGISTER_NONE,

    .audit_arch = AUDIT_ARCH_X86_64,
    .syscall_names = SYSCALL_NAMES,
    .syscall_count = G_N_ELEMENTS(SYSCALL_NAMES),
    .syscall_arguments = {RDI, RSI, RDX, R10, R8, R9},
    .syscall_number = RAX,
    .syscall_result = RAX,
    .result_offset = X86_RESULT_OFFSET,
    .ends_in_syscall = x86_64_ends_in_syscall,

    .read_status = read_status,
    .vector_set = NT_PRFPREG,
    .read_vectors = read_vectors,
    .perf_mask = 0xff01ff, /* all but the flags and the segments */
    .read_perf_sample = read_perf_sample,
    .read_signal_frame = read_signal_frame,
    .interrupted_sp = interrupted_sp,

    .decode_operation = decode_operation,
    .skim = x86_skim,
    .recognize = x86_64_recognize,
    .stub_slot = x86_64_stub_slot,
    .effect = find_effect,
};
