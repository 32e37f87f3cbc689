#include "objects.h"

#include <math.h>
#include <string.h>

enum { MAX_SHOWN = 100, DIGIT_BITS = 30 };

/* The bytes for each character, and where the first is. 0 if the text lies elsewhere. */
static unsigned text_shape(const PythonLayout *layout, const Fetch *object, unsigned *start)
{
    uint32_t state = fetched_int(object, layout->text.state);
    unsigned width = state / layout->text.kind_unit & 7;
    *start = state & layout->text.is_ascii ? layout->text.ascii_data : layout->text.wide_data;
    return state & layout->text.is_compact && (width == 1 || width == 2 || width == 4) ? width : 0;
}

uint64_t text_object_size(const PythonLayout *layout, const Fetch *object)
{
    unsigned start, width = text_shape(layout, object, &start);
    uint64_t length = fetched_word(object, layout->text.length);
    return width && length <= UINT32_MAX ? start + width * length : 0;
}

bool text_object_append(const PythonLayout *layout, const Fetch *object, GString *out)
{
    unsigned start, width = text_shape(layout, object, &start);
    uint64_t size = text_object_size(layout, object);
    for (uint64_t at = start; width && at + width <= MIN(size, object->size); at += width) {
        gunichar c = fetched_number(object, at, width);
        if (c >= 0xdc80 && c <= 0xdcff) /* a byte of a file name that was not UTF-8 */
            g_string_append_c(out, (char)c);
        else
            g_string_append_unichar(out, c);
    }
    return size > 0 && size <= object->size;
}

static Value read_text(ValueKind kind, GString *out, const char *bytes, size_t size, bool whole)
{
    size_t shown = MIN(size, MAX_SHOWN);
    while (shown > 0 && shown < size && (bytes[shown] & 0xc0) == 0x80)
        shown--;
    text_append_escaped(out, bytes, shown);
    whole &= shown == size;
    return (Value){.kind = kind, .whole = whole, .cut = !whole};
}

static Value read_str(const PythonLayout *layout, const Fetch *object, GString *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    bool whole = text_object_append(layout, object, text);
    return read_text(VALUE_TEXT, out, text->str, text->len, whole);
}

static Value read_bytes(const PythonLayout *layout, const Fetch *object, GString *out)
{
    uint64_t size = fetched_word(object, layout->object.size);
    unsigned start = MIN(layout->object.bytes, object->size);
    return read_text(VALUE_BYTES, out, (const char *)object->bytes + start,
                     MIN(size, object->size - start), size <= object->size - start);
}

uint64_t int_digit_count(const PythonLayout *layout, const Fetch *object, bool *negative)
{
    uint64_t word = fetched_word(object, layout->object.size);
    *negative = layout->minor >= 12 ? (word & 3) == 2 : (int64_t)word < 0;
    return layout->minor >= 12 ? word >> 3 : *negative ? -word : word;
}

static void append_digits(GString *out, unsigned __int128 number)
{
    if (number >= 10)
        append_digits(out, number / 10);
    g_string_append_c(out, (char)('0' + number % 10));
}

static Value read_int(const PythonLayout *layout, const Fetch *object, GString *out)
{
    bool negative;
    uint64_t count = int_digit_count(layout, object, &negative);
    unsigned __int128 number = 0;
    if (count > 128 / DIGIT_BITS || layout->object.digits + 4 * count > object->size) {
        g_string_append(out, "int(huge)");
        return (Value){.kind = VALUE_OBJECT};
    }
    while (count-- > 0)
        number =
            number << DIGIT_BITS | (uint32_t)fetched_int(object, layout->object.digits + 4 * count);
    g_string_append(out, negative ? "-" : "");
    append_digits(out, number);
    return (Value){.kind = VALUE_INTEGER, .whole = true};
}

static Value read_bool(const PythonLayout *layout, const Fetch *object, GString *out)
{
    bool negative;
    g_string_append(out, int_digit_count(layout, object, &negative) ? "True" : "False");
    return (Value){.kind = VALUE_CONSTANT, .whole = true};
}

/* The fewest digits that read back the same, laid out as Python's repr does. */
static Value read_float(const PythonLayout *layout, const Fetch *object, GString *out)
{
    uint64_t bits = fetched_word(object, layout->object.float_value);
    double value;
    char text[40];
    memcpy(&value, &bits, sizeof value);
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (g_ascii_strtod(text, NULL) == value)
            break;
    }
    g_string_append_printf(out, "%s%s", text, isfinite(value) && !strpbrk(text, ".e") ? ".0" : "");
    return (Value){.kind = VALUE_FLOAT, .whole = !isnan(value)};
}

Value object_read(const PythonLayout *layout, const Fetch *object, const char *type, bool builtin,
                  GString *out)
{
    const struct {
        const char *type;
        Value (*read)(const PythonLayout *layout, const Fetch *object, GString *out);
        unsigned length_at;
    } kinds[] = {
        {"str", read_str, 0},
        {"bytes", read_bytes, 0},
        {"int", read_int, 0},
        {"bool", read_bool, 0},
        {"float", read_float, 0},
        {"list", NULL, layout->object.size},
        {"tuple", NULL, layout->object.size},
        {"bytearray", NULL, layout->object.size},
        {"dict", NULL, layout->object.dict_size},
        {"set", NULL, layout->object.set_size},
        {"frozenset", NULL, layout->object.set_size},
    };
    bool none = builtin && strcmp(type, "NoneType") == 0;
    for (size_t i = 0; builtin && i < G_N_ELEMENTS(kinds); i++) {
        if (strcmp(type, kinds[i].type) != 0)
            continue;
        if (kinds[i].read)
            return kinds[i].read(layout, object, out);
        g_string_append(out, type);
        return (Value){.kind = VALUE_CONTAINER, .number = fetched_word(object, kinds[i].length_at)};
    }
    g_string_append(out, none ? "None" : type);
    return (Value){.kind = none ? VALUE_CONSTANT : VALUE_OBJECT, .whole = none};
}
