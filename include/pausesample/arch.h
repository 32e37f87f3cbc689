/* A CPU as a description, chosen by the target's ELF header. Each has a folder in src/arch, and
 * nothing outside it knows one CPU from another. All are little-endian. */
#pragma once

#include "pausesample/base.h"

typedef struct Arch Arch;

/* Every CPU's pages are multiples of this, and nothing is mapped below it. */
enum { SMALLEST_PAGE = 4096 };

/* ---- Registers ---- */

/* Each CPU numbers its other general registers from REGISTER_OTHERS on. */
enum { REGISTER_NONE = -1, REGISTER_PC, REGISTER_SP, REGISTER_FP, REGISTER_OTHERS };
enum { MAX_REGISTERS = 33, MAX_VECTORS = 32, VECTOR_SIZE = 16 };

typedef uint64_t RegisterSet;
#define REGISTER_BIT(index) ((RegisterSet)1 << (index))
#define PC_AND_SP (REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP))

/* The general registers of one frame, and which of them are really known. */
typedef struct {
    union {
        uint64_t value[MAX_REGISTERS];
        struct {
            uint64_t pc, sp, fp;
        };
    };
    RegisterSet known;
} Registers;

/* Only of the innermost frame. */
typedef struct {
    uint8_t value[MAX_VECTORS][VECTOR_SIZE];
    unsigned count; /* 0 if they are not known */
} VectorRegisters;

static inline bool register_in(RegisterSet set, int index)
{
    return index != REGISTER_NONE && set & REGISTER_BIT(index);
}

static inline bool registers_get(const Registers *registers, int index, uint64_t *value)
{
    if (!register_in(registers->known, index))
        return false;
    *value = registers->value[index];
    return true;
}

static inline void registers_set(Registers *registers, int index, uint64_t value)
{
    registers->value[index] = value;
    registers->known |= REGISTER_BIT(index);
}

/* The general register that DWARF calls `number`, or REGISTER_NONE. */
int arch_register(const Arch *arch, uint64_t number);

/* ---- System calls ---- */

/* The calls that some rule singles out, whatever number a CPU gives them. */
typedef enum {
    SYSCALL_NONE,
    SYSCALL_OTHER,
    SYSCALL_CLOCK_NANOSLEEP,
    SYSCALL_FUTEX,
    SYSCALL_GETRANDOM,
    SYSCALL_IO_URING_ENTER,
    SYSCALL_MMAP,
    SYSCALL_NANOSLEEP,
    SYSCALL_OPENAT,
    SYSCALL_POLL,
    SYSCALL_PPOLL,
    SYSCALL_RECVFROM,
    SYSCALL_RECVMSG,
    SYSCALL_RESTART,
    SYSCALL_SELECT, /* and pselect6 */
    SYSCALL_WRITE,
} SyscallId;

/* What a call does, and what a stop does to it. */
typedef enum {
    CALL_RESUMES = 1 << 0,         /* the kernel can take it up again, with the same deadline */
    CALL_RESUMES_ON_PIPE = 1 << 1, /* the same, but only on a pipe or an inotify descriptor */
    CALL_FAILS = 1 << 2,           /* it may fail with EINTR, and is safe to make again */
    CALL_FALLS_SHORT = 1 << 3,     /* it may return having done part of its work */
    CALL_TAKES_FD = 1 << 4,        /* args[0] is a descriptor */
    CALL_READS = 1 << 5,           /* it is read, or one of its variants */
    CALL_COPIES = 1 << 6,          /* from one descriptor to another, inside the kernel */
} CallTraits;

enum { SYSCALL_ARG_COUNT = 6, SYSCALL_NAME_SIZE = 32, SYSCALL_CODE_SIZE = 7 };

/* All zeros stands for no call. */
typedef struct {
    SyscallId id;
    CallTraits traits;
    char name[SYSCALL_NAME_SIZE];
    uint64_t args[SYSCALL_ARG_COUNT];
    uint64_t size;    /* the bytes that it asks to move; 0 if its arguments do not say */
    bool narrow_time; /* its seconds take 32 bits */
} Syscall;

#define ARGUMENT_UNKNOWN UINT64_MAX

/* Both work like memory_read. */
typedef struct {
    size_t (*code)(void *context, uint64_t address, void *out, size_t size);
    size_t (*stack)(void *context, uint64_t address, void *out, size_t size);
    void *context;
} FrameReader;

Syscall syscall_named(const char *name, const uint64_t args[static SYSCALL_ARG_COUNT]);
/* A negative number is no call. Some calls keep their arguments in `memory`, which may be NULL. */
Syscall syscall_numbered(const Arch *arch, int64_t number,
                         const uint64_t args[static SYSCALL_ARG_COUNT], const FrameReader *memory);
/* By the registers of a thread that is entering it. */
Syscall syscall_in(const Arch *arch, int64_t number, const Registers *registers,
                   const FrameReader *memory);

enum { MAX_TIME_SIZE = 16 };

/* A timespec among the call's arguments. */
static inline size_t syscall_time_size(const Syscall *call)
{
    return call->narrow_time ? MAX_TIME_SIZE / 2 : MAX_TIME_SIZE;
}

struct timespec syscall_time(const Syscall *call, const void *bytes);

/* ---- Machine code. It is untrusted, and every answer may be "unknown". ---- */

typedef enum {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, /* to the target, or to the next instruction */
    FLOW_JUMP,
    FLOW_RETURN,
    FLOW_TRAP, /* nothing runs after it */
} ControlFlow;

typedef struct {
    unsigned size;
    ControlFlow flow;
    uint64_t target;    /* of a call, branch or jump; 0 if it is indirect */
    uint64_t reference; /* a fixed address that it reads, writes, computes or indexes; or 0 */
    bool padding;
    bool takes_page; /* it computes only the upper part of an address; a later one adds the rest */
} Instruction;

/* The number base + (index << shift) + offset, or the memory there. With REGISTER_PC as its base,
 * `offset` is an address as the instruction's own is counted. */
typedef struct {
    int64_t offset;
    int8_t base, index;
    uint8_t size; /* in bytes; 0 if there is no such operand */
    bool in_memory;
    bool opaque; /* it involves other registers than the general ones */
    uint8_t shift;
    bool signed_index;
} CodeOperand;

/* Flipping the lowest bit gives the opposite. Signed and unsigned are not told apart. */
typedef enum {
    IF_EQUAL = 2,
    IF_UNEQUAL,
    IF_LESS,
    IF_AT_LEAST,
    IF_GREATER,
    IF_AT_MOST,
} BranchCondition;

/* What an instruction does to integers, as far as counters and jump tables need it. */
typedef struct {
    enum {
        OPERATION_OTHER, /* `to` gets a value that is not followed */
        OPERATION_COPY,
        OPERATION_ADD,
        OPERATION_SUBTRACT,
        OPERATION_AND,
        OPERATION_COMPARE, /* of `to` with `from` */
        OPERATION_INSERT,  /* the constant `from` replaces 16 bits of `to`, from its shift on */
    } kind;
    CodeOperand to, from;
    RegisterSet written;       /* `to` included; for a call, what the instruction itself writes */
    BranchCondition condition; /* of a branch, on the last comparison or sum; 0 if it is another */
    int8_t stepped;            /* a register to which a load or store adds `step`, after all else */
    int16_t step;
    bool sets_flags;
    bool packed; /* it works on several numbers at once */
} Operation;

/* Capstone is loaded when the first instruction is decoded. Whether that has failed. */
bool decoder_is_missing(void);

enum { CODE_WINDOW_REACH = 24 };

/* The code around an address, which is at bytes[CODE_WINDOW_REACH]. Zeros where there is none. */
typedef struct {
    uint8_t bytes[2 * CODE_WINDOW_REACH];
} CodeWindow;

typedef enum {
    CODE_FOLLOWS_CALL = 1 << 0,
    CODE_ENDS_SIGNAL = 1 << 1,  /* the trampoline that a handler returns to */
    CODE_ENDS_THREAD = 1 << 2,  /* a musl thread's first function returns here */
    CODE_ENDS_FIBER = 1 << 3,   /* so does that of makecontext or Boost.Context, with no call */
    CODE_LEAVES_CLONE = 1 << 4, /* both the parent and the new thread run it */
    /* A JIT's last instructions: the stack holds only the return address, or the frame pointer too.
     */
    CODE_HAS_LEFT_FRAME = 1 << 5,
    CODE_LEAVES_FRAME = 1 << 6,
} CodeTraits;

/* How far the frame pointer lies above the stack pointer when the function in `code` is about to
 * run the instruction at offset `pc`. Fails unless that is the same on every path. */
bool arch_frame_size(const Arch *arch, const uint8_t *code, size_t size, size_t pc,
                     uint64_t *frame_size);

/* Follows the code from a frame's pc to a return, which needs neither a table nor the function's
 * start, and gives the registers after that return. */
bool arch_follow_to_return(const Arch *arch, const FrameReader *reader, const Registers *frame,
                           bool after_call, Registers *caller);

/* ---- The description ---- */

/* A thread, as the kernel's NT_PRSTATUS register set shows it. */
typedef struct {
    Registers registers;
    uint64_t thread_pointer;
    Syscall call;
    int64_t result; /* of that call */
} ThreadStatus;

/* Results that only a tracer or a core shows. All make the call again, but unlike the first two,
 * the last two still become EINTR if a signal handler runs. */
enum { ERESTARTSYS = 512, ERESTARTNOINTR = 513, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

/* Whether the thread was woken from a call. */
bool status_is_interrupted(const ThreadStatus *status);

/* For a kernel that winds an interrupted call back before it shows the thread, and then no longer
 * says that there was one. Its result is ERESTARTSYS. Any other call has lost its first argument.
 */
typedef struct {
    unsigned call_size; /* of the instruction */
    /* Changes pc and that argument in an NT_PRSTATUS register set. */
    void (*move)(uint64_t *prstatus, uint64_t pc, uint64_t first_argument);
    /* Whether running this instruction would leave all but pc as it is. */
    bool (*is_idle)(const uint8_t *code, const Registers *registers);
} Rewinding;

/* Where a JVM keeps things, as words below a frame pointer. */
typedef struct {
    int bytecode_register, stack_register; /* the interpreter's place, and its operands' top */
    unsigned locals, call_wrapper;
} JvmConvention;

typedef struct InstructionEffect InstructionEffect;

struct Arch {
    const char *name;
    unsigned elf_class, elf_machine;
    unsigned got_relocation; /* the type that fills a GOT slot with a variable's address */
    unsigned word_size;
    const Arch *compatible; /* the 32-bit CPU whose programs it runs too; or NULL */

    /* The calling convention. */
    int register_count;
    const uint8_t *dwarf_numbers; /* of each general register */
    unsigned first_vector;        /* DWARF's number for it */
    RegisterSet callee_saved;
    int arguments[SYSCALL_ARG_COUNT]; /* for a function's first integers; or REGISTER_NONE */
    const int *go_arguments;          /* the same for Go, up to REGISTER_NONE */
    unsigned go_vectors;              /* how many floating-point arguments it passes in registers */
    JvmConvention jvm;
    unsigned red_zone;       /* bytes below the stack pointer that a leaf function may use */
    unsigned pushed_by_call; /* bytes */
    /* Where a call leaves the return address instead, or REGISTER_NONE. A function then saves it
     * beside the frame pointer, anywhere in its frame, and may sign it in its upper bits. */
    int link_register;

    /* System calls. */
    unsigned audit_arch;              /* the kernel's name for this table of calls */
    const char *const *syscall_names; /* by number; there are gaps */
    size_t syscall_count;
    int syscall_arguments[SYSCALL_ARG_COUNT], syscall_number, syscall_result; /* registers */
    size_t result_offset;       /* for PTRACE_POKEUSER */
    const Rewinding *rewinding; /* instead; or NULL */
    /* Gives a call its usual name and arguments. NULL if all have them. */
    Syscall (*translate_call)(const char *name, const uint64_t *args, const FrameReader *memory);
    /* Whether the code ends in a call from this table. Its number is that which the code has just
     * loaded, or -1: good enough to be careful by, not to show. */
    bool (*ends_in_syscall)(const uint8_t code[static SYSCALL_CODE_SIZE], int64_t *number);

    /* The kernel's layouts. read_status fails for a thread that runs another CPU's code. */
    bool (*read_status)(Cursor prstatus, const FrameReader *memory, ThreadStatus *status);
    unsigned thread_pointer_set; /* the register set that starts with it; 0 if that is the same */
    unsigned vector_set;
    void (*read_vectors)(Cursor set, VectorRegisters *vectors);
    uint64_t perf_mask; /* for sample_regs_user */
    Registers (*read_perf_sample)(Cursor *sample);
    /* From the signal frame of a trampoline that has no table, and whose stack pointer is `sp`. */
    bool (*read_signal_frame)(const FrameReader *reader, uint64_t sp, Registers *interrupted);
    /* If the stack at `address` is an alternate signal stack: the stack pointer of the code that
     * the signal interrupted. Otherwise 0. */
    uint64_t (*interrupted_sp)(const void *stack, size_t size, uint64_t address);

    /* The instruction at the start of `code`, which is loaded at `address`. */
    bool (*decode_operation)(const uint8_t *code, size_t size, uint64_t address,
                             Instruction *instruction, Operation *operation);
    /* Appends to `targets` the uint64_t that calls and loads of an address seem to refer to. It is
     * quick, does not know where instructions start, and is good only for counting. */
    void (*skim)(const uint8_t *code, size_t size, uint64_t address, GArray *targets);
    CodeTraits (*recognize)(const CodeWindow *window);
    /* The slot that the code jumps through, if it does nothing else, as a PLT entry; or 0. */
    uint64_t (*stub_slot)(const uint8_t *code, size_t size, uint64_t address, uint64_t got);
    bool (*effect)(const uint8_t *code, size_t size, uint64_t address, InstructionEffect *effect);
};

static inline bool arch_has_link(const Arch *arch)
{
    return arch->link_register != REGISTER_NONE;
}

static inline bool arch_decode(const Arch *arch, const uint8_t *code, size_t size, uint64_t address,
                               Instruction *instruction)
{
    Operation operation;
    return arch->decode_operation(code, size, address, instruction, &operation);
}

/* By the first bytes of an ELF file. NULL if its CPU has no description. */
const Arch *arch_of_elf(const void *header, size_t size);

/* The CPU that pausesample itself was built for. */
const Arch *arch_native(void);
