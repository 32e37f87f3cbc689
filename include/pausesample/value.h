/* An argument's value: what is known of it, and how well. */
#pragma once

#include "pausesample/base.h"

/* Recordings hold these numbers. Each says what a Value's fields are. */
typedef enum {
    VALUE_UNKNOWN,
    VALUE_INTEGER,   /* `text`: decimal digits, since it may have any size */
    VALUE_FLOAT,     /* `text`: the fewest digits that read back as the same number */
    VALUE_CONSTANT,  /* `text`: the language's word for yes, no or nothing */
    VALUE_NAME,      /* `text`: an enumerator or a function */
    VALUE_CHARACTER, /* `text`: escaped as inside a C literal, like the next three */
    VALUE_TEXT,      /* of a known length; without `text`, only that is known: `number` */
    VALUE_C_STRING,  /* text up to a NUL; `number`: the size of a character */
    VALUE_BYTES,
    VALUE_POINTER,   /* its one part is its target; without that, `number` is the address */
    VALUE_RECORD,    /* parts: fields or elements; `text`: the case of a Rust enum, or NULL */
    VALUE_TUPLE,     /* the same, where fields have no names */
    VALUE_CONTAINER, /* `number`: its length; `text`: its type, or NULL */
    VALUE_OBJECT,    /* `text`: its type, which is all that is known */
} ValueKind;

/* An argument, or a part of one. */
typedef struct Value {
    const char *name;
    const char *text;
    uint64_t number;
    const struct Value *parts;
    unsigned part_count;
    ValueKind kind;
    bool whole; /* this is all of it, so another that reads the same is equal */
    bool cut;   /* it goes on after `text` or the last part */
    bool late;  /* an argument that rests on memory that was read after the thread went on */
    /* `text` is all of it as gdb or format 1 spelled it. recording_frame finds out the rest. */
    bool spelled;
} Value;

/* Only such values support "same" or "repeated". */
static inline bool value_is_exact(const Value *value)
{
    return value->whole && !value->late;
}

static inline bool value_is_address(const Value *value)
{
    return value->kind == VALUE_POINTER && value->part_count == 0;
}

/* For two in one Recording. Their names and how well they are known do not count. */
static inline bool values_identical(const Value *a, const Value *b)
{
    return a->kind == b->kind && a->text == b->text && a->number == b->number &&
           a->parts == b->parts && a->cut == b->cut && a->spelled == b->spelled;
}

/* As reports spell it; NULL if it is unknown. */
char *value_text(const Value *value);
