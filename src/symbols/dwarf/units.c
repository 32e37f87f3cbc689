/* Indexes of compilation units and their functions. libdw's lookups rely on .debug_aranges, which
 * clang omits, and do not look inside namespaces, where all of Rust's functions are. */
#include "lines.h"

#include <stdlib.h>

enum { MAX_NESTING = 200, NO_PARENT = -1 };

/* A function, or something that can have functions declared in it. */
typedef struct {
    Dwarf_Die die;
    int parent;
} Node;

typedef struct {
    Dwarf_Die *function;
    const char *file;
    int line;
} FunctionStart;

typedef struct {
    Dwarf_Die lines;
    GArray *nodes;     /* in the order of the file */
    GArray *functions; /* ranges whose items index `nodes` */
    GArray *starts;    /* of FunctionStart; made only if needed */
    Lines *table;
    bool has_dropped_code;
} Unit;

struct Units {
    GArray *dies;      /* of the units that have code */
    GArray *ranges;    /* items index `dies` */
    GArray *sequences; /* the same, from the line tables; made only if needed */
    bool ranges_may_be_cut;
    GHashTable *indexed; /* Dwarf_CU -> Unit; a split unit and its skeleton share one */
    GPtrArray *owned;
    GHashTable *paths; /* a line table's name for a file -> its path */
};

static void add_code_ranges(Module *module, GArray *ranges, Dwarf_Die *die, size_t item)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (module_has_code_at(module, start))
            ranges_add(ranges, start, end, item);
}

static void unit_free(gpointer data)
{
    Unit *unit = data;
    g_array_unref(unit->nodes);
    g_array_unref(unit->functions);
    g_clear_pointer(&unit->starts, g_array_unref);
    g_clear_pointer(&unit->table, lines_free);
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
    Dwarf_Half version;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, &version, &type, &die, NULL) == 0;) {
        if (type == DW_UT_compile || type == DW_UT_skeleton) {
            add_code_ranges(module, units->ranges, &die, units->dies->len);
            g_array_append_val(units->dies, die);
            /* Before DWARF 5, a pair of tombstones can read as the end of a list. */
            units->ranges_may_be_cut |= version < 5 && dwarf_hasattr(&die, DW_AT_ranges);
        }
    }
    ranges_sort(units->ranges);
    return units;
}

void units_free(Units *units)
{
    g_array_unref(units->dies);
    g_array_unref(units->ranges);
    g_clear_pointer(&units->sequences, g_array_unref);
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

static void index_children(Module *module, Unit *unit, Dwarf_Die *die, int parent, int depth)
{
    Dwarf_Die child;
    if (depth > MAX_NESTING)
        return;
    FOR_EACH_CHILD (child, die) {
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
    }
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
    unit->has_dropped_code = unit_has_dropped_code(&unit->lines);
    index_children(module, unit, &top, NO_PARENT, 0);
    ranges_sort(unit->functions);
    return unit;
}

static Units *units_of(Module *module)
{
    if (!module->units)
        module->units = units_new(module);
    return module->units;
}

static const GArray *all_sequences(Module *module)
{
    Units *units = units_of(module);
    if (units->sequences)
        return units->sequences;
    units->sequences = ranges_new();
    for (unsigned i = 0; i < units->dies->len; i++) {
        g_autoptr(Lines) lines = lines_read(module, &g_array_index(units->dies, Dwarf_Die, i));
        for (unsigned j = 0; j < lines->ranges->len; j++) {
            const AddressRange *range = &g_array_index(lines->ranges, AddressRange, j);
            ranges_add(units->sequences, range->start, range->end, i);
        }
    }
    ranges_sort(units->sequences);
    return units->sequences;
}

static bool find_function(Module *module, const Unit *unit, uint64_t address, Enclosing *enclosing)
{
    FOR_EACH_RANGE_AT (part, unit->functions, address) {
        if (!unit->has_dropped_code || module_may_have_function(module, part->start, part->end)) {
            *enclosing = (Enclosing){unit->lines, g_array_index(unit->nodes, Node, part->item).die,
                                     true, part->start, part->end};
            return true;
        }
    }
    return false;
}

/* Several units may claim an address. It belongs to the first that has a function there. */
static bool find_unit(Module *module, const GArray *ranges, uint64_t address, Enclosing *enclosing)
{
    FOR_EACH_RANGE_AT (range, ranges, address) {
        const Unit *unit =
            indexed_unit(module, g_array_index(module->units->dies, Dwarf_Die, range->item).cu);
        if (find_function(module, unit, address, enclosing))
            return true;
        if (!enclosing->lines.cu || !unit->has_dropped_code)
            enclosing->lines = unit->lines;
    }
    return enclosing->lines.cu != NULL;
}

bool module_enclosing(Module *module, uint64_t address, Enclosing *enclosing)
{
    const Units *units = units_of(module);
    *enclosing = (Enclosing){0};
    if (find_unit(module, units->ranges, address, enclosing))
        return true;
    /* The entry code is on most stacks and in no unit: not worth reading every line table. */
    Symbol symbol;
    return units->ranges_may_be_cut && module_symbol(module, address, &symbol) &&
           symbol.start != module->entry_point &&
           find_unit(module, all_sequences(module), address, enclosing);
}

static bool linked_by_mold(const Module *module)
{
    GElf_Shdr header;
    Elf_Data *comment = elf_getdata(section_named(module->elf, ".comment", &header), NULL);
    return comment && comment->d_buf &&
           memmem(comment->d_buf, comment->d_size, "mold ", strlen("mold "));
}

/* Each of them keeps its own lines, which mere aliases do not have. mold may keep only one name. */
bool module_is_folded(Module *module, const Symbol *symbol)
{
    unsigned copies = 0;
    if (module_symbol_alias(module, symbol) || linked_by_mold(module))
        FOR_EACH_RANGE_AT (range, all_sequences(module), symbol->start)
            copies += range->start == symbol->start;
    return copies > 1;
}

/* How far a sequence's first line for the function is from its declaration. */
static unsigned misfit(Module *module, Enclosing *enclosing, Rows rows)
{
    Dwarf_Attribute file;
    const LineRow *row = &rows.all[MIN(rows_below(rows, enclosing->start), rows.count - 1)];
    if (!enclosing->has_function ||
        module_row_file(module, enclosing, row) !=
            module_file_of(module,
                           dwarf_attr_integrate(&enclosing->function, DW_AT_decl_file, &file)))
        return UINT_MAX;
    return abs(row->line - die_line(&enclosing->function, DW_AT_decl_line));
}

/* Folded functions have a sequence each, all at the same address. */
Rows module_rows(Module *module, Enclosing *enclosing, uint64_t address)
{
    Unit *unit = indexed_unit(module, enclosing->lines.cu);
    if (!unit->table)
        unit->table = lines_read(module, &unit->lines);
    Rows best = {0};
    FOR_EACH_RANGE_AT (sequence, unit->table->ranges, address) {
        Rows rows = lines_rows(unit->table, sequence);
        if (!best.count || misfit(module, enclosing, rows) < misfit(module, enclosing, best))
            best = rows;
    }
    return best;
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

static GArray *function_starts(Module *module, const Unit *unit)
{
    GArray *starts = g_array_new(FALSE, FALSE, sizeof(FunctionStart));
    for (unsigned i = 0; i < unit->nodes->len; i++) {
        Dwarf_Die *die = &g_array_index(unit->nodes, Node, i).die;
        Dwarf_Attribute file;
        if (dwarf_tag(die) != DW_TAG_subprogram || dwarf_hasattr(die, DW_AT_declaration) ||
            dwarf_hasattr_integrate(die, DW_AT_artificial))
            continue;
        FunctionStart start = {
            die, module_file_of(module, dwarf_attr_integrate(die, DW_AT_decl_file, &file)),
            die_line(die, DW_AT_decl_line)};
        g_array_append_val(starts, start);
    }
    return starts;
}

static bool is_local(Module *module, Dwarf_Die *function)
{
    Dwarf_Die scope = die_declaration(function);
    while (module_parent(module, &scope, &scope))
        if (dwarf_tag(&scope) == DW_TAG_subprogram)
            return true;
    return false;
}

int module_next_function_line(Module *module, const Enclosing *enclosing, const char *file,
                              int line)
{
    Unit *unit = indexed_unit(module, enclosing->lines.cu);
    if (!unit->starts)
        unit->starts = function_starts(module, unit);
    int next = INT_MAX;
    for (unsigned i = 0; i < unit->starts->len; i++) {
        const FunctionStart *start = &g_array_index(unit->starts, FunctionStart, i);
        if (start->file == file && start->line > line && start->line < next &&
            !is_local(module, start->function))
            next = start->line;
    }
    return next;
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

/* A file of a unit's line table. The path is absolute if the unit's directory is. */
static const char *source_path(Module *module, Dwarf_Die *unit, size_t index)
{
    Dwarf_Files *files;
    const char *name =
        dwarf_getsrcfiles(unit, &files, NULL) == 0 ? dwarf_filesrc(files, index, NULL, NULL) : NULL;
    if (!name)
        return NULL;
    const char *path = g_hash_table_lookup(module->units->paths, name);
    if (!path) {
        path = module_keep(module, normalised_path(die_text(unit, DW_AT_comp_dir) ?: "", name));
        g_hash_table_insert(module->units->paths, (char *)name, (char *)path);
    }
    return path;
}

const char *module_row_file(Module *module, Enclosing *enclosing, const LineRow *row)
{
    return source_path(module, &enclosing->lines, row->file);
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
    Unit *unit = g_hash_table_lookup(module->units->indexed, attribute->cu);
    return source_path(module, unit ? &unit->lines : &die, index);
}
