/* Finding interpreters among a process's files, and their versions. */
#pragma once

#include "pausesample/python.h"

#include "layout.h"

/* Addresses count from the start of the file's first mapping. */
typedef struct {
    const PythonLayout *layout; /* NULL if it cannot be read */
    char *problem;              /* then: why */
    uint64_t runtime;           /* _PyRuntime */
    uint64_t runtime_slot;      /* where the loader writes which _PyRuntime this file uses, or 0 */
} Interpreter;

/* NULL unless `mapping` is the first of a file that holds one. */
const Interpreter *detect_interpreter(PythonFinder *finder, const Mapping *mapping);
