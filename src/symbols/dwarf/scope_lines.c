/* The lines of one function, or of one inlined copy of it, over all of its code. Code that is
 * inlined into it has the line of the call. */
#include "lines.h"

enum { MAX_BLOCK_DEPTH = 200 };

/* The items of the ranges are lines. */
typedef struct {
    GArray *whole, *calls, *own;
    const char *file;
    int first, last, limit;
} ScopeLines;

static void scope_lines_free(gpointer data)
{
    ScopeLines *lines = data;
    g_array_unref(lines->whole);
    g_array_unref(lines->calls);
    g_array_unref(lines->own);
    g_free(lines);
}

static int accept_line(ScopeLines *lines, const char *file, int line)
{
    if (!file || file != lines->file || line < lines->first || line >= lines->limit)
        return 0;
    lines->last = MAX(lines->last, line);
    return line;
}

static void add_die_ranges(GArray *ranges, Dwarf_Die *die, int line)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        ranges_add(ranges, start, end, line);
}

static void add_calls(Module *module, ScopeLines *lines, Dwarf_Die *scope, int depth)
{
    Dwarf_Die child;
    Dwarf_Attribute attribute;
    FOR_EACH_CHILD (child, scope) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block && depth < MAX_BLOCK_DEPTH)
            add_calls(module, lines, &child, depth + 1);
        if (tag != DW_TAG_inlined_subroutine)
            continue;
        const char *file = module_file_of(module, dwarf_attr(&child, DW_AT_call_file, &attribute));
        add_die_ranges(lines->calls, &child,
                       accept_line(lines, file, die_line(&child, DW_AT_call_line)));
    }
}

/* A row that began before the part belongs to other code. */
static void add_rows(Module *module, Enclosing *enclosing, ScopeLines *lines, AddressRange part)
{
    Rows rows = module_rows(module, enclosing, part.start);
    for (unsigned i = rows_below(rows, part.start);
         i < rows.count && rows.all[i].address < part.end; i++) {
        const LineRow *row = &rows.all[i];
        uint64_t end = i + 1 < rows.count ? MIN(row[1].address, part.end) : part.end;
        if (end > row->address && !ranges_find(lines->calls, row->address))
            ranges_add(lines->own, row->address, end,
                       accept_line(lines, module_row_file(module, enclosing, row), row->line));
    }
}

static const ScopeLines *scope_lines(Module *module, Enclosing *enclosing, Dwarf_Die *function)
{
    if (!module->scope_lines)
        module->scope_lines = g_hash_table_new_full(NULL, NULL, NULL, scope_lines_free);
    ScopeLines *lines = g_hash_table_lookup(module->scope_lines, function->addr);
    if (lines)
        return lines;
    Dwarf_Attribute file;
    lines = g_new(ScopeLines, 1);
    *lines =
        (ScopeLines){ranges_new(), ranges_new(), ranges_new(),
                     module_file_of(module, dwarf_attr_integrate(function, DW_AT_decl_file, &file)),
                     .first = die_line(function, DW_AT_decl_line)};
    /* gcc lets some rows stray into a caller or callee. */
    bool strays = g_str_has_prefix(die_text(&enclosing->lines, DW_AT_producer) ?: "", "GNU ");
    lines->limit =
        strays ? module_next_function_line(module, enclosing, lines->file, lines->first) : INT_MAX;
    add_die_ranges(lines->whole, function, 0);
    ranges_sort(lines->whole);
    add_calls(module, lines, function, 0);
    ranges_sort(lines->calls);
    for (unsigned i = 0; i < lines->whole->len; i++)
        add_rows(module, enclosing, lines, g_array_index(lines->whole, AddressRange, i));
    ranges_sort(lines->own);
    g_hash_table_insert(module->scope_lines, function->addr, lines);
    return lines;
}

int module_last_line(Module *module, Enclosing *enclosing, Dwarf_Die *function)
{
    return scope_lines(module, enclosing, function)->last;
}

int module_scope_line(ModuleSpot spot, uint64_t address)
{
    const AddressInfo *site = module_site(spot.module, spot.address);
    Enclosing enclosing;
    if (site->copies && spot.scope < site->location_count)
        return table_scope_line(site, spot.scope, module_site(spot.module, address));
    if (spot.scope >= site->function_count ||
        !module_enclosing(spot.module, spot.address, &enclosing))
        return 0;
    const ScopeLines *lines = scope_lines(spot.module, &enclosing, &site->functions[spot.scope]);
    if (!ranges_find(lines->whole, address))
        return OUTSIDE_SCOPE;
    const AddressRange *range =
        ranges_find(lines->calls, address) ?: ranges_find(lines->own, address);
    return range && site->locations[spot.scope].file == lines->file ? (int)range->item : 0;
}
