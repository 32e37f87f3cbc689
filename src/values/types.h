/* Types, boiled down to what the formatter needs. */
#pragma once

#include "pausesample/dies.h"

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

/* Each says what its Shape's parts are. */
typedef enum {
    SHAPE_NONE,
    SHAPE_TEXT,       /* a pointer to characters, and their number */
    SHAPE_SHORT_TEXT, /* the same if a third is odd; else that starts with twice the number */
    SHAPE_SPAN,       /* pointers to the first element and past the last */
    SHAPE_DEQUE,      /* see DequePart */
    SHAPE_COUNTED,    /* a number of elements */
    SHAPE_WRAPPER,    /* one field that stands for the whole */
    SHAPE_OPTIONAL,   /* whether there is a value, and the value */
    SHAPE_VARIANTS,   /* the tag that picks one of the type's Variants, unless there is only one */
    SHAPE_HIDDEN,     /* none */
} ShapeKind;

/* Of each end: the element, the start of its block, and that block's entry in the table. */
typedef enum {
    FRONT_ITEM,
    FRONT_BLOCK,
    FRONT_ENTRY,
    BACK_ITEM,
    BACK_BLOCK,
    BACK_ENTRY,
    BACK_BLOCK_END,
    MAX_SHAPE_PARTS
} DequePart;

/* What a type means, and the fields that say it. */
typedef struct {
    ShapeKind kind;
    Field parts[MAX_SHAPE_PARTS];
    uint64_t unit; /* the size of a character or element */
} Shape;

/* One case of a Rust enum. */
typedef struct {
    Field field; /* a struct that has the case's name */
    uint64_t tag;
    bool is_default; /* it stands for every tag that no other case has */
} Variant;

struct Type {
    TypeKind kind;
    const char *name;
    uint64_t size;
    bool is_signed, of_go;
    bool is_text; /* an array of these, or a pointer to one, is a string or bytes */

    /* These lead to other types, so they wait for type_expand. */
    Type *target;    /* of a pointer, reference or array */
    GArray *fields;  /* of Field; those of base classes stand in line */
    bool partial;    /* it holds more than `fields` says */
    bool extensible; /* it has virtual functions, so the object may be of a derived class */
    Shape shape;
    GArray *variants; /* of Variant */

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

/* For a class that the debug info only declares. False unless an ABI fixes its layout. */
bool library_define(Type *type);
