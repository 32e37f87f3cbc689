/* A .dwp package joins the sections of many .dwo files, with an index of each unit's parts: DWARF 5
 * section 7.3.5, and version 2 before that. libdw reads only .dwo files, so we cut one out again.
 */
#include "symbols/module.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { OFFSET_SIZE = sizeof(uint32_t), STRING_OFFSETS = 6, PART_KINDS = 9, OFFSETS_HEADER = 8 };

/* By the number of a column of the index. */
static const char *const PARTS[2][PART_KINDS] = {{[1] = ".debug_info.dwo",
                                                  [3] = ".debug_abbrev.dwo",
                                                  ".debug_line.dwo",
                                                  ".debug_loc.dwo",
                                                  ".debug_str_offsets.dwo"},
                                                 {[1] = ".debug_info.dwo",
                                                  [3] = ".debug_abbrev.dwo",
                                                  ".debug_line.dwo",
                                                  ".debug_loclists.dwo",
                                                  ".debug_str_offsets.dwo",
                                                  [8] = ".debug_rnglists.dwo"}};

typedef struct {
    DebugFile file;
    GHashTable *sections; /* name -> GBytes */
} UnitPackage;

static void package_free(gpointer data)
{
    UnitPackage *package = data;
    g_hash_table_unref(package->sections);
    debug_file_clear(&package->file);
    g_free(package);
}

static void add_package(Module *module, int root_fd, const char *path)
{
    struct stat status;
    int fd = open_regular_file(root_fd, path);
    if (fd < 0)
        return;
    if (fstat(fd, &status) != 0 || !module_watch(module, fd, path, &status)) {
        close(fd);
        return;
    }
    UnitPackage package = {
        {fd, elf_begin(fd, ELF_C_READ_MMAP, NULL), g_strdup(path)},
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_bytes_unref)};
    g_ptr_array_add(module->debug.packages, g_memdup2(&package, sizeof package));
}

static void find_packages(Module *module)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *own = g_strconcat(module->path, ".dwp", NULL);
    module->debug.packages = g_ptr_array_new_with_free_func(package_free);
    add_package(module, module->root_fd, own);
    if (module->debug.separate.path) {
        g_ptr_array_add(paths, g_strconcat(module->debug.separate.path, ".dwp", NULL));
        g_ptr_array_add(paths, module_beside_debug_info(module, base_name(own)));
    }
    debug_folders_packages(module->folders, paths);
    for (unsigned i = 0; i < paths->len; i++)
        add_package(module, AT_FDCWD, paths->pdata[i]);
}

static Cursor section_of(UnitPackage *package, const char *name)
{
    GBytes *bytes = g_hash_table_lookup(package->sections, name);
    GElf_Shdr header;
    Elf_Scn *section = bytes ? NULL : section_named(package->file.elf, name, &header);
    if (section && (bytes = section_contents(package->file.elf, section)))
        g_hash_table_insert(package->sections, (char *)name, bytes);
    return bytes ? cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes))
                 : cursor_over(NULL, 0);
}

static uint64_t number_at(Cursor table, uint64_t offset, size_t size)
{
    uint64_t number = 0;
    cursor_take(&table, offset);
    cursor_copy(&table, &number, size);
    return table.failed ? 0 : number;
}

/* All units share one table of strings, which can be huge. A unit gets a table of just its own. */
static void copy_strings(Cursor offsets, Cursor strings, size_t header, GByteArray *new_offsets,
                         GByteArray *new_strings)
{
    const void *start = cursor_take(&offsets, header);
    g_byte_array_append(new_offsets, start, start ? header : 0);
    while (offsets.left >= OFFSET_SIZE && !offsets.failed && new_strings->len / 2 <= strings.left) {
        uint32_t offset, moved = new_strings->len;
        cursor_copy(&offsets, &offset, sizeof offset);
        const uint8_t *text = offset < strings.left ? strings.next + offset : NULL;
        g_byte_array_append(new_strings, text,
                            text ? strnlen((const char *)text, strings.left - offset) : 0);
        g_byte_array_append(new_strings, (const uint8_t *)"", 1);
        g_byte_array_append(new_offsets, (const uint8_t *)&moved, sizeof moved);
    }
}

/* After a header come a hash table of ids, their rows, and then tables of offsets and of sizes. The
 * first of those starts with a row that names the columns. */
static DebugFile cut_unit(UnitPackage *package, uint64_t id)
{
    enum { HEADER = 16, ID_SIZE = 8 };
    Cursor index = section_of(package, ".debug_cu_index");
    bool is_standard = number_at(index, 0, 2) >= 5;
    uint64_t columns = number_at(index, 4, 4), units = number_at(index, 8, 4),
             slots = number_at(index, 12, 4), row = 0;
    for (uint64_t slot = 0; !row && slot < MIN(slots, index.left / ID_SIZE); slot++)
        if (number_at(index, HEADER + ID_SIZE * slot, ID_SIZE) == id)
            row = number_at(index, HEADER + ID_SIZE * slots + OFFSET_SIZE * slot, OFFSET_SIZE);
    if (!row || row > units || columns > PART_KINDS)
        return (DebugFile){0};
    uint64_t names = HEADER + (ID_SIZE + OFFSET_SIZE) * slots,
             offsets = names + OFFSET_SIZE * columns * row;
    uint64_t sizes = offsets + OFFSET_SIZE * columns * units;
    g_autoptr(GArray) sections = g_array_new(FALSE, FALSE, sizeof(SectionBytes));
    g_autoptr(GByteArray) own_offsets = g_byte_array_new(), own_strings = g_byte_array_new();
    for (uint64_t at = 0; at < OFFSET_SIZE * columns; at += OFFSET_SIZE) {
        uint64_t kind = number_at(index, names + at, OFFSET_SIZE);
        SectionBytes part = {kind < PART_KINDS ? PARTS[is_standard][kind] : NULL,
                             .size = number_at(index, sizes + at, OFFSET_SIZE)};
        if (!part.name || part.size == 0)
            continue;
        Cursor whole = section_of(package, part.name);
        cursor_take(&whole, number_at(index, offsets + at, OFFSET_SIZE));
        part.bytes = cursor_take(&whole, part.size);
        if (whole.failed)
            return (DebugFile){0};
        if (kind == STRING_OFFSETS)
            copy_strings(cursor_over(part.bytes, part.size), section_of(package, ".debug_str.dwo"),
                         is_standard ? OFFSETS_HEADER : 0, own_offsets, own_strings);
        else
            g_array_append_val(sections, part);
    }
    SectionBytes strings[] = {{".debug_str_offsets.dwo", own_offsets->data, own_offsets->len},
                              {".debug_str.dwo", own_strings->data, own_strings->len}};
    g_array_append_vals(sections, strings, G_N_ELEMENTS(strings));
    return sections_pack(package->file.elf, sections);
}

DebugFile module_unit_from_package(Module *module, uint64_t id)
{
    DebugFile unit = {0};
    if (!module->debug.packages)
        find_packages(module);
    for (unsigned i = 0; !unit.elf && i < module->debug.packages->len; i++)
        unit = cut_unit(module->debug.packages->pdata[i], id);
    return unit;
}
