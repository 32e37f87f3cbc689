#include "pausesample/snapshot.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

/* Reads a number that `separator` follows. */
static bool take_number(const char **text, int base, char separator, uint64_t *value)
{
    char *end;
    if (!g_ascii_isxdigit(**text))
        return false;
    *value = strtoull(*text, &end, base);
    *text = end + (*end == separator);
    return *end == separator;
}

/* Decodes the path in place. `last` is the path of the line before, which is usually the same. */
static const char *take_path(GString *text, GStringChunk *paths, const char *last, bool *deleted)
{
    static const char suffix[] = " (deleted)";
    if (text->len == 0)
        return "";
    *deleted = g_str_has_suffix(text->str, suffix);
    if (*deleted)
        g_string_truncate(text, text->len - strlen(suffix));
    g_string_replace(text, "\\012", "\n", 0); /* the only byte that the kernel escapes here */
    return g_str_equal(text->str, last) ? last : g_string_chunk_insert_const(paths, text->str);
}

static bool parse_line(GString *line, GStringChunk *paths, const char *last_path, Mapping *mapping)
{
    const char *text = line->str, *end = text + line->len;
    uint64_t major, minor;
    *mapping = (Mapping){.fd = -1};
    if (!take_number(&text, 16, '-', &mapping->start) ||
        !take_number(&text, 16, ' ', &mapping->end) || end - text < 5)
        return false;
    mapping->readable = text[0] == 'r';
    mapping->writable = text[1] == 'w';
    mapping->executable = text[2] == 'x';
    mapping->shared = text[3] == 's';
    text += 5;
    if (!take_number(&text, 16, ' ', &mapping->offset) || !take_number(&text, 16, ':', &major) ||
        !take_number(&text, 16, ' ', &minor) || !take_number(&text, 10, ' ', &mapping->inode))
        return false;
    mapping->device = makedev(major, minor);
    g_string_erase(line, 0, text + strspn(text, " ") - line->str);
    mapping->path = take_path(line, paths, last_path, &mapping->deleted);
    return mapping->start < mapping->end;
}

GArray *maps_parse(const char *text, GStringChunk *paths)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    g_autoptr(GString) line = g_string_new(NULL);
    const char *last_path = "";
    uint64_t covered = 0;
    while (*text) {
        const char *end = strchrnul(text, '\n');
        g_string_append_len(g_string_truncate(line, 0), text, end - text);
        Mapping mapping;
        /* The kernel repeats a range if it changes while the file is being read. */
        if (parse_line(line, paths, last_path, &mapping) && mapping.end > covered) {
            uint64_t overlap = covered > mapping.start ? covered - mapping.start : 0;
            mapping.start += overlap;
            mapping.offset += overlap;
            covered = mapping.end;
            last_path = mapping.path;
            g_array_append_val(mappings, mapping);
        }
        text = end + (*end != '\0');
    }
    return mappings;
}

static int compare_address(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const Mapping *mapping = element;
    return address < mapping->start ? -1 : address >= mapping->end;
}

const Mapping *maps_find(const GArray *mappings, uint64_t address)
{
    if (mappings->len == 0)
        return NULL;
    return bsearch(&address, mappings->data, mappings->len, sizeof(Mapping), compare_address);
}

uint64_t stack_top(const GArray *mappings, uint64_t sp, uint64_t thread_pointer)
{
    const Mapping *mapping = maps_find(mappings, sp);
    if (!mapping)
        return 0;
    /* The C library keeps a thread's own data just above its stack. */
    if (thread_pointer > sp && thread_pointer < mapping->end && mapping->path[0] != '[')
        return thread_pointer;
    return mapping->end;
}

/* A signature takes the bits above the address space, whose size differs from kernel to kernel. */
uint64_t return_address_mask(const Arch *arch, const GArray *mappings)
{
    if (!arch_has_link(arch) || mappings->len == 0)
        return UINT64_MAX;
    uint64_t highest = g_array_index(mappings, Mapping, mappings->len - 1).end - 1;
    return UINT64_MAX >> (64 - g_bit_storage(highest));
}
