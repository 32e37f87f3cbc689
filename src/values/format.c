#include "format.h"

#include "scalars.h"

#include <string.h>

enum {
    MAX_TEXT = 100,      /* bytes of a string; a pause copies a little more */
    MAX_INNER_TEXT = 24, /* the same inside a struct */
    MAX_ITEMS = 4,       /* fields or elements */
    MAX_NESTING = 2,     /* structs inside structs */
    ENOUGH_COLUMNS = 48, /* no further field starts beyond this */
    COPIED_BYTES = 128,  /* nor beyond what a pause copies behind a pointer */
};

/* A value, or a part of one, and the way that led to it. */
typedef struct {
    Type *type;
    const Storage *storage;
    uint64_t offset;
    unsigned bit_offset, bit_size;
    unsigned nesting;
    bool behind_pointer;
    size_t start; /* where the whole value's text starts */
} Item;

static bool append_item(Formatter *formatter, Item item);

static Item item_field(Item item, const Field *field)
{
    item.type = field->type;
    item.offset += field->offset;
    item.bit_offset = field->bit_offset;
    item.bit_size = field->bit_size;
    return item;
}

static bool read_bits(Formatter *formatter, Item item, Bits *bits)
{
    if (!item.type->size || item.type->size > sizeof *bits)
        return false;
    size_t size = item.bit_size ? (item.bit_offset + item.bit_size + 7) / 8 : item.type->size;
    *bits = 0;
    if (storage_read(item.storage, formatter->memory, item.offset, bits, size, &formatter->late) <
        size)
        return false;
    *bits >>= item.bit_offset;
    return true;
}

static bool append_address(Formatter *formatter, uint64_t address)
{
    g_string_append(formatter->out, address ? "0x" : "NULL");
    if (address)
        scalar_append_digits(formatter->out, address, 16);
    return true;
}

/* ---- Strings ---- */

static size_t units_before_nul(const char *bytes, size_t count, size_t unit)
{
    size_t length = 0;
    while (length < count && memcmp(bytes + length * unit, "\0\0\0", unit) != 0)
        length++;
    return length;
}

/* False if a unit is no character. */
static bool append_quoted(GString *out, const char *bytes, size_t count, size_t unit)
{
    if (unit == 1) {
        text_append_quoted(out, bytes, count);
        return true;
    }
    g_autofree char *utf8 = unit == 2
                                ? g_utf16_to_utf8((const void *)bytes, count, NULL, NULL, NULL)
                                : g_ucs4_to_utf8((const void *)bytes, count, NULL, NULL, NULL);
    if (utf8)
        text_append_quoted(out, utf8, strlen(utf8));
    return utf8;
}

/* Text of `length` units of `unit` bytes; with `terminated`, a NUL may end it sooner. */
static bool append_text(Formatter *formatter, Item item, size_t unit, uint64_t length,
                        bool terminated)
{
    if (unit != 1 && unit != 2 && unit != 4)
        return false;
    _Alignas(uint32_t) char bytes[MAX_TEXT + sizeof(uint32_t)];
    size_t limit = MIN(item.nesting ? MAX_INNER_TEXT : MAX_TEXT, MAX_TEXT / unit);
    size_t wanted = MIN(length, limit + terminated);
    bool late = false;
    size_t got =
        storage_read(item.storage, formatter->memory, item.offset, bytes, wanted * unit, &late) /
        unit;
    if (late && terminated) { /* perhaps only bytes that will not be shown were late */
        wanted = MIN(units_before_nul(bytes, got, unit) + 1, MIN(length, limit));
        late = false;
        got = storage_read(item.storage, formatter->memory, item.offset, bytes, wanted * unit,
                           &late) /
              unit;
    }
    size_t count = terminated ? units_before_nul(bytes, got, unit) : got;
    bool whole = count < got || (count == length && count <= limit);
    if ((!got && length) || !append_quoted(formatter->out, bytes, MIN(count, limit), unit))
        return false;
    if (!whole)
        g_string_append(formatter->out, "...");
    formatter->late |= late;
    return true;
}

/* ---- Pointers ---- */

/* `item` is the pointer, moved to the place that it points at. */
static bool append_target(Formatter *formatter, Item item)
{
    bool is_pointer = item.type->kind == TYPE_POINTER;
    item.type = item.type->target;
    if (is_pointer && item.type->is_text)
        return append_text(formatter, item, item.type->size, UINT64_MAX, true);
    if (item.behind_pointer || (item.nesting && is_pointer) || item.type->kind == TYPE_UNION)
        return false;
    item.behind_pointer = true;
    if (is_pointer)
        g_string_append_c(formatter->out, '&');
    return append_item(formatter, item);
}

/* Inside a larger value, an exact address is worth more than a target that would make all of the
 * value late. */
static bool try_target(Formatter *formatter, Item item, const Storage *storage, uint64_t offset)
{
    size_t length = formatter->out->len;
    bool was_late = formatter->late;
    item.storage = storage;
    item.offset = offset;
    if (append_target(formatter, item) && (!item.nesting || formatter->late == was_late))
        return true;
    g_string_truncate(formatter->out, length);
    formatter->late = was_late;
    return false;
}

static bool append_pointer(Formatter *formatter, Item item)
{
    Storage target;
    uint64_t inside = item.offset;
    const Piece *piece = storage_piece(item.storage, &inside);
    if (piece && piece->kind == PIECE_POINTER && !inside) {
        formatter->locate(formatter, piece->target, &target);
        return try_target(formatter, item, &target, piece->address);
    }
    Bits address;
    if (!read_bits(formatter, item, &address))
        return false;
    if (address && item.type->target->kind == TYPE_FUNCTION) {
        const char *name = formatter->function_at(formatter, address);
        if (!name)
            return append_address(formatter, address);
        g_string_append_len(formatter->out, name, strnlen(name, MAX_TEXT));
        if (strlen(name) > MAX_TEXT)
            g_string_append(formatter->out, "...");
        return true;
    }
    storage_whole(&target, (Piece){PIECE_MEMORY, .address = address});
    return (address >= ARCH_PAGE_SIZE && try_target(formatter, item, &target, 0)) ||
           append_address(formatter, address);
}

/* ---- Structs and arrays ---- */

static bool append_size(Formatter *formatter, Bits size)
{
    g_string_append(formatter->out, "{size=");
    scalar_append_digits(formatter->out, size, 10);
    g_string_append_c(formatter->out, '}');
    return size <= INT64_MAX;
}

static bool append_counted_text(Formatter *formatter, Item item, uint64_t address, uint64_t length)
{
    Storage text;
    storage_whole(&text, (Piece){PIECE_MEMORY, .address = address});
    item.storage = &text;
    item.offset = 0;
    size_t mark = formatter->out->len;
    bool was_late = formatter->late;
    if (append_text(formatter, item, 1, length, false) &&
        (!item.nesting || formatter->late == was_late))
        return true;
    g_string_truncate(formatter->out, mark);
    formatter->late = was_late;
    return append_size(formatter, length);
}

static bool append_shape(Formatter *formatter, Item item)
{
    const Shape *shape = &item.type->shape;
    Bits first, second;
    if (shape->kind == SHAPE_WRAPPER)
        return append_item(formatter, item_field(item, &shape->first));
    bool has_first = read_bits(formatter, item_field(item, &shape->first), &first);
    if (shape->kind == SHAPE_COUNTED)
        return has_first && append_size(formatter, first);
    if (!read_bits(formatter, item_field(item, &shape->second), &second))
        return false;
    if (shape->kind == SHAPE_TEXT)
        return has_first ? append_counted_text(formatter, item, first, second)
                         : append_size(formatter, second);
    const Type *element = type_expand(shape->first.type)->target;
    return has_first && element && element->size && first <= second &&
           (second - first) % element->size == 0 &&
           append_size(formatter, (second - first) / element->size);
}

static Field nth_part(const Type *type, uint64_t index)
{
    if (type->kind == TYPE_ARRAY)
        return (Field){.type = type->target, .offset = index * type->target->size};
    return g_array_index(type->fields, Field, index);
}

/* The first few of `count` fields or elements. An unknown one reads as "?". */
static bool append_parts(Formatter *formatter, Item item, uint64_t count)
{
    GString *out = formatter->out;
    unsigned shown = 0, known = 0;
    item.nesting++;
    g_string_append_c(out, '{');
    for (; shown < MIN(count, MAX_ITEMS) && item.nesting <= MAX_NESTING; shown++) {
        Field field = nth_part(item.type, shown);
        if (shown &&
            (out->len - item.start > ENOUGH_COLUMNS || item.offset + field.offset >= COPIED_BYTES))
            break;
        g_string_append(out, shown ? ", " : "");
        if (field.name)
            g_string_append_c(g_string_append(out, field.name), '=');
        if (append_item(formatter, item_field(item, &field)))
            known++;
        else
            g_string_append_c(out, '?');
    }
    if (shown < count || item.type->partial)
        g_string_append(out, shown ? ", ..." : "...");
    g_string_append_c(out, '}');
    return known || (!shown && item.nesting > 1) || (!count && !item.type->partial);
}

static bool append_array(Formatter *formatter, Item item)
{
    const Type *element = item.type->target;
    if (!element->size)
        return false;
    uint64_t count = item.type->partial ? 0 : item.type->size / element->size;
    if (element->kind == TYPE_CHARACTER && element->is_text && count)
        return append_text(formatter, item, element->size, count, true);
    return append_parts(formatter, item, count);
}

static bool append_by_kind(Formatter *formatter, Item item)
{
    Bits bits;
    switch (item.type->kind) {
    case TYPE_OPAQUE:
    case TYPE_FUNCTION:
        return false;
    case TYPE_POINTER:
    case TYPE_REFERENCE:
        return append_pointer(formatter, item);
    case TYPE_STRUCT:
        return item.type->shape.kind ? append_shape(formatter, item)
                                     : append_parts(formatter, item, item.type->fields->len);
    case TYPE_UNION: /* nothing says which member is in use */
        return item.nesting && g_string_append(formatter->out, "{...}");
    case TYPE_ARRAY:
        return append_array(formatter, item);
    default:
        return read_bits(formatter, item, &bits) &&
               scalar_append(formatter->out, item.type, bits,
                             item.bit_size ? item.bit_size : item.type->size * 8);
    }
}

/* A failure leaves no trace. */
static bool append_item(Formatter *formatter, Item item)
{
    size_t length = formatter->out->len;
    bool was_late = formatter->late;
    type_expand(item.type);
    if (append_by_kind(formatter, item))
        return true;
    g_string_truncate(formatter->out, length);
    formatter->late = was_late;
    return false;
}

bool format_value(Formatter *formatter, Type *type, const Storage *storage)
{
    return append_item(formatter, (Item){type, storage, .start = formatter->out->len});
}
