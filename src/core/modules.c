#include "modules.h"

#include "pausesample/symbols.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* A core has the first page of each, with its headers and, as linkers place it, its build id. */
typedef struct {
    char bytes[SMALLEST_PAGE];
    size_t size;
} FirstPage;

typedef struct {
    const CoreFile *core;
    const CoreOptions *options;
    DebugFolders *folders;
} ModuleSearch;

static void module_free(gpointer data)
{
    CoreModule *module = data;
    if (module->fd >= 0)
        close(module->fd);
    g_array_unref(module->segments);
    g_free(module->build_id);
    g_free(module);
}

static void list_segments(CoreModule *module, Elf *elf)
{
    GElf_Phdr header;
    uint64_t bias = 0;
    g_array_set_size(module->segments, 0);
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        if (module->segments->len == 0)
            bias =
                module->first->start - module->first->offset - (header.p_vaddr - header.p_offset);
        header.p_vaddr += bias;
        g_array_append_val(module->segments, header);
    }
}

/* Where two segments share a page of the file, the address tells which a mapping is of. */
const GElf_Phdr *core_module_segment(const CoreModule *module, const Mapping *mapping)
{
    const GElf_Phdr *found = NULL;
    for (unsigned i = 0; i < module->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(module->segments, GElf_Phdr, i);
        if (segment->p_vaddr - segment->p_offset == mapping->start - mapping->offset &&
            segment->p_vaddr < mapping->end &&
            mapping->start < segment->p_vaddr + segment->p_filesz)
            found = segment;
    }
    return found;
}

static bool layout_fits(const CoreFile *core, const CoreModule *module)
{
    for (unsigned i = 0; i < module->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(module->segments, GElf_Phdr, i);
        for (int last = 0; last <= 1 && segment->p_filesz > 0; last++) {
            uint64_t skip = last ? segment->p_filesz - 1 : 0, address = segment->p_vaddr + skip;
            const Mapping *mapping = maps_find(core->files, address);
            if (!mapping || mapping->path != module->first->path ||
                address - mapping->start + mapping->offset != segment->p_offset + skip)
                return false;
        }
    }
    return module->segments->len > 0;
}

static ModuleVerdict judge(const CoreFile *core, CoreModule *module, const FirstPage *page, int fd)
{
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ, NULL);
    if (elf_arch(elf) != core->arch)
        return elf_kind(elf) == ELF_K_ELF ? MODULE_OF_OTHER_BUILD : module->verdict;
    g_autofree char *build_id = elf_build_id(elf);
    FirstPage own;
    bool differs = module->build_id ? g_strcmp0(build_id, module->build_id) != 0
                                    : pread(fd, own.bytes, page->size, 0) != (ssize_t)page->size ||
                                          memcmp(own.bytes, page->bytes, page->size) != 0;
    if (differs)
        return MODULE_OF_OTHER_BUILD;
    list_segments(module, elf);
    if (module->build_id)
        return MODULE_FOUND;
    /* A deleted file's successor may well have the same layout. */
    return layout_fits(core, module) && !module->first->deleted ? MODULE_UNCHECKED
                                                                : MODULE_OF_OTHER_BUILD;
}

static void try_file(const CoreFile *core, CoreModule *module, const FirstPage *page, int fd)
{
    if (fd < 0)
        return;
    if (module->fd < 0)
        module->verdict = judge(core, module, page, fd);
    if (module->fd < 0 && (module->verdict == MODULE_FOUND || module->verdict == MODULE_UNCHECKED))
        module->fd = fd;
    else
        close(fd);
}

static void find_module(const ModuleSearch *search, CoreModule *module)
{
    const CoreFile *core = search->core;
    const Mapping *first = module->first;
    FirstPage page = {.size = 0};
    page.size = core_read(core, first->start, page.bytes, sizeof page.bytes);
    const CoreSegment *segment = core_segment(core, first->start);
    bool is_elf = page.size >= SELFMAG && memcmp(page.bytes, ELFMAG, SELFMAG) == 0;
    if (page.size > 0 && !is_elf)
        return;
    if (is_elf) {
        FirstPage scratch = page; /* libelf may write to it */
        g_autoptr(Elf) elf = elf_memory(scratch.bytes, scratch.size);
        module->build_id = elf_build_id(elf);
        list_segments(module, elf);
    }
    /* A page that was to be written, but is cut off, was most likely a module's. */
    module->verdict = is_elf || (segment && segment->dumped > 0) ? MODULE_MISSING : MODULE_DATA;
    try_file(core, module, &page, open_regular_file(search->options->root_fd, first->path));
    if (module->fd >= 0 || !module->build_id)
        return;
    try_file(core, module, &page, open_regular_file(AT_FDCWD, first->path));
    if (module->fd < 0)
        try_file(core, module, &page, debug_folders_open_code(search->folders, module->build_id));
}

GHashTable *core_modules_find(const CoreFile *core, const CoreOptions *options)
{
    GHashTable *modules = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, module_free);
    ModuleSearch search = {
        core, options, options->debug_folders ? debug_folders_new(options->debug_folders) : NULL};
    for (unsigned i = 0; i < core->files->len; i++) {
        const Mapping *mapping = &g_array_index(core->files, Mapping, i);
        const Mapping *next = i + 1 < core->files->len ? mapping + 1 : NULL;
        const CoreModule *known = g_hash_table_lookup(modules, mapping->path);
        const CoreSegment *segment = core_segment(core, mapping->start);
        /* A library that is loaded has several mappings. The same file may be mapped as data too.
         */
        bool may_start = mapping->offset == 0 && ((next && next->path == mapping->path) ||
                                                  (segment && segment->flags & PF_X));
        if (known && (known->verdict != MODULE_DATA || !may_start))
            continue;
        CoreModule *module = g_new(CoreModule, 1);
        *module = (CoreModule){mapping, MODULE_DATA, -1,
                               .segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr))};
        g_hash_table_insert(modules, (char *)mapping->path, module);
        if (may_start)
            find_module(&search, module);
    }
    g_clear_pointer(&search.folders, debug_folders_free);
    return modules;
}

char *core_module_note(const CoreModule *module)
{
    const char *path = module->first->path;
    g_autofree char *build =
        module->build_id ? g_strdup_printf(" (build id %s)", module->build_id) : g_strdup("");
    if (module->verdict == MODULE_UNCHECKED)
        return g_strdup_printf(
            "The core has no build id for %s, so its names are right only if that "
            "is still the file that ran.",
            path);
    if (module->verdict == MODULE_FOUND)
        return NULL;
    return g_strdup_printf(
        "%s %s%s, so its frames have no names, and their callers may be missing. "
        "Get the file that ran, and name its %s.",
        path,
        module->verdict == MODULE_OF_OTHER_BUILD ? "is not the build that the core was running"
                                                 : "was not found",
        build,
        module->build_id ? "folder with --debug-dir, or its root with --sysroot"
                         : "root with --sysroot");
}
