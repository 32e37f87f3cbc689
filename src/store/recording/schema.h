/* The records of the file format, for both its writer and its reader. */
#pragma once

#include "pausesample/model.h"

#define FORMAT_MAGIC "pausesample recording "
#define CHECK_WORD "check "
#define END_WORD "end"

enum { FORMAT_VERSION = 2, MAX_LINE_BYTES = 4 << 20, MAX_TEXT_BYTES = 64 << 10 };

typedef enum {
    /* Later records name these by their number, counted from 1 within the kind. */
    KIND_LOCATION,
    KIND_LOOP,
    KIND_FRAME,
    KIND_STACK,
    KIND_MACHINE_FRAME,
    KIND_MACHINE_STACK,
    KIND_CALL,
    KIND_PROCESS,
    NUMBERED_KINDS,
    KIND_RUN = NUMBERED_KINDS,
    KIND_NOTE,
    KIND_COUNT,
    KIND_RATE,
    KIND_PACKAGE,
    KIND_OUTLINE,
    KIND_PROGRESS,
    KIND_SOURCE,
    KIND_PAUSE,
    KIND_THREAD,
    LINE_KINDS,
    KIND_VALUE = LINE_KINDS, /* only inside a frame or another value */
    ALL_KINDS
} Kind;

typedef enum {
    FIELD_TEXT,
    FIELD_LANGUAGE, /* a text, or a number as in format 1 */
    FIELD_FLAG,
    FIELD_INT,  /* an int or unsigned from 0 to `limit` */
    FIELD_ENUM, /* beyond `limit` it is a later release's, and reads as `unknown` */
    FIELD_UINT64,
    FIELD_DOUBLE,
    FIELD_FLOAT,
    FIELD_LINK, /* to a record of the kind `limit` */
} FieldType;

typedef struct {
    const char *name;
    size_t offset;
    FieldType type;
    unsigned limit, unknown;
    bool required;
} SchemaField;

typedef struct {
    const char *word;
    const SchemaField *fields; /* up to one without a name; lists are extra */
} Schema;

typedef struct {
    const char *text;
} Note;

const Schema *schema_of(Kind kind);
