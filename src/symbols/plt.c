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

static char *relocation_target(Module *module, const GElf_Shdr *table, const GElf_Rela *relocation)
{
    size_t index = GELF_R_SYM(relocation->r_info);
    Symbol resolver;
    if (index == 0) /* an ifunc of this module */
        return module_symbol(module, relocation->r_addend, &resolver) ? g_strdup(resolver.name)
                                                                      : NULL;
    Elf_Scn *symbols = elf_getscn(module->elf, table->sh_link);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(symbols, &header) || !gelf_getsym(elf_getdata(symbols, NULL), index, &symbol))
        return NULL;
    const char *name = elf_strptr(module->elf, header.sh_link, symbol.st_name);
    return name ? function_name(name) : NULL;
}

static char *slot_target(Module *module, const char *section_name, uint64_t slot)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(section_named(module->elf, section_name, &header), NULL);
    GElf_Rela relocation;
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
        if (relocation.r_offset == slot)
            return relocation_target(module, &header, &relocation);
    return NULL;
}

const char *module_plt_name(Module *module, uint64_t address)
{
    uint64_t slot;
    if (!find_slot(module, address, &slot))
        return NULL;
    g_autofree char *target =
        slot_target(module, ".rela.plt", slot) ?: slot_target(module, ".rela.dyn", slot);
    return target ? module_keep(module, g_strconcat(target, "@plt", NULL)) : NULL;
}
