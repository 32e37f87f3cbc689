/* What the files of this folder share about one process. */
#pragma once

#include "code.h"
#include "detect.h"

/* A PyThreadState. */
typedef struct {
    uint64_t address;
    uint64_t thread; /* its pthread_t */
    uint64_t gil;
    bool lent; /* other threads than `thread` may run on it */
} Runner;

typedef struct {
    Fetch bytes;
    uint64_t anchor;
    unsigned chain;
    const Fetch *code_header;
    const Fetch *bytecode_pointer; /* NULL if it runs the bytecode in the code object */
    const CodeObject *code;
    int64_t position; /* bytes into the bytecode */
    bool started;     /* its arguments are in place */
    unsigned first_value, value_count;
} CopiedFrame;

/* An argument on its way: slot, perhaps cell, object, type, the type's name. */
typedef struct {
    uint64_t address;
    const Fetch *slot, *cell, *object, *type, *type_name;
    const char *builtin; /* the type's name, if it is one that can never be freed */
} CopiedValue;

/* One loaded copy of CPython, with all its subinterpreters. */
typedef struct {
    const Interpreter *interpreter;
    PythonLayout layout;
    char *module;
    uint64_t base;
    uint64_t address; /* of the _PyRuntime that it uses; 0 if there is none to read */
    bool arguments;
    const GArray *mappings;
    Fetcher *fetcher;
    Codes *codes;
    GHashTable *builtin_types; /* address -> name */
    GArray *runners;
    uint64_t main_thread;

    /* The last copy. */
    GArray *frames, *values;
    bool half_built, waits_for_gil;
} Runtime;

struct Python {
    GPtrArray *runtimes;
};

bool code_is_import(const CodeObject *code);

/* The fixed part of a description, and of each frame in it. Strings follow both. */
typedef struct {
    bool exact, half_built, waits_for_gil;
    uint8_t module_count;
} DescribedStack;

typedef struct {
    uint64_t address, anchor;
    unsigned module, chain;
    int line, first_line;
    uint64_t arg_count;
} DescribedFrame;
