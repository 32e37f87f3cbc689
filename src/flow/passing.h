/* Where the arguments of a call still are, by the code on either side of it. */
#pragma once

#include "graph.h"
#include "pausesample/flow.h"

/* In the caller: copies in registers that the callee must keep, and constants. */
void passing_before_call(const FlowGraph *graph, const Decoded *call,
                         ArgumentPlace places[static SYSCALL_ARG_COUNT]);
/* In the callee, while `at` runs: registers that hold an argument on every way there. */
void passing_since_entry(const FlowGraph *graph, const Decoded *at,
                         ArgumentPlace places[static SYSCALL_ARG_COUNT]);
