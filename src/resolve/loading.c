/* The loader's frames point at many libraries: the one it loads, the one that asked for it, all
 * that it searches for a symbol. So only three things count as evidence, all from the pause itself:
 * the path handed to dlopen, the path being opened, and a register that walks a library's own
 * relocations or constructors. */
#include "loading.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

enum { MAX_DLOPEN_WORDS = 32 };

typedef struct {
    Space *space;
    const ThreadSnapshot *thread;
    const NativeFrame *frames;
    unsigned count;
} LoaderWalk;

static const char *module_of(const LoaderWalk *walk, unsigned index)
{
    const Mapping *mapping =
        maps_find(walk->thread->image->mappings, native_frame_address(&walk->frames[index]));
    return mapping ? base_name(mapping->path) : "";
}

static bool is_glibc_loader(const char *module)
{
    return g_str_has_prefix(module, "ld-linux") || g_str_has_prefix(module, "ld-2.");
}

/* musl is its own loader. */
static bool is_musl(const char *module)
{
    return g_str_has_prefix(module, "ld-musl") || strcmp(module, "libc.so") == 0;
}

static bool is_glibc(const char *module)
{
    return g_str_has_prefix(module, "libc.so.") || g_str_has_prefix(module, "libc-2.") ||
           g_str_has_prefix(module, "libdl.so.") || g_str_has_prefix(module, "libdl-2.");
}

static bool function_has(const LoaderWalk *walk, unsigned index, const char *part)
{
    uint64_t offset;
    const char *name =
        space_symbol(walk->space, native_frame_address(&walk->frames[index]), &offset);
    return name && strstr(name, part);
}

/* Never from the live process, which may have put the next library's path there by now. */
static char *file_named_at(const LoaderWalk *walk, uint64_t address)
{
    char path[PATH_MAX];
    size_t size = memory_read(&walk->thread->memory, address, path, sizeof path)
                      ?: space_read_constant(walk->space, address, path, sizeof path);
    return memchr(path, '\0', size) && *base_name(path) ? g_strdup(base_name(path)) : NULL;
}

static bool is_dlopen_mode(uint32_t mode)
{
    const uint32_t internal = 0xff000000, deep_bind = 8; /* glibc's own */
    const uint32_t binding = RTLD_LAZY | RTLD_NOW;
    const uint32_t flags = RTLD_GLOBAL | RTLD_NOLOAD | RTLD_NODELETE | deep_bind | internal;
    return (mode & binding) && !(mode & ~(binding | flags));
}

/* glibc's dlopen keeps {path, mode, result, its return address} in its frame, and the one that
 * glibc itself calls keeps {path, mode, its return address}. 0 if this frame has neither. */
static uint64_t dlopen_argument(const LoaderWalk *walk, unsigned index)
{
    if (index + 1 == walk->count)
        return 0;
    const Registers *caller = &walk->frames[index + 1].registers;
    const Arch *arch = space_arch(walk->space);
    uint64_t words[MAX_DLOPEN_WORDS] = {0}, sp = walk->frames[index].registers.sp;
    uint64_t size = arch->word_size, count = (caller->sp - arch->pushed_by_call - sp) / size;
    for (unsigned i = 0; i < count; i++)
        if (count > MAX_DLOPEN_WORDS ||
            memory_read(&walk->thread->memory, sp + i * size, &words[i], size) != size)
            return 0;
    uint64_t mask = return_address_mask(arch, walk->thread->image->mappings);
    for (unsigned gap = 3; gap >= 2; gap--)
        for (unsigned i = 0; i + gap < count; i++)
            if ((words[i + gap] & mask) == caller->pc && is_dlopen_mode(words[i + 1]))
                return words[i];
    return 0;
}

static char *file_being_opened(const LoaderWalk *walk)
{
    const Syscall *call = &walk->thread->facts.syscall;
    if (call->id != SYSCALL_OPENAT || !is_glibc_loader(module_of(walk, 0)))
        return NULL;
    g_autofree char *name = file_named_at(walk, call->args[1]);
    bool library = name && strstr(name, ".so") && !g_str_has_prefix(name, "ld.so.");
    return library ? g_steal_pointer(&name) : NULL;
}

static Elf *elf_of(const LoaderWalk *walk, const Mapping *part)
{
    const GArray *mappings = walk->thread->image->mappings;
    for (unsigned i = 0; i < mappings->len; i++) {
        const Mapping *code = &g_array_index(mappings, Mapping, i);
        if (code->executable && code->fd >= 0 && code->path == part->path)
            return space_elf(walk->space, code);
    }
    return NULL;
}

/* The library among whose relocations or constructors `address` lies, or just after them. */
static const char *owner_of_table(const LoaderWalk *walk, uint64_t address)
{
    const Mapping *mapping = maps_find(walk->thread->image->mappings, address);
    Elf *elf = mapping && !is_glibc_loader(base_name(mapping->path)) ? elf_of(walk, mapping) : NULL;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_RELA || header.sh_type == SHT_REL ||
             header.sh_type == SHT_INIT_ARRAY) &&
            address - mapping->start + mapping->offset - header.sh_offset <= header.sh_size)
            return mapping->path;
    }
    return NULL;
}

/* By the registers of the loader's frames inside frame `end`. NULL unless they all agree. */
static char *library_being_walked(const LoaderWalk *walk, unsigned end)
{
    const char *found = NULL;
    for (unsigned i = 0; i < end; i++) {
        const char *module = module_of(walk, i);
        if (!is_glibc_loader(module) && !is_musl(module))
            continue;
        for (int number = 0; number < MAX_REGISTERS; number++) {
            uint64_t value;
            const char *owner = registers_get(&walk->frames[i].registers, number, &value)
                                    ? owner_of_table(walk, value)
                                    : NULL;
            if (owner && found && owner != found)
                return NULL;
            found = owner ?: found;
        }
    }
    return found ? g_strdup(base_name(found)) : NULL;
}

static char *name_from_inside(const LoaderWalk *walk, unsigned end)
{
    return file_being_opened(walk) ?: library_being_walked(walk, end) ?: g_strdup("libraries");
}

char *loading_find(Space *space, const ThreadSnapshot *thread, const GArray *frames, bool complete)
{
    const LoaderWalk walk = {space, thread, (const NativeFrame *)frames->data, frames->len};
    bool around_loader = false; /* only glibc's frames lie between here and the loader's */
    for (unsigned i = 0; i < walk.count; i++) {
        const char *module = module_of(&walk, i);
        around_loader = is_glibc_loader(module) || (around_loader && is_glibc(module));
        if (is_musl(module) &&
            (function_has(&walk, i, "dlopen") || function_has(&walk, i, "__dls2") ||
             function_has(&walk, i, "__dls3")))
            return name_from_inside(&walk, i + 1);
        uint64_t path = around_loader && is_glibc(module) ? dlopen_argument(&walk, i) : 0;
        if (path)
            return file_named_at(&walk, path) ?: name_from_inside(&walk, i);
    }
    /* Once the program has started, the loader is no longer at the root of its stack. */
    bool starting = complete && walk.count > 0 && is_glibc_loader(module_of(&walk, walk.count - 1));
    return starting ? name_from_inside(&walk, walk.count) : NULL;
}
