/* PLT entries have no symbols: each is named after the relocation of the slot it jumps through. */
#include "module.h"

enum { USUAL_ENTRY_SIZE = 16, SHORT_ENTRY_SIZE = 8 };
/* Entries that check where they are entered or lead to, after the table's own first one. */
enum { GUARDED_ENTRY_SIZE = 24, GUARDED_START = 32 };

static uint64_t got_of(Module *module)
{
    GElf_Shdr header;
    GElf_Dyn entry;
    Elf_Data *data =
        module->got ? NULL : elf_getdata(section_named(module->elf, ".dynamic", &header), NULL);
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
        module->got = entry.d_tag == DT_PLTGOT ? entry.d_un.d_ptr : module->got;
    return module->got;
}

uint64_t module_stub_slot(Module *module, uint64_t address)
{
    size_t size;
    const uint8_t *code = module_constant_bytes(module, address, &size);
    return code ? elf_arch(module->elf)->stub_slot(code, size, address, got_of(module)) : 0;
}

/* 0 if the address is in no entry. */
static uint64_t find_slot(Module *module, uint64_t address)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        GElf_Shdr header;
        if (!section_named(module->elf, sections[i], &header) ||
            address - header.sh_addr >= header.sh_size)
            continue;
        uint64_t offset = address - header.sh_addr;
        size_t entry_size =
            header.sh_entsize == SHORT_ENTRY_SIZE ? SHORT_ENTRY_SIZE : USUAL_ENTRY_SIZE;
        uint64_t slot = module_stub_slot(module, address - offset % entry_size);
        return slot || offset < GUARDED_START
                   ? slot
                   : module_stub_slot(module,
                                      address - (offset - GUARDED_START) % GUARDED_ENTRY_SIZE);
    }
    return 0;
}

/* One without an addend has that in the slot, and gets none here. */
static bool read_relocation(Elf_Data *data, int index, GElf_Rela *entry)
{
    GElf_Rel plain;
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, entry);
    bool found = gelf_getrel(data, index, &plain);
    *entry = found ? (GElf_Rela){plain.r_offset, plain.r_info, 0} : (GElf_Rela){0};
    return found;
}

static void index_slots(Module *module, const char *section_name)
{
    GElf_Shdr header, got = {0}, plt = {0};
    section_named(module->elf, ".got", &got);
    section_named(module->elf, ".got.plt", &plt);
    Elf_Data *data = elf_getdata(section_named(module->elf, section_name, &header), NULL);
    GElf_Rela entry;
    for (int i = 0; data && read_relocation(data, i, &entry); i++)
        if (entry.r_offset - got.sh_addr < got.sh_size ||
            entry.r_offset - plt.sh_addr < plt.sh_size)
            g_hash_table_insert(module->slots, GSIZE_TO_POINTER(entry.r_offset),
                                g_memdup2(&entry, sizeof entry));
}

uint64_t module_slot_target(Module *module, uint64_t slot, const char **name)
{
    if (!module->slots) {
        module->slots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        static const char *const TABLES[] = {".rela.dyn", ".rela.plt", ".rel.dyn", ".rel.plt"};
        for (size_t i = 0; i < G_N_ELEMENTS(TABLES); i++)
            index_slots(module, TABLES[i]);
    }
    const GElf_Rela *relocation = g_hash_table_lookup(module->slots, GSIZE_TO_POINTER(slot));
    *name = NULL;
    if (!relocation || GELF_R_SYM(relocation->r_info) == 0)
        return relocation ? relocation->r_addend : 0;
    GElf_Shdr header;
    GElf_Sym symbol;
    Elf_Data *symbols = elf_getdata(section_named(module->elf, ".dynsym", &header), NULL);
    if (!gelf_getsym(symbols, (int)GELF_R_SYM(relocation->r_info), &symbol))
        return 0;
    *name = elf_strptr(module->elf, header.sh_link, symbol.st_name);
    return symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value;
}

const char *module_plt_name(Module *module, uint64_t address)
{
    uint64_t slot = find_slot(module, address);
    const char *name;
    Symbol resolver = {0}; /* of an ifunc of this module */
    if (!slot)
        return NULL;
    uint64_t own = module_slot_target(module, slot, &name);
    if (!name && !(own && module_symbol(module, own, &resolver)))
        return NULL;
    g_autofree char *target = name ? function_name(name) : g_strdup(resolver.name);
    return module_keep(module, g_strconcat(target, "@plt", NULL));
}
