/* What is known about library types. A row applies only if its fields are there. */
#include "types.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_VISITS = 200, MAX_DEPTH = 6, ABI_STRING_SIZE = 32, SHORT_STRING_SIZE = 24 };

static const struct {
    const char *prefix; /* of the type's name, which has no namespace */
    ShapeKind kind;
    const char *paths[MAX_SHAPE_PARTS]; /* see find_field */
} LIBRARY_TYPES[] = {
    /* libstdc++ */
    {"basic_string<", SHAPE_TEXT, {"_M_p", "_M_string_length"}},
    {"basic_string_view<", SHAPE_TEXT, {"_M_str", "_M_len"}},
    {"array<", SHAPE_WRAPPER, {"/_M_elems"}},
    {"deque<",
     SHAPE_DEQUE,
     {"_M_start._M_cur", "_M_start._M_first", "_M_start._M_node", "_M_finish._M_cur",
      "_M_finish._M_first", "_M_finish._M_node", "_M_finish._M_last"}},
    {"queue<", SHAPE_WRAPPER, {"/c"}},
    {"stack<", SHAPE_WRAPPER, {"/c"}},
    {"priority_queue<", SHAPE_WRAPPER, {"/c"}},
    {"optional<", SHAPE_OPTIONAL, {"/_M_payload/_M_engaged", "/_M_payload/_M_payload/_M_value"}},
    {"vector<", SHAPE_SPAN, {"_M_start", "_M_finish"}},
    {"span<", SHAPE_COUNTED, {"_M_extent_value"}},
    {"list<", SHAPE_COUNTED, {"_M_size"}},
    {"map<", SHAPE_COUNTED, {"_M_node_count"}},
    {"multimap<", SHAPE_COUNTED, {"_M_node_count"}},
    {"set<", SHAPE_COUNTED, {"_M_node_count"}},
    {"multiset<", SHAPE_COUNTED, {"_M_node_count"}},
    {"unordered_", SHAPE_COUNTED, {"_M_element_count"}},
    {"unique_ptr<", SHAPE_WRAPPER, {"_M_head_impl"}},
    {"shared_ptr<", SHAPE_WRAPPER, {"_M_ptr"}},
    {"atomic<", SHAPE_WRAPPER, {"_M_i"}},
    {"__normal_iterator<", SHAPE_WRAPPER, {"_M_current"}},
    /* libc++. From version 20 it wraps fewer members in pairs. */
    {"basic_string_view<", SHAPE_TEXT, {"__data_", "__size_"}},
    {"basic_string_view<", SHAPE_TEXT, {"__data", "__size"}},
    {"array<", SHAPE_WRAPPER, {"/__elems_"}},
    {"optional<", SHAPE_OPTIONAL, {"/__engaged_", "/__val_"}},
    {"vector<", SHAPE_SPAN, {"__begin_", "__end_"}},
    {"vector<", SHAPE_COUNTED, {"/__size_", "__begin_"}},
    {"span<", SHAPE_COUNTED, {"/__size_"}},
    {"span<", SHAPE_COUNTED, {"/__size"}},
    {"deque<", SHAPE_COUNTED, {"/__size_/__value_"}},
    {"deque<", SHAPE_COUNTED, {"/__size_"}},
    {"list<", SHAPE_COUNTED, {"/__size_alloc_/__value_"}},
    {"list<", SHAPE_COUNTED, {"/__size_"}},
    {"map<", SHAPE_WRAPPER, {"/__tree_"}},
    {"multimap<", SHAPE_WRAPPER, {"/__tree_"}},
    {"set<", SHAPE_WRAPPER, {"/__tree_"}},
    {"multiset<", SHAPE_WRAPPER, {"/__tree_"}},
    {"__tree<", SHAPE_COUNTED, {"/__pair3_/__value_"}},
    {"__tree<", SHAPE_COUNTED, {"/__size_"}},
    {"unordered_", SHAPE_COUNTED, {"/__table_/__p2_/__value_"}},
    {"unordered_", SHAPE_COUNTED, {"/__table_/__size_"}},
    {"unique_ptr<", SHAPE_WRAPPER, {"/__ptr_/__value_"}},
    {"unique_ptr<", SHAPE_WRAPPER, {"/__ptr_"}},
    {"shared_ptr<", SHAPE_WRAPPER, {"/__ptr_"}},
    {"atomic<", SHAPE_WRAPPER, {"__a_value"}},
    {"__wrap_iter<", SHAPE_WRAPPER, {"/__i_"}},
    {"__wrap_iter<", SHAPE_WRAPPER, {"/__i"}},
    /* Rust */
    {"&str", SHAPE_TEXT, {"data_ptr", "length"}},
    {"&mut str", SHAPE_TEXT, {"data_ptr", "length"}},
    {"&std::path::Path", SHAPE_TEXT, {"data_ptr", "length"}},
    {"String", SHAPE_TEXT, {"vec.pointer", "vec.len"}},
    {"PathBuf", SHAPE_TEXT, {"inner.pointer", "inner.len"}},
    {"alloc::boxed::Box<str,", SHAPE_TEXT, {"data_ptr", "length"}},
    {"alloc::boxed::Box<[", SHAPE_COUNTED, {"length"}},
    {"Rc<", SHAPE_WRAPPER, {"ptr.pointer"}},
    {"RcBox<", SHAPE_WRAPPER, {"/value"}},
    {"RcInner<", SHAPE_WRAPPER, {"/value"}},
    {"Arc<", SHAPE_WRAPPER, {"ptr.pointer"}},
    {"ArcInner<", SHAPE_WRAPPER, {"/data"}},
    {"&[", SHAPE_COUNTED, {"length"}},
    {"&mut [", SHAPE_COUNTED, {"length"}},
    {"Vec<", SHAPE_COUNTED, {"len", "buf.pointer"}},
    {"VecDeque<", SHAPE_COUNTED, {"len", "buf.pointer"}},
    {"HashMap<", SHAPE_COUNTED, {"table.items"}},
    {"HashSet<", SHAPE_COUNTED, {"table.items"}},
};

static bool is_called(const Field *field, const char *name, size_t length)
{
    return field->name && !strncmp(field->name, name, length) && !field->name[length];
}

/* In "a.b", b lies at any depth inside an a, which lies at any depth inside `type`. A name that
 * two fields have, as in a unique_ptr with a deleter, finds neither. */
static unsigned count_fields(Type *type, const char *path, uint64_t base, Field *found, int *visits)
{
    size_t length = strcspn(path, ".");
    unsigned count = 0;
    for (unsigned i = 0; i < type->fields->len && ++*visits < MAX_VISITS; i++) {
        Field field = g_array_index(type->fields, Field, i);
        TypeKind kind = field.type->kind;
        bool named = is_called(&field, path, length);
        field.offset += base;
        if (kind == TYPE_STRUCT) {
            const char *rest = named && path[length] ? path + length + 1 : path;
            count += count_fields(type_expand(field.type), rest, field.offset, found, visits);
        } else if (named && !path[length] && (kind == TYPE_POINTER || kind == TYPE_INTEGER)) {
            *found = field;
            count++;
        }
    }
    return count;
}

/* Moves `field` along "/a/b": to its member a, and to that one's member b. Members
 * without a name are looked into. */
static bool follow_members(Field *field, const char *path, int depth)
{
    if (!*path++)
        return true;
    if (field->type->kind != TYPE_STRUCT && field->type->kind != TYPE_UNION)
        return false;
    const GArray *members = type_expand(field->type)->fields;
    size_t length = strcspn(path, "/");
    for (unsigned i = 0; i < members->len; i++) {
        Field member = g_array_index(members, Field, i);
        member.offset += field->offset;
        bool named = is_called(&member, path, length);
        if ((named || !member.name) && depth < MAX_DEPTH &&
            follow_members(&member, named ? path + length : path - 1, depth + 1)) {
            *field = member;
            return true;
        }
    }
    return false;
}

/* A path that starts with "/" names each step to a member of any type. Any other is a search for
 * a pointer or an integer. */
static bool find_field(Type *type, const char *path, Field *found)
{
    int visits = 0;
    *found = (Field){.type = type};
    return *path == '/' ? follow_members(found, path, 0)
                        : count_fields(type, path, 0, found, &visits) == 1;
}

/* 0 if the elements are not what the shape needs. */
static uint64_t unit_of(const Type *type, const Shape *shape)
{
    Type *pointer = shape->parts[0].type;
    if (shape->kind != SHAPE_TEXT && shape->kind != SHAPE_SPAN && shape->kind != SHAPE_DEQUE)
        return 1;
    if (!pointer || pointer->kind != TYPE_POINTER)
        return 0;
    const Type *element = type_expand(pointer)->target;
    if (shape->kind != SHAPE_TEXT || element->is_text)
        return element->size;
    return !g_str_has_prefix(type->name, "basic_"); /* Rust's text is bytes of any type */
}

/* A name that opens no template or slice must match whole: a StringPool is no String. */
static bool name_matches(const char *name, const char *prefix)
{
    return g_str_has_prefix(name, prefix) &&
           (!name[strlen(prefix)] || !g_ascii_isalpha(prefix[strlen(prefix) - 1]));
}

static bool is_in_namespace(Dwarf_Die *die, const char *name)
{
    Dwarf_Die *scopes = NULL; /* the entry, then what it lies in, up to the unit */
    bool inside = dwarf_getscopes_die(die, &scopes) == 4 &&
                  g_strcmp0(dwarf_diename(&scopes[1]), name) == 0 &&
                  g_strcmp0(dwarf_diename(&scopes[2]), "std") == 0;
    free(scopes);
    return inside;
}

/* 0 unless it is a plain string or wstring. Its arguments may be spelled with their namespace. */
static uint64_t string_unit(const char *name)
{
    g_autoptr(GString) plain = g_string_new(name);
    g_string_replace(plain, "__1::", "", 0);
    if (g_str_equal(plain->str,
                    "basic_string<char, std::char_traits<char>, std::allocator<char> >"))
        return 1;
    return g_str_equal(plain->str,
                       "basic_string<wchar_t, std::char_traits<wchar_t>, std::allocator<wchar_t> >")
               ? sizeof(wchar_t)
               : 0;
}

/* clang leaves the strings' definitions, or parts of them, to the library's own debug info. The
 * namespace names a 64-bit ABI. In libstdc++'s a string starts with a pointer and a length. */
static Shape abi_string_shape(Type *type)
{
    static const Type WORD = {.kind = TYPE_INTEGER, .size = sizeof(uint64_t)};
    uint64_t unit =
        type->name && g_str_has_prefix(type->name, "basic_string<") ? string_unit(type->name) : 0;
    Field words[] = {{.type = (Type *)&WORD},
                     {.type = (Type *)&WORD, .offset = WORD.size},
                     {.type = (Type *)&WORD, .offset = 2 * WORD.size}};
    if (!unit || die_address_size(&type->die) != WORD.size)
        return (Shape){.kind = SHAPE_NONE};
    if (is_in_namespace(&type->die, "__1"))
        return (Shape){SHAPE_SHORT_TEXT, {words[2], words[1], words[0]}, unit};
    return (Shape){is_in_namespace(&type->die, "__cxx11") ? SHAPE_TEXT : SHAPE_NONE,
                   {words[0], words[1]},
                   unit};
}

/* Go marks its strings and slices, whatever they are called. A map is a pointer to the runtime's
 * table. The words of an interface or a channel would tell the user nothing. */
static Shape go_shape(Type *type)
{
    enum { GO_KIND = 0x2900, SLICE = 23, STRING = 24 };
    static const char *const HIDDEN[] = {"runtime.iface", "runtime.eface", "hchan<", NULL};
    uint64_t kind = die_number(&type->die, GO_KIND, 0);
    Shape shape = {SHAPE_TEXT, .unit = 1};
    if (kind == STRING && find_field(type, "/str", &shape.parts[0]) &&
        find_field(type, "/len", &shape.parts[1]))
        return shape;
    const char *length = kind == SLICE                           ? "/len"
                         : g_str_has_prefix(type->name, "hash<") ? "/count"
                         : g_str_has_prefix(type->name, "map<")  ? "/used"
                                                                 : NULL;
    shape.kind = length && find_field(type, length, &shape.parts[0]) ? SHAPE_COUNTED
                 : starts_with_any(type->name, HIDDEN)               ? SHAPE_HIDDEN
                                                                     : SHAPE_NONE;
    return shape;
}

Shape library_shape(Type *type)
{
    if (type->name && type->of_go)
        return go_shape(type);
    for (size_t i = 0; type->name && i < G_N_ELEMENTS(LIBRARY_TYPES); i++) {
        Shape shape = {.kind = LIBRARY_TYPES[i].kind};
        const char *const *paths = LIBRARY_TYPES[i].paths;
        bool fits = name_matches(type->name, LIBRARY_TYPES[i].prefix);
        for (size_t part = 0; fits && part < MAX_SHAPE_PARTS && paths[part]; part++)
            fits = find_field(type, paths[part], &shape.parts[part]);
        shape.unit = fits ? unit_of(type, &shape) : 0;
        if (shape.unit)
            return shape;
    }
    return abi_string_shape(type);
}

bool library_define(Type *type)
{
    type->shape = abi_string_shape(type);
    if (type->shape.kind)
        type->size = type->shape.kind == SHAPE_TEXT ? ABI_STRING_SIZE : SHORT_STRING_SIZE;
    return type->shape.kind;
}
