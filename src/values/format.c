#include "format.h"

#include "scalars.h"

#include <string.h>

enum {
    MAX_TEXT = 100,      /* bytes of a string; a pause copies a little more */
    MAX_INNER_TEXT = 24, /* the same inside a struct */
    MAX_ITEMS = 4,       /* fields or elements */
    MAX_NESTING = 2,     /* structs inside structs */
    MAX_DEPTH = 16,      /* steps of any kind, since damaged debug info may hold a cycle */
    ENOUGH_COLUMNS = 48, /* no further field starts beyond this */
    COPIED_BYTES = 128,  /* nor beyond what a pause copies behind a pointer */
};

/* A value, or a part of one, and the way that led to it. */
typedef struct {
    Type *type;
    const Storage *storage;
    uint64_t offset;
    unsigned bit_offset, bit_size;
    unsigned nesting, depth;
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
    if (units_before_nul(bytes, count, unit) < count) /* the conversion would end there */
        return false;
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

static Field nth_part(const Type *type, uint64_t index)
{
    if (type->kind == TYPE_ARRAY)
        return (Field){.type = type->target, .offset = index * type->target->size};
    return g_array_index(type->fields, Field, index);
}

static bool is_tuple(const Type *type)
{
    return type->kind == TYPE_STRUCT && type->fields->len &&
           g_strcmp0(nth_part(type, 0).name, "__0") == 0;
}

/* The first few of `count` fields or elements. An unknown one reads as "?". */
static bool append_parts(Formatter *formatter, Item item, uint64_t count)
{
    GString *out = formatter->out;
    unsigned shown = 0, known = 0;
    bool tuple = is_tuple(item.type);
    item.nesting++;
    g_string_append_c(out, tuple ? '(' : '{');
    for (; shown < MIN(count, MAX_ITEMS) && item.nesting <= MAX_NESTING; shown++) {
        Field field = nth_part(item.type, shown);
        if (shown &&
            (out->len - item.start > ENOUGH_COLUMNS || item.offset + field.offset >= COPIED_BYTES))
            break;
        g_string_append(out, shown ? ", " : "");
        if (field.name && !tuple)
            g_string_append_c(g_string_append(out, field.name), '=');
        if (append_item(formatter, item_field(item, &field)))
            known++;
        else
            g_string_append_c(out, '?');
    }
    if (shown < count || item.type->partial)
        g_string_append(out, shown ? ", ..." : "...");
    g_string_append_c(out, tuple ? ')' : '}');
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

/* ---- Library types and Rust's enums ---- */

static bool read_part(Formatter *formatter, Item item, unsigned part, uint64_t *number)
{
    Bits bits = 0;
    bool known = read_bits(formatter, item_field(item, &item.type->shape.parts[part]), &bits);
    *number = bits;
    return known;
}

static bool append_size(Formatter *formatter, const char *opening, Bits size)
{
    g_string_append(g_string_append(formatter->out, opening), "size=");
    scalar_append_digits(formatter->out, size, 10);
    g_string_append_c(formatter->out, '}');
    return size <= INT64_MAX;
}

static bool append_counted_text(Formatter *formatter, Item item)
{
    uint64_t address, length;
    if (!read_part(formatter, item, 1, &length))
        return false;
    size_t mark = formatter->out->len;
    bool was_late = formatter->late;
    if (read_part(formatter, item, 0, &address) || !length) {
        Storage text;
        storage_whole(&text, (Piece){PIECE_MEMORY, .address = address});
        Item characters = {.storage = &text, .nesting = item.nesting};
        if (append_text(formatter, characters, item.type->shape.unit, length, false) &&
            (!item.nesting || formatter->late == was_late))
            return true;
    }
    g_string_truncate(formatter->out, mark);
    formatter->late = was_late;
    return append_size(formatter, "{text=?, ", length);
}

static bool append_elements(Formatter *formatter, Item item, Bits start, Bits end)
{
    uint64_t unit = item.type->shape.unit;
    return start <= end && (end - start) % unit == 0 &&
           append_size(formatter, "{", (end - start) / unit);
}

/* Counts as if the blocks lay end to end. */
static bool append_deque(Formatter *formatter, Item item)
{
    uint64_t at[MAX_SHAPE_PARTS];
    for (unsigned part = 0; part < MAX_SHAPE_PARTS; part++)
        if (!read_part(formatter, item, part, &at[part]))
            return false;
    uint64_t block_size = at[BACK_BLOCK_END] - at[BACK_BLOCK];
    uint64_t front = at[FRONT_ITEM] - at[FRONT_BLOCK], back = at[BACK_ITEM] - at[BACK_BLOCK];
    Bits blocks = (at[BACK_ENTRY] - at[FRONT_ENTRY]) / sizeof(uint64_t);
    return front < block_size && back < block_size && at[FRONT_ENTRY] <= at[BACK_ENTRY] &&
           append_elements(formatter, item, front, blocks * block_size + back);
}

/* NULL unless just one fits. */
static const Variant *find_variant(const GArray *variants, uint64_t tag)
{
    const Variant *fallback = NULL;
    unsigned defaults = 0;
    for (unsigned i = 0; i < variants->len; i++) {
        const Variant *variant = &g_array_index(variants, Variant, i);
        if (variant->is_default) {
            fallback = variant;
            defaults++;
        } else if (variant->tag == tag) {
            return variant;
        }
    }
    return defaults == 1 ? fallback : NULL;
}

static bool append_variant(Formatter *formatter, Item item)
{
    uint64_t tag = 0;
    if (item.type->shape.parts[0].type && !read_part(formatter, item, 0, &tag))
        return false;
    const Variant *variant = find_variant(item.type->variants, tag);
    if (!variant)
        return false;
    GString *out = formatter->out;
    item = item_field(item, &variant->field);
    const Type *type = type_expand(item.type);
    g_string_append(out, type->name);
    if (type->fields->len == 1 && is_tuple(type)) { /* Some(x) shows as much as x would */
        Field only = nth_part(type, 0);
        g_string_append_c(out, '(');
        g_string_append(out, append_item(formatter, item_field(item, &only)) ? ")" : "?)");
    } else if (type->fields->len && !append_item(formatter, item)) {
        g_string_append(out, is_tuple(type) ? "(...)" : "{...}");
    }
    return true;
}

static bool append_struct(Formatter *formatter, Item item)
{
    const Field *parts = item.type->shape.parts;
    uint64_t first, second;
    switch (item.type->shape.kind) {
    case SHAPE_TEXT:
        return append_counted_text(formatter, item);
    case SHAPE_SPAN:
        return read_part(formatter, item, 0, &first) && read_part(formatter, item, 1, &second) &&
               append_elements(formatter, item, first, second);
    case SHAPE_DEQUE:
        return append_deque(formatter, item);
    case SHAPE_COUNTED:
        return read_part(formatter, item, 0, &first) && append_size(formatter, "{", first);
    case SHAPE_WRAPPER:
        return append_item(formatter, item_field(item, &parts[0]));
    case SHAPE_OPTIONAL:
        if (!read_part(formatter, item, 0, &first) || first > 1)
            return false;
        return first ? append_item(formatter, item_field(item, &parts[1]))
                     : g_string_append(formatter->out, "nullopt") != NULL;
    case SHAPE_VARIANTS:
        return append_variant(formatter, item);
    default:
        return append_parts(formatter, item, item.type->fields->len);
    }
}

/* ---- Any value ---- */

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
        return append_struct(formatter, item);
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
    if (++item.depth <= MAX_DEPTH && append_by_kind(formatter, item))
        return true;
    g_string_truncate(formatter->out, length);
    formatter->late = was_late;
    return false;
}

bool format_value(Formatter *formatter, Type *type, const Storage *storage)
{
    return append_item(formatter, (Item){type, storage, .start = formatter->out->len});
}
