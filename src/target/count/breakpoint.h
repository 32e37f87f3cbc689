#pragma once

#include "pausesample/counter.h"

#include <linux/perf_event.h>

/* An execute breakpoint in user code, which an exec removes. */
struct perf_event_attr breakpoint_at(uint64_t address);
/* `leader` is the first of its group, or -1. */
int breakpoint_open(const struct perf_event_attr *attr, pid_t tid, int leader);
