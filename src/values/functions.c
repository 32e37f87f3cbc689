#include "functions.h"

#include <string.h>

static void function_free(gpointer data)
{
    Subprogram *function = data;
    g_array_unref(function->calls);
    g_free(function);
}

void debug_cache_init(DebugCache *cache)
{
    cache->types = types_new();
    cache->parameters = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    cache->functions = g_hash_table_new_full(NULL, NULL, NULL, function_free);
    cache->units = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    cache->entry_values = g_array_new(FALSE, TRUE, sizeof(EntryValues));
    cache->names = g_string_chunk_new(256);
}

void debug_cache_clear(DebugCache *cache)
{
    g_hash_table_unref(cache->types);
    g_hash_table_unref(cache->parameters);
    g_hash_table_unref(cache->functions);
    g_hash_table_unref(cache->units);
    g_array_unref(cache->entry_values);
    g_string_chunk_free(cache->names);
}

/* ---- Parameters ---- */

typedef struct {
    Dwarf_Die die;
    const char *name;
} Formal;

static void add_pack(DebugCache *cache, Dwarf_Die *pack, GArray *formals)
{
    const char *pack_name = dwarf_diename(pack);
    unsigned index = 0;
    Formal formal;
    FOR_EACH_CHILD (formal.die, pack) {
        g_autofree char *name = g_strdup_printf("%s#%u", pack_name ? pack_name : "", index++);
        formal.name = dwarf_diename(&formal.die);
        if (!formal.name)
            formal.name = g_string_chunk_insert_const(cache->names, name);
        g_array_append_val(formals, formal);
    }
}

static GArray *list_formals(DebugCache *cache, Dwarf_Die function)
{
    GArray *formals = g_array_new(FALSE, FALSE, sizeof(Formal));
    Formal formal;
    FOR_EACH_CHILD (formal.die, &function) {
        int tag = dwarf_tag(&formal.die);
        if (tag == DW_TAG_GNU_formal_parameter_pack)
            add_pack(cache, &formal.die, formals);
        else if (tag == DW_TAG_formal_parameter && (formal.name = dwarf_diename(&formal.die)))
            g_array_append_val(formals, formal);
    }
    return formals;
}

static bool find_source(Dwarf_Die *die, Dwarf_Attribute *source)
{
    return dwarf_attr(die, DW_AT_location, source) || dwarf_attr(die, DW_AT_const_value, source);
}

/* gcc does not always link the copy of a pack's member to its original, but names both. */
static bool is_copy_of(Formal *copy, Formal *original)
{
    Dwarf_Die origin = die_origin(copy->die);
    return origin.addr == original->die.addr ||
           (origin.addr == copy->die.addr && strchr(copy->name, '#') &&
            strcmp(strchr(copy->name, '#'), strchrnul(original->name, '#')) == 0 &&
            original->name[0] == copy->name[0]);
}

/* Order, name and type come from the original, since copies shuffle and omit parameters. */
const GArray *debug_cache_parameters(DebugCache *cache, Dwarf_Die scope)
{
    GArray *parameters = g_hash_table_lookup(cache->parameters, scope.addr);
    if (parameters)
        return parameters;
    parameters = g_array_new(FALSE, FALSE, sizeof(Parameter));
    g_hash_table_insert(cache->parameters, scope.addr, parameters);
    g_autoptr(GArray) originals = list_formals(cache, die_origin(scope));
    g_autoptr(GArray) copies = list_formals(cache, scope);
    for (unsigned i = 0; i < originals->len; i++) {
        Formal *original = &g_array_index(originals, Formal, i);
        Parameter parameter = {original->name, type_of(cache->types, &original->die), {0}};
        bool found = false;
        for (unsigned j = 0; j < copies->len && !found; j++) {
            Formal *copy = &g_array_index(copies, Formal, j);
            found = is_copy_of(copy, original) && find_source(&copy->die, &parameter.source);
        }
        if (!found)
            parameter.source.valp = NULL;
        /* Apart from `this`, what the compiler adds (__in_chrg, __vtt_parm) is noise. */
        if (!dwarf_hasattr(&original->die, DW_AT_artificial) || original->name[0] != '_')
            g_array_append_val(parameters, parameter);
    }
    return parameters;
}

/* ---- Real functions ---- */

/* gcc records its switches. LLVM describes call sites only when it optimises. */
static void read_compiler(Subprogram *function)
{
    Dwarf_Die unit = {0};
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(
        dwarf_attr(dwarf_diecu(&function->die, &unit, NULL, NULL), DW_AT_producer, &attribute));
    function->is_go = producer && g_str_has_prefix(producer, "Go ");
    function->is_rust = producer && dwarf_srclang(&unit) == DW_LANG_Rust;
    if (!producer || !g_str_has_prefix(producer, "GNU ")) {
        function->optimised = dwarf_hasattr(&function->die, DW_AT_call_all_calls) ||
                              dwarf_hasattr(&function->die, DW_AT_GNU_all_call_sites);
        function->tracks_registers = true;
        return;
    }
    const char *level = g_strrstr(producer, " -O");
    bool recorded = strstr(producer, " -");
    function->optimised = recorded ? level && level[3] != '0' : function->body == function->entry;
    function->tracks_registers = function->optimised && !strstr(producer, " -fno-var-tracking ") &&
                                 !g_str_has_suffix(producer, " -fno-var-tracking");
}

int64_t function_base_register(const Subprogram *function)
{
    return function->frame_base.count == 1 ? op_register(function->frame_base.ops) : -1;
}

Subprogram *debug_cache_function(DebugCache *cache, Space *space, Scopes scopes)
{
    Dwarf_Die die = scopes.functions[scopes.function_count - 1];
    Subprogram *function = g_hash_table_lookup(cache->functions, die.addr);
    if (function)
        return function;
    function = g_new0(Subprogram, 1);
    g_hash_table_insert(cache->functions, die.addr, function);
    function->die = die;
    function->entry = die_entry(die);
    die_expression(die, DW_AT_frame_base, &function->frame_base);
    function->calls = calls_list(die);
    function->body = space_function_body(space, function->entry + scopes.bias) - scopes.bias;
    read_compiler(function);
    return function;
}

Routine routine_at(DebugCache *cache, Space *space, uint64_t address)
{
    Scopes scopes = space_scopes(space, address);
    if (scopes.function_count == 0)
        return (Routine){0};
    return (Routine){debug_cache_function(cache, space, scopes), scopes.bias};
}
