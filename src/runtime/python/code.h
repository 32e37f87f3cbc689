/* Code objects: a function's name, file, lines and parameters. */
#pragma once

#include "objects.h"
#include "runtime/python/bytecode/bytecode.h"

enum { MAX_PARAMETERS = 16, FINGERPRINT_WORDS = 8 };

typedef struct {
    char *name;
    unsigned slot; /* among the frame's locals */
    bool in_cell;  /* a closure uses it, so the slot holds a cell that holds the value */
} CodeParameter;

typedef struct {
    uint64_t address;
    uint64_t fingerprint[FINGERPRINT_WORDS]; /* an address may pass to another code object */
    bool is_function;                        /* the others are freed as soon as they have run */
    bool is_coroutine;
    int first_line;
    int64_t first_traceable, length; /* in bytes of bytecode, from 3.11 */
    char *name, *file;               /* NULL if it could not be read */
    GBytes *lines;
    GBytes *instructions, *handlers, *hidden; /* until code_bytecode has read them */
    Bytecode *bytecode;
    int last_line;
    CodeParameter parameters[MAX_PARAMETERS];
    unsigned parameter_count;
} CodeObject;

/* Is read when first asked for, which takes time in proportion to code_unread_bytes. */
const Bytecode *code_bytecode(const CodeObject *code, unsigned minor);
size_t code_unread_bytes(const CodeObject *code);

/* What is known of a process's code objects. */
typedef struct Codes Codes;

Codes *codes_new(const PythonLayout *layout);
void codes_free(Codes *codes);

/* Forgets what was read since the last call, unless `keep` vouches for it. */
void codes_settle(Codes *codes, bool keep);

/* NULL if `header` is of no code object. One not seen before is blank until codes_fill. */
const CodeObject *codes_find(Codes *codes, Fetcher *fetcher, const Fetch *header);
void codes_fill(Codes *codes, Fetcher *fetcher);
