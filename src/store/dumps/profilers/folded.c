/* Folded stacks, as flame graph tools use them: "main;parse;strlen 12". */
#include "profilers.h"

#include <string.h>

typedef struct {
    GHashTable *roots; /* the outermost frames */
    bool two_counts;   /* before and after, as difffolded writes them */
    /* "1.030" may be a thousand and thirty: no number has another fraction, and some have none. */
    bool dots_in_doubt;
} FoldedLayout;

/* Where the last word before `end` starts, if it starts as a number and is not the first. */
static const char *number_before(const char *line, const char *end)
{
    while (end > line && g_ascii_isspace(end[-1]))
        end--;
    while (end > line && !g_ascii_isspace(end[-1]))
        end--;
    return end > line && after_digits(end + (*end == '.' || *end == '-')) ? end : NULL;
}

static const char *count_of(const char *line)
{
    return number_before(line, line + strlen(line));
}

/* A number of its own, and so not the "2" in "stage 2;run". */
static const char *first_of_two_counts(const char *line, const char *second)
{
    const char *first = second ? number_before(line, second) : NULL;
    return first && g_ascii_isspace(first[strspn(first, "0123456789.")]) ? first : NULL;
}

static bool is_remark(const char *line)
{
    return line[0] == '#' || after_prefix(line, "$ ");
}

static bool has_frames(const char *line)
{
    const char *semicolon = strchr(line, ';');
    return !is_remark(line) && semicolon && semicolon[1] != ' ';
}

static bool ends_in_number(const char *line)
{
    const char *count = count_of(line);
    return count && !count[strspn(count, "0123456789.,e+")];
}

static bool is_stack(const char *line)
{
    return has_frames(line) && ends_in_number(line);
}

static bool is_not_one_frame(const char *line)
{
    const char *count = count_of(line);
    return !ends_in_number(line) ||
           (first_of_two_counts(line, count) ?: count) != line + strcspn(line, " ") + 1;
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
    } else if (tick && *tick) {
        *tick = '\0';
        location.module = name;
        name = tick + 1;
    }
    trim_function(name);
    location.function = strcmp(name, "[unknown]") == 0 ? NULL : name;
    dump_add_script_frame(dump, location, NULL);
}

/* As "1.030" or "1 030", with the separator given. */
static bool may_be_thousands(const char *number, char separator)
{
    const char *gap = after_digits(number);
    return gap && *number != '0' && gap - number <= 3 && *gap == separator &&
           after_digits(gap + 1) == gap + 4 && !gap[4];
}

static FoldedLayout survey(const Input *input, GHashTable *roots)
{
    unsigned stacks = 0, doubled = 0, dotted = 0, like_thousands = 0;
    g_autoptr(GString) line = g_string_new(NULL);
    for (Cursor text = cursor_over(input->text, input->size); next_line(&text, line);) {
        const char *count = count_of(g_strstrip(line->str));
        if (!count || is_remark(line->str) ||
            (!has_frames(line->str) && is_not_one_frame(line->str)))
            continue;
        if (has_frames(line->str))
            g_hash_table_add(roots, g_strndup(line->str, strcspn(line->str, ";")));
        stacks++;
        doubled += first_of_two_counts(line->str, count) != NULL;
        dotted += strchr(count, '.') != NULL;
        like_thousands += may_be_thousands(count, '.');
    }
    /* A title, or a last line that is cut, may have one count. */
    return (FoldedLayout){roots, doubled + 2 >= stacks && doubled * 2 > stacks,
                          like_thousands == dotted && dotted < stacks};
}

/* A title or a line of a log may end in a number too. */
static bool is_one_frame(const char *name, const FoldedLayout *layout, bool begun)
{
    if (g_hash_table_contains(layout->roots, name) || g_str_has_suffix(name, ")"))
        return true;
    if (begun)
        return !g_ascii_isdigit(*name) && !strstr(name, ": ") && !strstr(name, "; ");
    return !strchr(name, ' ') && !g_ascii_isupper(*name);
}

static bool refuse_line(const Dump *dump, const char *problem, const char *line, GError **error)
{
    enum { BYTES_SHOWN = 40 };
    size_t skipped = strlen(line) - MIN(strlen(line), BYTES_SHOWN);
    g_autofree char *end = text_printable(line + skipped);
    return fail(error,
                "line %u of %s %s: `%s%s`. A folded stack ends in a space and a plain number, as "
                "in `main;f 1030`. Correct the line, or delete it.",
                dump_line_number(dump), dump->input->name, problem, skipped ? "..." : "", end);
}

/* NULL if there is none. */
static const char *problem_of(const char *line, const FoldedLayout *layout, double *weight)
{
    const char *count = count_of(line), *first = first_of_two_counts(line, count);
    if (!count)
        return "has no count, and may be cut off";
    if (!weight_parse(count, weight))
        return "has a count that cannot be read";
    if (layout->two_counts)
        return first ? NULL : "has one count where the other lines have two";
    if ((first && may_be_thousands(first, ' ')) ||
        (layout->dots_in_doubt && may_be_thousands(count, '.')))
        return "has a count that can be read in two ways";
    return NULL;
}

static void add_frames(Dump *dump, char *frames)
{
    for (char *c = frames + strlen(frames); c-- > frames;) {
        if (*c == ';') {
            add_frame(dump, c + 1);
            *c = '\0';
        }
    }
    add_frame(dump, frames);
}

bool folded_read(Input *input, Recording *recording, GError **error)
{
    g_auto(Dump) dump = dump_begin(input, recording);
    g_auto(Weights) weights = weights_begin();
    g_autoptr(GHashTable) roots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FoldedLayout layout = survey(input, roots);
    bool begun = g_hash_table_size(roots) == 0;
    for (const char *line; (line = dump_next_line(&dump));) {
        const char *count = count_of(line);
        const char *end = layout.two_counts ? first_of_two_counts(line, count) ?: count : count;
        g_autofree char *frames =
            g_strchomp(g_strndup(line, end ? (size_t)(end - line) : strlen(line)));
        if (is_remark(line) || (!begun && !count && strcspn(line, " ") < strcspn(line, ";")))
            continue;
        if (!has_frames(line) && !g_hash_table_contains(roots, frames) &&
            !(count && is_one_frame(frames, &layout, begun))) {
            bool is_cut = dump.text.left == 0 && !g_ascii_isspace(input->text[input->size - 1]);
            if (begun ? count || is_cut || after_digits(line) : count && !strchr(frames, ' '))
                dump_pass_over(&dump);
            continue;
        }
        double weight = 0;
        const char *problem = problem_of(line, &layout, &weight);
        if (problem)
            return refuse_line(&dump, problem, line, error);
        begun = true;
        add_frames(&dump, frames);
        weights_add(&weights, &dump, weight);
    }
    if (layout.two_counts)
        recording_add_note(
            recording, "Each line has two counts, as difffolded writes them, and only the "
                       "second is read. To compare, give the two profiles to `pausesample diff`.");
    if (weights_settle(&weights, &dump))
        recording_add_note(recording, "These are folded stacks: the order of the pauses means "
                                      "nothing, and each count is taken for that many samples.");
    return dump_finish(&dump, error);
}
