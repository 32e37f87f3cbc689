/* Where a `switch` leads. Its table is constant data that the function refers to, and holds
 * addresses, or distances from the table itself or from a place in the code. */
#include "graph.h"

enum { MAX_CASES = 1024, LOOK_BACK = 12 };

/* A case is at origin + (entry << shift). */
typedef struct {
    uint64_t address; /* 0 if there is none */
    uint64_t origin;
    unsigned entry_size, shift;
    bool is_signed;
} JumpTable;

/* 0 if it cannot be read. */
static uint64_t read_case(const ModuleCode *module, const JumpTable *table, unsigned index)
{
    uint64_t entry = 0, size = table->entry_size;
    if (size - 1 >= sizeof entry ||
        module->read(module, table->address + index * size, &entry, size) < size)
        return 0;
    uint64_t sign = table->is_signed ? UINT64_C(1) << (8 * size - 1) : 0;
    return table->origin + (((entry ^ sign) - sign) << table->shift);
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

/* The nearest instruction above `at` that writes the register, or NULL. */
static const Decoded *writer_of(const FlowGraph *graph, const Decoded *at, int index)
{
    for (const Decoded *above = at; above > graph->code && at - above < LOOK_BACK;)
        if (register_in((--above)->operation.written, index))
            return above;
    return NULL;
}

/* Sets the table's address, which may have been put in `base` long before, outside a loop. */
static JumpTable table_in_register(const ModuleCode *module, const FlowGraph *graph,
                                   const Decoded *jump, int base, JumpTable form, bool own_origin)
{
    JumpTable table = {0};
    FOR_EACH_DECODED (at, graph) {
        form.address = at->instruction.reference;
        form.origin = own_origin ? form.address : form.origin;
        if ((at < jump || !table.address) && register_in(at->operation.written, base) &&
            form.address && is_in_function(module, graph, read_case(module, &form, 0)))
            table = form;
    }
    return table;
}

/* `load` reads the entry. */
static JumpTable table_of_addresses(const ModuleCode *module, const FlowGraph *graph,
                                    const Decoded *load)
{
    const CodeOperand *entry = &load->operation.from;
    JumpTable table = {load->instruction.reference, .entry_size = module->arch->word_size};
    if (!entry->in_memory || entry->index == REGISTER_NONE)
        return (JumpTable){0};
    return table.address ? table
                         : table_in_register(module, graph, load, entry->base, table, false);
}

/* `sum` adds the entry to its origin. */
static JumpTable table_of_distances(const ModuleCode *module, const FlowGraph *graph,
                                    const Decoded *sum)
{
    const CodeOperand *from = &sum->operation.from;
    bool in_place = sum->operation.kind == OPERATION_ADD;
    int first = in_place ? sum->operation.to.base : from->base;
    int second = in_place ? from->base : from->index;
    const Decoded *origin = writer_of(graph, sum, first), *load = writer_of(graph, sum, second);
    if (origin && load && graph_find(graph, origin->instruction.reference) &&
        load->operation.from.in_memory) {
        const CodeOperand *entry = &load->operation.from;
        JumpTable form = {0, origin->instruction.reference, entry->size, from->shift,
                          from->signed_index || entry->size == sizeof(int32_t)};
        return table_in_register(module, graph, load, entry->base, form, false);
    }
    JumpTable form = {.entry_size = sizeof(int32_t), .is_signed = true};
    return table_in_register(module, graph, sum, second, form, true);
}

static JumpTable find_table(const ModuleCode *module, const FlowGraph *graph, const Decoded *jump)
{
    const CodeOperand *through = &jump->operation.from;
    const Decoded *at = through->in_memory ? jump : writer_of(graph, jump, through->base);
    if (!at)
        return (JumpTable){0};
    bool adds = at->operation.kind == OPERATION_ADD ||
                (at->operation.kind == OPERATION_COPY && !at->operation.from.in_memory);
    return adds ? table_of_distances(module, graph, at) : table_of_addresses(module, graph, at);
}

/* The branch that keeps other numbers from the jump: one that leaves just above it, or one that
 * leads there. */
static const Decoded *guard_of(const FlowGraph *graph, const Decoded *jump)
{
    const Decoded *start = jump;
    while (start > graph->code && jump - start < LOOK_BACK &&
           start[-1].instruction.flow == FLOW_NEXT)
        start--;
    if (start > graph->code && start[-1].operation.condition == IF_GREATER)
        return start - 1;
    FOR_EACH_DECODED (at, graph)
        if (at->operation.condition == IF_AT_MOST && at->instruction.target >= start->address &&
            at->instruction.target <= jump->address)
            return at;
    return NULL;
}

/* By the test for the default case; 0 if there is none. */
static uint64_t tested_cases(const FlowGraph *graph, const Decoded *jump)
{
    const Decoded *guard = guard_of(graph, jump), *at = guard;
    if (!guard)
        return 0;
    while (at > graph->code && guard - at < LOOK_BACK && !at->operation.sets_flags)
        at--;
    const Operation *test = &at->operation;
    bool bounded = test->kind == OPERATION_COMPARE && test->from.base == REGISTER_NONE &&
                   !test->from.in_memory && !test->from.opaque;
    return bounded ? (uint64_t)test->from.offset + 1 : 0;
}

uint64_t jump_table_targets(const ModuleCode *module, const FlowGraph *graph, const Decoded *jump,
                            GPtrArray *targets)
{
    JumpTable table = find_table(module, graph, jump);
    uint64_t tested = tested_cases(graph, jump), count = MIN(tested - 1, MAX_CASES) + 1;
    uint64_t elsewhere = 0;
    /* Any byte would pass for a short distance, so nothing else shows where such a table ends. */
    if (!table.address || (!tested && table.entry_size < sizeof(int32_t)))
        return 0;
    FOR_EACH_DECODED (at, graph) /* other data begins there */
        if (at->instruction.reference > table.address)
            count = MIN(count, (at->instruction.reference - table.address) / table.entry_size);
    for (unsigned i = 0; i < count; i++) {
        uint64_t address = read_case(module, &table, i);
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
