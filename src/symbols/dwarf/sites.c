/* All that is known about one address: its function, line and inlined calls. */
#include "lines.h"

#include <inttypes.h>

enum { MAX_SCOPES = 1000, MAX_ROWS_AWAY = 256, ENTRY_STUB_SIZE = 24 };

int die_line(Dwarf_Die *die, unsigned name)
{
    uint64_t line = die_number(die, name, 0);
    return line <= INT_MAX ? (int)line : 0;
}

static bool find_inner_scope(Dwarf_Die *scope, uint64_t address, Dwarf_Die *inner, int depth)
{
    Dwarf_Die child;
    if (depth > MAX_SCOPES)
        return false;
    FOR_EACH_CHILD (child, scope) {
        int tag = dwarf_tag(&child);
        if (tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine &&
            tag != DW_TAG_try_block && tag != DW_TAG_catch_block)
            continue;
        if (dwarf_haspc(&child, address) > 0) {
            *inner = child;
            return true;
        }
        /* A block that has no addresses of its own may still hold some that do. */
        if (tag == DW_TAG_lexical_block && !die_has_code(&child) &&
            find_inner_scope(&child, address, inner, depth + 1))
            return true;
    }
    return false;
}

bool die_inner_scope(Dwarf_Die *scope, uint64_t address, Dwarf_Die *inner)
{
    return find_inner_scope(scope, address, inner, 0);
}

static void find_functions(AddressInfo *site, Dwarf_Die scope, uint64_t address)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die));
    g_array_append_val(functions, scope);
    for (int i = 0; i < MAX_SCOPES && die_inner_scope(&scope, address, &scope); i++)
        if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            g_array_prepend_val(functions, scope);
    site->function_count = functions->len;
    site->functions = (Dwarf_Die *)g_array_free(functions, FALSE);
}

/* The line of one of a site's scopes, given the row for its address. */
static void set_line(Module *module, Enclosing *enclosing, const AddressInfo *site, unsigned scope,
                     const LineRow *row, Location *location)
{
    Dwarf_Attribute attribute;
    if (scope > 0) {
        Dwarf_Die *callee = &site->functions[scope - 1];
        location->file = module_file_of(module, dwarf_attr(callee, DW_AT_call_file, &attribute));
        location->line = die_line(callee, DW_AT_call_line);
    } else if (row) {
        location->file = module_row_file(module, enclosing, row);
        location->line = row->line;
    }
    if (!location->file)
        location->line = 0;
}

/* Takes the line that `function` has at a row, if it is running there. */
static bool borrow_line(Module *module, Enclosing *enclosing, const Dwarf_Die *function, Rows rows,
                        unsigned index, Location *location)
{
    const LineRow *row = &rows.all[index];
    bool covers_code = index + 1 == rows.count || row[1].address > row->address;
    if (!covers_code || row->address < enclosing->start || row->address >= enclosing->end)
        return false;
    AddressInfo there = {0};
    find_functions(&there, enclosing->function, row->address);
    for (unsigned scope = 0; scope < there.function_count; scope++)
        if (there.functions[scope].addr == function->addr)
            set_line(module, enclosing, &there, scope, row, location);
    g_free(there.functions);
    return location->line > 0;
}

/* LLVM gives line 0 to code that it has merged or moved. What comes before has mostly led there,
 * while what follows a merged call is the next statement. */
static bool borrow_nearest_line(Module *module, Enclosing *enclosing, const Dwarf_Die *function,
                                Rows rows, unsigned next, Location *location)
{
    for (unsigned i = next; i > 0 && next - i < MAX_ROWS_AWAY; i--)
        if (borrow_line(module, enclosing, function, rows, i - 1, location))
            return true;
    for (unsigned i = next; i < rows.count && i - next < MAX_ROWS_AWAY; i++)
        if (borrow_line(module, enclosing, function, rows, i, location))
            return true;
    return false;
}

static void describe_function(Module *module, AddressInfo *site, unsigned scope)
{
    Location *location = &site->locations[scope];
    Dwarf_Die *function = &site->functions[scope];
    Dwarf_Attribute attribute;
    location->function = module_function_name(module, function);
    location->inlined = scope + 1 < site->function_count;
    const char *declared_in =
        module_file_of(module, dwarf_attr_integrate(function, DW_AT_decl_file, &attribute));
    if (!location->line)
        location->file = declared_in ?: location->file;
    if (declared_in && declared_in == location->file)
        location->function_line = die_line(function, DW_AT_decl_line);
}

static void describe_scopes(Module *module, Enclosing *enclosing, uint64_t address,
                            AddressInfo *site)
{
    Rows rows = module_rows(module, enclosing, address);
    unsigned next = rows_below(rows, address + 1);
    for (unsigned scope = 0; scope < site->location_count; scope++) {
        Location *location = &site->locations[scope];
        set_line(module, enclosing, site, scope, next ? &rows.all[next - 1] : NULL, location);
        if (scope >= site->function_count)
            break;
        if (!location->line)
            location->approximate = borrow_nearest_line(module, enclosing, &site->functions[scope],
                                                        rows, next, location);
        describe_function(module, site, scope);
        if (location->function_line)
            location->function_end =
                MAX(location->line, module_last_line(module, enclosing, &site->functions[scope]));
    }
}

/* Nothing at the address tells which of the folded functions was called. */
static void mark_if_folded(Module *module, uint64_t address, AddressInfo *site)
{
    Symbol symbol;
    if (!module_symbol(module, address, &symbol) || !module_is_folded(module, &symbol))
        return;
    for (unsigned i = 0; i < site->location_count; i++)
        site->locations[i].approximate = site->locations[i].line > 0;
    if (module->folding_noted)
        return;
    module->folding_noted = true;
    g_autofree char *file = g_path_get_basename(module->path);
    module_note(module,
                "The linker folded identical functions of %s into one, such as %s and %s. Their "
                "lines are marked as approximate; link with --icf=none to tell them apart.",
                file, symbol.name, module_symbol_alias(module, &symbol) ?: "another");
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
    const AddressRange *range = module_unwind_range(module, address);
    /* Assembly often leaves a symbol's size out; the unwind table knows it. */
    if (range && module_symbol(module, range->start, &symbol) && symbol.size == 0) {
        location->function = symbol.name;
        return;
    }
    if (!range && address - module->entry_point < ENTRY_STUB_SIZE) {
        location->function = "_start"; /* musl's has neither a size nor a table */
        return;
    }
    location->unnamed = true;
    g_autofree char *file = g_path_get_basename(module->path);
    if (range)
        location->function =
            module_keep(module, g_strdup_printf("%s+0x%" PRIx64, file, range->start));
}

static AddressInfo *site_new(Module *module, uint64_t address)
{
    AddressInfo *site = g_new0(AddressInfo, 1);
    Enclosing enclosing;
    bool described = module_enclosing(module, address, &enclosing);
    if (described && enclosing.has_function)
        find_functions(site, enclosing.function, address);
    if (module_table_site(module, address, site))
        return site;
    site->location_count = MAX(site->function_count, 1);
    site->locations = g_new0(Location, site->location_count);
    if (described) {
        describe_scopes(module, &enclosing, address, site);
        mark_if_folded(module, address, site);
    }
    Location *outermost = &site->locations[site->location_count - 1];
    if (!outermost->function)
        name_without_dwarf(module, address, outermost);
    return site;
}

void site_free(AddressInfo *site)
{
    g_free(site->functions);
    g_free(site->locations);
    g_free(site->copies);
    g_free(site);
}

const AddressInfo *module_site(Module *module, uint64_t address)
{
    AddressInfo *site = g_hash_table_lookup(module->sites, GSIZE_TO_POINTER(address));
    if (!site) {
        site = site_new(module, address);
        g_hash_table_insert(module->sites, GSIZE_TO_POINTER(address), site);
    }
    return site;
}

/* LLVM marks the end of the prologue. gcc starts its second row of the line table there. */
uint64_t module_function_body(Module *module, uint64_t entry)
{
    Enclosing enclosing;
    if (!module_enclosing(module, entry, &enclosing))
        return entry;
    Rows rows = module_rows(module, &enclosing, entry);
    unsigned first = rows_below(rows, entry), end = rows_below(rows, enclosing.end);
    for (unsigned i = first; i < end; i++)
        if (rows.all[i].prologue_end)
            return rows.all[i].address;
    return first + 1 < end ? rows.all[first + 1].address : entry;
}
