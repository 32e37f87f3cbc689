/* Moves a frame from a generated file to the source that its map names. */
#include "source_map.h"
#include "state.h"

#include <string.h>

/* A comment at the file's end names its map, or holds it. */
static SourceMap *load_map(Weave *weave, const char *file)
{
    static const char COMMENT[] = "//# sourceMappingURL=", INLINE[] = ";base64,";
    TargetFiles *files = weave->files;
    bool newer = false, map_is_newer = false;
    g_autofree char *text = files->read(files, file, &newer);
    char *comment = text ? g_strrstr(text, COMMENT) : NULL;
    char *url = comment && (comment == text || strchr("\n; ", comment[-1]))
                    ? comment + strlen(COMMENT)
                    : NULL;
    if (url)
        url[strcspn(url, "\r\n ")] = '\0';
    bool is_inline = url && g_str_has_prefix(url, "data:") && strstr(url, INLINE);
    g_autofree char *folder = g_path_get_dirname(file), *json = NULL;
    g_autofree char *name = url && !is_inline ? g_uri_unescape_string(url, NULL) : NULL;
    g_autofree char *path =
        name ? g_canonicalize_filename(name, folder) : g_strconcat(file, ".map", NULL);
    if (is_inline) {
        gsize size;
        g_autofree char *bytes =
            (char *)g_base64_decode(strstr(url, INLINE) + strlen(INLINE), &size);
        json = g_strndup(bytes, size);
    } else {
        json = files->read(files, path, &map_is_newer);
    }
    if (!json)
        return NULL;
    g_autofree char *map_folder = g_path_get_dirname(path);
    SourceMap *map = newer || map_is_newer ? NULL : source_map_parse(json, map_folder);
    if (!map)
        recording_add_note(weave->recording, "The source map of %s was not used: %s.", file,
                           newer || map_is_newer ? "it was built again after the program started"
                                                 : "it is damaged, or made of sections");
    return map;
}

static const SourceMap *map_of(Weave *weave, const char *file)
{
    GHashTable *maps = weave_table(weave, "source maps", (GDestroyNotify)source_map_free);
    g_autofree char *key = g_strdup_printf("%p %s", (void *)weave->files, file);
    gpointer map;
    if (!g_hash_table_lookup_extended(maps, key, NULL, &map))
        g_hash_table_insert(maps, g_steal_pointer(&key), map = load_map(weave, file));
    return map;
}

/* 0 unless it is in that file. */
static int line_in(const SourceMap *map, const char *file, int line, int column)
{
    MappedPlace place = source_map_find(map, line, column);
    return place.file == file ? place.line : 0;
}

/* The map may have the only copy of the source. */
static void quote_content(Weave *weave, const MappedPlace *place)
{
    const char *file = recording_text(weave->recording, place->file), *start = place->content;
    if (recording_source(weave->recording, file, place->line))
        return;
    for (int line = 1; start && line < place->line; line++)
        start = strchr(start, '\n') ? strchr(start, '\n') + 1 : NULL;
    g_autofree char *text = start ? g_strndup(start, strcspn(start, "\r\n")) : NULL;
    if (text)
        recording_add_source(weave->recording, file, place->line, text);
}

void v8_follow_source_map(Weave *weave, TrailFrame *frame)
{
    Location *at = &frame->location;
    const SourceMap *map =
        weave->files && at->line && at->file && *at->file == '/' ? map_of(weave, at->file) : NULL;
    MappedPlace place = map ? source_map_find(map, at->line, frame->column) : (MappedPlace){0};
    if (!place.file)
        return;
    /* A function starts at its parameters, just after the name that a minifier may have changed. */
    const char *name = source_map_find(map, at->function_line, frame->function_column - 1).name;
    int start = line_in(map, place.file, at->function_line, frame->function_column);
    int end = at->function_end > at->function_line
                  ? line_in(map, place.file, at->function_end, INT_MAX)
                  : 0;
    if (name && at->function && *at->function != '(' && !strchr(at->function, '.'))
        at->function = name;
    at->file = place.file;
    at->line = place.line;
    at->function_line = start <= place.line ? start : 0;
    at->function_end = at->function_line && end >= place.line ? end : 0;
    unsigned kept = 0;
    for (unsigned i = 0; i < frame->loop_count; i++) {
        Loop loop = frame->loops[i];
        int last =
            loop.last_line > loop.line ? line_in(map, place.file, loop.last_line, INT_MAX) : 0;
        loop.line = line_in(map, place.file, loop.line, frame->loop_columns[i]);
        loop.last_line = MAX(last, place.line);
        if (loop.line > 0 && loop.line <= place.line)
            frame->loops[kept++] = loop;
    }
    frame->loop_count = kept;
    quote_content(weave, &place);
}
