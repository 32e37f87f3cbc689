/* Split DWARF: from a skeleton unit to the rest of it, in a .dwo file or a .dwp package. */
#include "symbols/module.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool watch_if_there(Module *module, const char *path)
{
    struct stat status;
    return stat(path, &status) != 0 ||
           (S_ISREG(status.st_mode) && module_watch(module, -1, path, &status));
}

/* Not die_text: for what a skeleton lacks, a newer libdw goes and looks for its other half. */
static const char *own_text(Dwarf_Die *skeleton, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(skeleton, name, &attribute));
}

static const char *file_name_of(Dwarf_Die *skeleton)
{
    return own_text(skeleton, DW_AT_dwo_name) ?: own_text(skeleton, DW_AT_GNU_dwo_name);
}

/* From 0.191 on, libdw opens this before any .dwo file. */
static bool package_is_safe_to_open(Module *module)
{
    g_autofree char *path = g_strconcat(module->debug.separate.path ?: module->path, ".dwp", NULL);
    struct stat status;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode);
}

/* libdw opens the .dwo file itself and checks its id, but would block on a FIFO. */
static bool is_safe_to_open(Module *module, Dwarf_Die *skeleton)
{
    const char *name = file_name_of(skeleton);
    if (!name)
        return false;
    g_autofree char *as_built =
        g_build_filename(own_text(skeleton, DW_AT_comp_dir) ?: ".", name, NULL);
    g_autofree char *first = module_beside_debug_info(module, name);
    g_autofree char *second = module_beside_debug_info(module, as_built);
    return watch_if_there(module, first) &&
           (g_str_equal(first, second) || watch_if_there(module, second));
}

static bool link_unit(Dwarf_Die *skeleton, Dwarf_Die *split)
{
    return dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, split, NULL, NULL, NULL) == 0 && split->cu;
}

/* libdw can only be told a file by the skeleton's own name for it. So for the length of one call,
 * it gets a table of strings in which that name is `path`, and all others are empty. */
static bool link_unit_in(Module *module, const char *path, Dwarf_Die *skeleton, Dwarf_Die *split)
{
    static const char *const TABLES[] = {"debug_str", "debug_line_str"};
    for (size_t i = 0; i < G_N_ELEMENTS(TABLES); i++) {
        Elf_Data *strings = module_debug_section(module, TABLES[i]);
        size_t offset = strings ? (uintptr_t)file_name_of(skeleton) - (uintptr_t)strings->d_buf : 0;
        if (!strings || offset >= strings->d_size)
            continue;
        g_autofree char *other = g_malloc0(strings->d_size + strlen(path) + 1);
        void *own = strings->d_buf;
        memcpy(other + offset, path, strlen(path) + 1);
        module_substitute_section(module, TABLES[i], other);
        bool linked = link_unit(skeleton, split);
        module_substitute_section(module, TABLES[i], own);
        return linked;
    }
    return false;
}

bool module_split_unit(Module *module, Dwarf_Die *skeleton, Dwarf_Die *split)
{
    uint64_t id = 0;
    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    DebugFile packaged = module_unit_from_package(module, id);
    bool safe =
        package_is_safe_to_open(module) && (packaged.elf || is_safe_to_open(module, skeleton));
    errno = 0;
    bool linked = safe && (packaged.elf ? link_unit_in(module, packaged.path, skeleton, split)
                                        : link_unit(skeleton, split));
    if (!linked)
        shortage_notice("a .dwo file");
    debug_file_clear(&packaged);
    if (linked)
        dwarf_new_oom_handler(dwarf_cu_getdwarf(split->cu), abort);
    else
        module_note(
            module,
            "%s has no arguments or inlined calls: its .dwo files are missing or of another "
            "build, and so is its .dwp package.",
            module->path);
    return linked;
}
