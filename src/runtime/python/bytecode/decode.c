/* From bytes to instructions, with the edges between them and the depth of the stack. */
#include "bytecode.h"
#include "runtime/python/lines.h"

enum { UNIT = 2, OLD_EXCEPTION_SLOTS = 6 };
enum { MAX_INSTRUCTIONS = 1 << 15, MAX_DEPTH = 1 << 16, MAX_ARGUMENT = 1 << 22 };

typedef enum { TARGET_NONE, TARGET_ABSOLUTE, TARGET_FORWARD, TARGET_BACKWARD } OpTarget;
typedef enum {
    COUNT_ARGUMENT,
    COUNT_BIT_0,
    COUNT_BIT_2,
    COUNT_FLAGS,
    COUNT_IS_3,
    COUNT_BYTES
} OpCount;

/* Its effect on the stack is `effect` plus `factor` times what `count` makes of its argument. */
typedef struct {
    uint8_t role, target, caches;
    int16_t effect_on_jump, effect, factor;
    uint8_t count;
} OpKind;

typedef struct {
    unsigned minor;
    uint8_t operators[32];
    OpKind kinds[96];
    uint8_t kind_of[256];
} Opcodes;

static const Opcodes OPCODES[] = {
#include "opcodes.inc"
};

static int effect_of(const OpKind *kind, int argument)
{
    const int counts[] = {
        [COUNT_ARGUMENT] = argument,       [COUNT_BIT_0] = argument & 1,
        [COUNT_BIT_2] = argument >> 2 & 1, [COUNT_FLAGS] = __builtin_popcount(argument & 15),
        [COUNT_IS_3] = argument == 3,      [COUNT_BYTES] = (argument & 255) + (argument >> 8),
    };
    return kind->effect + kind->factor * counts[kind->count];
}

/* Each unit has an entry that starts with its opcode. From 3.13.2 the size of an entry comes first;
 * before, it is 2, and the first opcode is 0 because no line starts there. */
static uint8_t hidden_opcode(Cursor table, size_t unit)
{
    size_t entry_size = table.left > 0 ? table.next[0] : 0;
    size_t at = entry_size ? 1 + unit * entry_size : unit * 2;
    return at < table.left ? table.next[at] : 0;
}

static const OpKind *kind_at(const Opcodes *opcodes, const BytecodeParts *parts, int offset)
{
    const OpKind *kind = &opcodes->kinds[opcodes->kind_of[parts->code.next[offset]]];
    if (kind->role == OP_HIDDEN_BY_LINE)
        kind = &opcodes->kinds[opcodes->kind_of[hidden_opcode(parts->hidden, offset / UNIT)]];
    return kind;
}

/* As an offset. */
static int target_of(unsigned minor, const OpKind *kind, int argument, int next)
{
    int distance = minor >= 10 ? UNIT * argument : argument;
    return kind->target == TARGET_ABSOLUTE   ? distance
           : kind->target == TARGET_FORWARD  ? next + distance
           : kind->target == TARGET_BACKWARD ? next - distance
                                             : NOWHERE;
}

static OpRole role_of_opcode(const Opcodes *opcodes, const OpKind *kind, unsigned argument)
{
    if (kind->role != OP_OPERATOR)
        return kind->role;
    return argument < sizeof opcodes->operators ? opcodes->operators[argument] ?: OP_PLAIN
                                                : OP_PLAIN;
}

static bool decode(Bytecode *bytecode, const Opcodes *opcodes, const BytecodeParts *parts)
{
    LineTable lines = line_table(parts->minor, parts->lines, parts->first_line);
    for (int offset = 0, start = 0, argument = 0; offset + UNIT <= (int)parts->code.left;) {
        const OpKind *kind = kind_at(opcodes, parts, offset);
        argument = argument << 8 | parts->code.next[offset + 1];
        if (kind->role == OP_UNKNOWN || argument >= MAX_ARGUMENT ||
            bytecode->count == MAX_INSTRUCTIONS)
            return false;
        int line = line_table_seek(&lines, offset);
        offset += UNIT * (1 + kind->caches);
        if (kind->role == OP_PREFIX)
            continue;
        bytecode->instructions[bytecode->count++] = (PythonOp){
            .offset = start,
            .line = line,
            .argument = argument,
            .target = target_of(parts->minor, kind, argument, offset),
            .handler = NOWHERE,
            .effect = effect_of(kind, argument),
            .effect_on_jump = kind->effect_on_jump,
            .depth = NOWHERE,
            .loop = NOWHERE,
            .role = role_of_opcode(opcodes, kind, argument),
        };
        start = offset;
        argument = 0;
    }
    return bytecode->count > 0;
}

const PythonOp *bytecode_at(const Bytecode *bytecode, int64_t offset)
{
    int low = 0, high = bytecode->count;
    while (low < high) {
        int middle = (low + high) / 2;
        if (bytecode->instructions[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? &bytecode->instructions[low - 1] : NULL;
}

static int index_at(const Bytecode *bytecode, int64_t offset)
{
    const PythonOp *found = bytecode_at(bytecode, offset);
    return found ? (int)(found - bytecode->instructions) : NOWHERE;
}

/* Before 3.11, an instruction opens each protected block, which reaches up to its handler. */
static void link_jumps(Bytecode *bytecode)
{
    PythonOp *all = bytecode->instructions;
    for (int i = 0; i < bytecode->count; i++) {
        all[i].target = index_at(bytecode, all[i].target);
        for (int j = i + 1; (all[i].role == OP_TRY || all[i].role == OP_WITH) && j < all[i].target;)
            all[j++].handler = all[i].target;
    }
}

/* Six bits a byte, most first. */
static int take_number(Cursor *table)
{
    unsigned number = 0;
    for (uint8_t byte = 0x40; byte & 0x40;) {
        cursor_copy(table, &byte, 1);
        number = number << 6 | (byte & 0x3f);
    }
    return (int)MIN(number, MAX_ARGUMENT);
}

/* From 3.11, a table in the order of the code. It gives the handlers their depths too. */
static void link_handlers(Bytecode *bytecode, Cursor table)
{
    PythonOp *all = bytecode->instructions;
    for (int i = 0; table.left > 0;) {
        int start = UNIT * take_number(&table), end = start + UNIT * take_number(&table);
        int handler = index_at(bytecode, (int64_t)UNIT * take_number(&table));
        int depth_and_flag = take_number(&table), depth = depth_and_flag >> 1;
        all[handler].depth = depth + (depth_and_flag & 1) + 1;
        for (; i < bytecode->count && all[i].offset < end; i++) {
            if (all[i].offset >= start) {
                all[i].handler = handler;
                all[i].kept_depth = depth;
            }
        }
    }
}

/* False if paths disagree. */
static bool reach(Bytecode *bytecode, int index, int depth, GArray *pending)
{
    if (index == NOWHERE || index == bytecode->count)
        return true;
    PythonOp *instruction = &bytecode->instructions[index];
    if (instruction->depth == NOWHERE) {
        instruction->depth = depth;
        g_array_append_val(pending, index);
    }
    return depth >= 0 && depth < MAX_DEPTH && instruction->depth == depth;
}

static bool find_depths(Bytecode *bytecode)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(int));
    for (int i = 0; i < bytecode->count; i++)
        if (bytecode->instructions[i].depth != NOWHERE)
            g_array_append_val(pending, i);
    bool agreed = reach(bytecode, 0, 0, pending);
    for (unsigned next = 0; agreed && next < pending->len; next++) {
        int index = g_array_index(pending, int, next);
        const PythonOp *at = &bytecode->instructions[index];
        if (at->role != OP_BEGIN_FINALLY)
            agreed &= reach(bytecode, at->target, at->depth + at->effect_on_jump, pending);
        if (falls_through(at))
            agreed &= reach(bytecode, index + 1, at->depth + at->effect, pending);
    }
    return agreed;
}

/* In 3.8 one copy of a `finally` block serves all ways into it, which push from 1 to 6 values. */
static void mark_finally(Bytecode *bytecode, int first)
{
    PythonOp *all = bytecode->instructions;
    for (int i = first; i < bytecode->count; i++) {
        all[i].depth_varies = true;
        if (all[i].role == OP_END_FINALLY && all[i].depth == all[first].depth)
            break;
    }
}

static void finish_old_blocks(Bytecode *bytecode)
{
    for (int i = 0; i < bytecode->count; i++) {
        PythonOp *at = &bytecode->instructions[i];
        if (at->handler != NOWHERE)
            at->kept_depth = bytecode->instructions[at->handler].depth - OLD_EXCEPTION_SLOTS;
        if (at->role == OP_BEGIN_FINALLY) {
            mark_finally(bytecode, at->target != NOWHERE ? at->target : i + 1);
            at->target = NOWHERE; /* it comes back */
        }
    }
}

Bytecode *bytecode_read(const BytecodeParts *parts)
{
    Bytecode *bytecode = g_new(Bytecode, 1);
    *bytecode = (Bytecode){.instructions = g_new(PythonOp, parts->code.left / UNIT),
                           .loops = g_array_new(FALSE, FALSE, sizeof(PythonLoop))};
    size_t row = parts->minor - OPCODES[0].minor;
    bool sound = row < G_N_ELEMENTS(OPCODES) && decode(bytecode, &OPCODES[row], parts);
    if (sound) {
        link_jumps(bytecode);
        link_handlers(bytecode, parts->handlers);
        sound = find_depths(bytecode);
    }
    bytecode->count = sound ? bytecode->count : 0;
    bytecode->instructions = g_renew(PythonOp, bytecode->instructions, bytecode->count);
    if (parts->minor <= 10)
        finish_old_blocks(bytecode);
    bytecode_find_loops(bytecode, parts->minor);
    return bytecode;
}

void bytecode_free(Bytecode *bytecode)
{
    g_array_unref(bytecode->loops);
    g_free(bytecode->instructions);
    g_free(bytecode);
}
