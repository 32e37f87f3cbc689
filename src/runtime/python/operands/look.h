/* Looking at objects in the pause. What has not been fetched yet reads as unknown and is asked for,
 * so the same plain code runs again after each round, until it asks for nothing more. */
#pragma once

#include "runtime/python/state.h"

/* `type` is "" if the object is unknown, has been freed, or is of a class written in Python. */
typedef struct {
    uint64_t address;
    const char *type;
    const Fetch *bytes;
    bool shared; /* more than one reference leads to it */
    uint64_t references;
} PythonObject;

/* A reference may have flags in it. */
PythonObject look_at(CPython *runtime, uint64_t reference);

/* Counts words from the end of the header that all objects have. */
uint64_t object_word(const CPython *runtime, const PythonObject *object, unsigned index);
PythonObject look_at_member(CPython *runtime, const PythonObject *object, unsigned index);
PythonObject look_at_item(CPython *runtime, uint64_t tuple, unsigned index);

/* Whether its type is among `names`, each of which stands between spaces. */
bool object_is(const PythonObject *object, const char *names);

/* A slot of the frame's value stack, below the depth at its instruction. */
uint64_t stack_slot(CPython *runtime, const CopiedFrame *frame, int index);

/* A function or method that is written in C; `name` is "" for anything else. */
typedef struct {
    const char *name;
    PythonObject self;             /* its module, for a function */
    int arguments, argument_count; /* slots */
} BuiltinCall;

/* What the slots from `first` up to `end` would call. */
BuiltinCall look_at_call(CPython *runtime, const CopiedFrame *frame, int first, int end);

/* The first slot that the frame's instruction uses up, if it leaves one result. */
static inline int first_operand(const PythonOp *at)
{
    return at->depth + at->effect - 1;
}

static inline bool is_call(const PythonOp *at)
{
    return at->role == OP_CALL || at->role == OP_CALL_WITH_NAMES;
}

/* ---- sizes.c ---- */

bool int_value(const CPython *runtime, const PythonObject *object, int64_t *value);
/* Of going through a container or an iterator. */
Progress progress_through(CPython *runtime, const PythonObject *object);
Progress progress_of_loop(CPython *runtime, const CopiedFrame *frame, const PythonLoop *loop);

/* ---- scans.c ---- */

/* Sets the frame's `scan` and `scanned`. */
void find_scan(CPython *runtime, CopiedFrame *frame);

/* ---- locks.c ---- */

void find_locks(CPython *runtime, LockUser *user, unsigned frame_count, bool waits);
