/* Call sites: what a caller says it passed, and whether that is about the callee we see.
 *
 * A tail call replaces a frame, so the site at a return address may describe a function that is
 * no longer on the stack, or an earlier activation of the one that is. */
#include "functions.h"

#include <string.h>

enum { MAX_NESTING = 64 };

static bool is_site(int tag)
{
    return tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site;
}

static void add_sites(GArray *sites, Dwarf_Die *parent, int depth)
{
    CallSite site;
    FOR_EACH_CHILD (site.die, parent) {
        int tag = dwarf_tag(&site.die);
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
            depth < MAX_NESTING)
            add_sites(sites, &site.die, depth + 1);
        if (!is_site(tag))
            continue;
        Dwarf_Attribute pc;
        unsigned name = tag == DW_TAG_call_site ? DW_AT_call_return_pc : DW_AT_low_pc;
        site.tail = dwarf_hasattr(&site.die, DW_AT_call_tail_call) ||
                    dwarf_hasattr(&site.die, DW_AT_GNU_tail_call);
        uint64_t after = 0;
        if (dwarf_formaddr(dwarf_attr(&site.die, name, &pc), &after) != 0 && site.tail &&
            dwarf_formaddr(dwarf_attr(&site.die, DW_AT_call_pc, &pc), &after) == 0)
            after++; /* clang gives the jump's own address */
        site.return_pc = site.tail ? 0 : after;
        site.after_jump = site.tail ? after : 0;
        g_array_append_val(sites, site);
    }
}

static int compare_sites(const void *a, const void *b)
{
    uint64_t left = ((const CallSite *)a)->return_pc, right = ((const CallSite *)b)->return_pc;
    return (left > right) - (left < right);
}

GArray *calls_list(Dwarf_Die function)
{
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(CallSite));
    add_sites(sites, &function, 0);
    g_array_sort(sites, compare_sites);
    return sites;
}

const CallSite *calls_find(const Subprogram *caller, uint64_t return_pc)
{
    CallSite key = {.return_pc = return_pc};
    unsigned index;
    bool found = g_array_binary_search(caller->calls, &key, compare_sites, &index);
    return found ? &g_array_index(caller->calls, CallSite, index) : NULL;
}

/* ---- Who is called ---- */

static const char *link_name(Dwarf_Die *function)
{
    return die_text(function, DW_AT_linkage_name) ?: dwarf_diename(function);
}

/* A name with several definitions (clones, static overloads) maps to NULL. */
static void add_definitions(GHashTable *definitions, Dwarf_Die *parent, int depth)
{
    Dwarf_Die child;
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_namespace && depth < MAX_NESTING)
            add_definitions(definitions, &child, depth + 1);
        const char *name =
            tag == DW_TAG_subprogram && die_has_code(&child) ? link_name(&child) : NULL;
        if (!name)
            continue;
        bool again = g_hash_table_contains(definitions, name);
        g_hash_table_insert(definitions, (char *)name,
                            again ? NULL : g_memdup2(&child, sizeof child));
    }
}

static const Dwarf_Die *definition_beside(DebugCache *cache, Subprogram *neighbour,
                                          const char *name)
{
    Dwarf_Die unit;
    if (!name || !dwarf_diecu(&neighbour->die, &unit, NULL, NULL))
        return NULL;
    GHashTable *definitions = g_hash_table_lookup(cache->units, unit.addr);
    if (!definitions) {
        definitions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
        g_hash_table_insert(cache->units, unit.addr, definitions);
        add_definitions(definitions, &unit, 0);
    }
    return g_hash_table_lookup(definitions, name);
}

static bool find_beside(DebugCache *cache, Subprogram *neighbour, Dwarf_Die *callee)
{
    if (die_has_code(callee))
        return true;
    const Dwarf_Die *found = definition_beside(cache, neighbour, link_name(callee));
    if (!found || die_origin(*found).addr != die_origin(*callee).addr)
        return false;
    *callee = *found;
    return true;
}

uint64_t call_destination(DebugCache *cache, Space *space, Routine caller, const CallSite *call)
{
    Dwarf_Die site = call->die;
    Dwarf_Attribute origin;
    Dwarf_Die callee;
    if ((!dwarf_attr(&site, DW_AT_call_origin, &origin) &&
         !dwarf_attr(&site, DW_AT_abstract_origin, &origin)) ||
        !dwarf_formref_die(&origin, &callee))
        return 0;
    if (find_beside(cache, caller.function, &callee)) {
        /* The linker may have dropped this copy for another unit's. */
        uint64_t entry = die_entry(callee) + caller.bias;
        const Subprogram *kept = routine_at(cache, space, entry).function;
        if (kept && kept->die.addr == callee.addr)
            return entry;
    }
    const char *name = link_name(&callee);
    return name ? space_function_named(space, caller.function->entry + caller.bias, name) : 0;
}

bool call_target(const CallSite *site, Expression *target)
{
    return die_expression(site->die, DW_AT_call_target, target) ||
           die_expression(site->die, DW_AT_GNU_call_site_target, target);
}

/* ---- What is passed ---- */

static bool passes_register(Dwarf_Die *passed, int64_t number)
{
    Expression location;
    return die_expression(*passed, DW_AT_location, &location) && location.count == 1 &&
           op_register(location.ops) == number;
}

static bool passes_parameter(Dwarf_Die *passed, Dwarf_Die parameter)
{
    Dwarf_Die named;
    return (die_reference(passed, DW_AT_call_parameter, &named) ||
            die_reference(passed, DW_AT_abstract_origin, &named)) &&
           die_origin(named).addr == die_origin(parameter).addr;
}

bool call_argument(const CallSite *site, const Expression *expression, const Dwarf_Op *op,
                   Expression *value)
{
    Dwarf_Attribute attribute = expression->attribute, inner;
    Dwarf_Die parameter, passed, parent = site->die;
    int64_t number = -1;
    if (op->atom == DW_OP_GNU_parameter_ref) {
        if (dwarf_getlocation_die(&attribute, op, &parameter) != 0)
            return false;
    } else {
        Dwarf_Op *ops;
        size_t count;
        if (dwarf_getlocation_attr(&attribute, op, &inner) != 0 ||
            dwarf_getlocation(&inner, &ops, &count) != 0 || count != 1)
            return false;
        bool typed = ops->atom == DW_OP_regval_type || ops->atom == DW_OP_GNU_regval_type;
        number = typed ? op_base_register(ops) : op_register(ops);
        if (number < 0)
            return false;
    }
    FOR_EACH_CHILD (passed, &parent) {
        if (number < 0 ? passes_parameter(&passed, parameter) : passes_register(&passed, number))
            return die_expression(passed, DW_AT_call_value, value) ||
                   die_expression(passed, DW_AT_GNU_call_site_value, value);
    }
    return false;
}
