/* Keeps what is known of each module's functions, whichever process has loaded it and where. */
#include "counters.h"
#include "modules.h"
#include "source.h"

struct Flows {
    GHashTable *modules; /* space_module_key -> ModuleFlows */
};

typedef struct {
    const CodeLoop *code;
    SourceLoop source;
    LoopCounters *counters; /* or NULL */
    bool exact;             /* its passes are the source's iterations, and all of them */
} SiteLoop;

struct LoopSite {
    const FlowGraph *graph;
    uint64_t address;
    unsigned count;
    SiteLoop loops[]; /* outermost first */
};

static size_t read_code(const ModuleCode *code, uint64_t address, void *out, size_t size)
{
    const ModuleFlows *module = (const ModuleFlows *)code;
    return space_read_constant(module->space, address + module->bias, out, size);
}

static bool find_bounds(const ModuleCode *code, uint64_t address, uint64_t *start, uint64_t *end)
{
    const ModuleFlows *module = (const ModuleFlows *)code;
    if (!space_function_bounds(module->space, address + module->bias, start, end))
        return false;
    *start -= module->bias;
    *end -= module->bias;
    return true;
}

static bool starts_function(const ModuleCode *code, uint64_t address)
{
    const ModuleFlows *module = (const ModuleFlows *)code;
    return space_starts_function(module->space, address + module->bias);
}

static uint64_t slot_target(const ModuleCode *code, uint64_t slot, const char **name)
{
    const ModuleFlows *module = (const ModuleFlows *)code;
    uint64_t target = space_slot_target(module->space, slot + module->bias, name);
    return target ? target - module->bias : 0;
}

static uint64_t stub_slot(const ModuleCode *code, uint64_t address)
{
    const ModuleFlows *module = (const ModuleFlows *)code;
    uint64_t slot = space_stub_slot(module->space, address + module->bias);
    return slot ? slot - module->bias : 0;
}

static const char *name_at(const ModuleCode *code, uint64_t entry)
{
    const ModuleFlows *module = (const ModuleFlows *)code;
    uint64_t offset;
    const char *name = space_symbol(module->space, entry + module->bias, &offset);
    return name && offset == 0 ? name : NULL;
}

static void module_flows_free(gpointer data)
{
    ModuleFlows *module = data;
    g_clear_pointer(&module->references, g_hash_table_unref);
    g_clear_pointer(&module->clues, g_hash_table_unref);
    g_clear_pointer(&module->named_calls, g_hash_table_unref);
    g_clear_pointer(&module->kept_arguments, g_hash_table_unref);
    g_hash_table_unref(module->sites);
    g_hash_table_unref(module->graphs);
    g_hash_table_unref(module->code.callees);
    g_free(module);
}

Flows *flows_new(void)
{
    Flows *flows = g_new(Flows, 1);
    flows->modules = g_hash_table_new_full(NULL, NULL, NULL, module_flows_free);
    return flows;
}

void flows_free(Flows *flows)
{
    g_hash_table_unref(flows->modules);
    g_free(flows);
}

static void forget_graph(gpointer graph)
{
    if (graph)
        graph_free(graph);
}

static void loop_site_free(gpointer data)
{
    LoopSite *site = data;
    for (unsigned i = 0; site && i < site->count; i++)
        g_free(site->loops[i].counters);
    g_free(site);
}

ModuleFlows *module_at(Flows *flows, Space *space, uint64_t address)
{
    MachineFrame place = {0};
    space_identify(space, address, &place);
    const void *key = space_module_key(space, address);
    if (!key)
        return NULL;
    ModuleFlows *module = g_hash_table_lookup(flows->modules, key);
    if (!module) {
        module = g_new(ModuleFlows, 1);
        *module = (ModuleFlows){
            {space_arch(space), read_code, find_bounds, starts_function, slot_target, stub_slot,
             g_hash_table_new(NULL, NULL), name_at},
            .graphs = g_hash_table_new_full(NULL, NULL, NULL, forget_graph),
            .sites = g_hash_table_new_full(NULL, NULL, NULL, loop_site_free),
        };
        g_hash_table_insert(flows->modules, (void *)key, module);
    }
    module->space = space;
    module->bias = address - place.offset;
    return module;
}

/* The instruction at a module's own address, if it is in a loop. */
static const Decoded *find_in_loop(ModuleFlows *module, uint64_t address, FlowGraph **graph)
{
    uint64_t entry = code_function_entry(&module->code, address);
    gpointer key = GSIZE_TO_POINTER(entry);
    *graph = NULL;
    if (entry && !g_hash_table_lookup_extended(module->graphs, key, NULL, (gpointer *)graph)) {
        *graph = graph_new(&module->code, entry);
        if (*graph && (*graph)->loops->len == 0)
            g_clear_pointer(graph, graph_free);
        g_hash_table_insert(module->graphs, key, *graph);
    }
    const Decoded *at = *graph ? graph_find(*graph, address) : NULL;
    return at && at->block->loop ? at : NULL;
}

/* A compiler may give one way through a loop's body a loop of its own. */
static bool is_same_loop(const SourceLoop *outer, const SourceLoop *inner)
{
    return outer->scope == inner->scope && outer->line == inner->line &&
           outer->last_line > outer->line;
}

static LoopSite *loop_site_new(ModuleFlows *module, uint64_t address)
{
    FlowGraph *graph;
    const Decoded *at = find_in_loop(module, address, &graph);
    if (!at)
        return NULL;
    LoadedSpot spot = {module->space, graph, address + module->bias, module->bias};
    unsigned depth = at->block->loop->depth;
    LoopSite *site = g_malloc0(sizeof *site + depth * sizeof *site->loops);
    for (const CodeLoop *loop = at->block->loop; loop; loop = loop->outer)
        site->loops[loop->depth - 1] = (SiteLoop){loop, .source = source_loop(&spot, loop)};
    for (unsigned i = 0; i < depth; i++)
        if (i == 0 || !is_same_loop(&site->loops[site->count - 1].source, &site->loops[i].source))
            site->loops[site->count++] = site->loops[i];
    site->address = address;
    site->graph = graph;
    for (SiteLoop *loop = site->loops; loop < site->loops + site->count; loop++) {
        loop->counters = counters_new(graph, loop->code, at, address != at->address);
        loop->exact = loop->counters && loop->source.whole &&
                      loop_is_rolled(graph, loop->code, loop->counters);
    }
    return site;
}

const LoopSite *flows_site(Flows *flows, Space *space, uint64_t address)
{
    ModuleFlows *module = module_at(flows, space, address);
    if (!module)
        return NULL;
    gpointer key = GSIZE_TO_POINTER(address - module->bias), site;
    if (!g_hash_table_lookup_extended(module->sites, key, NULL, &site)) {
        site = loop_site_new(module, address - module->bias);
        g_hash_table_insert(module->sites, key, site);
    }
    return site;
}

static void read_size(const SiteLoop *found, const LoopFrame *frame, uint64_t bias, Loop *loop)
{
    PassCounts counts = counters_read(found->counters, frame, bias);
    if (counts.has_done && found->exact) {
        loop->size = counts.has_left ? counts.done + counts.left : 0;
        loop->at_least = loop->size && !counts.left_is_exact;
        /* A test at the top runs once more than the body. */
        loop->pass = counts.done + (!counts.has_left || counts.left || !counts.left_is_exact);
    } else {
        /* With another way out it may never get near its bound, as in a search for a newline. */
        loop->size = counts.done + (found->code->exit_count == 1 ? counts.left : 0);
        loop->at_least = loop->size > 0;
    }
}

unsigned loop_site_read(const LoopSite *site, unsigned scope, const LoopFrame *frame,
                        Loop loops[static MAX_LOOP_DEPTH])
{
    unsigned count = 0;
    for (const SiteLoop *loop = site->loops; loop < site->loops + site->count; loop++) {
        if (loop->source.scope != scope)
            continue;
        loops[count++] = (Loop){.id = loop->code->header->first->address,
                                .line = loop->source.line,
                                .last_line = loop->source.last_line,
                                .endless = loop->code->exit_count == 0};
        if (loop->counters && frame->memory)
            read_size(loop, frame, frame->address - site->address, &loops[count - 1]);
    }
    return count;
}

char *loop_site_outline(const LoopSite *site, uint64_t id)
{
    for (const SiteLoop *loop = site->loops; loop < site->loops + site->count; loop++)
        if (loop->code->header->first->address == id)
            return source_outline(site->graph, loop->code);
    return NULL;
}

unsigned loop_outline_lines(Space *space, uint64_t address, const char *outline, Loop *loop)
{
    MachineFrame place = {0};
    space_identify(space, address, &place);
    SourceLoop source =
        source_from_outline(&(LoadedSpot){space, NULL, address, address - place.offset}, outline);
    loop->line = source.line;
    loop->last_line = source.last_line;
    return source.scope;
}

static void find_entries(const FlowGraph *graph, const CodeLoop *loop, uint64_t bias,
                         LoopProbes *probes)
{
    unsigned count = 0;
    FOR_EACH_EDGE (edge, graph) {
        if (edge->to != loop->header || !edge->from->reached || loop_holds(loop, edge->from))
            continue;
        if (count < MAX_LOOP_ENTRIES)
            probes->entries[count] = edge->from->last->address + bias;
        probes->entries_may_skip |= edge->from->edge_count > 1 || edge->from->leaves;
        count++;
    }
    probes->entry_count = count <= MAX_LOOP_ENTRIES && loop->header != graph->entry ? count : 0;
}

bool flows_probes(Flows *flows, Space *space, uint64_t header, LoopProbes *probes)
{
    ModuleFlows *module = module_at(flows, space, header);
    FlowGraph *graph;
    const Decoded *at = module ? find_in_loop(module, header - module->bias, &graph) : NULL;
    const CodeLoop *loop = at ? at->block->loop : NULL;
    if (!loop || loop->irreducible || loop->header->first->address + module->bias != header)
        return false;
    g_autofree LoopCounters *counters = counters_new(graph, loop, at, false);
    *probes = (LoopProbes){header, .one_iteration = loop_is_rolled(graph, loop, counters)};
    find_entries(graph, loop, module->bias, probes);
    return true;
}
