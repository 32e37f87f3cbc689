/* Leaves a function that has no unwind table, as in musl, by doing on paper what it will do: every
 * path from pc to a `ret` takes the frame down in the same way. */
#include "x86_64.h"

enum { MAX_STEPS = 4000, MAX_FORKS = 64, MAX_PUSHES = 12 };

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
    const FrameReader *reader;
    GHashTable *visited;
    CodePath forks[MAX_FORKS];
    unsigned fork_count;
} ReturnSearch;

static void assign(CodePath *path, int index, bool known, uint64_t value)
{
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
    return search->reader->stack(search->reader->context, address, word, WORD) == WORD;
}

static const Push *pushed_at(const CodePath *path, uint64_t address)
{
    for (unsigned i = path->push_count; i-- > 0;)
        if (path->pushes[i].address == address)
            return &path->pushes[i];
    return NULL;
}

static bool push(CodePath *path, int index)
{
    uint64_t sp, value;
    bool known = fetch(path, index, &value);
    if (!fetch(path, RSP, &sp) || path->push_count == MAX_PUSHES)
        return path->push_count < MAX_PUSHES;
    path->pushes[path->push_count++] = (Push){sp - WORD, value, known};
    assign(path, RSP, true, sp - WORD);
    return true;
}

static void pop(const ReturnSearch *search, CodePath *path, int index)
{
    uint64_t sp, value = 0;
    bool has_sp = fetch(path, RSP, &sp);
    const Push *pushed = pushed_at(path, sp);
    bool known = pushed ? pushed->known : read_slot(search, sp, &value);
    assign(path, RSP, has_sp, sp + WORD);
    if (index != REGISTER_NONE)
        assign(path, index, has_sp && known, pushed ? pushed->value : value);
}

static bool execute(const ReturnSearch *search, CodePath *path, const Effect *effect)
{
    uint64_t value;
    int source = effect->kind == EFFECT_LEAVE ? RBP : effect->source;
    /* A call may have changed any other source. */
    bool known = fetch(path, source, &value) &&
                 (source == RSP || source == RBP || source == effect->destination);
    path->passed_call |= effect->instruction.flow == FLOW_CALL;
    switch (effect->kind) {
    case EFFECT_PUSH:
        return push(path, source);
    case EFFECT_POP:
        pop(search, path, effect->destination);
        break;
    case EFFECT_LEAVE:
        assign(path, RSP, known, value);
        pop(search, path, RBP);
        break;
    case EFFECT_ADD:
        assign(path, effect->destination, known, value + effect->amount);
        break;
    case EFFECT_AND:
        assign(path, effect->destination, known, value & effect->amount);
        break;
    case EFFECT_OTHER:
        path->registers.known &= ~effect->written;
        break;
    }
    return true;
}

/* A path that runs on past a call which never returns is in the next function by mistake. Its
 * `ret` then finds the stack aligned as for a call, not as for a return. */
static bool take_return(const ReturnSearch *search, CodePath *path)
{
    uint64_t sp, pc;
    if (!fetch(path, RSP, &sp) || (path->passed_call && sp % 16 != WORD) || pushed_at(path, sp) ||
        !read_slot(search, sp, &pc))
        return false;
    path->registers.known &= X86_64.callee_saved;
    registers_set(&path->registers, RSP, sp + WORD);
    registers_set(&path->registers, RIP, pc);
    return true;
}

static bool follow_path(ReturnSearch *search, CodePath *path)
{
    uint64_t *pc = &path->registers.pc;
    while (g_hash_table_size(search->visited) < MAX_STEPS &&
           g_hash_table_add(search->visited, GSIZE_TO_POINTER(*pc))) {
        uint8_t code[LONGEST_INSTRUCTION];
        Effect effect;
        size_t size = search->reader->code(search->reader->context, *pc, code, sizeof code);
        if (!x86_64_effect(code, size, *pc, &effect) || !execute(search, path, &effect))
            return false;
        Instruction next = effect.instruction;
        if (next.flow == FLOW_RETURN || next.flow == FLOW_TRAP)
            return next.flow == FLOW_RETURN && !effect.amount && take_return(search, path);
        if (next.flow == FLOW_JUMP && !next.target) /* through the GOT it is a tail call */
            return effect.through_slot && take_return(search, path);
        *pc = next.flow == FLOW_JUMP ? next.target : *pc + next.size;
        if (next.flow == FLOW_BRANCH && search->fork_count < MAX_FORKS) {
            CodePath *fork = &search->forks[search->fork_count++];
            *fork = *path;
            fork->registers.pc = next.target;
        }
    }
    return false;
}

bool x86_64_follow_to_return(const FrameReader *reader, const Registers *frame, bool after_call,
                             Registers *caller)
{
    g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
    g_autofree ReturnSearch *search = g_new(ReturnSearch, 1);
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
