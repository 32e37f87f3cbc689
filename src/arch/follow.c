/* Leaves a function that has no unwind table, as in musl, by doing on paper what it will do: every
 * path from pc to a `ret` takes the frame down in the same way. */
#include "pausesample/prologue.h"

#include "instruction.h"

enum { WORD = 8, MAX_STEPS = 4000, MAX_FORKS = 64, MAX_PUSHES = 12, LONGEST_INSTRUCTION = 15 };

/* From the numbers in machine code to DWARF's. */
static const unsigned DWARF_NUMBER[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

/* A push that has not really happened, so that the copy of the stack does not show it. */
typedef struct {
    uint64_t address, value;
    bool known;
} Push;

typedef struct {
    Registers registers;
    Push pushes[MAX_PUSHES];
    unsigned push_count;
    bool passed_call;
} CodePath;

typedef struct {
    ReadBytes *read_code, *read_stack;
    void *context;
    GHashTable *visited;
    CodePath forks[MAX_FORKS];
    unsigned fork_count;
} ReturnSearch;

static void assign(CodePath *path, int number, bool known, uint64_t value)
{
    registers_set(&path->registers, DWARF_NUMBER[number], value);
    if (!known)
        path->registers.known &= ~(1U << DWARF_NUMBER[number]);
}

static bool fetch(const CodePath *path, int number, uint64_t *value)
{
    *value = 0;
    return number >= 0 && registers_get(&path->registers, DWARF_NUMBER[number], value);
}

static const Push *pushed_at(const CodePath *path, uint64_t address)
{
    for (unsigned i = path->push_count; i-- > 0;)
        if (path->pushes[i].address == address)
            return &path->pushes[i];
    return NULL;
}

static bool push(CodePath *path, int number)
{
    uint64_t sp, value;
    bool known = fetch(path, number, &value);
    if (!fetch(path, RSP, &sp) || path->push_count == MAX_PUSHES)
        return path->push_count < MAX_PUSHES;
    path->pushes[path->push_count++] = (Push){sp - WORD, value, known};
    assign(path, RSP, true, sp - WORD);
    return true;
}

static void pop(const ReturnSearch *search, CodePath *path, int number)
{
    uint64_t sp, value = 0;
    bool has_sp = fetch(path, RSP, &sp);
    const Push *pushed = pushed_at(path, sp);
    bool known =
        pushed ? pushed->known : search->read_stack(search->context, sp, &value, WORD) == WORD;
    assign(path, RSP, has_sp, sp + WORD);
    if (number >= 0)
        assign(path, number, has_sp && known, pushed ? pushed->value : value);
}

static void write_register(CodePath *path, const Instruction *instruction, int number)
{
    enum { ADD = 0, AND = 4, SUB = 5 };
    uint64_t value, operand = instruction->immediate;
    bool known = false;
    if (instruction_is_wide(instruction, 0x81) || instruction_is_wide(instruction, 0x83)) {
        int operation = instruction->reg & 7;
        known = fetch(path, number, &value) &&
                (operation == ADD || operation == AND || operation == SUB);
        value = operation == ADD   ? value + operand
                : operation == SUB ? value - operand
                                   : value & operand;
    } else {
        int source = instruction_source(instruction);
        known = fetch(path, source == RSP || source == RBP ? source : -1, &value);
        value += instruction->displacement;
    }
    assign(path, number, known, value);
}

static bool execute(const ReturnSearch *search, CodePath *path, const Instruction *instruction)
{
    uint64_t fp;
    int variant = instruction->reg & 7;
    switch (instruction->map == MAP_ONE_BYTE ? instruction->opcode : -1) {
    case 0x50 ... 0x57:
        return push(path, instruction_opcode_register(instruction));
    case 0x68:
    case 0x6a:
    case 0x9c:
        return push(path, -1);
    case 0x58 ... 0x5f:
        pop(search, path, instruction_opcode_register(instruction));
        return true;
    case 0x8f:
    case 0x9d:
        pop(search, path, instruction_destination(instruction));
        return true;
    case 0xc9: { /* leave */
        bool known = fetch(path, RBP, &fp);
        assign(path, RSP, known, fp);
        pop(search, path, RBP);
        return true;
    }
    case 0xe8:
        path->passed_call = true;
        return true;
    case 0xff:
        path->passed_call |= variant == 2;
        if (variant == 6)
            return push(path, -1);
        break;
    default:
        break;
    }
    if (instruction_destination(instruction) >= 0)
        write_register(path, instruction, instruction_destination(instruction));
    return true;
}

/* A path that runs on past a call which never returns is in the next function by mistake. Its
 * `ret` then finds the stack aligned as for a call, not as for a return. */
static bool take_return(const ReturnSearch *search, CodePath *path)
{
    uint64_t sp, pc;
    if (!fetch(path, RSP, &sp) || (path->passed_call && sp % 16 != WORD) || pushed_at(path, sp) ||
        search->read_stack(search->context, sp, &pc, WORD) != WORD)
        return false;
    path->registers.known &= ARCH_CALLEE_SAVED;
    registers_set(&path->registers, ARCH_SP, sp + WORD);
    registers_set(&path->registers, ARCH_PC, pc);
    return true;
}

/* A `ret`, or a tail call through the GOT: jmp *offset(%rip) */
static bool leaves_function(const Instruction *instruction, const uint8_t *code)
{
    return instruction->map == MAP_ONE_BYTE &&
           (instruction->opcode == 0xc3 ||
            (instruction->opcode == 0xff && instruction->length >= 6 &&
             code[instruction->length - 6] == 0xff && code[instruction->length - 5] == 0x25));
}

static bool follow_path(ReturnSearch *search, CodePath *path)
{
    uint64_t *pc = &path->registers.value[ARCH_PC];
    while (g_hash_table_size(search->visited) < MAX_STEPS &&
           g_hash_table_add(search->visited, GSIZE_TO_POINTER(*pc))) {
        uint8_t code[LONGEST_INSTRUCTION];
        Instruction instruction;
        size_t size = search->read_code(search->context, *pc, code, sizeof code);
        if (!instruction_decode(code, size, &instruction) || !execute(search, path, &instruction))
            return false;
        Control control = instruction_control(&instruction);
        if (control == STOPS || control == SWITCHES)
            return leaves_function(&instruction, code) && take_return(search, path);
        *pc += instruction.length;
        if (control == BRANCHES && search->fork_count < MAX_FORKS) {
            CodePath *fork = &search->forks[search->fork_count++];
            *fork = *path;
            fork->registers.value[ARCH_PC] += instruction.immediate;
        }
        if (control == JUMPS)
            *pc += instruction.immediate;
    }
    return false;
}

bool code_follow_to_return(const Registers *frame, bool after_call, ReadBytes *read_code,
                           ReadBytes *read_stack, void *context, Registers *caller)
{
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    g_autofree ReturnSearch *search = g_new(ReturnSearch, 1);
    search->read_code = read_code;
    search->read_stack = read_stack;
    search->context = context;
    search->visited = visited;
    /* pc may be just past a call that never returns. */
    search->forks[0] = (CodePath){*frame, .passed_call = after_call};
    for (search->fork_count = 1; search->fork_count > 0;) {
        CodePath path = search->forks[--search->fork_count];
        if (follow_path(search, &path)) {
            *caller = path.registers;
            return true;
        }
    }
    return false;
}
