/* Looking into a file that may hold a runtime. Addresses are the file's own. */
#pragma once

#include "pausesample/base.h"

#include <gelf.h>

/* It is not mapped: a file that shrinks meanwhile would raise SIGBUS. */
Elf *open_elf(int fd);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* Every runtime's layouts are those of 64-bit builds. */
bool is_32_bit(Elf *elf);

Elf_Scn *find_table(Elf *elf, GElf_Word type, GElf_Shdr *header);
Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *header);
/* The first loaded one that ends above `address`. */
bool find_segment(Elf *elf, uint64_t address, GElf_Phdr *segment);
bool read_data(int fd, Elf *elf, uint64_t address, void *out, ssize_t size);
/* The address of the file's first byte. */
uint64_t link_base(Elf *elf);

/* For each symbol that the file defines. */
typedef void SymbolVisitor(const char *name, const GElf_Sym *symbol, void *data);
void visit_symbols(Elf *elf, GElf_Word table, SymbolVisitor *visit, void *data);
