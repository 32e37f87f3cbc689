/* Which local variable a destructor call belongs to. */
#include "symbols/module.h"

#include <string.h>

/* The name of a destroyed type. Only debug info gives its template arguments in the spelling
 * that the caller's debug info uses, so without it just the part before them is compared. */
typedef struct {
    const char *name;
    bool whole;
} TypeName;

static const char *type_name_of(Dwarf_Die *die)
{
    Dwarf_Die type;
    bool typed = die_reference(die, DW_AT_type, &type) && dwarf_peel_type(&type, &type) == 0;
    return typed ? dwarf_diename(&type) : NULL;
}

static const char *dropped_type(Dwarf_Die *function)
{
    Dwarf_Die declaration = die_declaration(function), child;
    FOR_EACH_CHILD (child, &declaration)
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            return type_name_of(&child);
    return NULL;
}

static TypeName destroyed_type(ModuleSpot callee)
{
    const AddressInfo *site = module_site(callee.module, callee.address);
    const char *name = site->locations[callee.scope].function;
    Dwarf_Die *function = site->function_count ? &site->functions[callee.scope] : NULL;
    if (name && function && g_str_has_prefix(name, "core::ptr::drop_in_place"))
        return (TypeName){dropped_type(function), true};
    const char *tilde = name ? g_strrstr(name, "::~") : NULL;
    if (!tilde || strstr(tilde + 1, "::"))
        return (TypeName){0};
    if (function) {
        Dwarf_Die declaration = die_declaration(function), type;
        if (module_parent(callee.module, &declaration, &type) && dwarf_diename(&type))
            return (TypeName){dwarf_diename(&type), true};
    }
    return (TypeName){tilde + strlen("::~"), false};
}

static bool has_type(Dwarf_Die *variable, TypeName type)
{
    const char *name = type_name_of(variable);
    if (!name || type.whole)
        return g_strcmp0(name, type.name) == 0;
    size_t length = strcspn(type.name, "<@");
    return strcspn(name, "<") == length && strncmp(name, type.name, length) == 0;
}

/* Adds the declarations of the variables of `type` that `scope` has up to line `before`. */
static void find_objects(Dwarf_Die *scope, TypeName type, int before, GHashTable *found, int *line)
{
    Dwarf_Die child;
    FOR_EACH_CHILD (child, scope) {
        if (dwarf_tag(&child) == DW_TAG_variable && has_type(&child, type) &&
            die_line(&child, DW_AT_decl_line) <= before) {
            *line = die_line(&child, DW_AT_decl_line);
            g_hash_table_add(found, die_declaration(&child).addr);
        }
    }
}

int module_object_line(ModuleSpot caller, ModuleSpot callee)
{
    const AddressInfo *site = module_site(caller.module, caller.address);
    const Location *location = &site->locations[caller.scope];
    bool exact = location->function_line && !location->approximate;
    TypeName type = exact ? destroyed_type(callee) : (TypeName){0};
    if (!type.name)
        return 0;
    Dwarf_Die scope = site->functions[caller.scope];
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    int line = 0;
    do {
        Dwarf_Die origin;
        find_objects(&scope, type, location->line, found, &line);
        /* An inlined copy may leave out the variables that were optimised away. */
        if (die_reference(&scope, DW_AT_abstract_origin, &origin))
            find_objects(&origin, type, location->line, found, &line);
    } while (die_inner_scope(&scope, caller.address, &scope) &&
             dwarf_tag(&scope) != DW_TAG_inlined_subroutine);
    return g_hash_table_size(found) == 1 ? line : 0;
}
