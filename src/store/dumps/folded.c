/* Folded stacks, as flame graph tools use them: "main;parse;strlen 12". Each count is a pause. */
#include "dump.h"
#include "pausesample/language.h"

#include <string.h>

/* Where the count starts, or NULL. */
static const char *count_of(const char *line)
{
    const char *count = line + strlen(line);
    while (count > line && (g_ascii_isdigit(count[-1]) || count[-1] == '.'))
        count--;
    return g_ascii_isdigit(*count) && count > line + 1 && g_ascii_isspace(count[-1]) ? count : NULL;
}

static bool is_stack(const char *line)
{
    const char *semicolon = strchr(line, ';');
    return line[0] != '#' && semicolon && semicolon[1] != ' ' && count_of(line);
}

static bool is_not_one_frame(const char *line)
{
    return !count_of(line) || count_of(line) != line + strcspn(line, " ") + 1;
}

bool folded_recognize(const char *start)
{
    return any_line(start, is_stack) || !any_line(start, is_not_one_frame);
}

/* "name", "name_[i]", "module`name" or, as py-spy writes it, "name (file.py:12)". */
static void add_frame(Dump *dump, char *name)
{
    Location location = {0};
    char *mark = g_strrstr(name, "_["), *tick = strchr(name, '`'), *place = g_strrstr(name, " (");
    if (mark && mark[2] && strcmp(mark + 3, "]") == 0) {
        location.inlined = mark[2] == 'i';
        location.language = mark[2] == 'j' ? LANGUAGE_JIT : NULL;
        *mark = '\0';
    }
    g_autofree char *file =
        place && g_str_has_suffix(place, ")") ? g_strndup(place + 2, strlen(place) - 3) : NULL;
    location.line = file ? take_line_number(file) : 0;
    if (location.line > 0) {
        *place = '\0';
        location.file = file;
        for (unsigned i = 0; language_at(i); i++)
            if (language_at(i)->owns_file && language_at(i)->owns_file(file))
                location.language = language_at(i)->name;
    } else if (tick && *tick) {
        *tick = '\0';
        location.module = name;
        name = tick + 1;
    }
    trim_function(name);
    location.function = strcmp(name, "[unknown]") == 0 ? NULL : name;
    dump_add_frame(dump, location, NULL);
}

static GHashTable *find_roots(const Input *input)
{
    GHashTable *roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    for (Cursor text = cursor_over(input->text, input->size); next_line(&text, line);)
        if (is_stack(g_strstrip(line->str)))
            g_hash_table_add(roots, g_strndup(line->str, strcspn(line->str, ";")));
    return roots;
}

bool folded_read(Input *input, Recording *recording, GError **error)
{
    g_auto(Dump) dump = dump_begin(input, recording);
    g_autoptr(GString) buffer = g_string_new(NULL);
    g_autoptr(GHashTable) roots = find_roots(input);
    bool begun = g_hash_table_size(roots) == 0;
    for (Cursor text = cursor_over(input->text, input->size);
         dump_check(&dump, NULL) && next_line(&text, buffer);) {
        char *line = g_strstrip(buffer->str), *count = (char *)count_of(line);
        uint64_t times;
        if (!count || line[0] == '#')
            continue;
        begun |= is_stack(line);
        count[-1] = '\0';
        /* A title may end in a number too. */
        if (!begun && !g_hash_table_contains(roots, g_strchomp(line)))
            continue;
        if (!g_ascii_string_to_unsigned(count, 10, 0, MAX_STORED_PAUSES, &times, NULL))
            return fail(error,
                        "%s has the count %.20s. Counts must be whole numbers of samples, at most "
                        "1,000,000 in all, not times or cycles.",
                        input->name, count);
        for (char *c = line + strlen(line); c-- > line;) {
            if (*c == ';') {
                add_frame(&dump, c + 1);
                *c = '\0';
            }
        }
        add_frame(&dump, line);
        dump_end_pause(&dump, times);
    }
    recording_add_note(recording,
                       "These are folded stacks: the order of the pauses means nothing.");
    return dump_finish(&dump, error);
}
