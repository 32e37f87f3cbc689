/* 32-bit x86, as a 64-bit kernel shows it. Registers go by their 64-bit names. */
#include "i386.h"

#include <elf.h>
#include <linux/audit.h>
#include <string.h>

enum { WORD = 4, VECTOR_COUNT = 8, SKIP = REGISTER_NONE };
enum { CODE_SEGMENT = 0x23, CODE_SEGMENT_OF_32_BIT_KERNEL = 0x73 };

/* How a ucontext_t begins. */
typedef struct {
    uint32_t flags, link, stack_base, stack_flags, stack_size;
    uint32_t segments[4], edi, esi, ebp, esp, others[6], eip;
    uint16_t cs;
} NarrowSignalContext;

static bool read_status(Cursor prstatus, const FrameReader *memory, ThreadStatus *status)
{
    static const int order[] = {RBX,  RCX,  RDX,  RSI,  RDI, RBP,  RAX,  SKIP,
                                SKIP, SKIP, SKIP, SKIP, RIP, SKIP, SKIP, RSP};
    enum { NUMBER = 11, SEGMENT = 13 };
    int32_t words[G_N_ELEMENTS(order)];
    Cursor general = prstatus;
    cursor_copy(&prstatus, words, sizeof words);
    Registers registers = registers_in_order(&general, WORD, order, G_N_ELEMENTS(order));
    *status =
        (ThreadStatus){registers, .call = syscall_in(&I386, words[NUMBER], &registers, memory),
                       .result = (int32_t)registers.value[RAX]};
    /* A 64-bit thread's set is longer. A core's has a flag at its end. */
    return prstatus.left <= 2 * (size_t)WORD &&
           (words[SEGMENT] == CODE_SEGMENT || words[SEGMENT] == CODE_SEGMENT_OF_32_BIT_KERNEL);
}

static void read_vectors(Cursor set, VectorRegisters *vectors)
{
    x86_read_vectors(set, VECTOR_COUNT, vectors);
}

/* The sample has the layout of the 64-bit kernel's own. */
static Registers read_perf_sample(Cursor *sample)
{
    Registers registers = X86_64.read_perf_sample(sample);
    registers.known &= REGISTER_BIT(I386.register_count) - 1;
    for (int i = 0; i < MAX_REGISTERS; i++)
        registers.value[i] = (uint32_t)registers.value[i];
    return registers;
}

/* Only the frame of a handler with SA_SIGINFO describes its stack. */
static uint64_t interrupted_sp(const void *stack, size_t size, uint64_t address)
{
    NarrowSignalContext context;
    for (size_t at = -address % WORD; at + sizeof context <= size; at += WORD) {
        memcpy(&context, (const char *)stack + at, sizeof context);
        if (context.cs == CODE_SEGMENT && switched_stacks(address, address + at, context.stack_base,
                                                          context.stack_size, context.esp))
            return context.esp;
    }
    return 0;
}

/* The kernel has every quicker way in return as if from the vdso's `int $0x80`. */
static bool ends_in_syscall(const uint8_t code[static SYSCALL_CODE_SIZE], int64_t *number)
{
    *number = -1;
    return memcmp(code + SYSCALL_CODE_SIZE - 2, "\xcd\x80", 2) == 0;
}

/* glibc's __start_context: lea (%esp,%ebx,4),%esp; cmpl $0,(%esp). Signals return to the vdso,
 * which has a table. */
static CodeTraits recognize(const CodeWindow *window)
{
    static const char ENDS_CONTEXT[] = "\x8d\x24\x9c\x83\x3c\x24";
    static const char LEAVES_CLONE[] = "\xcd\x80\x5f\x5e\x5b\x85\xc0"; /* three pops, and a test */
    const uint8_t *pc = window->bytes + CODE_WINDOW_REACH;
    return (x86_follows_call(pc) ? CODE_FOLLOWS_CALL : 0) |
           (memcmp(pc, ENDS_CONTEXT, strlen(ENDS_CONTEXT)) == 0 ? CODE_ENDS_FIBER : 0) |
           (memcmp(pc - 2, LEAVES_CLONE, strlen(LEAVES_CLONE)) == 0 ? CODE_LEAVES_CLONE : 0);
}

static uint64_t stub_slot(const uint8_t *code, size_t size, G_GNUC_UNUSED uint64_t address,
                          uint64_t got)
{
    enum { JUMP = 0xff, ABSOLUTE = 0x25, FROM_EBX = 0xa3 };
    uint32_t offset;
    size_t start = x86_stub_prefix(code, size);
    if (start + 2 + sizeof offset > size || code[start] != JUMP)
        return 0;
    memcpy(&offset, code + start + 2, sizeof offset);
    return code[start + 1] == ABSOLUTE          ? offset
           : code[start + 1] == FROM_EBX && got ? (uint32_t)(got + offset)
                                                : 0;
}

static bool decode_operation(const uint8_t *code, size_t size, uint64_t address,
                             Instruction *instruction, Operation *operation)
{
    return x86_decode_operation(WORD, code, size, address, instruction, operation);
}

static bool find_effect(const uint8_t *code, size_t size, uint64_t address,
                        InstructionEffect *effect)
{
    return x86_effect(WORD, code, size, address, effect);
}

static const char *const SYSCALL_NAMES[] = {
#include "syscalls.inc"
};

const Arch I386 = {
    .name = "32-bit x86",
    .elf_class = ELFCLASS32,
    .elf_machine = EM_386,
    .got_relocation = R_386_GLOB_DAT,
    .word_size = WORD,

    .register_count = RDI + 1,
    .dwarf_numbers = (const uint8_t[]){8, 4, 5, 0, 2, 1, 3, 6, 7},
    .first_vector = 21,
    .callee_saved = 1 << RBX | 1 << RBP | 1 << RSI | 1 << RDI,
    .arguments = {SKIP, SKIP, SKIP, SKIP, SKIP, SKIP},
    .go_arguments = (const int[]){REGISTER_NONE},
    .pushed_by_call = WORD,
    .link_register = REGISTER_NONE,

    .audit_arch = AUDIT_ARCH_I386,
    .syscall_names = SYSCALL_NAMES,
    .syscall_count = G_N_ELEMENTS(SYSCALL_NAMES),
    .syscall_arguments = {RBX, RCX, RDX, RSI, RDI, RBP},
    .syscall_number = RAX,
    .syscall_result = RAX,
    .result_offset = X86_RESULT_OFFSET,
    .translate_call = i386_translate_call,
    .ends_in_syscall = ends_in_syscall,

    .read_status = read_status,
    .vector_set = NT_PRXFPREG,
    .read_vectors = read_vectors,
    .read_perf_sample = read_perf_sample,
    .interrupted_sp = interrupted_sp,

    .decode_operation = decode_operation,
    .skim = x86_skim,
    .recognize = recognize,
    .stub_slot = stub_slot,
    .effect = find_effect,
};
