/* The kernel's layouts are spelled out, since its headers are those of the CPU we are built for. */
#include "aarch64.h"

#include <elf.h>
#include <linux/audit.h>

enum { WORD = 8, GENERAL_COUNT = 33, VECTOR_COUNT = 32, SET_PC = 32 };

G_STATIC_ASSERT((int)GENERAL_COUNT <= (int)MAX_REGISTERS);

/* How ucontext_t begins. In a signal frame it follows the siginfo_t. */
typedef struct {
    uint64_t flags, link, stack_base, stack_flags, stack_size, mask[16], padding, fault_address;
    uint64_t general[31], sp, pc, state, more_padding;
    uint32_t first_record;
} A64SignalContext;

enum { SIGNAL_INFO_SIZE = 128, VECTORS_RECORD = 0x46508001 };

/* ptrace, perf and signal frames all have x0 to x30, sp and pc. */
static Registers read_general(Cursor *words)
{
    int order[GENERAL_COUNT] = {[A64_SP_OR_ZERO] = REGISTER_SP, [SET_PC] = REGISTER_PC};
    for (int number = 0; number <= A64_LR; number++)
        order[number] = X(number);
    return registers_in_order(words, WORD, order, GENERAL_COUNT);
}

static bool is_syscall_at(const FrameReader *memory, uint64_t address)
{
    uint8_t code[A64_SIZE];
    return memory->code(memory->context, address, code, sizeof code) == sizeof code &&
           a64_word(code) == A64_SVC;
}

/* Only the code tells of a call: see do_signal in the kernel's arch/arm64/kernel/signal.c. */
static bool read_status(Cursor prstatus, const FrameReader *memory, ThreadStatus *status)
{
    *status = (ThreadStatus){.registers = read_general(&prstatus)};
    Registers *registers = &status->registers;
    int32_t number = (int32_t)registers->value[X(8)];
    if (prstatus.failed) /* a 32-bit thread's set is shorter */
        return false;
    if (is_syscall_at(memory, registers->pc)) {
        status->call = syscall_in(&AARCH64, number, registers, memory);
        status->result = -ERESTARTSYS;
        registers->pc += A64_SIZE;
        registers->known &= ~REGISTER_BIT(X(0)); /* the code there has the result in it */
    } else if (is_syscall_at(memory, registers->pc - A64_SIZE)) {
        status->call = syscall_in(&AARCH64, number, registers, memory);
        status->call.args[0] = ARGUMENT_UNKNOWN;
        status->result = (int64_t)registers->value[X(0)];
    }
    return true;
}

static void move(uint64_t *prstatus, uint64_t pc, uint64_t first_argument)
{
    prstatus[0] = first_argument;
    prstatus[SET_PC] = pc;
}

static void read_vectors(Cursor set, VectorRegisters *vectors)
{
    cursor_copy(&set, vectors->value, VECTOR_COUNT * sizeof *vectors->value);
    vectors->count = set.failed ? 0 : VECTOR_COUNT;
}

static bool read_signal_frame(const FrameReader *reader, uint64_t sp, Registers *interrupted)
{
    uint64_t words[GENERAL_COUNT];
    uint64_t start = sp + SIGNAL_INFO_SIZE + offsetof(A64SignalContext, general);
    Cursor saved = cursor_over(words, reader->stack(reader->context, start, words, sizeof words));
    *interrupted = read_general(&saved);
    return !saved.failed;
}

/* The kernel's signal frame holds a context that describes the very stack it lies on. */
static uint64_t interrupted_sp(const void *stack, size_t size, uint64_t address)
{
    enum { ALIGNMENT = 16 };
    A64SignalContext context;
    for (size_t at = -address % ALIGNMENT; at + sizeof context <= size; at += ALIGNMENT) {
        const uint8_t *bytes = (const uint8_t *)stack + at;
        if (a64_word(bytes + offsetof(A64SignalContext, first_record)) != VECTORS_RECORD)
            continue;
        memcpy(&context, bytes, sizeof context);
        if (switched_stacks(address, address + at, context.stack_base, context.stack_size,
                            context.sp))
            return context.sp;
    }
    return 0;
}

/* The number stays in its register. */
static bool ends_in_syscall(const uint8_t code[static SYSCALL_CODE_SIZE], int64_t *number)
{
    *number = -1;
    return a64_word(code + SYSCALL_CODE_SIZE - A64_SIZE) == A64_SVC;
}

static const char *const SYSCALL_NAMES[] = {
#include "syscalls.inc"
};

const Arch AARCH64 = {
    .name = "aarch64",
    .elf_class = ELFCLASS64,
    .elf_machine = EM_AARCH64,
    .got_relocation = R_AARCH64_GLOB_DAT,
    .word_size = WORD,

    .register_count = GENERAL_COUNT,
    .dwarf_numbers =
        (const uint8_t[]){32, 31, 29, 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13,
                          14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 30},
    .first_vector = 64,
    .callee_saved = (REGISTER_BIT(X(28) + 1) - REGISTER_BIT(X(19))) | REGISTER_BIT(REGISTER_FP),
    .arguments = {X(0), X(1), X(2), X(3), X(4), X(5)},
    .go_arguments = (const int[]){X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10),
                                  X(11), X(12), X(13), X(14), X(15), REGISTER_NONE},
    .go_vectors = 16,
    .jvm = {X(22), X(20), .locals = 8, .call_wrapper = 8},
    .link_register = X(A64_LR),

    .audit_arch = AUDIT_ARCH_AARCH64,
    .syscall_names = SYSCALL_NAMES,
    .syscall_count = G_N_ELEMENTS(SYSCALL_NAMES),
    .syscall_arguments = {X(0), X(1), X(2), X(3), X(4), X(5)},
    .syscall_number = X(8),
    .syscall_result = X(0),
    .rewinding = &(const Rewinding){A64_SIZE, move, a64_is_idle},
    .ends_in_syscall = ends_in_syscall,

    .read_status = read_status,
    .thread_pointer_set = NT_ARM_TLS,
    .vector_set = NT_PRFPREG,
    .read_vectors = read_vectors,
    .perf_mask = REGISTER_BIT(GENERAL_COUNT) - 1,
    .read_perf_sample = read_general,
    .read_signal_frame = read_signal_frame,
    .interrupted_sp = interrupted_sp,

    .decode_operation = a64_decode_operation,
    .skim = a64_skim,
    .recognize = a64_recognize,
    .stub_slot = a64_stub_slot,
    .effect = a64_effect,
};
