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
    size_t columns; /* about how many come before it when the whole value is spelled */
} Item;

static const Value UNKNOWN;

static Value read_item(Formatter *formatter, Item item);

static void *keep(Formatter *formatter, void *allocated)
{
    g_ptr_array_add(formatter->owned, allocated);
    return allocated;
}

static Value with_parts(Formatter *formatter, Value value, const Value *parts, unsigned count)
{
    value.parts = keep(formatter, g_memdup2(parts, count * sizeof *parts));
    value.part_count = count;
    return value;
}

static Value constant(const char *word)
{
    return (Value){.kind = VALUE_CONSTANT, .text = word, .whole = true};
}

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

/* ---- Strings ---- */

static size_t units_before_nul(const char *bytes, size_t count, size_t unit)
{
    size_t length = 0;
    while (length < count && memcmp(bytes + length * unit, "\0\0\0", unit) != 0)
        length++;
    return length;
}

/* False if a unit is no character. */
static bool append_escaped(GString *out, const char *bytes, size_t count, size_t unit)
{
    if (unit == 1) {
        text_append_escaped(out, bytes, count);
        return true;
    }
    if (units_before_nul(bytes, count, unit) < count) /* the conversion would end there */
        return false;
    g_autofree char *utf8 = unit == 2
                                ? g_utf16_to_utf8((const void *)bytes, count, NULL, NULL, NULL)
                                : g_ucs4_to_utf8((const void *)bytes, count, NULL, NULL, NULL);
    if (utf8)
        text_append_escaped(out, utf8, strlen(utf8));
    return utf8;
}

/* Text of `length` units of `unit` bytes; with `terminated`, a NUL may end it sooner. */
static Value read_text(Formatter *formatter, Item item, size_t unit, uint64_t length,
                       bool terminated)
{
    if (unit != 1 && unit != 2 && unit != 4)
        return UNKNOWN;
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
    g_autoptr(GString) text = g_string_new(NULL);
    if ((!got && length) || !append_escaped(text, bytes, MIN(count, limit), unit))
        return UNKNOWN;
    formatter->late |= late;
    return (Value){.kind = terminated ? VALUE_C_STRING : VALUE_TEXT,
                   .text = keep(formatter, g_string_free(g_steal_pointer(&text), FALSE)),
                   .number = terminated ? unit : 0,
                   .whole = whole,
                   .cut = !whole};
}

/* Whether an array holds nothing but zeros after its first NUL. */
static bool ends_in_zeros(Formatter *formatter, Item item, size_t unit)
{
    char bytes[2 * COPIED_BYTES];
    size_t size = item.type->size;
    bool late = false;
    if (size > sizeof bytes ||
        storage_read(item.storage, formatter->memory, item.offset, bytes, size, &late) < size ||
        late)
        return false;
    size_t at = units_before_nul(bytes, size / unit, unit) * unit;
    while (at < size && !bytes[at])
        at++;
    return at == size;
}

/* ---- Pointers ---- */

/* `item` is the pointer, moved to the place that it points at. No pointer but a string's says how
 * much lies there, so no other is whole. */
static Value read_target(Formatter *formatter, Item item)
{
    bool is_pointer = item.type->kind == TYPE_POINTER;
    item.type = item.type->target;
    if (is_pointer && item.type->is_text) {
        Value text = read_text(formatter, item, item.type->size, UINT64_MAX, true);
        return !text.kind || item.type->kind == TYPE_CHARACTER
                   ? text
                   : (Value){.kind = VALUE_BYTES, .text = text.text, .cut = true};
    }
    if (item.behind_pointer || (item.nesting && is_pointer) || item.type->kind == TYPE_UNION)
        return UNKNOWN;
    item.behind_pointer = true;
    item.columns += is_pointer;
    Value target = read_item(formatter, item);
    target.whole &= !item.type->extensible;
    return is_pointer && target.kind
               ? with_parts(formatter, (Value){.kind = VALUE_POINTER}, &target, 1)
               : target;
}

/* Inside a larger value, an exact address is worth more than a target that would make all of the
 * value late. */
static Value try_target(Formatter *formatter, Item item, const Storage *storage, uint64_t offset)
{
    bool was_late = formatter->late;
    item.storage = storage;
    item.offset = offset;
    Value value = read_target(formatter, item);
    if (value.kind && (!item.nesting || formatter->late == was_late))
        return value;
    formatter->late = was_late;
    return UNKNOWN;
}

static Value read_function(Formatter *formatter, uint64_t address)
{
    const char *name = formatter->function_at(formatter, address);
    if (!name)
        return UNKNOWN;
    bool cut = strlen(name) > MAX_TEXT;
    return (Value){.kind = VALUE_NAME,
                   .text = keep(formatter, g_strndup(name, MAX_TEXT)),
                   .whole = !cut,
                   .cut = cut};
}

static Value read_pointer(Formatter *formatter, Item item)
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
        return UNKNOWN;
    if (!address)
        return constant(item.type->of_go ? "nil" : "NULL");
    storage_whole(&target, (Piece){PIECE_MEMORY, .address = address});
    Value value = item.type->target->kind == TYPE_FUNCTION ? read_function(formatter, address)
                  : address >= SMALLEST_PAGE               ? try_target(formatter, item, &target, 0)
                                                           : UNKNOWN;
    return value.kind ? value : (Value){.kind = VALUE_POINTER, .number = address};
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

static size_t columns_of(const Value *value)
{
    g_autofree char *text = value_text(value);
    return strlen(text ?: "?");
}

/* The first few of `count` fields or elements. */
static Value read_parts(Formatter *formatter, Item item, uint64_t count)
{
    Value parts[MAX_ITEMS];
    unsigned shown = 0, known = 0;
    bool tuple = is_tuple(item.type);
    item.nesting++;
    item.columns += strlen("{");
    for (; shown < MIN(count, MAX_ITEMS) && item.nesting <= MAX_NESTING; shown++) {
        Field field = nth_part(item.type, shown);
        if (shown && (item.columns > ENOUGH_COLUMNS || item.offset + field.offset >= COPIED_BYTES))
            break;
        const char *name = tuple ? NULL : field.name;
        item.columns += (shown ? strlen(", ") : 0) + (name ? strlen(name) + strlen("=") : 0);
        parts[shown] = read_item(formatter, item_field(item, &field));
        parts[shown].name = name;
        known += parts[shown].kind != VALUE_UNKNOWN;
        item.columns += columns_of(&parts[shown]);
    }
    bool cut = shown < count || item.type->partial;
    if (!known && (shown || (cut && item.nesting == 1)))
        return UNKNOWN;
    /* What has no fields may stand for anything, as a handle or a closure does. */
    Value record = {.kind = tuple ? VALUE_TUPLE : VALUE_RECORD,
                    .whole = !cut && (count || item.nesting > 1),
                    .cut = cut};
    return with_parts(formatter, record, parts, shown);
}

static Value read_array(Formatter *formatter, Item item)
{
    const Type *element = item.type->target;
    if (!element->size)
        return UNKNOWN;
    uint64_t count = item.type->partial ? 0 : item.type->size / element->size;
    if (element->kind != TYPE_CHARACTER || !element->is_text || !count) {
        Value elements = read_parts(formatter, item, count);
        elements.whole &= count > 0; /* it may be the start of a struct's tail */
        return elements;
    }
    Value text = read_text(formatter, item, element->size, count, true);
    return !text.kind
               ? UNKNOWN
               : (Value){.kind = VALUE_TEXT,
                         .text = text.text,
                         .cut = text.cut,
                         .whole = text.whole && ends_in_zeros(formatter, item, element->size)};
}

/* ---- Library types and Rust's enums ---- */

static bool read_part(Formatter *formatter, Item item, unsigned part, uint64_t *number)
{
    Bits bits = 0;
    bool known = read_bits(formatter, item_field(item, &item.type->shape.parts[part]), &bits);
    *number = bits;
    return known;
}

static Value of_size(ValueKind kind, Bits size)
{
    return size <= INT64_MAX ? (Value){.kind = kind, .number = size} : UNKNOWN;
}

static Value read_counted_text(Formatter *formatter, Item item)
{
    uint64_t address, length;
    if (!read_part(formatter, item, 1, &length))
        return UNKNOWN;
    bool was_late = formatter->late;
    if (read_part(formatter, item, 0, &address) || !length) {
        Storage storage;
        storage_whole(&storage, (Piece){PIECE_MEMORY, .address = address});
        Item characters = {.storage = &storage, .nesting = item.nesting};
        Value text = read_text(formatter, characters, item.type->shape.unit, length, false);
        if (text.kind && (!item.nesting || formatter->late == was_late))
            return text;
    }
    formatter->late = was_late;
    return of_size(VALUE_TEXT, length);
}

/* A short one has its characters inside, after the first's room. */
static Value read_short_text(Formatter *formatter, Item item)
{
    uint64_t first, unit = item.type->shape.unit;
    if (!read_part(formatter, item, 2, &first))
        return UNKNOWN;
    if (first & 1)
        return read_counted_text(formatter, item);
    uint64_t length = (first & UINT8_MAX) / 2;
    item.offset += unit;
    return (length + 2) * unit <= item.type->size ? read_text(formatter, item, unit, length, false)
                                                  : UNKNOWN;
}

static Value count_elements(Item item, Bits start, Bits end)
{
    uint64_t unit = item.type->shape.unit;
    return start <= end && (end - start) % unit == 0
               ? of_size(VALUE_CONTAINER, (end - start) / unit)
               : UNKNOWN;
}

/* Counts as if the blocks lay end to end. */
static Value read_deque(Formatter *formatter, Item item)
{
    uint64_t at[MAX_SHAPE_PARTS];
    for (unsigned part = 0; part < MAX_SHAPE_PARTS; part++)
        if (!read_part(formatter, item, part, &at[part]))
            return UNKNOWN;
    uint64_t block_size = at[BACK_BLOCK_END] - at[BACK_BLOCK];
    uint64_t front = at[FRONT_ITEM] - at[FRONT_BLOCK], back = at[BACK_ITEM] - at[BACK_BLOCK];
    Bits blocks =
        (at[BACK_ENTRY] - at[FRONT_ENTRY]) / item.type->shape.parts[BACK_ENTRY].type->size;
    return front < block_size && back < block_size && at[FRONT_ENTRY] <= at[BACK_ENTRY]
               ? count_elements(item, front, blocks * block_size + back)
               : UNKNOWN;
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

static Value read_variant(Formatter *formatter, Item item)
{
    uint64_t tag = 0;
    if (item.type->shape.parts[0].type && !read_part(formatter, item, 0, &tag))
        return UNKNOWN;
    const Variant *variant = find_variant(item.type->variants, tag);
    if (!variant)
        return UNKNOWN;
    item = item_field(item, &variant->field);
    const Type *type = type_expand(item.type);
    if (type->fields->len == 0)
        return g_str_equal(type->name, "None")
                   ? constant(type->name)
                   : (Value){.kind = VALUE_NAME, .text = type->name, .whole = true};
    item.columns += strlen(type->name);
    if (type->fields->len == 1 && is_tuple(type)) { /* Some(x) shows as much as x would */
        Field field = nth_part(type, 0);
        item.columns += strlen("(");
        Value only = read_item(formatter, item_field(item, &field));
        return with_parts(
            formatter, (Value){.kind = VALUE_TUPLE, .text = type->name, .whole = true}, &only, 1);
    }
    Value fields = read_parts(formatter, item, type->fields->len);
    if (!fields.kind)
        fields = (Value){.kind = is_tuple(type) ? VALUE_TUPLE : VALUE_RECORD, .cut = true};
    fields.text = type->name;
    return fields;
}

static Value read_struct(Formatter *formatter, Item item)
{
    const Field *parts = item.type->shape.parts;
    uint64_t first, second;
    switch (item.type->shape.kind) {
    case SHAPE_TEXT:
        return read_counted_text(formatter, item);
    case SHAPE_SHORT_TEXT:
        return read_short_text(formatter, item);
    case SHAPE_SPAN:
        return read_part(formatter, item, 0, &first) && read_part(formatter, item, 1, &second)
                   ? count_elements(item, first, second)
                   : UNKNOWN;
    case SHAPE_DEQUE:
        return read_deque(formatter, item);
    case SHAPE_COUNTED:
        return read_part(formatter, item, 0, &first) ? of_size(VALUE_CONTAINER, first) : UNKNOWN;
    case SHAPE_WRAPPER:
        return read_item(formatter, item_field(item, &parts[0]));
    case SHAPE_OPTIONAL:
        if (!read_part(formatter, item, 0, &first) || first > 1)
            return UNKNOWN;
        return first ? read_item(formatter, item_field(item, &parts[1])) : constant("nullopt");
    case SHAPE_HIDDEN:
        return UNKNOWN;
    case SHAPE_VARIANTS:
        return read_variant(formatter, item);
    default:
        return read_parts(formatter, item, item.type->fields->len);
    }
}

/* ---- Any value ---- */

static Value read_scalar(Formatter *formatter, Item item)
{
    Bits bits;
    if (!read_bits(formatter, item, &bits))
        return UNKNOWN;
    GString *text = g_string_new(NULL);
    Value value = scalar_read(text, item.type, bits, item.bit_size ?: item.type->size * 8);
    value.text = keep(formatter, g_string_free(text, FALSE));
    return value;
}

static Value read_by_kind(Formatter *formatter, Item item)
{
    switch (item.type->kind) {
    case TYPE_OPAQUE:
    case TYPE_FUNCTION:
        return UNKNOWN;
    case TYPE_POINTER:
    case TYPE_REFERENCE:
        return read_pointer(formatter, item);
    case TYPE_STRUCT:
        return read_struct(formatter, item);
    case TYPE_UNION: /* nothing says which member is in use */
        return item.nesting ? (Value){.kind = VALUE_RECORD, .cut = true} : UNKNOWN;
    case TYPE_ARRAY:
        return read_array(formatter, item);
    default:
        return read_scalar(formatter, item);
    }
}

/* A failure leaves no trace. */
static Value read_item(Formatter *formatter, Item item)
{
    bool was_late = formatter->late;
    type_expand(item.type);
    Value value = ++item.depth <= MAX_DEPTH ? read_by_kind(formatter, item) : UNKNOWN;
    if (value.kind)
        return value;
    formatter->late = was_late;
    return UNKNOWN;
}

Value format_value(Formatter *formatter, Type *type, const Storage *storage)
{
    formatter->late = false;
    Value value = read_item(formatter, (Item){.type = type, .storage = storage});
    value.late = formatter->late;
    return value;
}
