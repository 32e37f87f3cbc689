#include "dump.h"

#include <string.h>

static void append_without_colours(GString *line, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end;) {
        size_t code =
            bytes[0] == '\033' && bytes[1] == '[' ? 2 + strspn(bytes + 2, "0123456789;?") : 0;
        if (code && bytes + code < end && g_ascii_isalpha(bytes[code]))
            bytes += code + 1;
        else if (*bytes++)
            g_string_append_c(line, bytes[-1]);
    }
}

bool next_line(Cursor *text, GString *line)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    while (text->left > 0) {
        const char *start = (const char *)text->next;
        size_t size = 0;
        while (size < text->left && start[size] != '\n' && start[size] != '\r')
            size++;
        cursor_take(text, MIN(size + 1, text->left));
        append_without_colours(g_string_truncate(line, 0), start, MIN(size, MAX_LINE_BYTES));
        if (g_str_has_prefix(line->str, byte_order_mark))
            g_string_erase(line, 0, strlen(byte_order_mark));
        if (line->str[strspn(line->str, " \t")])
            return true;
    }
    return false;
}

bool any_line(const char *start, bool (*test)(const char *line))
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (Cursor text = cursor_over(start, strlen(start)); next_line(&text, line);)
        if (test(g_strstrip(line->str)))
            return true;
    return false;
}

static void cut_parameters(char *name)
{
    char *close = strrchr(name, ')'), *open = close;
    if (!close || (close[1] && !g_str_has_prefix(close + 1, " const") &&
                   !g_str_has_prefix(close + 1, " [clone") && close[2 * (close[1] == ' ')] != '&'))
        return;
    for (int depth = 1; depth > 0 && open > name;) {
        open--;
        depth += (*open == ')') - (*open == '(');
    }
    size_t keyword = strlen("operator");
    bool is_name =
        (size_t)(open - name) >= keyword && strncmp(open - keyword, "operator", keyword) == 0;
    if (open > name && !is_name && open[-1] != ' ' && open[-1] != ':')
        *open = '\0';
}

void trim_function(char *name)
{
    char *version = strchr(name, '@');
    if (version && version > name && g_ascii_isupper(version[strspn(version, "@")]))
        *version = '\0';
    cut_parameters(g_strstrip(name));
    if (g_str_has_prefix(name, "__GI_"))
        memmove(name, name + strlen("__GI_"), strlen(name) - strlen("__GI_") + 1);
}

int take_line_number(char *path)
{
    uint64_t line = 0, number;
    for (int i = 0; i < 2; i++) {
        char *colon = strrchr(path, ':');
        if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, INT_MAX, &number, NULL))
            break;
        *colon = '\0';
        line = number;
    }
    return (int)line;
}
