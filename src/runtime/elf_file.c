#include "elf_file.h"

#include <unistd.h>

Elf *open_elf(int fd)
{
    elf_version(EV_CURRENT);
    return elf_begin(fd, ELF_C_READ, NULL);
}

bool is_32_bit(Elf *elf)
{
    return gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT) == sizeof(uint32_t);
}

Elf_Scn *find_table(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) &&
            g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

bool find_segment(Elf *elf, uint64_t address, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(elf, i, segment); i++)
        if (segment->p_type == PT_LOAD && address < segment->p_vaddr + segment->p_filesz)
            return true;
    return false;
}

bool read_data(int fd, Elf *elf, uint64_t address, void *out, ssize_t size)
{
    GElf_Phdr segment;
    return address && find_segment(elf, address, &segment) && address >= segment.p_vaddr &&
           pread(fd, out, size, address - segment.p_vaddr + segment.p_offset) == size;
}

uint64_t link_base(Elf *elf)
{
    GElf_Phdr first;
    return find_segment(elf, 0, &first) ? first.p_vaddr - first.p_offset : 0;
}

void visit_symbols(Elf *elf, GElf_Word table, SymbolVisitor *visit, void *data)
{
    GElf_Shdr header = {0};
    Elf_Data *symbols = elf_getdata(find_table(elf, table, &header), NULL);
    GElf_Sym symbol;
    for (int i = 1; symbols && gelf_getsym(symbols, i, &symbol); i++)
        if (symbol.st_shndx != SHN_UNDEF)
            visit(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", &symbol, data);
}
