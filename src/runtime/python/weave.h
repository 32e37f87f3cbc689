/* A thread's Python frames on their way to the front process, and into its native stack. */
#pragma once

#include "runtime/trail.h"

/* In a description its texts, arguments and loops follow it, and `frame` is NULL. */
typedef struct {
    const Frame *frame;
    uint64_t address;
    /* An address in the C frame of the evaluation loop that runs it; 0 before 3.11, where each
     * has a loop of its own. */
    uint64_t anchor;
    uint64_t arg_count;
    unsigned module; /* an index into the stack's modules */
    unsigned chain;  /* a thread has a chain of frames in each interpreter that it has entered */
    int line, first_line, last_line;
    int loop_count;
    const Loop *scan; /* it counts only if the frame is seen to be in a native call */
} PythonFrame;

/* A file that holds an interpreter. */
typedef struct {
    const char *path; /* interned */
    const char *version;
    const char *problem; /* a sentence on why its frames cannot be read at all, or NULL */
} PythonModule;

typedef struct {
    bool half_built;
    GArray *modules; /* of PythonModule */
    GArray *frames;  /* of PythonFrame: by module, then by chain, then innermost first */
} PythonStack;

typedef struct {
    const PythonFrame *frame;
    unsigned group; /* it goes just inside of this one */
    uint64_t rank;  /* orders the chains beyond the end of a native stack that is cut */
} PythonPlace;

/* Fills the stack's empty arrays. */
void python_stack_read(PythonStack *stack, Weave *weave, Cursor description);

/* Gives PythonPlaces, innermost first. Sets *lost if loops run frames that were not found. */
GArray *python_places(const PythonStack *python, const Weave *weave, bool *lost);

void cython_weave(Weave *weave);

void python_weave(Weave *weave, Cursor description);
