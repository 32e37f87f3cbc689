/* libdw takes debug info only as a whole ELF file, so what it cannot read is made into one. */
#include "symbols/module.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum { COMPRESSED_WITH_ZSTD = 2, SECTION_ALIGNMENT = 8 };

/* Debug info shrinks to a tenth or so. A claim far beyond that is damage, or a bomb. */
enum { MAX_ZSTD_RATIO = 2000 };

static bool add_section(Elf *elf, GString *names, const SectionBytes *bytes, unsigned type)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);
    GElf_Shdr header = {.sh_name = names->len, .sh_type = type};
    g_string_append_len(names, bytes->name, (gssize)strlen(bytes->name) + 1);
    if (!data)
        return false;
    data->d_buf = type == SHT_STRTAB ? names->str : (void *)bytes->bytes;
    data->d_size = type == SHT_STRTAB ? names->len : bytes->size;
    data->d_align = SECTION_ALIGNMENT;
    return gelf_update_shdr(section, &header);
}

static bool write_sections(int fd, Elf *like, const GArray *sections)
{
    Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
    g_autoptr(GString) names = g_string_new_len("", 1);
    GElf_Ehdr model,
        header = {.e_type = ET_DYN, .e_version = EV_CURRENT, .e_shstrndx = sections->len + 1};
    bool ok = gelf_getehdr(like, &model) && gelf_newehdr(elf, gelf_getclass(like));
    for (unsigned i = 0; ok && i < sections->len; i++)
        ok = add_section(elf, names, &g_array_index(sections, SectionBytes, i), SHT_PROGBITS);
    if (ok) {
        memcpy(header.e_ident, model.e_ident, sizeof header.e_ident);
        header.e_machine = model.e_machine;
    }
    ok = ok && add_section(elf, names, &(SectionBytes){.name = ".shstrtab"}, SHT_STRTAB) &&
         gelf_update_ehdr(elf, &header) && elf_update(elf, ELF_C_WRITE) > 0;
    elf_end(elf);
    return ok;
}

DebugFile sections_pack(Elf *like, const GArray *sections)
{
    DebugFile file = {.fd = memfd_create("debug info", MFD_CLOEXEC)};
    if (file.fd < 0)
        return (DebugFile){0};
    file.path = g_strdup_printf("/proc/self/fd/%d", file.fd);
    file.elf =
        write_sections(file.fd, like, sections) ? elf_begin(file.fd, ELF_C_READ_MMAP, NULL) : NULL;
    if (!file.elf)
        debug_file_clear(&file);
    return file;
}

static bool is_zstd(Elf_Scn *section, GElf_Chdr *compression)
{
    return gelf_getchdr(section, compression) && compression->ch_type == COMPRESSED_WITH_ZSTD;
}

GBytes *section_contents(Elf *elf, Elf_Scn *section)
{
    GElf_Chdr compression;
    bool zstd = is_zstd(section, &compression);
    if (!zstd && gelf_getchdr(section, &compression) && elf_compress(section, 0, 0) < 0)
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !data->d_buf)
        return NULL;
    if (!zstd)
        return g_bytes_new_static(data->d_buf, data->d_size);
    size_t skip = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT), size = compression.ch_size;
    g_autofree void *plain = size / MAX_ZSTD_RATIO <= data->d_size ? g_try_malloc(size) : NULL;
    if (!plain ||
        ZSTD_decompress(plain, size, (const char *)data->d_buf + skip, data->d_size - skip) != size)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&plain), size);
}

DebugFile debug_info_unpack(Elf *elf)
{
    GElf_Chdr compression;
    Elf_Scn *section = NULL;
    size_t names;
    while ((section = elf_nextscn(elf, section)) && !is_zstd(section, &compression))
        continue;
    if (!section || elf_getshdrstrndx(elf, &names) != 0)
        return (DebugFile){0};
    g_autoptr(GArray) sections = g_array_new(FALSE, FALSE, sizeof(SectionBytes));
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    GElf_Shdr header;
    for (section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!starts_with_any(name, (const char *[]){".debug_", ".gnu_debugaltlink", NULL}) ||
            header.sh_type == SHT_NOBITS || header.sh_size == 0)
            continue;
        GBytes *bytes = section_contents(elf, section);
        if (!bytes)
            return (DebugFile){0};
        g_ptr_array_add(owned, bytes);
        SectionBytes plain = {name, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
        g_array_append_val(sections, plain);
    }
    return sections_pack(elf, sections);
}
