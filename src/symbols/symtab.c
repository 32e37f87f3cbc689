/* A sorted index of ELF symbols: libdwfl scans them all for each address. */
#include "module.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *raw;
    const char *name; /* made from `raw` when first asked for */
    uint64_t size;
    bool local;
} SymtabEntry;

struct Symtab {
    GArray *entries;
    GArray *ranges; /* items index `entries` */
    Dwfl *mini_debug_info;
};

static void add_symbol(Symtab *symtab, const char *name, const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    bool wanted = type == STT_FUNC || type == STT_GNU_IFUNC ||
                  ((type == STT_OBJECT || type == STT_NOTYPE) && symbol->st_size > 0);
    if (!wanted || !name || !*name || symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS)
        return;
    SymtabEntry entry = {name, NULL, symbol->st_size, GELF_ST_BIND(symbol->st_info) == STB_LOCAL};
    ranges_add(symtab->ranges, symbol->st_value, symbol->st_value + MAX(symbol->st_size, 1),
               symtab->entries->len);
    g_array_append_val(symtab->entries, entry);
}

static bool add_table(Symtab *symtab, Elf *elf, const char *section_name)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(section_named(elf, section_name, &header), NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
        add_symbol(symtab, elf_strptr(elf, header.sh_link, symbol.st_name), &symbol);
    return data != NULL;
}

static int find_no_debug_file(Dwfl_Module *module G_GNUC_UNUSED, void **data G_GNUC_UNUSED,
                              const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
                              const char *file G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
                              GElf_Word checksum G_GNUC_UNUSED, char **found G_GNUC_UNUSED)
{
    return -1;
}

/* MiniDebugInfo is a symbol table packed with xz, which only libdwfl unpacks. */
static void add_mini_debug_info(Symtab *symtab, const Module *module)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_debug_file};
    GElf_Shdr header;
    if (!section_named(module->elf, ".gnu_debugdata", &header))
        return;
    int fd = fcntl(module->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return;
    symtab->mini_debug_info = dwfl_begin(&callbacks);
    Dwfl_Module *reported = dwfl_report_elf(symtab->mini_debug_info, "", "", fd, 0, true);
    if (!reported) {
        close(fd);
        return;
    }
    for (int i = 0, count = dwfl_module_getsymtab(reported); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(reported, i, &symbol, &address, NULL, NULL, NULL);
        if (name)
            add_symbol(symtab, name, &symbol);
    }
}

static Symtab *symtab_new(Module *module)
{
    Symtab *symtab = g_new0(Symtab, 1);
    symtab->entries = g_array_new(FALSE, FALSE, sizeof(SymtabEntry));
    symtab->ranges = ranges_new();
    if (!add_table(symtab, module->elf, ".symtab") &&
        !add_table(symtab, module_separate_elf(module), ".symtab")) {
        add_table(symtab, module->elf, ".dynsym");
        add_mini_debug_info(symtab, module);
    }
    ranges_sort(symtab->ranges);
    return symtab;
}

void symtab_free(Symtab *symtab)
{
    g_array_unref(symtab->entries);
    g_array_unref(symtab->ranges);
    dwfl_end(symtab->mini_debug_info);
    g_free(symtab);
}

/* Of several names for one function, people know the exported and plainest: `read`, not
 * `__GI___libc_read`, and `free`, not `cfree`. Lower is better. */
static uint64_t obscurity(const SymtabEntry *entry)
{
    return (uint64_t)entry->local << 48 | strspn(entry->raw, "_") << 32 | strcspn(entry->raw, "@");
}

static SymtabEntry *best_alias(const Symtab *symtab, const AddressRange *found)
{
    const AddressRange *first = (const AddressRange *)symtab->ranges->data;
    SymtabEntry *best = &g_array_index(symtab->entries, SymtabEntry, found->item);
    for (const AddressRange *range = found;
         range > first && range[-1].start == found->start && range[-1].end == found->end; range--) {
        SymtabEntry *alias = &g_array_index(symtab->entries, SymtabEntry, range[-1].item);
        if (obscurity(alias) < obscurity(best))
            best = alias;
    }
    return best;
}

static const char *name_of(Module *module, SymtabEntry *entry)
{
    if (!entry->name)
        entry->name = module_keep(module, function_name(entry->raw));
    return entry->name;
}

const char *module_symbol_alias(Module *module, const Symbol *symbol)
{
    FOR_EACH_RANGE_AT (range, module->symtab->ranges, symbol->start) {
        SymtabEntry *entry = &g_array_index(module->symtab->entries, SymtabEntry, range->item);
        if (range->start == symbol->start && entry->size == symbol->size &&
            strcmp(name_of(module, entry), symbol->name) != 0)
            return entry->name;
    }
    return NULL;
}

bool module_symbol(Module *module, uint64_t address, Symbol *symbol)
{
    if (module_table_symbol(module, address, symbol))
        return true;
    if (!module->symtab)
        module->symtab = symtab_new(module);
    const AddressRange *range = ranges_find(module->symtab->ranges, address);
    if (!range)
        return false;
    SymtabEntry *entry = best_alias(module->symtab, range);
    *symbol =
        (Symbol){name_of(module, entry), range->start, entry->size, strstr(entry->raw, ".part.")};
    return true;
}
