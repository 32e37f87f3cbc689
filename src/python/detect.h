/* Finding the interpreter among a process's files, and its version. */
#pragma once

#include "pausesample/python.h"

#include "layout.h"

typedef struct {
    const PythonLayout *layout;  /* NULL if it cannot be read */
    char *problem;               /* then: why */
    uint64_t runtime, code_type; /* from the start of the file's first mapping */
} Interpreter;

/* NULL if there is none. `first` gets the first mapping of its file. */
const Interpreter *detect_interpreter(PythonFinder *finder, const Image *image,
                                      const Mapping **first);
