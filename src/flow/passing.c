#include "passing.h"

#include <string.h>

/* For each register: 0, or which value it holds and how many bytes of it. */
typedef struct {
    uint8_t value[MAX_REGISTERS], size[MAX_REGISTERS];
    bool reached;
} Holdings;

static RegisterSet changed_by(const Arch *arch, const Decoded *at)
{
    RegisterSet kept = arch->callee_saved | REGISTER_BIT(REGISTER_SP);
    return at->operation.written | (at->operation.step ? REGISTER_BIT(at->operation.stepped) : 0) |
           (at->instruction.flow == FLOW_CALL ? ~kept : 0);
}

static bool takes_registers(const Arch *arch)
{
    return arch->arguments[0] != REGISTER_NONE;
}

/* A register gets a constant, or another register plus a constant. */
static bool is_plain_copy(const Operation *operation)
{
    const CodeOperand *to = &operation->to, *from = &operation->from;
    return operation->kind == OPERATION_COPY && !to->in_memory && !to->opaque &&
           to->base > REGISTER_PC && !from->in_memory && !from->opaque &&
           from->index == REGISTER_NONE;
}

/* A jump whose targets are unknown might lead anywhere in the function. One through a slot leaves.
 */
static bool has_all_edges(const FlowGraph *graph)
{
    FOR_EACH_BLOCK (block, graph)
        if (block->last->instruction.flow == FLOW_JUMP && !block->last->instruction.target &&
            block->edge_count == 0 && block->last->operation.from.base != REGISTER_PC)
            return false;
    return true;
}

/* Adding a constant to a register is a copy too. */
static Operation as_copy(Operation operation)
{
    if (operation.kind == OPERATION_ADD && operation.from.base == REGISTER_NONE) {
        operation.kind = OPERATION_COPY;
        operation.from.base = operation.to.base;
    }
    return operation;
}

static uint8_t copied_size(const Operation *operation)
{
    bool from_register = operation->from.base > REGISTER_PC;
    return from_register ? MIN(operation->to.size, operation->from.size) : operation->to.size;
}

/* Goes back from the call, through the copies that filled the register. */
static ArgumentPlace trace_back(const FlowGraph *graph, const Decoded *call, int index)
{
    const Arch *arch = graph->arch;
    ArgumentPlace place = {(int8_t)index, arch->word_size, 0};
    RegisterSet lasting = arch->callee_saved | REGISTER_BIT(REGISTER_SP);
    for (const Decoded *at = call; at-- > call->block->first;) {
        const Operation copy = as_copy(at->operation), *operation = &copy;
        if (register_in(changed_by(arch, at), place.base)) {
            if (!is_plain_copy(operation) || operation->to.base != place.base)
                break;
            place = (ArgumentPlace){operation->from.base, MIN(place.size, copied_size(operation)),
                                    place.offset + operation->from.offset};
            if (place.base == REGISTER_NONE && place.offset >= 0 && place.offset <= INT32_MAX &&
                place.size == copied_size(operation))
                place.size = arch->word_size; /* writing the lower half clears the upper */
            if (place.base <= REGISTER_PC ||
                register_in(lasting & ~changed_by(arch, at), place.base))
                return place;
        } else if (is_plain_copy(operation) && operation->from.base == place.base &&
                   register_in(lasting, operation->to.base)) {
            return (ArgumentPlace){operation->to.base, MIN(place.size, copied_size(operation)),
                                   place.offset - operation->from.offset};
        }
        lasting &= ~changed_by(arch, at);
    }
    return (ArgumentPlace){0};
}

void passing_before_call(const FlowGraph *graph, const Decoded *call,
                         ArgumentPlace places[static SYSCALL_ARG_COUNT])
{
    bool sound = takes_registers(graph->arch) && has_all_edges(graph);
    for (unsigned i = 0; i < SYSCALL_ARG_COUNT; i++)
        places[i] = sound ? trace_back(graph, call, graph->arch->arguments[i]) : (ArgumentPlace){0};
}

static void forget(Holdings *holdings, RegisterSet changed)
{
    for (int i = 0; i < MAX_REGISTERS; i++)
        if (register_in(changed, i))
            holdings->value[i] = holdings->size[i] = 0;
}

static void run_instruction(const Arch *arch, Holdings *holdings, const Decoded *at)
{
    const Operation *operation = &at->operation;
    bool copies = is_plain_copy(operation) && operation->from.base > REGISTER_PC &&
                  operation->from.offset == 0;
    uint8_t value = copies ? holdings->value[operation->from.base] : 0;
    uint8_t size = copies ? MIN(holdings->size[operation->from.base], copied_size(operation)) : 0;
    forget(holdings, changed_by(arch, at));
    if (copies) {
        holdings->value[operation->to.base] = value;
        holdings->size[operation->to.base] = size;
    }
}

/* Keeps what both agree on. Returns whether that changed `into`. */
static bool meet(Holdings *into, const Holdings *from)
{
    Holdings before = *into;
    if (!into->reached)
        *into = *from;
    for (int i = 0; i < MAX_REGISTERS; i++) {
        into->size[i] = into->value[i] == from->value[i] ? MIN(into->size[i], from->size[i]) : 0;
        into->value[i] = into->size[i] ? into->value[i] : 0;
    }
    return memcmp(&before, into, sizeof before) != 0;
}

void passing_since_entry(const FlowGraph *graph, const Decoded *at,
                         ArgumentPlace places[static SYSCALL_ARG_COUNT])
{
    const Arch *arch = graph->arch;
    memset(places, 0, SYSCALL_ARG_COUNT * sizeof *places);
    if (!takes_registers(arch) || !has_all_edges(graph) || !at->block->reached)
        return;
    g_autofree Holdings *before = g_new0(Holdings, graph->block_count);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    FOR_EACH_BLOCK (block, graph) {
        Holdings *holdings = &before[block - graph->blocks];
        holdings->reached = block == graph->entry || block->follows_handler;
        for (unsigned i = 0;
             block == graph->entry && !block->follows_handler && i < SYSCALL_ARG_COUNT; i++) {
            holdings->value[arch->arguments[i]] = i + 1;
            holdings->size[arch->arguments[i]] = arch->word_size;
        }
        if (holdings->reached)
            g_ptr_array_add(pending, block);
    }
    while (pending->len > 0) {
        const BasicBlock *block = g_ptr_array_steal_index(pending, pending->len - 1);
        Holdings holdings = before[block - graph->blocks];
        for (const Decoded *next = block->first; next <= block->last; next++)
            run_instruction(arch, &holdings, next);
        FOR_EACH_EDGE (edge, block)
            if (meet(&before[edge->to - graph->blocks], &holdings))
                g_ptr_array_add(pending, edge->to);
    }
    Holdings holdings = before[at->block - graph->blocks];
    for (const Decoded *next = at->block->first; next < at; next++)
        run_instruction(arch, &holdings, next);
    forget(&holdings, changed_by(arch, at)); /* it may be half done */
    for (int i = 0; i < MAX_REGISTERS; i++) {
        ArgumentPlace *place = holdings.value[i] ? &places[holdings.value[i] - 1] : NULL;
        if (place && (holdings.size[i] > place->size ||
                      (holdings.size[i] == place->size && register_in(arch->callee_saved, i))))
            *place = (ArgumentPlace){(int8_t)i, holdings.size[i], 0};
    }
}
