#include "perf_map.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NAME = 1000 };

typedef struct {
    uint64_t start, end;
    char name[];
} JitSymbol;

struct PerfMap {
    GTree *codes; /* none overlap */
    char *found;
};

/* Equal means overlapping. */
static int compare_codes(gconstpointer left, gconstpointer right, gpointer data G_GNUC_UNUSED)
{
    const JitSymbol *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

PerfMap *perf_map_new(void)
{
    PerfMap *map = g_new0(PerfMap, 1);
    map->codes = g_tree_new_full(compare_codes, NULL, g_free, NULL);
    return map;
}

void perf_map_free(PerfMap *map)
{
    g_tree_unref(map->codes);
    g_free(map->found);
    g_free(map);
}

static void add_line(PerfMap *map, char *line)
{
    char *after_start, *name;
    uint64_t start = strtoull(line, &after_start, 16), size = strtoull(after_start, &name, 16);
    if (after_start == line || *name != ' ' || start + size <= start || !*g_strstrip(name))
        return;
    JitSymbol *code = g_malloc(sizeof *code + strlen(name) + 1);
    *code = (JitSymbol){start, start + size};
    strcpy(code->name, name);
    while (g_tree_remove(map->codes, code))
        continue;
    g_tree_insert(map->codes, code, code);
}

size_t perf_map_add(PerfMap *map, const char *text, size_t size)
{
    size_t taken = 0;
    for (const char *end; (end = memchr(text + taken, '\n', size - taken));
         taken = end - text + 1) {
        g_autofree char *line = g_strndup(text + taken, MIN(end - text - taken, MAX_NAME));
        add_line(map, line);
    }
    return taken;
}

/* Removes a trailing ":123" and returns the number; 0 if there is none. */
static int take_number(char *text)
{
    char *colon = strrchr(text, ':');
    uint64_t number;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 1, INT_MAX, &number, NULL))
        return 0;
    *colon = '\0';
    return (int)number;
}

/* V8 writes "JS:*parse /app/x.js:12:3". The mark after the colon is the compiler's tier, which
 * would make one function look like several. */
static void describe_javascript(char *name, Location *location)
{
    name += strspn(name, "*~^+'");
    char *place = strstr(name, " /") ?: strstr(name, " file:///") ?: strrchr(name, ' ');
    location->function = name;
    if (!place)
        return;
    *place++ = '\0';
    int last = take_number(place);
    location->function = *name ? name : "(anonymous)";
    location->function_line = take_number(place) ?: last;
    location->file = g_str_has_prefix(place, "file://") ? place + strlen("file://") : place;
    if (!*location->file)
        location->file = NULL;
}

bool perf_map_find(PerfMap *map, uint64_t address, Location *location)
{
    static const char *const javascript[] = {
        "JS:", "LazyCompile:", "Function:", "Script:", "Eval:"};
    const JitSymbol *code =
        address + 1 ? g_tree_lookup(map->codes, &(JitSymbol){address, address + 1}) : NULL;
    if (!code)
        return false;
    g_free(map->found);
    map->found = g_strdup(code->name);
    *location = (Location){.function = map->found, .language = LANGUAGE_JIT};
    for (size_t i = 0; i < G_N_ELEMENTS(javascript); i++)
        if (g_str_has_prefix(code->name, javascript[i]))
            describe_javascript(map->found + strlen(javascript[i]), location);
    return true;
}
