/* Indexes of compilation units and their functions. libdw's lookups rely on .debug_aranges, which
 * clang omits, and do not look inside namespaces, where all of Rust's functions are. */
#include "module.h"

#include <dwarf.h>
#include <stdlib.h>

enum { MAX_NESTING = 200, NO_PARENT = -1 };

/* A function, or something that can have functions declared in it. */
typedef struct {
    Dwarf_Die die;
    int parent;
} Node;

typedef struct {
    Dwarf_Die lines;
    GArray *nodes;     /* in the order of the file */
    GArray *functions; /* ranges whose items index `nodes` */
} Unit;

struct Units {
    GArray *dies;        /* of the units that have code */
    GArray *ranges;      /* items index `dies` */
    GHashTable *indexed; /* Dwarf_CU -> Unit; a split unit and its skeleton share one */
    GPtrArray *owned;
    GHashTable *paths; /* a line table's name for a file -> its path */
};

static void add_code_ranges(const Module *module, GArray *ranges, Dwarf_Die *die, size_t item)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* Code that the linker dropped keeps its debug info, at address 0 or 1. */
        const GElf_Phdr *segment = start > 1 ? module_segment(module, start) : NULL;
        if (segment && segment->p_flags & PF_X)
            ranges_add(ranges, start, end, item);
    }
}

static void unit_free(gpointer data)
{
    Unit *unit = data;
    g_array_unref(unit->nodes);
    g_array_unref(unit->functions);
    g_free(unit);
}

static Units *units_new(Module *module)
{
    Units *units = g_new(Units, 1);
    *units = (Units){
        .dies = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die)),
        .ranges = ranges_new(),
        .indexed = g_hash_table_new(NULL, NULL),
        .owned = g_ptr_array_new_with_free_func(unit_free),
        .paths = g_hash_table_new(NULL, NULL),
    };
    Dwarf *dwarf = module_dwarf(module);
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, NULL) == 0;) {
        if (type == DW_UT_compile || type == DW_UT_skeleton) {
            add_code_ranges(module, units->ranges, &die, units->dies->len);
            g_array_append_val(units->dies, die);
        }
    }
    ranges_sort(units->ranges);
    return units;
}

void units_free(Units *units)
{
    g_array_unref(units->dies);
    g_array_unref(units->ranges);
    g_hash_table_unref(units->indexed);
    g_ptr_array_unref(units->owned);
    g_hash_table_unref(units->paths);
    g_free(units);
}

static bool is_node(int tag)
{
    switch (tag) {
    case DW_TAG_subprogram:
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return true;
    default:
        return false;
    }
}

static void index_children(const Module *module, Unit *unit, Dwarf_Die *die, int parent, int depth)
{
    Dwarf_Die child;
    if (depth > MAX_NESTING || dwarf_child(die, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block)
            index_children(module, unit, &child, parent, depth + 1);
        if (!is_node(tag))
            continue;
        int index = unit->nodes->len;
        Node node = {child, parent};
        g_array_append_val(unit->nodes, node);
        if (tag == DW_TAG_subprogram && dwarf_hasattr(&child, DW_AT_declaration))
            continue;
        if (tag == DW_TAG_subprogram)
            add_code_ranges(module, unit->functions, &child, index);
        index_children(module, unit, &child, index, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

static Unit *indexed_unit(Module *module, Dwarf_CU *cu)
{
    Units *units = module->units;
    Unit *unit = g_hash_table_lookup(units->indexed, cu);
    if (unit)
        return unit;
    unit = g_new0(Unit, 1);
    unit->nodes = g_array_new(FALSE, FALSE, sizeof(Node));
    unit->functions = ranges_new();
    g_ptr_array_add(units->owned, unit);
    g_hash_table_insert(units->indexed, cu, unit);
    uint8_t type;
    if (dwarf_cu_info(cu, NULL, &type, &unit->lines, NULL, NULL, NULL, NULL) != 0)
        return unit;
    Dwarf_Die top = unit->lines, split;
    if (type == DW_UT_skeleton && module_split_unit(module, &unit->lines, &split)) {
        g_hash_table_insert(units->indexed, split.cu, unit);
        top = split;
    }
    index_children(module, unit, &top, NO_PARENT, 0);
    ranges_sort(unit->functions);
    return unit;
}

bool module_enclosing(Module *module, uint64_t address, Enclosing *enclosing)
{
    if (!module->units)
        module->units = units_new(module);
    const Range *range = ranges_find(module->units->ranges, address);
    if (!range)
        return false;
    const Unit *unit =
        indexed_unit(module, g_array_index(module->units->dies, Dwarf_Die, range->item).cu);
    const Range *function = ranges_find(unit->functions, address);
    *enclosing = (Enclosing){.lines = unit->lines, .has_function = function != NULL};
    if (function)
        enclosing->function = g_array_index(unit->nodes, Node, function->item).die;
    return true;
}

static int compare_position(const void *key, const void *element)
{
    const char *a = ((const Dwarf_Die *)key)->addr, *b = ((const Node *)element)->die.addr;
    return (a > b) - (a < b);
}

bool module_parent(Module *module, Dwarf_Die *die, Dwarf_Die *parent)
{
    const GArray *nodes = indexed_unit(module, die->cu)->nodes;
    const Node *node =
        nodes->len ? bsearch(die, nodes->data, nodes->len, sizeof(Node), compare_position) : NULL;
    if (!node || node->parent == NO_PARENT)
        return false;
    *parent = g_array_index(nodes, Node, node->parent).die;
    return true;
}

static char *normalised_path(const char *folder, const char *name)
{
    if (g_path_is_absolute(name) || g_path_is_absolute(folder))
        return g_canonicalize_filename(name, g_path_is_absolute(name) ? "/" : folder);
    /* Distributions build with relative folders, which libdw has joined to some names already. */
    g_autofree char *joined =
        g_str_has_prefix(name, folder) ? g_strdup(name) : g_build_filename(folder, name, NULL);
    g_autofree char *rooted = g_canonicalize_filename(joined, "/");
    return g_strdup(rooted + 1);
}

const char *module_source_path(Module *module, Dwarf_Die *unit, const char *name)
{
    if (!name)
        return NULL;
    const char *path = g_hash_table_lookup(module->units->paths, name);
    if (!path) {
        Dwarf_Attribute attribute;
        const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
        path = module_keep(module, normalised_path(folder ?: "", name));
        g_hash_table_insert(module->units->paths, (char *)name, (char *)path);
    }
    return path;
}

/* dwarf_decl_file refuses file 0, which clang uses in DWARF 5. */
const char *module_file_of(Module *module, Dwarf_Attribute *attribute)
{
    Dwarf_Word index;
    Dwarf_Half version;
    Dwarf_Die die;
    if (dwarf_formudata(attribute, &index) != 0 ||
        !dwarf_cu_die(attribute->cu, &die, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5))
        return NULL;
    const Unit *unit = g_hash_table_lookup(module->units->indexed, attribute->cu);
    if (unit)
        die = unit->lines;
    Dwarf_Files *files;
    if (dwarf_getsrcfiles(&die, &files, NULL) != 0)
        return NULL;
    return module_source_path(module, &die, dwarf_filesrc(files, index, NULL, NULL));
}
