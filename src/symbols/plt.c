/* PLT entries have no symbols: each is named after the relocation of the slot it jumps through. */
#include "module.h"

enum { USUAL_ENTRY_SIZE = 16, SHORT_ENTRY_SIZE = 8 };

static bool jumps_through(const Module *module, uint64_t entry, size_t entry_size, uint64_t *slot)
{
    const Arch *arch = elf_arch(module->elf);
    Instruction last = {0};
    for (uint64_t at = entry; at < entry + entry_size && last.flow == FLOW_NEXT; at += last.size) {
        size_t size;
        const uint8_t *code = module_constant_bytes(module, at, &size);
        if (!arch || !code || !arch->decode(code, size, at, &last))
            return false;
    }
    *slot = last.reference;
    return last.flow == FLOW_JUMP && last.reference;
}

static bool find_slot(const Module *module, uint64_t address, uint64_t *slot)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        GElf_Shdr header;
        if (!section_named(module->elf, sections[i], &header) ||
            address - header.sh_addr >= header.sh_size)
            continue;
        size_t entry_size =
            header.sh_entsize == SHORT_ENTRY_SIZE ? SHORT_ENTRY_SIZE : USUAL_ENTRY_SIZE;
        uint64_t entry = address - (address - header.sh_addr) % entry_size;
        return jumps_through(module, entry, entry_size, slot);
    }
    return false;
}

static void index_slots(Module *module, const char *section_name)
{
    GElf_Shdr header, got = {0}, plt = {0};
    section_named(module->elf, ".got", &got);
    section_named(module->elf, ".got.plt", &plt);
    Elf_Data *data = elf_getdata(section_named(module->elf, section_name, &header), NULL);
    GElf_Rela entry;
    for (int i = 0; data && gelf_getrela(data, i, &entry); i++)
        if (entry.r_offset - got.sh_addr < got.sh_size ||
            entry.r_offset - plt.sh_addr < plt.sh_size)
            g_hash_table_insert(module->slots, GSIZE_TO_POINTER(entry.r_offset),
                                g_memdup2(&entry, sizeof entry));
}

uint64_t module_slot_target(Module *module, uint64_t slot, const char **name)
{
    if (!module->slots) {
        module->slots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        index_slots(module, ".rela.dyn");
        index_slots(module, ".rela.plt");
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
    uint64_t slot;
    const char *name;
    Symbol resolver = {0}; /* of an ifunc of this module */
    if (!find_slot(module, address, &slot))
        return NULL;
    uint64_t own = module_slot_target(module, slot, &name);
    if (!name && !(own && module_symbol(module, own, &resolver)))
        return NULL;
    g_autofree char *target = name ? function_name(name) : g_strdup(resolver.name);
    return module_keep(module, g_strconcat(target, "@plt", NULL));
}
