/* Counting the calls of a function in running processes, with hardware breakpoints. */
#pragma once

#include "pausesample/snapshot.h"

typedef struct Counter Counter;

/* Counts in all of a process's threads, present and future, until it calls exec. */
Counter *counter_new(pid_t pid, uint64_t address, bool forks, GError **error);
void counter_free(Counter *counter);
uint64_t counter_read(const Counter *counter);

/* Tries a breakpoint on ourselves. */
bool counter_measure_cost(double *seconds_per_call, GError **error);

/* Called on another thread, each time a process of a command has mapped code that has not run yet.
 * Returns whether it has seen enough. */
typedef bool OnNewCode(Image *image, void *data);
typedef struct LoadTracer LoadTracer;

/* Takes over the `gate` at which the command waits. */
LoadTracer *load_tracer_start(int gate, OnNewCode *on_new_code, void *data);
/* 0, or the errno with which tracing was refused. The Images' files stay open until it is freed. */
int load_tracer_stop(LoadTracer *tracer);
void load_tracer_free(LoadTracer *tracer);
