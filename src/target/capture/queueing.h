/* Whether threads queue for CPUs for longer than a pause can wait. A machine that stalls now and
 * then, as virtual ones do, makes single long waits; only waits that recur count. */
#pragma once

#include "target/proc/procfs.h"

/* How long the pauses have waited for threads to get a CPU. */
typedef struct {
    int64_t total_ns, longest_ns; /* in this pause */
    unsigned slow_pauses;         /* in a row, before this one */
} CpuWaits;

void cpu_waits_add(CpuWaits *waits, int64_t waited_ns);
void cpu_waits_end_pause(CpuWaits *waits, int64_t patience_ns);
bool cpu_waits_are_long(const CpuWaits *waits, int64_t patience_ns);

/* How long one thread has waited for its turns. */
typedef struct {
    Schedstat judged;    /* when the last turn was judged */
    uint64_t long_turns; /* in a row */
} TurnWaits;

/* `turns` are those since the last pause that no stop of ours caused. `waited_ns` is how long this
 * pause waited for the thread. */
void turn_waits_note(TurnWaits *waits, const Schedstat *now, uint64_t turns, int64_t waited_ns,
                     int64_t patience_ns);
bool turn_waits_are_long(const TurnWaits *waits);
