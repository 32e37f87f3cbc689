/* A linker that drops code keeps its debug info, with a tombstone for the address: 0, 1, -1 or -2.
 * gold adds the offset within the dropped section, which may well give an address of live code. */
#include "symbols/module.h"

#include <string.h>

/* Sections come first, since gold's executable segment starts at address 0. */
static GArray *index_code(const Module *module)
{
    GArray *code = ranges_new();
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(module->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
            ranges_add(code, header.sh_addr, header.sh_addr + header.sh_size, 0);
    bool has_sections = code->len > 0;
    for (unsigned i = 0; !has_sections && i < module->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(module->segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X)
            ranges_add(code, segment->p_vaddr, segment->p_vaddr + segment->p_memsz, 0);
    }
    ranges_sort(code);
    return code;
}

bool module_has_code_at(Module *module, uint64_t address)
{
    if (!module->code)
        module->code = index_code(module);
    return address > 1 && ranges_find(module->code, address);
}

bool module_may_have_function(Module *module, uint64_t start, uint64_t end)
{
    const uint64_t probes[] = {start, start + (end - start) / 2, end - 1};
    bool contradicted = false;
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++) {
        const AddressRange *entry = module_unwind_range(module, probes[i]);
        if (entry && entry->start == start && entry->end == end)
            return true;
        Symbol symbol;
        bool sized = module_symbol(module, probes[i], &symbol) && symbol.size > 0;
        if (sized && symbol.start == start && symbol.size == end - start)
            return true;
        contradicted |= entry || sized;
    }
    return !contradicted;
}

bool unit_has_dropped_code(Dwarf_Die *unit)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;)
        if (start == 0 && end > 0)
            return true;
    return false;
}

/* libdw keeps the first of the entries that overlap, and skips those that cover nothing. */
void *module_blank_dropped_frames(Module *module, Elf_Data *frames)
{
    const unsigned char *ident = (const unsigned char *)elf_getident(module->elf, NULL);
    size_t word = gelf_fsize(module->elf, ELF_T_ADDR, 1, EV_CURRENT);
    uint8_t *copy = NULL;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next;
         dwarf_next_cfi(ident, frames, false, offset, &next, &entry) == 0; offset = next) {
        uint64_t start = 0, size = 0;
        if (dwarf_cfi_cie_p(&entry) || (size_t)(entry.fde.end - entry.fde.start) < 2 * word)
            continue;
        memcpy(&start, entry.fde.start, word);
        memcpy(&size, entry.fde.start + word, word);
        /* The entry for the start of a dropped section comes before those for the rest. */
        if (module_has_code_at(module, start) &&
            (!copy || module_may_have_function(module, start, start + size)))
            continue;
        if (!copy)
            copy = g_memdup2(frames->d_buf, frames->d_size);
        memset(copy + (entry.fde.start - (const uint8_t *)frames->d_buf), 0, 2 * word);
    }
    if (copy)
        module_substitute_section(module, "debug_frame", copy);
    return copy;
}
