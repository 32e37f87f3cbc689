/* Types, boiled down to what the formatter needs. */
#pragma once

#include "dies.h"

typedef enum {
    TYPE_OPAQUE, /* void, only declared, or of a kind that is not shown */
    TYPE_INTEGER,
    TYPE_CHARACTER,
    TYPE_BOOL,
    TYPE_FLOAT,
    TYPE_ENUM,
    TYPE_POINTER,
    TYPE_REFERENCE,
    TYPE_FUNCTION,
    TYPE_STRUCT,
    TYPE_UNION,
    TYPE_ARRAY,
} TypeKind;

typedef struct Type Type;

/* A member of a struct or union, or an enumerator. */
typedef struct {
    const char *name; /* NULL for an anonymous member */
    Type *type;
    uint64_t offset;              /* for an enumerator: its value */
    uint8_t bit_offset, bit_size; /* 0 unless it is a bit field */
} Field;

typedef enum {
    SHAPE_NONE,
    SHAPE_TEXT,    /* a pointer to bytes, and their number */
    SHAPE_SPAN,    /* pointers to the first element and past the last */
    SHAPE_COUNTED, /* a number of elements */
    SHAPE_WRAPPER, /* one field that stands for the whole */
} ShapeKind;

/* What a library type means, and the fields that say it. */
typedef struct {
    ShapeKind kind;
    Field first, second;
} Shape;

struct Type {
    TypeKind kind;
    const char *name;
    uint64_t size;
    bool is_signed;
    bool is_text; /* an array of these, or a pointer to one, is a string */

    /* These lead to other types, so they wait for type_expand. */
    Type *target;   /* of a pointer, reference or array */
    GArray *fields; /* of Field; those of base classes stand in line */
    bool partial;   /* it holds more than `fields` says */
    Shape shape;

    GHashTable *unexpanded; /* its table, until it is expanded */
    Dwarf_Die die;
};

/* A table that owns Types. */
GHashTable *types_new(void);

/* The type of a parameter or member. Never NULL. */
Type *type_of(GHashTable *types, Dwarf_Die *die);

Type *type_expand(Type *type);

/* For an expanded struct. */
Shape library_shape(Type *type);
