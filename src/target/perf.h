/* A running thread's registers and stack from perf_event_open, which never stops it. */
#pragma once

#include "pausesample/snapshot.h"

typedef struct Perf Perf;

/* Slow the first time on a machine (milliseconds), so call it outside a pause. */
Perf *perf_new(void);
void perf_free(Perf *perf);

/* 0 if perf may be used, or else the errno of the kernel's refusal. */
int perf_refusal(const Perf *perf);
bool perf_sees_kernel(const Perf *perf);

typedef enum { PERF_TAKEN, PERF_NOT_RUNNING, PERF_IN_KERNEL, PERF_REFUSED } PerfResult;

/* Fills in the registers of facts->tid, and adds its stack to `memory`. */
PerfResult perf_take(Perf *perf, int task_fd, ThreadFacts *facts, Memory *memory);
