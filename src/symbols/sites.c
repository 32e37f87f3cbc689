/* All that is known about one address: its function, line and inlined calls. */
#include "module.h"

#include <dwarf.h>
#include <inttypes.h>

enum { MAX_SCOPES = 1000, ENTRY_STUB_SIZE = 24 };

int die_line(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word line;
    bool known = dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &line) == 0;
    return known && line <= INT_MAX ? (int)line : 0;
}

static bool find_inner_scope(Dwarf_Die *scope, uint64_t address, Dwarf_Die *inner, int depth)
{
    Dwarf_Die child;
    if (depth > MAX_SCOPES || dwarf_child(scope, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        if (tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine &&
            tag != DW_TAG_try_block && tag != DW_TAG_catch_block)
            continue;
        if (dwarf_haspc(&child, address) > 0) {
            *inner = child;
            return true;
        }
        /* A block that has no addresses of its own may still hold some that do. */
        if (tag == DW_TAG_lexical_block && !dwarf_hasattr(&child, DW_AT_low_pc) &&
            !dwarf_hasattr(&child, DW_AT_ranges) &&
            find_inner_scope(&child, address, inner, depth + 1))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

bool die_inner_scope(Dwarf_Die *scope, uint64_t address, Dwarf_Die *inner)
{
    return find_inner_scope(scope, address, inner, 0);
}

static void find_functions(Site *site, Dwarf_Die scope, uint64_t address)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    g_array_append_val(functions, scope);
    for (int i = 0; i < MAX_SCOPES && die_inner_scope(&scope, address, &scope); i++)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            g_array_prepend_val(functions, scope);
    site->function_count = functions->len;
    site->functions = (Dwarf_Die *)g_array_free(functions, FALSE);
}

static void set_line(Module *module, Dwarf_Die *unit, uint64_t address, Location *location)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    if (row && dwarf_lineno(row, &location->line) == 0) {
        location->line = MAX(location->line, 0);
        location->file = module_source_path(module, unit, dwarf_linesrc(row, NULL, NULL));
    }
}

static void describe_function(Module *module, Site *site, unsigned scope)
{
    Location *location = &site->locations[scope];
    Dwarf_Die *function = &site->functions[scope];
    Dwarf_Attribute attribute;
    location->function = module_function_name(module, function);
    location->inlined = scope + 1 < site->function_count;
    if (scope > 0) {
        Dwarf_Die *callee = &site->functions[scope - 1];
        location->file = module_file_of(module, dwarf_attr(callee, DW_AT_call_file, &attribute));
        location->line = die_line(callee, DW_AT_call_line);
    }
    const char *declared_in =
        module_file_of(module, dwarf_attr_integrate(function, DW_AT_decl_file, &attribute));
    if (declared_in && declared_in == location->file)
        location->function_line = die_line(function, DW_AT_decl_line);
}

static void name_without_dwarf(Module *module, uint64_t address, Location *location)
{
    Symbol symbol;
    if (module_symbol(module, address, &symbol)) {
        location->function = symbol.name;
        return;
    }
    location->function = module_plt_name(module, address);
    if (location->function)
        return;
    const Range *range = module_unwind_range(module, address);
    /* Assembly often leaves a symbol's size out; the unwind table knows it. */
    if (range && module_symbol(module, range->start, &symbol) && symbol.size == 0) {
        location->function = symbol.name;
        return;
    }
    if (!range && address - elf64_getehdr(module->elf)->e_entry < ENTRY_STUB_SIZE) {
        location->function = "_start"; /* musl's has neither a size nor a table */
        return;
    }
    location->unnamed = true;
    g_autofree char *file = g_path_get_basename(module->path);
    if (range)
        location->function =
            module_keep(module, g_strdup_printf("%s+0x%" PRIx64, file, range->start));
}

static Site *site_new(Module *module, uint64_t address)
{
    Site *site = g_new0(Site, 1);
    Enclosing enclosing;
    bool described = module_enclosing(module, address, &enclosing);
    if (described && enclosing.has_function)
        find_functions(site, enclosing.function, address);
    site->location_count = MAX(site->function_count, 1);
    site->locations = g_new0(Location, site->location_count);
    if (described)
        set_line(module, &enclosing.lines, address, &site->locations[0]);
    for (unsigned scope = 0; scope < site->function_count; scope++)
        describe_function(module, site, scope);
    Location *outermost = &site->locations[site->location_count - 1];
    if (!outermost->function)
        name_without_dwarf(module, address, outermost);
    return site;
}

void site_free(Site *site)
{
    g_free(site->functions);
    g_free(site->locations);
    g_free(site);
}

const Site *module_site(Module *module, uint64_t address)
{
    Site *site = g_hash_table_lookup(module->sites, GSIZE_TO_POINTER(address));
    if (!site) {
        site = site_new(module, address);
        g_hash_table_insert(module->sites, GSIZE_TO_POINTER(address), site);
    }
    return site;
}
