/* Keeps both of our processes off the CPUs on which the target runs, if any other is free. A thread
 * that we release would otherwise often find its CPU taken by us, and stand still for
 * milliseconds. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    cpu_set_t allowed; /* as we were started */
    cpu_set_t busy;    /* seen since the last move */
    cpu_set_t used;    /* seen at all */
    pid_t front;
    bool may_hurry, outranks;
} Placement;

void placement_init(Placement *placement);
void placement_note_busy(Placement *placement, int cpu);

/* Moves the calling thread, which must be the helper's, and the front process. */
void placement_move(Placement *placement);

/* Among dozens of busy threads we would get a few percent of a CPU, and a run would take many times
 * its duration. If we may, this gets the same work done sooner. */
void placement_outrank(Placement *placement, bool with_front);

/* Around a stop: if we may, and are scheduled like anyone else, lets no ordinary task take our CPU
 * while a thread waits for us. */
void placement_hurry(Placement *placement, bool hurry);
