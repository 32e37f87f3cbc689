/* The kernel's layouts are spelled out, since its headers are those of the CPU we are built for. */
#include "x86_64.h"

#include <elf.h>
#include <linux/audit.h>
#include <string.h>

G_STATIC_ASSERT((int)REGISTER_COUNT <= (int)MAX_REGISTERS);

enum { RED_ZONE = 128, USER_CODE_SEGMENT = 0x33, VECTOR_COUNT = 16 };

/* struct user_regs_struct */
typedef struct {
    uint64_t general[15], orig_rax, rip, cs, flags, rsp, ss, fs_base, other_segments[5];
} UserRegisters;

/* How ucontext_t begins. */
typedef struct {
    uint64_t flags, link, stack_base, stack_flags, stack_size;
    uint64_t general[15], rsp, rip, rflags;
    uint16_t cs;
} SignalContext;

static Registers in_order(const uint64_t *words, const int *order, size_t count)
{
    Registers registers = {0};
    for (size_t i = 0; i < count; i++)
        registers_set(&registers, order[i], words[i]);
    return registers;
}

static bool read_status(Cursor prstatus, ThreadStatus *status)
{
    static const int order[] = {R15, R14, R13, R12, RBP, RBX, R11, R10,
                                R9,  R8,  RAX, RCX, RDX, RSI, RDI};
    UserRegisters user;
    uint64_t args[SYSCALL_ARG_COUNT];
    cursor_copy(&prstatus, &user, sizeof user);
    Registers registers = in_order(user.general, order, G_N_ELEMENTS(order));
    registers_set(&registers, RIP, user.rip);
    registers_set(&registers, RSP, user.rsp);
    for (unsigned i = 0; i < SYSCALL_ARG_COUNT; i++)
        args[i] = registers.value[X86_64.syscall_arguments[i]];
    *status = (ThreadStatus){registers, user.fs_base,
                             syscall_numbered(&X86_64, (int64_t)user.orig_rax, args),
                             (int64_t)registers.value[RAX]};
    return user.cs == USER_CODE_SEGMENT;
}

static void read_vectors(Cursor prfpreg, VectorRegisters *vectors)
{
    enum { X87_STATE = 160 };
    cursor_take(&prfpreg, X87_STATE);
    cursor_copy(&prfpreg, vectors->value, VECTOR_COUNT * sizeof *vectors->value);
    vectors->count = prfpreg.failed ? 0 : VECTOR_COUNT;
}

static Registers read_perf_sample(Cursor *sample)
{
    static const int order[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP,
                                R8,  R9,  R10, R11, R12, R13, R14, R15};
    uint64_t words[G_N_ELEMENTS(order)];
    cursor_copy(sample, words, sizeof words);
    return in_order(words, order, G_N_ELEMENTS(order));
}

static bool read_signal_frame(const FrameReader *reader, uint64_t sp, Registers *interrupted)
{
    static const int order[] = {R8,  R9,  R10, R11, R12, R13, R14, R15, RDI,
                                RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP};
    uint64_t words[G_N_ELEMENTS(order)], start = sp + offsetof(SignalContext, general);
    if (reader->stack(reader->context, start, words, sizeof words) < sizeof words)
        return false;
    *interrupted = in_order(words, order, G_N_ELEMENTS(order));
    return true;
}

/* The kernel's signal frame holds a context that describes the very stack it lies on. */
static uint64_t interrupted_sp(const void *stack, size_t size, uint64_t address)
{
    enum { MAX_ALTERNATE_STACK = 1 << 30 }; /* a greater size is some pointer, in no signal frame */
    enum { ALIGNMENT = 16 };
    SignalContext context;
    for (size_t at = -address % ALIGNMENT; at + sizeof context <= size; at += ALIGNMENT) {
        const char *bytes = (const char *)stack + at;
        memcpy(&context.cs, bytes + offsetof(SignalContext, cs), sizeof context.cs);
        if (context.cs != USER_CODE_SEGMENT)
            continue;
        memcpy(&context, bytes, sizeof context);
        uint64_t base = context.stack_base, room = context.stack_size;
        if (room <= MAX_ALTERNATE_STACK && address + RED_ZONE - base < room &&
            address + at - base < room && context.rsp - base >= room)
            return context.rsp;
    }
    return 0;
}

static const char *const SYSCALL_NAMES[] = {
#include "syscall_names.inc"
};

const Arch X86_64 = {
    .name = "x86-64",
    .elf_class = ELFCLASS64,
    .elf_machine = EM_X86_64,
    .got_relocation = R_X86_64_GLOB_DAT,
    .word_size = WORD,

    .register_count = REGISTER_COUNT,
    .dwarf_numbers = (const uint8_t[]){16, 7, 6, 0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15},
    .first_vector = 17,
    .callee_saved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .arguments = {RDI, RSI, RDX, RCX, R8, R9},
    .go_arguments = (const int[]){RAX, RBX, RCX, RDI, RSI, R8, R9, R10, R11, REGISTER_NONE},
    .go_vectors = 15,
    .jvm_bytecode = R13,
    .red_zone = RED_ZONE,
    .pushed_by_call = WORD,

    .audit_arch = AUDIT_ARCH_X86_64,
    .syscall_names = SYSCALL_NAMES,
    .syscall_count = G_N_ELEMENTS(SYSCALL_NAMES),
    .syscall_arguments = {RDI, RSI, RDX, R10, R8, R9},
    .syscall_number = RAX,
    .syscall_result = RAX,
    .result_offset = offsetof(UserRegisters, general[10]), /* rax */
    .ends_in_syscall = x86_64_ends_in_syscall,

    .read_status = read_status,
    .read_vectors = read_vectors,
    .perf_mask = 0xff01ff, /* all but the flags and the segments */
    .read_perf_sample = read_perf_sample,
    .read_signal_frame = read_signal_frame,
    .interrupted_sp = interrupted_sp,

    .decode = x86_64_decode,
    .decode_operation = x86_64_decode_operation,
    .skim = x86_64_skim,
    .recognize = x86_64_recognize,
    .frame_size = x86_64_frame_size,
    .follow_to_return = x86_64_follow_to_return,
};
