/* Finds a module's debug info. libdwfl's own search knows nothing of the target's root, and
 * loads debuginfod on every miss. */
#include "symbols/module.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"

enum { MAX_ZLIB_RATIO = 1032 };

/* What a debug file must match: the build id if there is one, and otherwise the checksum. */
typedef struct {
    const void *build_id;
    ssize_t build_id_size;
    GElf_Word checksum;
} Build;

void debug_file_clear(DebugFile *file)
{
    if (file->path) {
        elf_end(file->elf);
        close(file->fd);
        g_free(file->path);
    }
    *file = (DebugFile){0};
}

static bool is_of_build(Elf *elf, const Build *build)
{
    const void *id;
    if (build->build_id_size > 0)
        return dwelf_elf_gnu_build_id(elf, &id) == build->build_id_size &&
               memcmp(id, build->build_id, build->build_id_size) == 0;
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == build->checksum;
}

static bool is_module_itself(const Module *module, int fd)
{
    struct stat a, b;
    return fstat(module->fd, &a) == 0 && fstat(fd, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Clears the file unless it can be used. Returns whether it is of another build. */
static bool open_or_refuse(Module *module, DebugFile *file, const Build *build)
{
    struct stat status;
    bool other = false;
    if (file->path && fstat(file->fd, &status) == 0 && !is_module_itself(module, file->fd) &&
        module_watch(module, file->fd, file->path, &status)) {
        errno = 0;
        file->elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
        if (errno != ENOMEM && is_of_build(file->elf, build))
            return false;
        other = errno != ENOMEM;
        shortage_notice(file->path);
        module_unwatch_last(module);
    }
    debug_file_clear(file);
    return other;
}

static DebugFile download_file(Module *module, const Build *build)
{
    DebugFile file = {0};
    if (!module->downloader || build->build_id_size <= 0)
        return file;
    file.fd = module_download(module, build->build_id, build->build_id_size, &file.path);
    open_or_refuse(module, &file, build);
    return file;
}

/* Tries each path in the target's root and in ours, and then debuginfod. */
static DebugFile find_file(Module *module, const GPtrArray *paths, const Build *build)
{
    const int roots[] = {module->root_fd, AT_FDCWD};
    const char *refused = NULL;
    for (unsigned i = 0; i < paths->len; i++) {
        for (size_t root = 0; root < G_N_ELEMENTS(roots); root++) {
            int fd = open_regular_file(roots[root], paths->pdata[i]);
            if (fd < 0)
                continue;
            DebugFile file = {fd, .path = g_strdup(paths->pdata[i])};
            if (open_or_refuse(module, &file, build))
                refused = paths->pdata[i];
            if (file.elf)
                return file;
        }
    }
    DebugFile downloaded = download_file(module, build);
    if (refused && !downloaded.elf)
        module_note(module, "%s was not used: it is the debug info of another build of %s.",
                    refused, module->path);
    return downloaded;
}

static GPtrArray *build_id_paths(Module *module, const Build *build)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *id =
        build->build_id_size >= 2 ? build_id_text(build->build_id, build->build_id_size) : NULL;
    if (id) {
        g_ptr_array_add(paths, g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2));
        debug_folders_of_build(module->folders, id, paths);
    }
    return paths;
}

Elf_Scn *debug_info_section(Elf *elf)
{
    GElf_Shdr header;
    return section_named(elf, ".debug_info", &header)
               ?: section_named(elf, ".zdebug_info", &header);
}

Elf *module_separate_elf(Module *module)
{
    DebugInfo *debug = &module->debug;
    if (debug->searched)
        return debug->separate.elf;
    debug->searched = true;
    if (debug_info_section(module->elf))
        return NULL;
    Build build = {0};
    build.build_id_size = dwelf_elf_gnu_build_id(module->elf, &build.build_id);
    g_autoptr(GPtrArray) paths = build_id_paths(module, &build);
    const char *link = dwelf_elf_gnu_debuglink(module->elf, &build.checksum);
    if (link) {
        g_autofree char *folder = g_path_get_dirname(module->path);
        g_ptr_array_add(paths, g_build_filename(folder, link, NULL));
        g_ptr_array_add(paths, g_build_filename(folder, ".debug", link, NULL));
        g_ptr_array_add(paths, g_build_filename(DEBUG_ROOT, folder, link, NULL));
        debug_folders_named(module->folders, link, paths);
    }
    debug->separate = find_file(module, paths, &build);
    return debug->separate.elf;
}

DebugFile debug_file_of_build(Module *module, const char *build_id)
{
    g_autoptr(GByteArray) id = g_byte_array_new();
    for (const char *digit = build_id; g_ascii_isxdigit(digit[0]) && g_ascii_isxdigit(digit[1]);
         digit += 2)
        g_byte_array_append(
            id, &(uint8_t){g_ascii_xdigit_value(digit[0]) << 4 | g_ascii_xdigit_value(digit[1])},
            1);
    if (id->len == 0)
        return (DebugFile){0};
    Build build = {id->data, .build_id_size = id->len};
    g_autoptr(GPtrArray) paths = build_id_paths(module, &build);
    /* The module itself goes last: it may lead to a debug file by its debuglink. */
    DebugFile file = find_file(module, paths, &build);
    if (file.elf)
        return file;
    file.fd = open_regular_file(module->root_fd, module->path);
    file.path = file.fd >= 0 ? g_strdup(module->path) : NULL;
    open_or_refuse(module, &file, &build);
    return file;
}

char *module_beside_debug_info(const Module *module, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(module->debug.separate.path ?: module->path);
    return g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
}

/* libdw leaves out a section that it cannot decompress, and does not say why. */
static bool lacked_memory(Elf *elf)
{
    GElf_Chdr compression;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header; /* a size beyond what zlib can make of it is damage */
        if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &compression) ||
            compression.ch_size / MAX_ZLIB_RATIO > header.sh_size)
            continue;
        g_autofree void *room = g_try_malloc(compression.ch_size + 1);
        if (!room)
            return true;
    }
    return false;
}

/* Leaves ENOMEM in errno if memory was short. */
static Dwarf *begin_dwarf(Elf *elf, const char *path, DebugFile *unpacked)
{
    errno = 0;
    *unpacked = debug_info_unpack(elf);
    shortage_notice(path);
    elf = unpacked->elf ?: elf;
    errno = 0;
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    errno = errno == ENOMEM || lacked_memory(elf) ? ENOMEM : 0;
    shortage_notice(path);
    if (dwarf)
        dwarf_new_oom_handler(dwarf, abort); /* from its own, an exit, there is no rescue */
    return dwarf;
}

/* dwz moves what several files share into an alternate file. Left to itself, libdw would take
 * whatever has that file's name. */
static bool attach_alternate(Module *module)
{
    DebugInfo *debug = &module->debug;
    const char *name;
    Build build = {0};
    build.build_id_size = dwelf_dwarf_gnu_debugaltlink(debug->dwarf, &name, &build.build_id);
    if (build.build_id_size <= 0)
        return build.build_id_size == 0;
    g_autoptr(GPtrArray) paths = build_id_paths(module, &build);
    g_ptr_array_add(paths, module_beside_debug_info(module, name));
    const char *shared = strstr(name, "/.dwz/"); /* relative to where a build-id link leads */
    if (shared)
        g_ptr_array_add(paths, g_strconcat(DEBUG_ROOT, shared, NULL));
    debug->alternate = find_file(module, paths, &build);
    if (debug->alternate.elf)
        debug->alternate_dwarf =
            begin_dwarf(debug->alternate.elf, debug->alternate.path, &debug->unpacked_alternate);
    if (debug->alternate_dwarf)
        dwarf_setalt(debug->dwarf, debug->alternate_dwarf);
    else
        module_note(module, "The debug info of %s was not used: its part %s is missing.",
                    module->path, name);
    return debug->alternate_dwarf != NULL;
}

Dwarf *module_dwarf(Module *module)
{
    DebugInfo *debug = &module->debug;
    if (debug->opened)
        return debug->dwarf;
    debug->opened = true;
    Elf *elf = module_separate_elf(module) ?: module->elf;
    Elf_Scn *section = debug_info_section(elf);
    debug->dwarf = begin_dwarf(elf, debug->separate.path ?: module->path, &debug->unpacked);
    Dwarf_CU *first;
    if (section && errno != ENOMEM &&
        dwarf_get_units(debug->dwarf, NULL, &first, NULL, NULL, NULL, NULL) != 0)
        module_note(module, "The debug info of %s is damaged and was not used.", module->path);
    if (debug->dwarf && !attach_alternate(module))
        g_clear_pointer(&debug->dwarf, dwarf_end);
    return debug->dwarf;
}

void debug_info_clear(DebugInfo *debug)
{
    dwarf_end(debug->dwarf);
    dwarf_end(debug->alternate_dwarf);
    debug_file_clear(&debug->unpacked);
    debug_file_clear(&debug->unpacked_alternate);
    g_clear_pointer(&debug->packages, g_ptr_array_unref);
    debug_file_clear(&debug->separate);
    debug_file_clear(&debug->alternate);
}
