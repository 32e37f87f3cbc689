/* How far a loop has got and how far it will go, by the variables that each pass changes by a
 * constant. All counts here are of the machine code's passes. */
#pragma once

#include "linear.h"

#include "pausesample/flow.h"

/* What is known of a loop's counters at one instruction. */
typedef struct LoopCounters LoopCounters;

/* `at` is about to run, or `in_call` is a call that has not returned. NULL if the loop has no
 * counter, or is in a function with too many blocks. Free it with g_free. */
LoopCounters *counters_new(const FlowGraph *graph, const CodeLoop *loop, const Decoded *at,
                           bool in_call);

/* Whether a pass is known to be one iteration of the source. `counters` may be NULL. */
bool loop_is_rolled(const FlowGraph *graph, const CodeLoop *loop, const LoopCounters *counters);

typedef struct {
    uint64_t done, left; /* `left` includes the present pass */
    bool has_done, has_left;
    bool left_is_exact; /* otherwise there may be one more */
} PassCounts;

PassCounts counters_read(const LoopCounters *counters, const LoopFrame *frame, uint64_t bias);
