#include "pausesample/base.h"

#include <string.h>

static bool is_printable(gunichar c)
{
    switch (g_unichar_type(c)) {
    case G_UNICODE_CONTROL:
    case G_UNICODE_FORMAT:
    case G_UNICODE_LINE_SEPARATOR:
    case G_UNICODE_PARAGRAPH_SEPARATOR:
        return false;
    default:
        return (c & 0xfffe) != 0xfffe; /* XML forbids these two */
    }
}

static void append_escaped(GString *out, const char *bytes, size_t size, bool in_quotes)
{
    for (const char *end = bytes + size; bytes < end;) {
        unsigned char byte = *bytes;
        gunichar c = byte < 0x80 ? byte : g_utf8_get_char_validated(bytes, end - bytes);
        bool valid = g_unichar_validate(c);
        size_t length = valid ? (size_t)g_utf8_skip[byte] : 1;
        if (in_quotes && (c == '"' || c == '\\'))
            g_string_append_c(out, '\\');
        if (valid && is_printable(c))
            g_string_append_len(out, bytes, length);
        else if (c == '\n' || c == '\t' || c == '\r')
            g_string_append(out, c == '\n' ? "\\n" : c == '\t' ? "\\t" : "\\r");
        else if (length == 1)
            g_string_append_printf(out, "\\x%02x", byte);
        else
            g_string_append_printf(out, c > 0xffff ? "\\U%08x" : "\\u%04x", c);
        bytes += length;
    }
}

char *text_printable(const char *bytes)
{
    GString *out = g_string_new(NULL);
    append_escaped(out, bytes, strlen(bytes), false);
    return g_string_free(out, FALSE);
}

void text_append_escaped(GString *out, const char *bytes, size_t size)
{
    append_escaped(out, bytes, size, true);
}

static size_t character_width(const char *text)
{
    gunichar c = g_utf8_get_char(text);
    if (c < 0x80)
        return 1;
    return g_unichar_iszerowidth(c) ? 0 : 1 + g_unichar_iswide(c);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

char *text_shortened(const char *text, size_t columns)
{
    if (text_width(text) <= columns)
        return g_strdup(text);
    size_t dots = MIN(columns, 3);
    const char *end = text;
    for (size_t left = columns - dots; character_width(end) <= left; end = g_utf8_next_char(end))
        left -= character_width(end);
    return g_strdup_printf("%.*s%.*s", (int)(end - text), text, (int)dots, "...");
}

const char *text_tail(const char *text, size_t columns)
{
    for (size_t width = text_width(text); width > columns; text = g_utf8_next_char(text))
        width -= character_width(text);
    return text;
}

char *text_abridged(const char *text, size_t columns)
{
    if (text_width(text) <= columns)
        return g_strdup(text);
    g_autofree char *start = text_shortened(text, columns / 3);
    return g_strconcat(start, text_tail(text, columns - text_width(start)), NULL);
}

char *text_duration(double seconds)
{
    if (seconds < 0.0009995)
        return g_strdup_printf("%.0f us", seconds * 1e6);
    if (seconds < 0.9995)
        return g_strdup_printf("%.*f ms", seconds < 0.00995, seconds * 1e3);
    if (seconds < 120)
        return g_strdup_printf("%.1f s", seconds);
    return g_strdup_printf("%.1f min", seconds / 60);
}

static int compare_texts(gconstpointer left, gconstpointer right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void texts_sort(GPtrArray *texts)
{
    g_ptr_array_sort(texts, compare_texts);
}

const char *base_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path ? path : "?";
}

bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; text && *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

bool contains_any(const char *text, const char *const *parts)
{
    for (; text && *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}
