/* Stack dumps and recordings of format 1 hold values as text. This is the only code that reads
 * such text, and whatever it does not understand is not whole. */
#include "intern.h"

#include <string.h>

/* The closing quote, or the end of the text. */
static const char *end_of_literal(const char *opening)
{
    const char *c = opening + 1;
    for (; *c && *c != *opening; c++)
        c += *c == '\\' && c[1];
    return c;
}

/* Text inside a larger value is a gap too, since it may be the start of a buffer. */
static bool has_gap(const char *text)
{
    static const char *const GAPS[] = {"...", "?",  "0x",  "size=", "&",
                                       "<",   "{}", "nan", "\"",    NULL};
    return contains_any(text, GAPS);
}

static bool recognize_literal(Recording *recording, Value *value, bool native)
{
    bool bytes = value->text[0] == 'b';
    const char *opening = value->text + bytes;
    const char *end = *opening == '"' ? end_of_literal(opening) : "";
    if (!*end || (end[1] && strcmp(end + 1, "...") != 0))
        return false;
    g_autofree char *inside = g_strndup(opening + 1, end - opening - 1);
    value->kind = bytes ? VALUE_BYTES : native ? VALUE_C_STRING : VALUE_TEXT;
    value->text = recording_text(recording, inside);
    value->cut = end[1];
    value->whole = !value->cut;
    value->spelled = false;
    return true;
}

static ValueKind kind_of(const char *text, bool native)
{
    static const char *const CONSTANTS[] = {"NULL",  "None", "nullopt", "true",
                                            "false", "True", "False",   NULL};
    const char *magnitude = text + (*text == '-');
    if (g_strv_contains(CONSTANTS, text))
        return VALUE_CONSTANT;
    if (g_str_has_prefix(text, "0x"))
        return strchr(text, ' ') ? VALUE_NAME : VALUE_POINTER;
    if (g_ascii_isdigit(*magnitude))
        return strpbrk(text, ".e") ? VALUE_FLOAT : VALUE_INTEGER;
    if (g_str_equal(magnitude, "inf") || g_str_equal(magnitude, "nan"))
        return VALUE_FLOAT;
    if (!native)
        return strstr(text, "(len=") ? VALUE_CONTAINER : VALUE_OBJECT;
    return *text == '{' ? VALUE_RECORD : *text == '\'' ? VALUE_CHARACTER : VALUE_NAME;
}

void spelled_recognize(Recording *recording, Value *value, bool native)
{
    const char *text = value->text;
    if (text[0] == '&' && text[1] != '&') {
        Value target = {.text = text + 1, .spelled = true};
        *value = (Value){.name = value->name,
                         .parts = recording_values(recording, &target, 1, native),
                         .part_count = 1,
                         .kind = VALUE_POINTER,
                         .late = value->late};
    } else if (!recognize_literal(recording, value, native)) {
        value->kind = kind_of(text, native);
        bool summary = value->kind == VALUE_CONTAINER || value->kind == VALUE_OBJECT ||
                       (value->kind == VALUE_NAME && strchr(text, ' ') && !strpbrk(text, "({"));
        value->whole = value->kind == VALUE_CHARACTER || (!summary && !has_gap(text));
    }
}
