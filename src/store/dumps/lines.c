#include "dump.h"

#include <string.h>

/* Web pages and word processors put these for spaces. Alone, 0xa0 is Latin-1's. */
static size_t no_break_space_at(const char *bytes, const GString *before)
{
    static const char *const SPACES[] = {"\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x87"};
    for (size_t i = 0; i < G_N_ELEMENTS(SPACES); i++)
        if (strncmp(bytes, SPACES[i], strlen(SPACES[i])) == 0)
            return strlen(SPACES[i]);
    return *bytes == '\xa0' && !(before->len > 0 && before->str[before->len - 1] & 0x80);
}

static void append_plainly(GString *line, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end;) {
        size_t code =
            bytes[0] == '\033' && bytes[1] == '[' ? 2 + strspn(bytes + 2, "0123456789;?") : 0;
        size_t space = *bytes & 0x80 ? no_break_space_at(bytes, line) : 0;
        if (code && bytes + code < end && g_ascii_isalpha(bytes[code])) {
            bytes += code + 1;
        } else if (space) {
            g_string_append_c(line, ' ');
            bytes += space;
        } else if (*bytes++) {
            g_string_append_c(line, bytes[-1]);
        }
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
        append_plainly(g_string_truncate(line, 0), start, MIN(size, MAX_LINE_BYTES));
        if (g_str_has_prefix(line->str, byte_order_mark))
            g_string_erase(line, 0, strlen(byte_order_mark));
        if (*after_spaces(line->str))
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

const char *after_spaces(const char *text)
{
    while (g_ascii_isspace(*text))
        text++;
    return text;
}

const char *after_prefix(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *after_digits(const char *text)
{
    return text && g_ascii_isdigit(*text) ? text + strspn(text, G_CSET_DIGITS) : NULL;
}

bool take_suffix(char *text, const char *suffix)
{
    if (!g_str_has_suffix(text, suffix))
        return false;
    text[strlen(text) - strlen(suffix)] = '\0';
    return true;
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
