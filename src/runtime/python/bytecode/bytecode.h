/* What a code object's instructions say: how deep the value stack is at each, and its loops. */
#pragma once

#include "pausesample/base.h"

/* Specialized and instrumented forms count as the plain instruction. */
typedef enum {
    OP_UNKNOWN,
    OP_PLAIN,
    OP_PREFIX,
    OP_NOTHING,
    OP_HIDDEN_BY_LINE,
    OP_END,
    OP_JUMP,
    OP_BRANCH,
    OP_TRY,
    OP_WITH,
    OP_BEGIN_FINALLY,
    OP_END_FINALLY,
    OP_ITERATE,
    OP_SAVE_LOCAL,
    OP_SWAP,
    OP_FOR,
    OP_ASYNC_FOR,
    OP_SEND,
    OP_GLOBAL,
    OP_NAME,
    OP_CALL,
    OP_CALL_WITH_NAMES,
    OP_NAMES,
    OP_OPERATOR, /* its argument says which of the next ones it is */
    OP_CONTAINS,
    OP_ADD,
    OP_ADD_IN_PLACE,
    OP_SUBSCRIPT,
    OP_SLICE,
    OP_DELETE_ITEM,
} OpRole;

enum { NOWHERE = -1 };

/* With its prefixes and inline caches. Others are named by their index, or NOWHERE. */
typedef struct {
    int offset, line;
    int argument;
    int target, handler;
    int effect, effect_on_jump;
    int depth;      /* of the value stack before it; NOWHERE if it is never reached */
    int kept_depth; /* what an exception here leaves of the stack */
    int loop;       /* the innermost */
    OpRole role;
    bool depth_varies;
} PythonOp;

/* The instructions from which `header` can come again. What follows a decision to leave is not
 * among them, since it runs once. */
typedef struct {
    int header, outer;
    int line, last_line;
    bool endless;
    int counts_with; /* in `for x in NAME(y)`, the index of NAME among the code's names */
} PythonLoop;

typedef struct {
    PythonOp *instructions;
    int count;
    GArray *loops; /* of PythonLoop */
} Bytecode;

/* A code object's parts, as the target has them. */
typedef struct {
    unsigned minor;
    int first_line;
    Cursor code, lines, handlers;
    Cursor hidden; /* a line tracer's table of the opcodes that it has replaced */
} BytecodeParts;

/* Never NULL. It has no instructions unless all of them make sense. */
Bytecode *bytecode_read(const BytecodeParts *parts);
void bytecode_free(Bytecode *bytecode);

/* The instruction that holds this byte, or NULL. */
const PythonOp *bytecode_at(const Bytecode *bytecode, int64_t offset);

/* NULL for NOWHERE. */
static inline const PythonLoop *bytecode_loop(const Bytecode *bytecode, int index)
{
    return index == NOWHERE ? NULL : &g_array_index(bytecode->loops, PythonLoop, index);
}

static inline bool falls_through(const PythonOp *instruction)
{
    return instruction->role != OP_END && instruction->role != OP_JUMP;
}

/* The last step of bytecode_read. */
void bytecode_find_loops(Bytecode *bytecode, unsigned minor);
