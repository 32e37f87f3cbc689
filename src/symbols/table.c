/* Names and lines from a module's CodeTable. They come before the debug info's, so that a program
 * reads the same with and without that. */
#include "module.h"

#include <string.h>

bool module_table_symbol(Module *module, uint64_t address, Symbol *symbol)
{
    uint64_t start, end;
    const char *name =
        module->table ? module->table->function(module->table, address, &start, &end) : NULL;
    if (name)
        *symbol = (Symbol){name, start, end - start, false};
    return name;
}

/* Up to the type arguments, which the two spell differently. */
static bool is_same_function(Dwarf_Die *function, const Location *location)
{
    const char *name = dwarf_diename(function);
    return name && location->function &&
           strncmp(name, location->function, strcspn(name, "[") + 1) == 0;
}

bool module_table_site(Module *module, uint64_t address, AddressInfo *site)
{
    if (!module->table)
        return false;
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(TableCall));
    module->table->calls(module->table, address, calls);
    if (calls->len == 0)
        return false;
    site->location_count = calls->len;
    site->locations = g_new(Location, calls->len);
    site->copies = g_new(int, calls->len);
    bool agrees = site->function_count == calls->len;
    for (unsigned i = 0; i < calls->len; i++) {
        site->locations[i] = g_array_index(calls, TableCall, i).location;
        site->copies[i] = g_array_index(calls, TableCall, i).copy;
        agrees = agrees && is_same_function(&site->functions[i], &site->locations[i]);
    }
    site->function_count = agrees ? calls->len : 0;
    return true;
}

int table_scope_line(const AddressInfo *site, unsigned scope, const AddressInfo *running)
{
    for (unsigned i = 0; running->copies && i < running->location_count; i++)
        if (running->copies[i] == site->copies[scope])
            return running->locations[i].file == site->locations[scope].file
                       ? running->locations[i].line
                       : 0;
    return OUTSIDE_SCOPE;
}
