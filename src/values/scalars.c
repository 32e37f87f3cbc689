#include "scalars.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FLAGS = 4 };

static void append_digits(GString *out, Bits number)
{
    char digits[sizeof number * 3], *end = digits + sizeof digits, *first = end;
    do {
        *--first = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    g_string_append_len(out, first, end - first);
}

static Bits mask_of(unsigned width)
{
    return ~(Bits)0 >> (128 - width);
}

static ValueKind append_integer(GString *out, const Type *type, Bits bits, unsigned width)
{
    if (type->is_signed && bits >> (width - 1)) {
        g_string_append_c(out, '-');
        bits = -bits & mask_of(width);
    }
    append_digits(out, bits);
    return VALUE_INTEGER;
}

/* A byte above 127 is only part of a character, so it reads as a number. */
static ValueKind append_character(GString *out, const Type *type, Bits bits, unsigned width)
{
    if (!bits || bits > (width == 8 ? 0x7f : 0x10ffff) || !g_unichar_validate(bits))
        return append_integer(out, type, bits, width);
    char utf8[6];
    if (bits == '\'' || bits == '"')
        g_string_append(out, bits == '"' ? "\"" : "\\'");
    else
        text_append_escaped(out, utf8, g_unichar_to_utf8(bits, utf8));
    return VALUE_CHARACTER;
}

static long double parse_float(const char *text, size_t size)
{
    if (size == sizeof(float))
        return strtof(text, NULL);
    return size == sizeof(double) ? strtod(text, NULL) : strtold(text, NULL);
}

/* The fewest digits that read back as the same number. %g drops the zeros at the end. */
static Value read_float(GString *out, Bits bits, size_t size)
{
    union {
        Bits bits;
        float single;
        double twice;
        long double extended;
    } as = {bits};
    if (size != sizeof(float) && size != sizeof(double) && size != sizeof(long double))
        return (Value){0};
    bool single = size == sizeof(float), twice = size == sizeof(double);
    long double number = single ? as.single : twice ? as.twice : as.extended;
    bool subnormal = fabsl(number) < (single ? FLT_MIN : twice ? DBL_MIN : LDBL_MIN);
    int digits = subnormal ? 1 : single ? FLT_DIG : twice ? DBL_DIG : LDBL_DIG;
    char text[48];
    do
        snprintf(text, sizeof text, "%.*Lg", digits, number);
    while (parse_float(text, size) != number && ++digits <= LDBL_DECIMAL_DIG);
    g_string_append(out, text);
    return (Value){.kind = VALUE_FLOAT, .whole = !isnan(number)}; /* there are many NaNs */
}

static const char *enumerator_name(const Type *type, Bits bits)
{
    for (unsigned i = 0; i < type->fields->len; i++) {
        const Field *field = &g_array_index(type->fields, Field, i);
        if ((field->offset & mask_of(type->size * 8)) == bits)
            return field->name;
    }
    return NULL;
}

/* "READ|WRITE", if every enumerator is at most one bit and they make up the value. */
static bool append_flags(GString *out, const Type *type, uint64_t bits)
{
    uint64_t named = 0;
    for (unsigned i = 0; i < type->fields->len; i++) {
        uint64_t value = g_array_index(type->fields, Field, i).offset;
        if (value & (value - 1))
            return false;
        named |= value;
    }
    /* 0, 1, 2 is a count more often than a set of flags. */
    if (!bits || bits & ~named || named <= 3 || __builtin_popcountll(bits) > MAX_FLAGS)
        return false;
    for (; bits; bits &= bits - 1) {
        g_string_append(out, enumerator_name(type, bits & -bits));
        if (bits & (bits - 1))
            g_string_append_c(out, '|');
    }
    return true;
}

static ValueKind append_enum(GString *out, const Type *type, Bits bits, unsigned width)
{
    bool negative = type->is_signed && bits >> (width - 1);
    Bits whole = (negative ? bits | ~mask_of(width) : bits) & mask_of(type->size * 8);
    const char *name = enumerator_name(type, whole);
    if (name)
        g_string_append(out, name);
    else if (whole > UINT64_MAX || !append_flags(out, type, whole))
        return append_integer(out, type, bits, width);
    return VALUE_NAME;
}

Value scalar_read(GString *out, Type *type, Bits bits, unsigned width)
{
    ValueKind kind = VALUE_UNKNOWN;
    bits &= mask_of(width);
    if (type->kind == TYPE_FLOAT)
        return read_float(out, bits, type->size);
    if (type->kind == TYPE_INTEGER) {
        kind = append_integer(out, type, bits, width);
    } else if (type->kind == TYPE_CHARACTER) {
        kind = append_character(out, type, bits, width);
    } else if (type->kind == TYPE_ENUM) {
        kind = append_enum(out, type_expand(type), bits, width);
    } else if (type->kind == TYPE_BOOL && bits <= 1) {
        g_string_append(out, bits ? "true" : "false");
        kind = VALUE_CONSTANT;
    }
    return (Value){.kind = kind, .whole = true};
}
