#include "source_map.h"

#include <jansson.h>
#include <string.h>

enum { COLUMN, SOURCE, LINE, SOURCE_COLUMN, NAME, FIELD_COUNT };

typedef struct {
    int column, source, line, name; /* -1 for what it lacks */
} MapSegment;

struct SourceMap {
    json_t *json;
    GPtrArray *sources;
    GArray *segments;
    GArray *line_starts; /* the index of each line's first segment, and then the end */
};

/* Digits of base 64, lowest first, each with a bit for "more". The lowest bit of all is the sign.
 */
static bool take_number(const char **text, int64_t *number)
{
    static const char DIGITS[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/";
    enum { BITS = 5, MORE = 1 << BITS, MAX_BITS = 35 };
    uint64_t bits = 0;
    for (unsigned shift = 0; shift < MAX_BITS && **text && strchr(DIGITS, **text); shift += BITS) {
        uint64_t digit = strchr(DIGITS, *(*text)++) - DIGITS;
        bits |= digit % MORE << shift;
        if (digit < MORE) {
            *number += bits & 1 ? -(int64_t)(bits >> 1) : (int64_t)(bits >> 1);
            return *number >= 0 && *number < INT_MAX;
        }
    }
    return false;
}

static int compare_columns(const void *left, const void *right)
{
    return ((const MapSegment *)left)->column - ((const MapSegment *)right)->column;
}

static bool read_segments(SourceMap *map, const char *text)
{
    int64_t fields[FIELD_COUNT] = {0};
    for (bool more = true; more; more = *text++ == ';') {
        unsigned first = map->segments->len;
        g_array_append_val(map->line_starts, first);
        for (fields[COLUMN] = 0; *text && *text != ';'; text += *text == ',') {
            int count = 0;
            while (!strchr(",;", *text))
                if (count == FIELD_COUNT || !take_number(&text, &fields[count++]))
                    return false;
            MapSegment segment = {(int)fields[COLUMN], count > LINE ? (int)fields[SOURCE] : -1,
                                  (int)fields[LINE], count > NAME ? (int)fields[NAME] : -1};
            g_array_append_vals(map->segments, &segment, count > 0);
        }
        if (map->segments->len > first)
            qsort(&g_array_index(map->segments, MapSegment, first), map->segments->len - first,
                  sizeof(MapSegment), compare_columns);
    }
    g_array_append_val(map->line_starts, map->segments->len);
    return true;
}

/* A bundler may name its sources "webpack://project/./src/a.ts", which tells no folder. */
static char *source_path(const char *folder, const char *root, const char *source)
{
    g_autofree char *joined =
        *root && !strstr(source, "://") ? g_build_path("/", root, source, NULL) : g_strdup(source);
    if (g_str_has_prefix(joined, "file://"))
        return g_filename_from_uri(joined, NULL, NULL) ?: g_steal_pointer(&joined);
    return strstr(joined, "://") ? g_steal_pointer(&joined)
                                 : g_canonicalize_filename(joined, folder);
}

SourceMap *source_map_parse(const char *json, const char *folder)
{
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    json += g_str_has_prefix(json, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    SourceMap *map = g_new(SourceMap, 1);
    *map = (SourceMap){
        json_loads(json, JSON_ALLOW_NUL, NULL), g_ptr_array_new_with_free_func(g_free),
        g_array_new(FALSE, FALSE, sizeof(MapSegment)), g_array_new(FALSE, FALSE, sizeof(unsigned))};
    const char *root = json_string_value(json_object_get(map->json, "sourceRoot")) ?: "";
    const char *mappings = json_string_value(json_object_get(map->json, "mappings"));
    json_t *sources = json_object_get(map->json, "sources");
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const char *source = json_string_value(json_array_get(sources, i));
        g_ptr_array_add(map->sources, source ? source_path(folder, root, source) : NULL);
    }
    if (!mappings || !read_segments(map, mappings))
        g_clear_pointer(&map, source_map_free);
    return map;
}

void source_map_free(SourceMap *map)
{
    if (!map)
        return;
    g_array_unref(map->line_starts);
    g_array_unref(map->segments);
    g_ptr_array_unref(map->sources);
    json_decref(map->json);
    g_free(map);
}

static const char *text_in(const SourceMap *map, const char *list, int index)
{
    return index < 0 ? NULL
                     : json_string_value(json_array_get(json_object_get(map->json, list), index));
}

MappedPlace source_map_find(const SourceMap *map, int line, int column)
{
    if (line < 1 || (unsigned)line >= map->line_starts->len)
        return (MappedPlace){0};
    const MapSegment *all = (const MapSegment *)map->segments->data;
    unsigned first = g_array_index(map->line_starts, unsigned, line - 1), past = first;
    unsigned end = g_array_index(map->line_starts, unsigned, line);
    for (unsigned step = end - first; step > 0; step /= 2)
        while (past + step <= end && all[past + step - 1].column <= column)
            past += step;
    if (past == first || (unsigned)all[past - 1].source >= map->sources->len)
        return (MappedPlace){0};
    const MapSegment *found = &all[past - 1];
    return (MappedPlace){map->sources->pdata[found->source], text_in(map, "names", found->name),
                         text_in(map, "sourcesContent", found->source), found->line + 1};
}
