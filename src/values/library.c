/* What is known about library types. A row applies only if its fields are there. */
#include "types.h"

#include <string.h>

enum { MAX_VISITS = 200 };

static const struct {
    const char *prefix; /* of the type's name, which has no namespace */
    ShapeKind kind;
    const char *first, *second; /* scalar fields, at any depth */
} LIBRARY_TYPES[] = {
    /* libstdc++ */
    {"basic_string<char,", SHAPE_TEXT, "_M_p", "_M_string_length"},
    {"basic_string_view<char,", SHAPE_TEXT, "_M_str", "_M_len"},
    {"vector<", SHAPE_SPAN, "_M_start", "_M_finish"},
    {"span<", SHAPE_COUNTED, "_M_extent_value", NULL},
    {"list<", SHAPE_COUNTED, "_M_size", NULL},
    {"map<", SHAPE_COUNTED, "_M_node_count", NULL},
    {"multimap<", SHAPE_COUNTED, "_M_node_count", NULL},
    {"set<", SHAPE_COUNTED, "_M_node_count", NULL},
    {"multiset<", SHAPE_COUNTED, "_M_node_count", NULL},
    {"unordered_", SHAPE_COUNTED, "_M_element_count", NULL},
    {"unique_ptr<", SHAPE_WRAPPER, "_M_head_impl", NULL},
    {"shared_ptr<", SHAPE_WRAPPER, "_M_ptr", NULL},
    {"atomic<", SHAPE_WRAPPER, "_M_i", NULL},
    {"__normal_iterator<", SHAPE_WRAPPER, "_M_current", NULL},
    /* Rust */
    {"&str", SHAPE_TEXT, "data_ptr", "length"},
    {"&mut str", SHAPE_TEXT, "data_ptr", "length"},
    {"&std::path::Path", SHAPE_TEXT, "data_ptr", "length"},
    {"String", SHAPE_TEXT, "vec.pointer", "vec.len"},
    {"PathBuf", SHAPE_TEXT, "inner.pointer", "inner.len"},
    {"&[", SHAPE_COUNTED, "length", NULL},
    {"&mut [", SHAPE_COUNTED, "length", NULL},
    {"Vec<", SHAPE_COUNTED, "len", "buf.pointer"},
    {"VecDeque<", SHAPE_COUNTED, "len", "buf.pointer"},
    {"HashMap<", SHAPE_COUNTED, "table.items", NULL},
    {"HashSet<", SHAPE_COUNTED, "table.items", NULL},
};

/* In "a.b", b lies at any depth inside an a, which lies at any depth inside `type`. A name that
 * two fields have, as in a unique_ptr with a deleter, finds neither. */
static unsigned count_fields(Type *type, const char *path, uint64_t base, Field *found, int *visits)
{
    size_t length = strcspn(path, ".");
    unsigned count = 0;
    for (unsigned i = 0; i < type->fields->len && ++*visits < MAX_VISITS; i++) {
        Field field = g_array_index(type->fields, Field, i);
        TypeKind kind = field.type->kind;
        bool named = field.name && !strncmp(field.name, path, length) && !field.name[length];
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

static bool find_field(Type *type, const char *path, Field *found)
{
    int visits = 0;
    return !path || count_fields(type, path, 0, found, &visits) == 1;
}

/* A name that opens no template or slice must match whole: a StringPool is no String. */
static bool name_matches(const char *name, const char *prefix)
{
    return g_str_has_prefix(name, prefix) &&
           (!name[strlen(prefix)] || !g_ascii_isalpha(prefix[strlen(prefix) - 1]));
}

Shape library_shape(Type *type)
{
    for (size_t i = 0; type->name && i < G_N_ELEMENTS(LIBRARY_TYPES); i++) {
        Shape shape = {.kind = LIBRARY_TYPES[i].kind};
        if (name_matches(type->name, LIBRARY_TYPES[i].prefix) &&
            find_field(type, LIBRARY_TYPES[i].first, &shape.first) &&
            find_field(type, LIBRARY_TYPES[i].second, &shape.second))
            return shape;
    }
    return (Shape){.kind = SHAPE_NONE};
}
