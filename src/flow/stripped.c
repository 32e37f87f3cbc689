/* Keeps what the code of functions without debug info has shown. */
#include "clues.h"
#include "modules.h"
#include "passing.h"

static bool recall(GHashTable **table, uint64_t address, void *answer)
{
    *table = *table ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return g_hash_table_lookup_extended(*table, GSIZE_TO_POINTER(address), NULL, answer);
}

const char *flows_clues(Flows *flows, Space *space, uint64_t address)
{
    ModuleFlows *module = module_at(flows, space, address);
    uint64_t start, end, first, last;
    char *clues = NULL;
    if (!module || !space_function_bounds(space, address, &start, &end) ||
        recall(&module->clues, start - module->bias, &clues) ||
        !space_code_segment(space, address, &first, &last))
        return clues;
    module->references =
        module->references
            ?: clues_count_references(&module->code, first - module->bias, last - module->bias);
    clues =
        clues_describe(&module->code, start - module->bias, module->references, module->bias == 0);
    g_hash_table_insert(module->clues, GSIZE_TO_POINTER(start - module->bias), clues);
    return clues;
}

/* A look at the last bytes spares most functions their graph. */
static bool may_call_wanted(const ModuleCode *code, uint64_t return_address,
                            bool (*wanted)(const char *callee))
{
    enum { LONGEST_CALL = 7 };
    for (uint64_t start = return_address - LONGEST_CALL; start < return_address; start++) {
        uint8_t bytes[LONGEST_CALL];
        Decoded at = {.address = start};
        size_t size = code->read(code, start, bytes, return_address - start);
        bool calls =
            code->arch->decode_operation(bytes, size, start, &at.instruction, &at.operation) &&
            at.instruction.flow == FLOW_CALL && start + at.instruction.size == return_address;
        const char *name = calls ? code_callee_name(code, &at) : NULL;
        if (name && wanted(name))
            return true;
    }
    return false;
}

static FlowGraph *graph_around(const ModuleFlows *module, uint64_t address, const Decoded **at)
{
    uint64_t entry = code_function_entry(&module->code, address);
    FlowGraph *graph = entry ? graph_new(&module->code, entry) : NULL;
    *at = graph ? graph_find(graph, address) : NULL;
    return graph;
}

static NamedCall *find_call(const ModuleFlows *module, uint64_t return_address,
                            bool (*wanted)(const char *callee))
{
    const Decoded *at = NULL;
    g_autoptr(FlowGraph) graph = may_call_wanted(&module->code, return_address, wanted)
                                     ? graph_around(module, return_address - 1, &at)
                                     : NULL;
    if (!at || at->instruction.flow != FLOW_CALL ||
        at->address + at->instruction.size != return_address)
        return NULL;
    NamedCall call = {code_callee_name(&module->code, at), .target = at->instruction.target};
    passing_before_call(graph, at, call.places);
    return call.callee && wanted(call.callee) ? g_memdup2(&call, sizeof call) : NULL;
}

bool flows_named_call(Flows *flows, Space *space, uint64_t return_address,
                      bool (*wanted)(const char *callee), NamedCall *call)
{
    ModuleFlows *module = module_at(flows, space, return_address - 1);
    NamedCall *known = NULL;
    if (module && !recall(&module->named_calls, return_address - module->bias, &known)) {
        known = find_call(module, return_address - module->bias, wanted);
        g_hash_table_insert(module->named_calls, GSIZE_TO_POINTER(return_address - module->bias),
                            known);
    }
    if (!known)
        return false;
    *call = *known;
    call->target += call->target ? module->bias : 0;
    for (ArgumentPlace *place = call->places; place < call->places + SYSCALL_ARG_COUNT; place++)
        place->offset += place->base == REGISTER_PC && place->size ? (int64_t)module->bias : 0;
    return true;
}

void flows_kept_arguments(Flows *flows, Space *space, uint64_t address,
                          ArgumentPlace places[static SYSCALL_ARG_COUNT])
{
    ModuleFlows *module = module_at(flows, space, address);
    ArgumentPlace *known = NULL;
    if (module && !recall(&module->kept_arguments, address - module->bias, &known)) {
        const Decoded *at;
        g_autoptr(FlowGraph) graph = graph_around(module, address - module->bias, &at);
        known = g_new0(ArgumentPlace, SYSCALL_ARG_COUNT);
        if (at)
            passing_since_entry(graph, at, known);
        g_hash_table_insert(module->kept_arguments, GSIZE_TO_POINTER(address - module->bias),
                            known);
    }
    for (unsigned i = 0; i < SYSCALL_ARG_COUNT; i++)
        places[i] = known ? known[i] : (ArgumentPlace){0};
}
