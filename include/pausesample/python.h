/* CPython 3.8 to 3.15, read from outside.
 *
 * Frames, and even the names in them, are freed within microseconds, so all of it is copied in the
 * pause. That happens in the helper, which sends on a plain description. */
#pragma once

#include "pausesample/snapshot.h"
#include "pausesample/value.h"

/* ---- In the helper ---- */

typedef struct {
    uint64_t address;
    uint8_t *bytes;
    uint32_t size; /* wanted; after the fetch, how many there were */
} Fetch;

typedef void FetchMany(pid_t tid, Fetch *const *items, unsigned count);

/* Remembers which files are interpreters. */
typedef struct PythonFinder PythonFinder;

PythonFinder *python_finder_new(void);
void python_finder_free(PythonFinder *finder);

/* The interpreters in one process. */
typedef struct Python Python;

/* Before each pause. Takes over the last answer, which may be NULL, and gives NULL if the process
 * has no interpreter. `tid` is any live thread, and `mappings` must last through the pause. */
Python *python_prepare(Python *old, PythonFinder *finder, const Image *image,
                       const GArray *mappings, pid_t tid, FetchMany *fetch, bool arguments);
void python_free(Python *python);

/* In the pause: only copies. `stack` is the thread's, already copied. */
void python_copy(Python *python, const ThreadFacts *facts, const Fetch *stack);

/* After it: what the last copy holds. `exact` is false if the thread ran on meanwhile. */
GBytes *python_describe(Python *python, bool exact);

/* ---- In the front process ---- */

typedef struct {
    const char *function, *file;
    const char *import; /* the module, if this is importlib's _find_and_load */
    int line, first_line;
    unsigned module; /* an index into the stack's modules */
    unsigned chain;  /* a thread has a chain of frames in each interpreter that it has entered */
    uint64_t address;
    /* An address in the C frame of the evaluation loop that runs it; 0 before 3.11, where each
     * has a loop of its own. */
    uint64_t anchor;
    unsigned first_arg, arg_count;
} PythonFrame;

/* A file that holds an interpreter. */
typedef struct {
    const char *path;
    const char *problem; /* a sentence on why its frames cannot be read at all, or NULL */
} PythonModule;

/* Its strings point into the description. */
typedef struct {
    bool exact, half_built, waits_for_gil;
    GArray *modules; /* of PythonModule */
    GArray *frames;  /* of PythonFrame: by module, then by chain, then innermost first */
    GArray *args;    /* of Value */
} PythonStack;

void python_stack_read(PythonStack *stack, GBytes *description);
void python_stack_clear(PythonStack *stack);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PythonStack, python_stack_clear)
