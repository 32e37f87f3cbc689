/* How values read. */
#include "pausesample/model.h"

#include <inttypes.h>

static void append_value(GString *out, const Value *value);

static void append_parts(GString *out, const Value *value)
{
    bool tuple = value->kind == VALUE_TUPLE;
    g_string_append_c(g_string_append(out, value->text ?: ""), tuple ? '(' : '{');
    for (unsigned i = 0; i < value->part_count; i++) {
        const Value *part = &value->parts[i];
        g_string_append(out, i ? ", " : "");
        if (part->name)
            g_string_append_c(g_string_append(out, part->name), '=');
        append_value(out, part);
    }
    if (value->cut)
        g_string_append(out, value->part_count ? ", ..." : "...");
    g_string_append_c(out, tuple ? ')' : '}');
}

static void append_text(GString *out, const Value *value, const char *before, const char *after)
{
    const char *pieces[] = {before, value->text ?: "", after, value->cut ? "..." : ""};
    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++)
        g_string_append(out, pieces[i]);
}

static void append_value(GString *out, const Value *value)
{
    switch (value->spelled ? VALUE_NAME : value->kind) {
    case VALUE_UNKNOWN:
        g_string_append_c(out, '?');
        break;
    case VALUE_CHARACTER:
        append_text(out, value, "'", "'");
        break;
    case VALUE_TEXT:
    case VALUE_C_STRING:
    case VALUE_BYTES:
        if (value->text)
            append_text(out, value, value->kind == VALUE_BYTES ? "b\"" : "\"", "\"");
        else
            g_string_append_printf(out, "{text=?, size=%" PRIu64 "}", value->number);
        break;
    case VALUE_POINTER:
        if (value->part_count)
            append_value(g_string_append_c(out, '&'), value->parts);
        else
            g_string_append_printf(out, "0x%" PRIx64, value->number);
        break;
    case VALUE_RECORD:
    case VALUE_TUPLE:
        append_parts(out, value);
        break;
    case VALUE_CONTAINER:
        if (value->text)
            g_string_append_printf(out, "%s(len=%" PRIu64 ")", value->text, value->number);
        else
            g_string_append_printf(out, "{size=%" PRIu64 "}", value->number);
        break;
    default:
        append_text(out, value, "", "");
    }
}

char *value_text(const Value *value)
{
    if (value->kind == VALUE_UNKNOWN)
        return NULL;
    GString *out = g_string_new(NULL);
    append_value(out, value);
    return g_string_free(out, FALSE);
}
