#include "types.h"

#include <string.h>

enum { MAX_HOPS = 32, MAX_FIELDS = 64, MAX_BASE_DEPTH = 8 };

static void type_free(gpointer data)
{
    Type *type = data;
    g_clear_pointer(&type->fields, g_array_unref);
    g_clear_pointer(&type->variants, g_array_unref);
    g_free(type);
}

GHashTable *types_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, type_free);
}

static bool is_named(Dwarf_Die *die, const char *name)
{
    return g_strcmp0(dwarf_diename(die), name) == 0;
}

/* Looks through typedefs, qualifiers and type units. False for void. */
static bool peel(Dwarf_Die *die, bool *wide_character)
{
    for (int hop = 0; hop < MAX_HOPS; hop++) {
        *wide_character |= is_named(die, "wchar_t");
        switch (dwarf_tag(die)) {
        case DW_TAG_typedef:
        case DW_TAG_const_type:
        case DW_TAG_volatile_type:
        case DW_TAG_restrict_type:
        case DW_TAG_atomic_type:
            if (!die_reference(die, DW_AT_type, die))
                return false;
            break;
        default:
            if (!dwarf_hasattr(die, DW_AT_signature) || !die_reference(die, DW_AT_signature, die))
                return true;
        }
    }
    return false;
}

/* The wider formats differ from CPU to CPU, and the C library prints only its own. */
static bool is_our_long_double(Dwarf_Die *die)
{
    return is_named(die, "long double") &&
           elf_arch(dwarf_getelf(dwarf_cu_getdwarf(die->cu))) == arch_native();
}

static TypeKind base_kind(Type *type)
{
    uint64_t encoding = die_number(&type->die, DW_AT_encoding, 0);
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    switch (encoding) {
    case DW_ATE_signed_char:
    case DW_ATE_unsigned_char: /* int8_t and uint8_t are numbers, but often hold text too */
        type->is_text = true;
        return is_named(&type->die, "char") ? TYPE_CHARACTER : TYPE_INTEGER;
    case DW_ATE_UTF:
        type->is_text = !is_named(&type->die, "char"); /* Rust's, which no NUL ends */
        return TYPE_CHARACTER;
    case DW_ATE_signed:
    case DW_ATE_unsigned:
        return type->is_text ? TYPE_CHARACTER : TYPE_INTEGER;
    case DW_ATE_boolean:
        return TYPE_BOOL;
    case DW_ATE_float:
        return type->size <= sizeof(double) || is_our_long_double(&type->die) ? TYPE_FLOAT
                                                                              : TYPE_OPAQUE;
    default:
        return TYPE_OPAQUE;
    }
}

static bool enum_is_signed(Dwarf_Die *die)
{
    Dwarf_Die base;
    bool wide = false;
    bool based = die_reference(die, DW_AT_type, &base) && peel(&base, &wide);
    uint64_t encoding = die_number(based ? &base : die, DW_AT_encoding, DW_ATE_signed);
    return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
}

static TypeKind kind_of(Type *type)
{
    /* Rust's references, and Go's maps. */
    static const char *const STAND_INS[] = {"&", "*hash<", "*map<", NULL};
    int tag = dwarf_tag(&type->die);
    if (dwarf_hasattr(&type->die, DW_AT_declaration) && tag != DW_TAG_enumeration_type)
        return library_define(type) ? TYPE_STRUCT : TYPE_OPAQUE;
    switch (tag) {
    case DW_TAG_base_type:
        return base_kind(type);
    case DW_TAG_enumeration_type:
        type->is_signed = enum_is_signed(&type->die);
        return TYPE_ENUM;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        type->size = die_address_size(&type->die);
        return tag != DW_TAG_pointer_type || starts_with_any(type->name, STAND_INS) ? TYPE_REFERENCE
                                                                                    : TYPE_POINTER;
    case DW_TAG_subroutine_type:
        return TYPE_FUNCTION;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        return TYPE_STRUCT;
    case DW_TAG_union_type:
        return TYPE_UNION;
    case DW_TAG_array_type:
        return dwarf_aggregate_size(&type->die, &type->size) == 0 ? TYPE_ARRAY : TYPE_OPAQUE;
    default:
        return TYPE_OPAQUE;
    }
}

static bool is_of_go(Dwarf_Die *die)
{
    Dwarf_Die unit;
    return dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL)) == DW_LANG_Go;
}

Type *type_of(GHashTable *types, Dwarf_Die *die)
{
    Dwarf_Die target;
    bool typed = die_reference(die, DW_AT_type, &target), wide = false;
    void *key = typed ? target.addr : NULL;
    Type *type = g_hash_table_lookup(types, key);
    if (type)
        return type;
    type = g_new0(Type, 1);
    g_hash_table_insert(types, key, type);
    if (typed && peel(&target, &wide)) {
        *type = (Type){.name = dwarf_diename(&target),
                       .size = die_number(&target, DW_AT_byte_size, 0),
                       .of_go = is_of_go(&target),
                       .is_text = wide,
                       .unexpanded = types,
                       .die = target};
        type->kind = kind_of(type);
    }
    return type;
}

/* False if only running code could find the member, as with a virtual base class. */
static bool place_member(Dwarf_Die *member, Field *field)
{
    if (dwarf_hasattr(member, DW_AT_data_member_location)) {
        field->offset = die_number(member, DW_AT_data_member_location, UINT64_MAX);
        if (field->offset == UINT64_MAX)
            return false;
    }
    uint64_t width = die_number(member, DW_AT_bit_size, 0);
    if (!width)
        return true;
    uint64_t bit = field->offset * 8 + die_number(member, DW_AT_data_bit_offset, 0);
    if (dwarf_hasattr(member, DW_AT_bit_offset)) /* the older form counts from the top */
        bit += die_number(member, DW_AT_byte_size, field->type->size) * 8 - width -
               die_number(member, DW_AT_bit_offset, 0);
    field->offset = bit / 8;
    field->bit_offset = bit % 8;
    field->bit_size = width;
    return width <= 64 - bit % 8;
}

static void add_members(Type *type, GHashTable *types, Dwarf_Die *parent, uint64_t base, int depth)
{
    Dwarf_Die child;
    FOR_EACH_CHILD (child, parent) {
        int tag = dwarf_tag(&child);
        type->partial |= tag == DW_TAG_variant_part;
        type->extensible |= tag == DW_TAG_member && dwarf_hasattr(&child, DW_AT_artificial);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
            dwarf_hasattr(&child, DW_AT_declaration) || dwarf_hasattr(&child, DW_AT_artificial))
            continue;
        Field field = {.name = dwarf_diename(&child), .type = type_of(types, &child)};
        bool placed = type->fields->len < MAX_FIELDS && place_member(&child, &field);
        field.offset += base;
        if (placed && tag == DW_TAG_member)
            g_array_append_val(type->fields, field);
        else if (placed && field.type->kind == TYPE_STRUCT && depth < MAX_BASE_DEPTH)
            add_members(type, types, &field.type->die, field.offset, depth + 1);
        else
            type->partial = true;
    }
}

/* Whether a fixed-size form is signed depends on the tag's type. */
static bool read_tag(Dwarf_Die *die, const Type *tag_type, Variant *variant)
{
    Dwarf_Attribute value;
    variant->is_default = !dwarf_attr(die, DW_AT_discr_value, &value);
    if (variant->is_default)
        return !dwarf_hasattr(die, DW_AT_discr_list);
    if (!tag_type || !tag_type->size || tag_type->size > sizeof variant->tag ||
        (tag_type->is_signed ? dwarf_formsdata(&value, (Dwarf_Sword *)&variant->tag)
                             : dwarf_formudata(&value, &variant->tag)) != 0)
        return false;
    variant->tag &= UINT64_MAX >> (64 - tag_type->size * 8);
    return true;
}

static bool add_variants(Type *type, GHashTable *types, Dwarf_Die *part)
{
    Dwarf_Die child, member;
    Field *tag = &type->shape.parts[0];
    if (die_reference(part, DW_AT_discr, &member)) {
        tag->type = type_of(types, &member);
        if (!place_member(&member, tag) || tag->bit_size)
            return false;
    }
    type->variants = g_array_new(FALSE, FALSE, sizeof(Variant));
    FOR_EACH_CHILD (child, part) {
        if (dwarf_tag(&child) != DW_TAG_variant)
            continue;
        if (dwarf_child(&child, &member) != 0)
            return false;
        Variant variant = {.field.type = type_of(types, &member)};
        if (variant.field.type->kind != TYPE_STRUCT || !variant.field.type->name ||
            !place_member(&member, &variant.field) || !read_tag(&child, tag->type, &variant))
            return false;
        g_array_append_val(type->variants, variant);
    }
    return true;
}

/* Rust describes an enum with data as a struct that holds only a variant part. */
static void find_variants(Type *type, GHashTable *types)
{
    Dwarf_Die child;
    FOR_EACH_CHILD (child, &type->die) {
        if (dwarf_tag(&child) == DW_TAG_variant_part) {
            type->shape.kind = add_variants(type, types, &child) ? SHAPE_VARIANTS : SHAPE_NONE;
            return;
        }
    }
}

static void add_enumerators(Type *type)
{
    Dwarf_Die child;
    FOR_EACH_CHILD (child, &type->die) {
        Dwarf_Attribute value;
        Field field = {.name = dwarf_diename(&child)};
        if (dwarf_tag(&child) == DW_TAG_enumerator && field.name &&
            dwarf_formudata(dwarf_attr(&child, DW_AT_const_value, &value), &field.offset) == 0)
            g_array_append_val(type->fields, field);
    }
}

static bool has_many_dimensions(Dwarf_Die *array)
{
    Dwarf_Die range;
    return dwarf_child(array, &range) == 0 && dwarf_siblingof(&range, &range) == 0;
}

Type *type_expand(Type *type)
{
    GHashTable *types = g_steal_pointer(&type->unexpanded);
    if (!types)
        return type;
    switch (type->kind) {
    case TYPE_POINTER:
    case TYPE_REFERENCE:
    case TYPE_ARRAY:
        type->target = type_of(types, &type->die);
        type->partial = type->kind == TYPE_ARRAY && has_many_dimensions(&type->die);
        break;
    case TYPE_ENUM:
        type->fields = g_array_new(FALSE, FALSE, sizeof(Field));
        add_enumerators(type);
        break;
    case TYPE_STRUCT:
    case TYPE_UNION:
        type->fields = g_array_new(FALSE, FALSE, sizeof(Field));
        add_members(type, types, &type->die, 0, 0);
        if (type->partial && !type->fields->len)
            find_variants(type, types);
        else
            type->shape = library_shape(type);
        break;
    default:
        break;
    }
    return type;
}
