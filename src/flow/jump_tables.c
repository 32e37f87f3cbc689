/* Where a `switch` leads. Its table is constant data that the function refers to, and holds
 * addresses, or 32-bit distances from the table itself. */
#include "graph.h"

enum { MAX_CASES = 1024, LOOK_BACK = 12 };

/* 0 if it cannot be read. */
static uint64_t read_case(const ModuleCode *module, uint64_t table, bool relative, unsigned index)
{
    uint64_t entry = 0;
    size_t size = relative ? sizeof(int32_t) : module->arch->word_size;
    if (!table || module->read(module, table + index * size, &entry, size) < size)
        return 0;
    return relative ? table + (int32_t)entry : entry;
}

static bool is_in_cold_part(const ModuleCode *module, const FlowGraph *graph, uint64_t address)
{
    return graph_find(graph, code_function_entry(module, address));
}

static bool is_in_function(const ModuleCode *module, const FlowGraph *graph, uint64_t address)
{
    const Decoded *at = graph_find(graph, address);
    if (at)
        return at->address == address;
    /* A case that cannot happen may be at the very end. */
    return graph_find(graph, address - 1) || is_in_cold_part(module, graph, address);
}

/* The table's address may have been put in `base` long before, outside a loop. */
static uint64_t table_in_register(const ModuleCode *module, const FlowGraph *graph,
                                  const Decoded *jump, int base)
{
    uint64_t table = 0;
    FOR_EACH_DECODED (at, graph)
        if ((at < jump || !table) && register_in(at->operation.written, base) &&
            at->instruction.reference &&
            is_in_function(module, graph, read_case(module, at->instruction.reference, true, 0)))
            table = at->instruction.reference;
    return table;
}

static uint64_t find_table(const ModuleCode *module, const FlowGraph *graph, const Decoded *jump,
                           bool *relative)
{
    const CodeOperand *through = &jump->operation.from;
    *relative = false;
    if (through->in_memory)
        return through->index == REGISTER_NONE ? 0 : jump->instruction.reference;
    for (const Decoded *at = jump; at > graph->code && jump - at < LOOK_BACK;) {
        const Operation *operation = &(--at)->operation;
        if (!register_in(operation->written, through->base))
            continue;
        *relative = operation->kind == OPERATION_ADD;
        if (*relative)
            return table_in_register(module, graph, jump, operation->from.base);
        return operation->from.index == REGISTER_NONE ? 0 : at->instruction.reference;
    }
    return 0;
}

/* By the test for the default case; 0 if there is none. */
static uint64_t tested_cases(const FlowGraph *graph, const Decoded *jump)
{
    const Decoded *at = jump;
    while (at > graph->code && jump - at < LOOK_BACK && (--at)->instruction.flow == FLOW_NEXT)
        continue;
    if (at == graph->code || at->operation.condition != IF_GREATER)
        return 0;
    const Operation *test = &at[-1].operation;
    bool bounded = test->kind == OPERATION_COMPARE && test->from.base == REGISTER_NONE &&
                   !test->from.in_memory && !test->from.opaque;
    return bounded ? (uint64_t)test->from.offset + 1 : 0;
}

uint64_t jump_table_targets(const ModuleCode *module, const FlowGraph *graph, const Decoded *jump,
                            GPtrArray *targets)
{
    bool relative;
    uint64_t table = find_table(module, graph, jump, &relative), elsewhere = 0;
    size_t size = relative ? sizeof(int32_t) : module->arch->word_size;
    uint64_t tested = tested_cases(graph, jump), count = MIN(tested - 1, MAX_CASES) + 1;
    if (!table)
        return 0;
    FOR_EACH_DECODED (at, graph) /* other data begins there */
        if (at->instruction.reference > table)
            count = MIN(count, (at->instruction.reference - table) / size);
    for (unsigned i = 0; i < count; i++) {
        uint64_t address = read_case(module, table, relative, i);
        Decoded *target = graph_find(graph, address);
        if (!is_in_function(module, graph, address)) {
            if (!tested || !address)
                break;
        } else if (!target) {
            elsewhere = is_in_cold_part(module, graph, address) ? address : elsewhere;
        } else if (!g_ptr_array_find(targets, target, NULL)) {
            g_ptr_array_add(targets, target);
        }
    }
    return elsewhere;
}
