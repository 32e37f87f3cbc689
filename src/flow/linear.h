/* Follows registers and stack slots through a function or one loop of it, as far as each is some
 * earlier value plus a constant. */
#pragma once

#include "graph.h"

/* The variables are the registers, and then the stack slots that loops read. */
enum { MAX_SLOTS = 31, VARIABLE_COUNT = MAX_REGISTERS + MAX_SLOTS };

/* Symbols below VARIABLE_COUNT are what that variable held at the start. */
enum {
    SYMBOL_ZERO = VARIABLE_COUNT,
    SYMBOL_BIAS,
    SYMBOL_STACK,  /* the stack pointer at the function's entry */
    SYMBOL_RESULT, /* of the first instruction, and so on */
};

/* Its low `width` bytes are those of symbol + offset. All zeros if it is unknown. */
typedef struct {
    int64_t offset;
    uint32_t symbol, width;
} Linear;

/* The loop goes on while `left` and `right` meet the condition. */
typedef struct {
    Linear left, right;
    BranchCondition condition; /* 0 if there is no test */
    enum { TEST_AT_TOP, TEST_IN_MIDDLE, TEST_AT_BOTTOM } place;
} ExitTest;

typedef struct {
    Linear variables[VARIABLE_COUNT];
    ExitTest test; /* passed on every way here */
    bool reached;
    bool worked; /* on some way here, it has done more than count */
} LinearState;

typedef struct {
    const FlowGraph *graph;
    struct {
        int64_t offset; /* from SYMBOL_STACK */
        unsigned size;
    } slots[MAX_SLOTS];
    unsigned slot_count;
    int64_t exposed; /* other code may know the address of what lies here and above */
} StackLayout;

/* What one pass does to each variable. Unknown unless it adds `offset` to the variable itself. */
typedef struct {
    Linear of[VARIABLE_COUNT];
} PassEffects;

typedef struct {
    StackLayout *layout;
    const CodeLoop *loop;       /* NULL for the whole function */
    const PassEffects *effects; /* if not NULL, tests of the counters are followed too */
    LinearState *states;        /* at the start of each block */
    LinearState again;          /* on coming back to the loop's header */
} LinearRun;

static inline int64_t wrap_to(uint64_t number, unsigned width)
{
    return width == sizeof(int32_t) ? (int32_t)number : (int64_t)number;
}

/* The state at the function's entry, or with `before` at a loop's header. */
LinearState linear_start(const LinearState *before);
/* Sets `states`, which the caller frees, and `again`. */
void linear_solve(LinearRun *run, const LinearState *start);
/* The state after the instructions of `block` that come before `end`. */
LinearState linear_state_at(const LinearRun *run, const BasicBlock *block, const Decoded *end);
/* Keeps what holds in both. Returns whether `state` has changed. */
bool linear_meet(LinearState *state, const LinearState *other);
/* How much one pass adds to the test's `left` minus its `right`; 0 if that is not known. */
int64_t exit_test_step(const ExitTest *test, const PassEffects *effects);
