#include "placement.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

void placement_init(Placement *placement)
{
    *placement = (Placement){.front = getpid(), .may_hurry = sched_getscheduler(0) == SCHED_OTHER};
    sched_getaffinity(0, sizeof placement->allowed, &placement->allowed);
}

void placement_note_busy(Placement *placement, int cpu)
{
    CPU_SET(cpu, &placement->busy);
    CPU_SET(cpu, &placement->used);
}

void placement_move(Placement *placement)
{
    cpu_set_t free, current;
    if (CPU_COUNT(&placement->busy) == 0)
        return;
    CPU_AND(&free, &placement->allowed, &placement->busy);
    CPU_XOR(&free, &placement->allowed, &free);
    CPU_ZERO(&placement->busy);
    if (CPU_COUNT(&free) == 0)
        free = placement->allowed;
    if (sched_getaffinity(0, sizeof current, &current) != 0 || CPU_EQUAL(&free, &current))
        return;
    if (getppid() == placement->front)
        sched_setaffinity(placement->front, sizeof free, &free);
    sched_setaffinity(0, sizeof free, &free);
}

void placement_outrank(Placement *placement, bool with_front)
{
    enum { NICENESS = -20 };
    if (placement->outranks || !placement->may_hurry || getpriority(PRIO_PROCESS, 0) > 0)
        return;
    placement->outranks = true;
    setpriority(PRIO_PROCESS, 0, NICENESS);
    if (with_front && getppid() == placement->front)
        setpriority(PRIO_PROCESS, placement->front, NICENESS);
}

void placement_hurry(Placement *placement, bool hurry)
{
    struct sched_param lowest = {.sched_priority = hurry};
    if (!placement->may_hurry)
        return;
    placement->may_hurry = sched_setscheduler(0, hurry ? SCHED_FIFO : SCHED_OTHER, &lowest) == 0;
    if (!hurry)
        prctl(PR_SET_TIMERSLACK, 1); /* changing the policy has reset it */
}
