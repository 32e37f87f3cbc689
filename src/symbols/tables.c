/* A module's unwind tables: .eh_frame, and .debug_frame for the code that it leaves out. */
#include "module.h"

#include <stdlib.h>
#include <string.h>

struct UnwindTables {
    Dwarf_CFI *eh_frame;
    GHashTable *rows; /* address -> Dwarf_Frame or NULL */
    GArray *ranges;
    Dwarf_CFI *debug_frame; /* the Dwarf's */
    void *debug_frame_bytes;
};

static UnwindTables *tables_of(Module *module)
{
    if (!module->tables) {
        module->tables = g_new0(UnwindTables, 1);
        module->tables->eh_frame = dwarf_getcfi_elf(module->elf);
        module->tables->rows = g_hash_table_new_full(NULL, NULL, NULL, free);
    }
    return module->tables;
}

void unwind_tables_free(UnwindTables *tables)
{
    g_hash_table_unref(tables->rows);
    g_clear_pointer(&tables->ranges, g_array_unref);
    g_clear_pointer(&tables->eh_frame, dwarf_cfi_end);
    g_free(tables->debug_frame_bytes);
    g_free(tables);
}

static Dwarf_Frame *find_row(Dwarf_CFI *table, uint64_t address)
{
    Dwarf_Frame *row;
    return table && dwarf_cfi_addrframe(table, address, &row) == 0 ? row : NULL;
}

static Dwarf_CFI *debug_frame_of(Module *module, UnwindTables *tables)
{
    Elf_Data *data = tables->debug_frame ? NULL : module_debug_section(module, "debug_frame");
    if (data && (tables->debug_frame = dwarf_getcfi(module_dwarf(module))))
        tables->debug_frame_bytes = module_blank_dropped_frames(module, data);
    return tables->debug_frame;
}

Dwarf_Frame *module_unwind_row(Module *module, uint64_t address)
{
    UnwindTables *tables = tables_of(module);
    gpointer row;
    if (!g_hash_table_lookup_extended(tables->rows, GSIZE_TO_POINTER(address), NULL, &row)) {
        row = find_row(tables->eh_frame, address)
                  ?: find_row(debug_frame_of(module, tables), address);
        g_hash_table_insert(tables->rows, GSIZE_TO_POINTER(address), row);
    }
    return row;
}

/* Whether a CIE's entries give their code as 32-bit offsets, as all assemblers write it. 'R' is
 * the last letter that has data, and its byte is the encoding. */
static bool has_usual_encoding(const Dwarf_CIE *cie)
{
    const char *letter = strchr(cie->augmentation, 'R');
    return letter && !strpbrk(letter, "LP") && cie->augmentation_data_size > 0 &&
           cie->augmentation_data[cie->augmentation_data_size - 1] ==
               (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

static void add_entry(GArray *ranges, const Dwarf_FDE *fde, uint64_t address_of_start)
{
    Cursor cursor = cursor_over(fde->start, fde->end - fde->start);
    int32_t offset;
    uint32_t size;
    cursor_copy(&cursor, &offset, sizeof offset);
    cursor_copy(&cursor, &size, sizeof size);
    ranges_add(ranges, address_of_start + offset, address_of_start + offset + size, 0);
}

/* Without a table of sections, .eh_frame is where its index says, and ends with a zero. */
static Elf_Data *find_eh_frame(const Module *module, uint64_t *address)
{
    GElf_Shdr section;
    Elf_Data *data = elf_rawdata(section_named(module->elf, ".eh_frame", &section), NULL);
    *address = data ? section.sh_addr : 0;
    GElf_Phdr segment;
    for (int i = 0; !data && gelf_getphdr(module->elf, i, &segment); i++) {
        size_t size = 0;
        const uint8_t *index = segment.p_type == PT_GNU_EH_FRAME
                                   ? module_constant_bytes(module, segment.p_vaddr, &size)
                                   : NULL;
        int32_t offset;
        if (size < 2 * sizeof offset || index[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
            continue;
        memcpy(&offset, index + sizeof offset, sizeof offset);
        *address = segment.p_vaddr + sizeof offset + offset;
        const uint8_t *bytes = module_constant_bytes(module, *address, &size);
        data = bytes ? elf_getdata_rawchunk(module->elf, bytes - module->bytes, size, ELF_T_BYTE)
                     : NULL;
    }
    return data;
}

/* libdw tells where a row starts, but not where its function does. */
static GArray *index_eh_frame(const Module *module)
{
    GArray *ranges = ranges_new();
    g_autoptr(GHashTable) usual_cies = g_hash_table_new(NULL, NULL);
    const unsigned char *ident = (const unsigned char *)elf_getident(module->elf, NULL);
    uint64_t address;
    Elf_Data *data = find_eh_frame(module, &address);
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next;
         data && dwarf_next_cfi(ident, data, true, offset, &next, &entry) == 0; offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            if (has_usual_encoding(&entry.cie))
                g_hash_table_add(usual_cies, GSIZE_TO_POINTER(offset));
        } else if (g_hash_table_contains(usual_cies, GSIZE_TO_POINTER(entry.fde.CIE_pointer))) {
            add_entry(ranges, &entry.fde,
                      address + (entry.fde.start - (const uint8_t *)data->d_buf));
        }
    }
    ranges_sort(ranges);
    return ranges;
}

const AddressRange *module_unwind_range(Module *module, uint64_t address)
{
    UnwindTables *tables = tables_of(module);
    if (!tables->ranges)
        tables->ranges = index_eh_frame(module);
    return ranges_find(tables->ranges, address);
}
