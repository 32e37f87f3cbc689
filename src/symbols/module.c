#include "module.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <string.h>

static GArray *loaded_segments(Elf *elf)
{
    GArray *segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD)
            g_array_append_val(segments, header);
    return segments;
}

char *build_id_text(const void *id, ssize_t size)
{
    enum { MAX_BYTES = 256 };
    GString *hex = g_string_new(NULL);
    for (ssize_t i = 0; size <= MAX_BYTES && i < size; i++)
        g_string_append_printf(hex, "%02x", ((const uint8_t *)id)[i]);
    return g_string_free(hex, hex->len == 0);
}

char *elf_build_id(Elf *elf)
{
    const void *id = NULL;
    ssize_t size = elf_kind(elf) == ELF_K_ELF ? dwelf_elf_gnu_build_id(elf, &id) : 0;
    return build_id_text(id, size);
}

const Arch *elf_arch(Elf *elf)
{
    GElf_Ehdr header;
    return gelf_getehdr(elf, &header) ? arch_of_elf(&header, sizeof header) : NULL;
}

Module *module_open(const Mapping *mapping, int root_fd, GPtrArray *notes, Downloader *downloader)
{
    errno = 0;
    Elf *elf = elf_begin(mapping->fd, ELF_C_READ_MMAP, NULL);
    size_t size = 0;
    GElf_Ehdr header;
    const char *bytes =
        elf_arch(elf) && gelf_getehdr(elf, &header) ? elf_rawfile(elf, &size) : NULL;
    if (!bytes) {
        shortage_notice(mapping->path);
        elf_end(elf);
        return NULL;
    }
    Module *module = g_new(Module, 1);
    *module = (Module){
        .fd = mapping->fd,
        .root_fd = root_fd,
        .elf = elf,
        .bytes = (const uint8_t *)bytes,
        .size = size,
        .entry_point = header.e_entry,
        .segments = loaded_segments(elf),
        .strings = g_string_chunk_new(4096),
        .notes = notes,
        .downloader = downloader,
        .searched = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .sites = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)site_free),
    };
    module->path = g_string_chunk_insert(module->strings, mapping->path);
    char *build_id = elf_build_id(elf);
    module->build_id = build_id ? module_keep(module, build_id) : NULL;
    return module;
}

void module_free(Module *module)
{
    if (!module)
        return;
    if (module->table)
        module->table->free(module->table);
    g_hash_table_unref(module->searched);
    g_hash_table_unref(module->sites);
    g_clear_pointer(&module->scope_lines, g_hash_table_unref);
    g_clear_pointer(&module->slots, g_hash_table_unref);
    g_clear_pointer(&module->exported_names, g_hash_table_unref);
    g_clear_pointer(&module->all_names, g_hash_table_unref);
    g_clear_pointer(&module->tables, unwind_tables_free);
    g_clear_pointer(&module->units, units_free);
    g_clear_pointer(&module->symtab, symtab_free);
    g_clear_pointer(&module->watched, g_array_unref);
    debug_info_clear(&module->debug);
    g_string_chunk_free(module->strings);
    g_clear_pointer(&module->code, g_array_unref);
    g_array_unref(module->segments);
    elf_end(module->elf);
    g_free(module);
}

bool module_bias(const Module *module, const Mapping *mapping, uint64_t *bias)
{
    uint64_t mapped_end = mapping->offset + (mapping->end - mapping->start);
    for (unsigned i = 0; i < module->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(module->segments, GElf_Phdr, i);
        /* lld's segments share pages of the file, so the offset alone does not tell which. */
        if (segment->p_flags & PF_X && segment->p_offset < mapped_end &&
            mapping->offset < segment->p_offset + segment->p_filesz) {
            *bias = mapping->start - mapping->offset - (segment->p_vaddr - segment->p_offset);
            return true;
        }
    }
    return false;
}

const GElf_Phdr *module_segment(const Module *module, uint64_t address)
{
    for (unsigned i = 0; i < module->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(module->segments, GElf_Phdr, i);
        if (address - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

const uint8_t *module_constant_bytes(const Module *module, uint64_t address, size_t *size)
{
    const GElf_Phdr *segment = module_segment(module, address);
    if (!segment || module->without_code || segment->p_flags & PF_W ||
        segment->p_offset > module->size)
        return NULL;
    uint64_t in_file = MIN(segment->p_filesz, module->size - segment->p_offset);
    uint64_t skip = address - segment->p_vaddr;
    if (skip >= in_file)
        return NULL;
    *size = in_file - skip;
    return module->bytes + segment->p_offset + skip;
}

const char *module_keep(Module *module, char *text)
{
    const char *kept = g_string_chunk_insert_const(module->strings, text);
    g_free(text);
    return kept;
}

void notes_add(GPtrArray *notes, char *note)
{
    if (g_ptr_array_find_with_equal_func(notes, note, g_str_equal, NULL))
        g_free(note);
    else
        g_ptr_array_add(notes, note);
}

void module_note(Module *module, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    notes_add(module->notes, g_strdup_vprintf(format, args));
    va_end(args);
}

Elf_Scn *section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

static Elf_Scn *unpacked_section(Module *module, const char *name)
{
    g_autofree char *plain = g_strconcat(".", name, NULL), *packed = g_strconcat(".z", name, NULL);
    Elf *elf = dwarf_getelf(module_dwarf(module));
    GElf_Shdr header;
    Elf_Scn *section = section_named(elf, plain, &header) ?: section_named(elf, packed, &header);
    return section && !(header.sh_flags & SHF_COMPRESSED) ? section : NULL;
}

Elf_Data *module_debug_section(Module *module, const char *name)
{
    Elf_Data *data = elf_getdata(unpacked_section(module, name), NULL);
    return data && data->d_buf ? data : NULL;
}

/* libdw holds the section's converted data up to 0.188, and its raw data since. */
void module_substitute_section(Module *module, const char *name, void *bytes)
{
    Elf_Scn *section = unpacked_section(module, name);
    Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        if (views[i])
            views[i]->d_buf = bytes;
}
