/* Which code belongs to a function, and whether a call comes back. */
#include "graph.h"

#include <string.h>

enum { MAX_PIECES = 16, MAX_CALLEE_BYTES = 4096, STUB_BYTES = 16 };

/* Gives an instruction that completes an address its reference. `pages` has, for each register,
 * one more than the upper part that the code above has left in it, since that may be 0. */
static void join_address(Decoded *at, uint64_t pages[static MAX_REGISTERS])
{
    const Operation *operation = &at->operation;
    const CodeOperand *from = &operation->from;
    bool adds = operation->kind == OPERATION_ADD && from->base == REGISTER_NONE && !from->in_memory;
    int base = adds ? operation->to.base : from->base;
    if (base > REGISTER_PC && pages[base] && from->index == REGISTER_NONE &&
        (adds || from->in_memory || (operation->kind == OPERATION_COPY && from->offset)))
        at->instruction.reference = pages[base] - 1 + from->offset;
    for (RegisterSet rest = operation->written; rest; rest &= rest - 1)
        pages[__builtin_ctzll(rest)] = at->instruction.takes_page ? from->offset + 1 : 0;
}

/* Decodes from `start` to `end`, or up to the first instruction that is `enough`. */
static bool sweep(const ModuleCode *module, uint64_t start, uint64_t end, GArray *code,
                  bool (*enough)(const Decoded *))
{
    if (start >= end || end - start > MAX_FUNCTION_BYTES)
        return false;
    g_autofree uint8_t *bytes = g_malloc(end - start);
    if (module->read(module, start, bytes, end - start) < end - start)
        return false;
    uint64_t pages[MAX_REGISTERS] = {0};
    for (Decoded at = {.address = start}; at.address < end; at.address += at.instruction.size) {
        if (!module->arch->decode_operation(bytes + (at.address - start), end - at.address,
                                            at.address, &at.instruction, &at.operation))
            return false;
        join_address(&at, pages);
        g_array_append_val(code, at);
        if (enough && enough(&at))
            break;
    }
    return true;
}

static GArray *code_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Decoded));
}

static uint64_t jump_target(const GArray *code, unsigned index)
{
    const Instruction *instruction = &g_array_index(code, Decoded, index).instruction;
    return instruction->flow == FLOW_CALL ? 0 : instruction->target;
}

uint64_t code_function_entry(const ModuleCode *module, uint64_t address)
{
    uint64_t start, end, other, other_end;
    if (!module->bounds(module, address, &start, &end))
        return 0;
    if (module->starts_function(module, start))
        return start;
    /* A cold part that is in a loop jumps back into its function. */
    g_autoptr(GArray) code = code_new();
    sweep(module, start, end, code, NULL);
    for (unsigned i = 0; i < code->len; i++) {
        uint64_t target = jump_target(code, i);
        if (target && module->bounds(module, target, &other, &other_end) && other != start &&
            other != target)
            return other;
    }
    return 0;
}

static int compare_addresses(const void *left, const void *right)
{
    const Decoded *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

typedef struct {
    struct {
        uint64_t start, end;
    } all[MAX_PIECES];
    unsigned count;
    uint64_t bytes;
} CodePieces;

static bool pieces_overlap(const CodePieces *pieces, uint64_t start, uint64_t end)
{
    for (unsigned i = 0; i < pieces->count; i++)
        if (start < pieces->all[i].end && pieces->all[i].start < end)
            return true;
    return false;
}

static bool add_piece(const ModuleCode *module, CodePieces *pieces, uint64_t address, GArray *code)
{
    uint64_t start, end;
    if (!module->bounds(module, address, &start, &end) || pieces_overlap(pieces, start, end))
        return true;
    pieces->bytes += end - start;
    if (pieces->count == MAX_PIECES || pieces->bytes > MAX_FUNCTION_BYTES)
        return false;
    pieces->all[pieces->count].start = start;
    pieces->all[pieces->count++].end = end;
    return sweep(module, start, end, code, NULL);
}

GArray *code_read_function(const ModuleCode *module, uint64_t entry, uint64_t cold)
{
    g_autoptr(GArray) code = code_new();
    CodePieces pieces = {0};
    if (!add_piece(module, &pieces, entry, code) ||
        (cold && !add_piece(module, &pieces, cold, code)))
        return NULL;
    for (unsigned i = 0; i < code->len; i++) {
        uint64_t target = jump_target(code, i);
        if (!target || pieces_overlap(&pieces, target, target + 1))
            continue;
        bool tail_call = g_array_index(code, Decoded, i).instruction.flow == FLOW_JUMP &&
                         module->starts_function(module, target);
        if (!tail_call && !add_piece(module, &pieces, target, code))
            return NULL;
    }
    g_array_sort(code, compare_addresses);
    return code->len ? g_steal_pointer(&code) : NULL;
}

/* Those of the C and C++ libraries, whose code is in another module. */
static bool names_no_return(const char *name)
{
    static const char *const names[] = {"abort",
                                        "exit",
                                        "_exit",
                                        "_Exit",
                                        "quick_exit",
                                        "pthread_exit",
                                        "err",
                                        "errx",
                                        "verr",
                                        "verrx",
                                        "longjmp",
                                        "_longjmp",
                                        "siglongjmp",
                                        "__longjmp_chk",
                                        "__assert_fail",
                                        "__stack_chk_fail",
                                        "__chk_fail",
                                        "_Unwind_Resume",
                                        "__cxa_rethrow",
                                        "__cxa_bad_cast",
                                        "__cxa_bad_typeid",
                                        "_ZSt9terminatev",
                                        NULL};
    return g_strv_contains(names, name) || g_str_has_prefix(name, "__cxa_throw") ||
           g_str_has_prefix(name, "runtime.morestack") || /* Go then starts the function again */
           (g_str_has_prefix(name, "_ZSt") && strstr(name, "__throw_"));
}

static bool changes_flow(const Decoded *at)
{
    return at->instruction.flow != FLOW_NEXT;
}

static bool returns(const Decoded *at)
{
    return at->instruction.flow == FLOW_RETURN;
}

/* The slot that a call or jump goes through, or 0. */
static uint64_t slot_of(const Decoded *at)
{
    return at->operation.from.base == REGISTER_PC ? at->instruction.reference : 0;
}

/* A compiler that knows that a function does not return gives it no way to. */
static CallOutcome body_outcome(const ModuleCode *module, uint64_t entry)
{
    uint64_t start, end;
    g_autoptr(GArray) code = code_new();
    if (!module->bounds(module, entry, &start, &end) || start != entry ||
        end - start > MAX_CALLEE_BYTES || !sweep(module, start, end, code, returns))
        return CALLEE_UNKNOWN;
    const Decoded *all = (const Decoded *)code->data, *last = &all[code->len - 1];
    if (returns(last))
        return CALLEE_RETURNS;
    for (const Decoded *at = all; at <= last; at++)
        if (at->instruction.flow != FLOW_CALL && at->instruction.flow != FLOW_TRAP &&
            changes_flow(at) && at->instruction.target - start >= end - start)
            return CALLEE_UNKNOWN;
    return changes_flow(last) ? CALLEE_NEVER_RETURNS : CALLEE_UNKNOWN;
}

GArray *code_read_start(const ModuleCode *module, uint64_t start, uint64_t end)
{
    GArray *code = code_new();
    sweep(module, start, start + MIN(end - start, MAX_FUNCTION_BYTES), code, NULL);
    return code;
}

/* Past a stub and a slot: where it ends in this module, or 0. *name is that of the slot, or NULL.
 */
static uint64_t final_target(const ModuleCode *module, uint64_t target, uint64_t slot,
                             const char **name)
{
    g_autoptr(GArray) stub = code_new();
    slot = target ? module->stub_slot(module, target) : slot;
    if (target && !slot && sweep(module, target, target + STUB_BYTES, stub, changes_flow)) {
        const Decoded *last = &g_array_index(stub, Decoded, stub->len - 1);
        slot = last->instruction.flow == FLOW_JUMP ? slot_of(last) : 0;
    }
    *name = NULL;
    return slot ? module->slot_target(module, slot, name) : target;
}

/* A short function that only ends in a jump through a slot may change arguments first. */
const char *code_callee_name(const ModuleCode *module, const Decoded *call)
{
    uint64_t target = call->instruction.target;
    const char *name = target && module->name_at ? module->name_at(module, target) : NULL;
    if (!name && (!target || module->stub_slot(module, target)))
        final_target(module, target, slot_of(call), &name);
    return name;
}

static CallOutcome find_outcome(const ModuleCode *module, uint64_t target, uint64_t slot)
{
    const char *name;
    target = final_target(module, target, slot, &name);
    if (name && names_no_return(name))
        return CALLEE_NEVER_RETURNS;
    return target ? body_outcome(module, target) : CALLEE_UNKNOWN;
}

CallOutcome code_call_outcome(const ModuleCode *module, const Decoded *call)
{
    gpointer key = GSIZE_TO_POINTER(call->instruction.target ?: slot_of(call));
    CallOutcome outcome = GPOINTER_TO_UINT(g_hash_table_lookup(module->callees, key));
    if (!outcome) {
        outcome = find_outcome(module, call->instruction.target, slot_of(call));
        g_hash_table_insert(module->callees, key, GUINT_TO_POINTER(outcome));
    }
    return outcome;
}
