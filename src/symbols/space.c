/* From run-time addresses to modules. */
#include "module.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

struct ModuleCache {
    GHashTable *modules; /* identity of a file -> Module, or NULL if it is none */
    GPtrArray *notes;
    Downloader *downloader;
    Trust *trust;
    DebugFolders *folders;
    CodeTableOpener *open_table;
    GPtrArray *stand_ins; /* of DebugFile: what module_cache_open_build has opened */
};

/* An executable mapping of a file. */
typedef struct {
    const Mapping *mapping;
    bool opened;
    Module *module;
    uint64_t bias;
} Load;

struct Space {
    ModuleCache *cache;
    Image *image;
    GArray *loads; /* by address */
};

static GHashTable *new_modules(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)module_free);
}

static void stand_in_free(gpointer file)
{
    debug_file_clear(file);
    g_free(file);
}

ModuleCache *module_cache_new(DownloadProgress *download)
{
    elf_version(EV_CURRENT);
    ModuleCache *cache = g_new0(ModuleCache, 1);
    cache->stand_ins = g_ptr_array_new_with_free_func(stand_in_free);
    cache->modules = new_modules();
    cache->notes = g_ptr_array_new_with_free_func(g_free);
    cache->downloader = download ? downloader_new(download) : NULL;
    cache->trust = trust_new(cache->notes);
    return cache;
}

void module_cache_free(ModuleCache *cache)
{
    g_hash_table_unref(cache->modules);
    g_ptr_array_unref(cache->stand_ins);
    g_clear_pointer(&cache->folders, debug_folders_free);
    trust_free(cache->trust);
    g_ptr_array_unref(cache->notes);
    g_clear_pointer(&cache->downloader, downloader_free);
    g_free(cache);
}

void module_cache_search(ModuleCache *cache, const char *const *folders)
{
    cache->folders = folders ? debug_folders_new(folders) : NULL;
}

void module_cache_use_tables(ModuleCache *cache, CodeTableOpener *open)
{
    cache->open_table = open;
}

int module_cache_open_build(ModuleCache *cache, int root_fd, const char *path, const char *build_id)
{
    Module none = {.fd = -1,
                   .root_fd = root_fd,
                   .path = path,
                   .strings = g_string_chunk_new(PATH_MAX),
                   .notes = cache->notes,
                   .downloader = cache->downloader,
                   .folders = cache->folders};
    DebugFile file = debug_file_of_build(&none, build_id);
    g_clear_pointer(&none.watched, g_array_unref);
    g_string_chunk_free(none.strings);
    g_ptr_array_add(cache->stand_ins, g_memdup2(&file, sizeof file));
    return file.elf ? file.fd : -1;
}

const GPtrArray *module_cache_notes(const ModuleCache *cache)
{
    return cache->notes;
}

void module_cache_expect(ModuleCache *cache, int fd, const struct stat *status)
{
    trust_expect(cache->trust, fd, status);
}

bool module_cache_check(ModuleCache *cache, const char *crash)
{
    return trust_check(cache->trust, crash);
}

void module_cache_reset(ModuleCache *cache, bool crashed)
{
    if (!crashed)
        g_hash_table_unref(cache->modules);
    cache->modules = new_modules();
}

static Module *cached_module(ModuleCache *cache, const Mapping *mapping, int root_fd)
{
    struct stat file;
    if (fstat(mapping->fd, &file) != 0 || !trust_may_open(cache->trust, mapping, &file))
        return NULL;
    /* The size and time tell a file that was overwritten in place from its former self. */
    g_autofree char *identity =
        g_strdup_printf("%ju %ju %jd %jd.%ld", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino,
                        (intmax_t)file.st_size, (intmax_t)file.st_mtime, file.st_mtim.tv_nsec);
    gpointer module;
    if (!g_hash_table_lookup_extended(cache->modules, identity, NULL, &module)) {
        module = module_open(mapping, root_fd, cache->notes, cache->downloader);
        if (module) {
            ((Module *)module)->folders = cache->folders;
            ((Module *)module)->table = cache->open_table ? cache->open_table(mapping->fd) : NULL;
        }
        g_hash_table_insert(cache->modules, g_steal_pointer(&identity), module);
    }
    return trust_admit(cache->trust, mapping, &file, module) ? module : NULL;
}

Space *space_new(ModuleCache *cache, Image *image)
{
    Space *space = g_new(Space, 1);
    *space = (Space){cache, image_ref(image), g_array_new(FALSE, FALSE, sizeof(Load))};
    for (unsigned i = 0; i < image->mappings->len; i++) {
        Load load = {.mapping = &g_array_index(image->mappings, Mapping, i)};
        if (load.mapping->executable && load.mapping->fd >= 0)
            g_array_append_val(space->loads, load);
    }
    return space;
}

void space_free(Space *space)
{
    g_array_unref(space->loads);
    image_unref(space->image);
    g_free(space);
}

const Image *space_image(const Space *space)
{
    return space->image;
}

/* The index of the first load that ends above `address`. */
static unsigned load_position(const Space *space, uint64_t address)
{
    unsigned low = 0, high = space->loads->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(space->loads, Load, middle).mapping->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The load at `index`, if it is of a module. */
static const Load *opened_load(Space *space, unsigned index)
{
    if (index >= space->loads->len)
        return NULL;
    Load *load = &g_array_index(space->loads, Load, index);
    if (!load->opened) {
        load->opened = true;
        Module *module = cached_module(space->cache, load->mapping, space->image->root_fd);
        GElf_Shdr header;
        if (module && load->mapping->stands_in) {
            module->without_code = !section_named(module->elf, ".text", &header);
            load->bias = load->mapping->start;
        }
        if (module && (load->mapping->stands_in || module_bias(module, load->mapping, &load->bias)))
            load->module = module;
    }
    if (!load->module)
        return NULL;
    trust_use(space->cache->trust, load->module);
    return load;
}

static bool function_bounds(const Load *load, uint64_t address, uint64_t *start, uint64_t *end)
{
    Symbol symbol;
    const AddressRange *range = module_table_symbol(load->module, address - load->bias, &symbol)
                                    ? NULL
                                    : module_unwind_range(load->module, address - load->bias);
    if (range)
        symbol = (Symbol){.start = range->start, .size = range->end - range->start};
    else if (!module_symbol(load->module, address - load->bias, &symbol))
        return false;
    *start = symbol.start + load->bias;
    *end = *start + symbol.size;
    return symbol.size > 0;
}

static bool is_mapped(const Space *space, const Load *load, uint64_t start, uint64_t end)
{
    if (start >= load->mapping->start && end <= load->mapping->end)
        return true;
    for (const Mapping *part; start < end; start = part->end) {
        part = maps_find(space->image->mappings, start);
        if (!part || part->inode != load->mapping->inode || part->device != load->mapping->device)
            return false;
    }
    return true;
}

/* Where other code has taken the place of some of a module's, a function is the module's only if
 * all of it is: two functions may well begin or end alike. */
static const Load *load_holding(Space *space, unsigned index, uint64_t address)
{
    const Load *load = opened_load(space, index);
    const GElf_Phdr *segment = load ? module_segment(load->module, address - load->bias) : NULL;
    if (!segment)
        return NULL;
    uint64_t start = segment->p_vaddr + load->bias, end = start + segment->p_filesz;
    if (!(segment->p_flags & PF_X) || address >= end || is_mapped(space, load, start, end))
        return load;
    return is_mapped(space, load, address, address + 1) &&
                   (!function_bounds(load, address, &start, &end) ||
                    is_mapped(space, load, start, end))
               ? load
               : NULL;
}

/* A module's data lies on either side of its code, and its .bss in no mapping of the file. */
static const Load *find_load(Space *space, uint64_t address)
{
    unsigned above = load_position(space, address), below = above;
    const Load *load = load_holding(space, above, address);
    while (!load && below > 0 && !opened_load(space, below - 1)) /* the rest of a moved page */
        below--;
    return load ?: (below > 0 ? load_holding(space, below - 1, address) : NULL);
}

Scopes space_scopes(Space *space, uint64_t address)
{
    const Load *load = find_load(space, address);
    if (!load)
        return (Scopes){0};
    const AddressInfo *site = module_site(load->module, address - load->bias);
    return (Scopes){site->functions, site->function_count, load->bias};
}

const char *space_symbol(Space *space, uint64_t address, uint64_t *offset)
{
    const Load *load = find_load(space, address);
    Symbol symbol;
    if (!load || !module_symbol(load->module, address - load->bias, &symbol))
        return NULL;
    *offset = address - load->bias - symbol.start;
    return symbol.name;
}

uint64_t space_function_body(Space *space, uint64_t entry)
{
    const Load *load = find_load(space, entry);
    return load ? module_function_body(load->module, entry - load->bias) + load->bias : entry;
}

bool space_in_split_body(Space *space, uint64_t address)
{
    const Load *load = find_load(space, address);
    Symbol symbol;
    return load && module_symbol(load->module, address - load->bias, &symbol) && symbol.split_body;
}

/* Fails if the load's answer leaves doubt, or contradicts an earlier one. */
static bool add_definition(const Load *load, const char *name, bool exported, uint64_t *found)
{
    uint64_t address;
    if (!module_function_named(load->module, name, exported, &address))
        return false;
    if (address && !*found)
        *found = address + load->bias;
    return !address || *found == address + load->bias;
}

uint64_t space_function_named(Space *space, uint64_t caller, const char *name)
{
    const Load *own = find_load(space, caller);
    uint64_t found = 0;
    if (!own || !add_definition(own, name, false, &found))
        return 0;
    for (unsigned i = 0; i < space->loads->len; i++) {
        const Load *load = opened_load(space, i);
        /* The dynamic linker binds nothing to the vdso. */
        if (load && load->mapping->inode && !add_definition(load, name, true, &found))
            return 0;
    }
    return found;
}

static void search_load(Space *space, unsigned index, const char *name, FunctionSearch *search)
{
    const Load *load = opened_load(space, index);
    /* The loader has a private strlen and malloc, and comes before the C library. */
    if (load && load->mapping->inode && !strstr(load->mapping->path, "/ld-linux") &&
        !search->entry_count && !search->problem)
        module_search(load->module, load->bias, name, search);
}

void space_search(Space *space, const char *name, FunctionSearch *search)
{
    search->entry_count = 0;
    for (unsigned i = 0; i < space->loads->len; i++)
        if (strcmp(g_array_index(space->loads, Load, i).mapping->path, space->image->program) == 0)
            search_load(space, i, name, search);
    for (unsigned i = space->loads->len; i-- > 0;) /* libraries are loaded from the top down */
        search_load(space, i, name, search);
}

void space_locations(Space *space, uint64_t address, GArray *locations)
{
    g_array_set_size(locations, 0);
    const Load *load = find_load(space, address);
    if (load) {
        const AddressInfo *site = module_site(load->module, address - load->bias);
        g_array_append_vals(locations, site->locations, site->location_count);
        for (unsigned i = 0; i < locations->len; i++)
            g_array_index(locations, Location, i).module = load->mapping->path;
        return;
    }
    const Mapping *mapping = maps_find(space->image->mappings, address);
    Location unknown = {.unnamed = true};
    if (mapping && *mapping->path)
        unknown.module = mapping->path;
    else if (mapping)
        unknown.language = LANGUAGE_JIT;
    g_array_append_val(locations, unknown);
}

unsigned space_scope_count(Space *space, uint64_t address)
{
    const Load *load = find_load(space, address);
    const AddressInfo *site = load ? module_site(load->module, address - load->bias) : NULL;
    return !site ? 0 : site->copies ? site->location_count : site->function_count;
}

bool space_in_code_table(Space *space, uint64_t address)
{
    const Load *load = find_load(space, address);
    Symbol symbol;
    return load && module_table_symbol(load->module, address - load->bias, &symbol);
}

bool space_argument_room(Space *space, uint64_t address, ArgumentRoom *room)
{
    const Load *load = find_load(space, address);
    CodeTable *table = load ? load->module->table : NULL;
    return table && table->arguments(table, address - load->bias, room);
}

void space_identify(Space *space, uint64_t address, MachineFrame *frame)
{
    const Load *load = find_load(space, address);
    if (load) {
        frame->module = load->mapping->path;
        frame->build_id = load->module->build_id;
        frame->offset = address - load->bias;
    }
}

int space_object_line(Space *space, CodeSpot caller, CodeSpot callee)
{
    const Load *from = find_load(space, caller.address), *to = find_load(space, callee.address);
    if (!from || !to)
        return 0;
    return module_object_line((ModuleSpot){from->module, caller.address - from->bias, caller.scope},
                              (ModuleSpot){to->module, callee.address - to->bias, callee.scope});
}

int space_scope_line(Space *space, CodeSpot spot, uint64_t address)
{
    const Load *load = find_load(space, spot.address);
    return load ? module_scope_line(
                      (ModuleSpot){load->module, spot.address - load->bias, spot.scope},
                      address - load->bias)
                : 0;
}

size_t space_read_constant(Space *space, uint64_t address, void *out, size_t size)
{
    const Mapping *mapping = maps_find(space->image->mappings, address);
    const Load *load = mapping && !mapping->writable ? find_load(space, address) : NULL;
    size_t available;
    const uint8_t *bytes =
        load ? module_constant_bytes(load->module, address - load->bias, &available) : NULL;
    if (!bytes)
        return 0;
    size = MIN(size, MIN(available, mapping->end - address));
    memcpy(out, bytes, size);
    return size;
}

Dwarf_Frame *space_unwind_row(Space *space, uint64_t address)
{
    const Load *load = find_load(space, address);
    return load ? module_unwind_row(load->module, address - load->bias) : NULL;
}

bool space_function_bounds(Space *space, uint64_t address, uint64_t *start, uint64_t *end)
{
    const Load *load = find_load(space, address);
    return load && function_bounds(load, address, start, end);
}

bool space_starts_function(Space *space, uint64_t address)
{
    uint64_t start, end;
    if (!space_function_bounds(space, address, &start, &end) || start != address)
        return false;
    Dwarf_Frame *row = space_unwind_row(space, address);
    Dwarf_Op *cfa;
    size_t count;
    const Arch *arch = space_arch(space);
    return !row || dwarf_frame_cfa(row, &cfa, &count) != 0 ||
           (count == 1 && arch_register(arch, cfa->number) == REGISTER_SP &&
            cfa->number2 == arch->pushed_by_call);
}

uint64_t space_slot_target(Space *space, uint64_t slot, const char **name)
{
    const Load *load = find_load(space, slot);
    *name = NULL;
    uint64_t target = load ? module_slot_target(load->module, slot - load->bias, name) : 0;
    return target ? target + load->bias : 0;
}

uint64_t space_stub_slot(Space *space, uint64_t address)
{
    const Load *load = find_load(space, address);
    uint64_t slot = load ? module_stub_slot(load->module, address - load->bias) : 0;
    return slot ? slot + load->bias : 0;
}

uint64_t space_entry_point(Space *space, uint64_t address)
{
    const Load *load = find_load(space, address);
    uint64_t entry = load ? load->module->entry_point : 0;
    return entry ? entry + load->bias : 0;
}

const void *space_module_key(Space *space, uint64_t address)
{
    const Load *load = find_load(space, address);
    return load ? load->module : NULL;
}

Elf *space_elf(Space *space, const Mapping *mapping)
{
    const Load *load = load_holding(space, load_position(space, mapping->start), mapping->start);
    return load ? load->module->elf : NULL;
}

int64_t space_module_time(Space *space, uint64_t address)
{
    const Load *load = find_load(space, address);
    struct stat file;
    return load && fstat(load->module->fd, &file) == 0 ? file.st_mtime : 0;
}

bool space_code_segment(Space *space, uint64_t address, uint64_t *start, uint64_t *end)
{
    const Load *load = find_load(space, address);
    const GElf_Phdr *segment = load ? module_segment(load->module, address - load->bias) : NULL;
    if (!segment)
        return false;
    *start = segment->p_vaddr + load->bias;
    *end = *start + segment->p_filesz;
    return true;
}
