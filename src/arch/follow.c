/* Leaves a function that has no unwind table, as in musl, by doing on paper what it will do: every
 * path from pc to a return takes the frame down in the same way. */
#include "effect.h"

enum { MAX_STEPS = 4000, MAX_FORKS = 64, MAX_STORES = 24, STACK_ALIGNMENT = 16 };

/* A store that has not really happened, so that the copy of the stack does not show it. */
typedef struct {
    uint64_t address, value;
    bool known;
} PaperStore;

typedef struct {
    Registers registers;
    PaperStore stores[MAX_STORES];
    unsigned store_count;
    bool passed_call;
} CodePath;

typedef struct {
    const Arch *arch;
    const FrameReader *reader;
    GHashTable *visited;
    CodePath forks[MAX_FORKS];
    unsigned fork_count;
} ReturnSearch;

static void assign(CodePath *path, int index, bool known, uint64_t value)
{
    if (index == REGISTER_NONE)
        return;
    registers_set(&path->registers, index, value);
    if (!known)
        path->registers.known &= ~REGISTER_BIT(index);
}

static bool fetch(const CodePath *path, int index, uint64_t *value)
{
    *value = 0;
    return registers_get(&path->registers, index, value);
}

static bool read_slot(const ReturnSearch *search, uint64_t address, uint64_t *word)
{
    size_t size = search->arch->word_size;
    *word = 0;
    return search->reader->stack(search->reader->context, address, word, size) == size;
}

static PaperStore *stored_at(CodePath *path, uint64_t address)
{
    for (unsigned i = 0; i < path->store_count; i++)
        if (path->stores[i].address == address)
            return &path->stores[i];
    return NULL;
}

static bool store(CodePath *path, uint64_t address, int index)
{
    PaperStore *slot = stored_at(path, address);
    if (!slot && path->store_count == MAX_STORES)
        return false;
    slot = slot ?: &path->stores[path->store_count++];
    slot->address = address;
    slot->known = fetch(path, index, &slot->value);
    return true;
}

static bool load(const ReturnSearch *search, CodePath *path, uint64_t address, uint64_t *value)
{
    const PaperStore *stored = stored_at(path, address);
    *value = stored ? stored->value : 0;
    return stored ? stored->known : read_slot(search, address, value);
}

static bool transfer(const ReturnSearch *search, CodePath *path, const RegisterTransfer *step)
{
    uint64_t value;
    bool known = fetch(path, step->base, &value);
    value = step->kind == TRANSFER_AND ? value & step->amount : value + step->amount;
    if (step->kind == TRANSFER_STORE)
        return !known || store(path, value, step->target);
    if (step->kind == TRANSFER_LOAD)
        known = known && load(search, path, value, &value);
    assign(path, step->target, known, value);
    return true;
}

static bool execute(const ReturnSearch *search, CodePath *path, const InstructionEffect *effect)
{
    for (unsigned i = 0; i < effect->transfer_count; i++)
        if (!transfer(search, path, &effect->transfers[i]))
            return false;
    path->registers.known &= ~effect->lost;
    if (effect->instruction.flow == FLOW_CALL) {
        path->passed_call = true;
        path->registers.known &= search->arch->callee_saved | PC_AND_SP;
    }
    return true;
}

/* A path that runs on past a call which never returns is in the next function by mistake. Its
 * return then finds the link register lost, or the stack aligned as for a call. */
static bool take_return(const ReturnSearch *search, CodePath *path)
{
    const Arch *arch = search->arch;
    uint64_t sp, pc;
    if (!fetch(path, REGISTER_SP, &sp) ||
        (path->passed_call && (sp + arch->pushed_by_call) % STACK_ALIGNMENT != 0) ||
        !(arch_has_link(arch) ? fetch(path, arch->link_register, &pc)
                              : !stored_at(path, sp) && read_slot(search, sp, &pc)))
        return false;
    path->registers.known &= arch->callee_saved;
    registers_set(&path->registers, REGISTER_SP, sp + arch->pushed_by_call);
    registers_set(&path->registers, REGISTER_PC, pc);
    return true;
}

static bool follow_path(ReturnSearch *search, CodePath *path)
{
    uint64_t *pc = &path->registers.pc;
    while (g_hash_table_size(search->visited) < MAX_STEPS &&
           g_hash_table_add(search->visited, GSIZE_TO_POINTER(*pc))) {
        uint8_t code[LONGEST_INSTRUCTION];
        InstructionEffect effect;
        size_t size = search->reader->code(search->reader->context, *pc, code, sizeof code);
        if (!search->arch->effect(code, size, *pc, &effect) || !execute(search, path, &effect))
            return false;
        Instruction next = effect.instruction;
        if (next.flow == FLOW_RETURN || next.flow == FLOW_TRAP ||
            (next.flow == FLOW_JUMP && !next.target))
            return effect.returns && take_return(search, path);
        *pc = next.flow == FLOW_JUMP ? next.target : *pc + next.size;
        if (next.flow == FLOW_BRANCH && search->fork_count < MAX_FORKS) {
            CodePath *fork = &search->forks[search->fork_count++];
            *fork = *path;
            fork->registers.pc = next.target;
        }
    }
    return false;
}

bool arch_follow_to_return(const Arch *arch, const FrameReader *reader, const Registers *frame,
                           bool after_call, Registers *caller)
{
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    g_autofree ReturnSearch *search = g_new(ReturnSearch, 1);
    search->arch = arch;
    search->reader = reader;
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
