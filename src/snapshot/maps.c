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

static const char *take_path(const char *text, const char *end, GStringChunk *paths, bool *deleted)
{
    static const char suffix[] = " (deleted)";
    while (text < end && *text == ' ')
        text++;
    if (text == end)
        return "";
    g_autoptr(GString) path = g_string_new_len(text, end - text);
    *deleted = g_str_has_suffix(path->str, suffix);
    if (*deleted)
        g_string_truncate(path, path->len - strlen(suffix));
    g_string_replace(path, "\\012", "\n", 0); /* the only byte that the kernel escapes here */
    return g_string_chunk_insert_const(paths, path->str);
}

static bool parse_line(const char *text, const char *end, GStringChunk *paths, Mapping *mapping)
{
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
    mapping->path = take_path(text, end, paths, &mapping->deleted);
    return mapping->start < mapping->end;
}

GArray *maps_parse(const char *text, GStringChunk *paths)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    uint64_t covered = 0;
    while (*text) {
        const char *end = strchrnul(text, '\n');
        Mapping mapping;
        /* The kernel repeats a range if it changes while the file is being read. */
        if (parse_line(text, end, paths, &mapping) && mapping.end > covered) {
            uint64_t overlap = covered > mapping.start ? covered - mapping.start : 0;
            mapping.start += overlap;
            mapping.offset += overlap;
            covered = mapping.end;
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
