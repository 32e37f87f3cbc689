/* Finds the runtime's own description of its module, which outlives stripping. */
#include "file.h"

#include "pausesample/arch.h"

#include <string.h>

enum { OLDEST = 18, NEWEST = 26, MAX_TABLE_SIZE = 1 << 30, MAX_DATA_SIZE = 256 << 20 };

/* Words of the runtime's `moduledata`. Go 1.20 put two more before the last. */
enum {
    TABLE,
    NAMES,
    FUNCTIONS = 13,
    FUNCTIONS_SIZE,
    TEXT = 22,
    VARIABLES = 28,
    VARIABLES_END,
    FUNCTION_DATA = 38,
    MODULE_WORDS = 41
};

/* 0 if unknown. Before 1.18 the text is elsewhere. */
static unsigned read_minor(int fd, Elf *elf, const GElf_Shdr *info)
{
    enum { HAS_TEXT = 2 };
    struct {
        char magic[14];
        uint8_t word_size, flags, unused[16], length;
        char version[31];
    } head;
    if (!read_data(fd, elf, info->sh_addr, &head, MIN(sizeof head, info->sh_size)) ||
        info->sh_size <= offsetof(typeof(head), version) || !(head.flags & HAS_TEXT))
        return 0;
    size_t length = MIN(sizeof head, info->sh_size) - offsetof(typeof(head), version);
    g_autofree char *version = g_strndup(head.version, MIN(head.length, length));
    const char *number = strstr(version, "go1.");
    return number ? g_ascii_strtoull(number + strlen("go1."), NULL, 10) : 0;
}

/* In a position-independent file, some linkers keep an address only in its relocation. */
static void relocate(Elf *elf, const GElf_Shdr *section, uint64_t *words)
{
    GElf_Shdr header;
    for (Elf_Scn *table = NULL; (table = elf_nextscn(elf, table));) {
        Elf_Data *data = gelf_getshdr(table, &header) && header.sh_type == SHT_RELA
                             ? elf_getdata(table, NULL)
                             : NULL;
        GElf_Rela entry;
        for (int i = 0; data && gelf_getrela(data, i, &entry); i++)
            if (entry.r_offset - section->sh_addr < section->sh_size && !GELF_R_SYM(entry.r_info))
                words[(entry.r_offset - section->sh_addr) / sizeof *words] = entry.r_addend;
    }
}

/* It starts with the table's address, and then that of the names, just past the table's head. */
static bool find_module(int fd, Elf *elf, uint64_t module[static MODULE_WORDS])
{
    enum { NAMES_OFFSET = 32, MAX_HEAD_SIZE = 128 };
    GElf_Shdr section;
    if ((!find_section(elf, ".go.module", &section) &&
         !find_section(elf, ".noptrdata", &section)) ||
        section.sh_size > MAX_DATA_SIZE)
        return false;
    size_t count = section.sh_size / sizeof *module;
    g_autofree uint64_t *words = g_new0(uint64_t, count + 1);
    if (!read_data(fd, elf, section.sh_addr, words, (ssize_t)section.sh_size))
        return false;
    relocate(elf, &section, words);
    for (const uint64_t *at = words; at + MODULE_WORDS <= words + count; at++) {
        uint64_t names;
        if (at[TABLE] > SMALLEST_PAGE && at[NAMES] - at[TABLE] - 1 < MAX_HEAD_SIZE &&
            at[FUNCTIONS] > at[NAMES] &&
            read_data(fd, elf, at[TABLE] + NAMES_OFFSET, &names, sizeof names) &&
            names == at[NAMES] - at[TABLE] && at[NAMES + 1] == at[NAMES + 2]) {
            memcpy(module, at, MODULE_WORDS * sizeof *module);
            return true;
        }
    }
    return false;
}

/* The function that makes a goroutine hands its type to the allocator. */
static void find_types(int fd, Elf *elf, GoFile *file)
{
    enum { MAX_CODE = 4096 };
    GElf_Ehdr header;
    const Arch *arch = gelf_getehdr(elf, &header) ? arch_of_elf(&header, sizeof header) : NULL;
    GoFunction maker, other;
    uint8_t code[MAX_CODE];
    if (!arch || !go_function_named(&file->table, "runtime.malg", &maker))
        return;
    size_t size = MIN(maker.end - maker.start, sizeof code);
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    if (read_data(fd, elf, maker.start, code, (ssize_t)size))
        arch->skim(code, size, maker.start, targets);
    for (unsigned i = 0, count = 0; i < targets->len && count < MAX_TYPE_CANDIDATES; i++)
        if (!go_function_at(&file->table, g_array_index(targets, uint64_t, i), &other))
            file->types[count++] = g_array_index(targets, uint64_t, i);
}

static GoFile *unreadable(unsigned minor, const char *reason)
{
    GoFile *file = g_new0(GoFile, 1);
    g_autofree char *name =
        minor ? g_strdup_printf("Go 1.%u", minor) : g_strdup("an old or unknown Go");
    g_snprintf(file->problem, sizeof file->problem,
               "This was built with %s%s, so only native frames are shown, and no goroutines. "
               "pausesample reads Go 1.%d to 1.%d, for 64 bits.",
               name, reason, OLDEST, NEWEST);
    return file;
}

GoFile *go_file_read(int fd, Elf *elf)
{
    static const char DAMAGED[] = ", but its table of functions cannot be read";
    GElf_Shdr info;
    if (!find_section(elf, ".go.buildinfo", &info))
        return NULL;
    unsigned minor = read_minor(fd, elf, &info);
    if (minor < OLDEST || minor > NEWEST)
        return unreadable(minor, "");
    if (is_32_bit(elf))
        return unreadable(minor, " for 32 bits");
    uint64_t module[MODULE_WORDS];
    uint64_t size = find_module(fd, elf, module)
                        ? module[FUNCTIONS] + module[FUNCTIONS_SIZE] - module[TABLE]
                        : 0;
    g_autofree GoFile *file = size - 1 < MAX_TABLE_SIZE ? g_try_malloc0(sizeof *file + size) : NULL;
    if (!file || !read_data(fd, elf, module[TABLE], file->bytes, (ssize_t)size) ||
        !go_table_open(&file->table, file->bytes, size, module[TEXT]))
        return unreadable(minor, DAMAGED);
    file->base = link_base(elf);
    file->function_data = module[FUNCTION_DATA + 2 * file->table.has_start_lines];
    file->variables = module[VARIABLES];
    file->variables_end = module[VARIABLES_END];
    find_types(fd, elf, file);
    return g_steal_pointer(&file);
}
