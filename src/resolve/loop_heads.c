#include "loop_heads.h"

#include <string.h>

enum { MAX_LINES_ABOVE = 30, TAB_WIDTH = 8 };

static unsigned indent_of(const char *text)
{
    unsigned indent = 0;
    for (; *text == ' ' || *text == '\t'; text++)
        indent = *text == ' ' ? indent + 1 : (indent / TAB_WIDTH + 1) * TAB_WIDTH;
    return indent;
}

/* Macros such as list_for_each count too. */
static bool starts_loop(const char *text)
{
    return g_regex_match_simple("^\\s*('\\w+: )?((for|while|do|loop)\\b|\\w*for_?each\\w*\\s*\\()",
                                text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

int loop_head_line(const GPtrArray *lines, int top, int line)
{
    if (top < 1 || line < 1 || (unsigned)line > lines->len || starts_loop(lines->pdata[line - 1]))
        return line;
    unsigned indent = indent_of(lines->pdata[line - 1]);
    for (int above = line - 1; above > top && line - above <= MAX_LINES_ABOVE; above--) {
        const char *text = lines->pdata[above - 1], *start = text + strspn(text, " \t");
        if (g_ascii_isalpha(*start) && g_str_has_suffix(text, ":"))
            break; /* a label: the loop may be made by goto */
        if ((g_ascii_isalpha(*start) || *start == '\'') && indent_of(text) < indent)
            return starts_loop(text) ? above : line;
    }
    return line;
}
