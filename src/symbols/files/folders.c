/* The folders of --debug-dir. Their files may have any names, so each is asked for its build id. */
#include "symbols/module.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    char *path, *build_id;
    bool has_dwarf, is_package, has_names, has_code;
} FolderEntry;

struct DebugFolders {
    GStrv paths;
    GArray *entries; /* NULL until they are needed */
};

DebugFolders *debug_folders_new(const char *const *paths)
{
    DebugFolders *folders = g_new0(DebugFolders, 1);
    folders->paths = g_strdupv((char **)paths);
    for (char **path = folders->paths; *path; path++) {
        g_autofree char *given = *path;
        *path = g_canonicalize_filename(given, NULL);
    }
    return folders;
}

void debug_folders_free(DebugFolders *folders)
{
    g_clear_pointer(&folders->entries, g_array_unref);
    g_strfreev(folders->paths);
    g_free(folders);
}

static void entry_clear(gpointer entry)
{
    g_free(((FolderEntry *)entry)->path);
    g_free(((FolderEntry *)entry)->build_id);
}

static void add_file(GArray *entries, const char *path)
{
    int fd = open_regular_file(AT_FDCWD, path);
    if (fd < 0)
        return;
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL); /* not mapped: it may be being written */
    GElf_Shdr header;
    FolderEntry entry = {.has_dwarf = debug_info_section(elf),
                         .is_package = section_named(elf, ".debug_cu_index", &header)};
    entry.has_names =
        entry.has_dwarf || entry.is_package || section_named(elf, ".symtab", &header) ||
        section_named(elf, ".gnu_debugdata", &header) || section_named(elf, ".debug_str", &header);
    entry.has_code = section_named(elf, ".text", &header);
    if (entry.has_names || entry.has_code) {
        entry.path = g_strdup(path);
        entry.build_id = elf_build_id(elf);
        g_array_append_val(entries, entry);
    }
    elf_end(elf);
    close(fd);
}

static int compare_entries(gconstpointer left, gconstpointer right)
{
    const FolderEntry *a = left, *b = right;
    return b->has_dwarf - a->has_dwarf ?: strcmp(a->path, b->path);
}

/* Links to files are followed, as a .build-id tree needs; those to folders only at the top. */
static void add_folder(GArray *entries, const char *folder)
{
    g_autoptr(GDir) names = g_dir_open(folder, 0, NULL);
    for (const char *name; names && (name = g_dir_read_name(names));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            add_folder(entries, path);
        else
            add_file(entries, path);
    }
}

static const GArray *entries_of(DebugFolders *folders)
{
    if (folders->entries)
        return folders->entries;
    folders->entries = g_array_new(FALSE, FALSE, sizeof(FolderEntry));
    g_array_set_clear_func(folders->entries, entry_clear);
    for (char **path = folders->paths; *path; path++)
        add_folder(folders->entries, *path);
    g_array_sort(folders->entries, compare_entries);
    return folders->entries;
}

static void add_matching(DebugFolders *folders, const char *build_id, const char *name,
                         GPtrArray *paths)
{
    for (unsigned i = 0; folders && i < entries_of(folders)->len; i++) {
        const FolderEntry *entry = &g_array_index(folders->entries, FolderEntry, i);
        if (!entry->has_names)
            continue;
        if (build_id ? g_strcmp0(entry->build_id, build_id) == 0
            : name   ? g_str_equal(base_name(entry->path), name)
                     : entry->is_package)
            g_ptr_array_add(paths, g_strdup(entry->path));
    }
}

void debug_folders_of_build(DebugFolders *folders, const char *build_id, GPtrArray *paths)
{
    add_matching(folders, build_id, NULL, paths);
}

int debug_folders_open_code(DebugFolders *folders, const char *build_id)
{
    for (unsigned i = 0; folders && i < entries_of(folders)->len; i++) {
        const FolderEntry *entry = &g_array_index(folders->entries, FolderEntry, i);
        if (entry->has_code && g_strcmp0(entry->build_id, build_id) == 0)
            return open_regular_file(AT_FDCWD, entry->path);
    }
    return -1;
}

void debug_folders_named(DebugFolders *folders, const char *name, GPtrArray *paths)
{
    add_matching(folders, NULL, name, paths);
}

void debug_folders_packages(DebugFolders *folders, GPtrArray *paths)
{
    add_matching(folders, NULL, NULL, paths);
}
