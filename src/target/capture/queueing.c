#include "queueing.h"

enum { RECURRING = 3 };

void cpu_waits_add(CpuWaits *waits, int64_t waited_ns)
{
    waits->total_ns += waited_ns;
    waits->longest_ns = MAX(waits->longest_ns, waited_ns);
}

void cpu_waits_end_pause(CpuWaits *waits, int64_t patience_ns)
{
    *waits = (CpuWaits){.slow_pauses = waits->total_ns > patience_ns ? waits->slow_pauses + 1 : 0};
}

bool cpu_waits_are_long(const CpuWaits *waits, int64_t patience_ns)
{
    return waits->total_ns > patience_ns && (waits->slow_pauses + 1 >= RECURRING ||
                                             waits->total_ns >= RECURRING * waits->longest_ns);
}

void turn_waits_note(TurnWaits *waits, const Schedstat *now, uint64_t turns, int64_t waited_ns,
                     int64_t patience_ns)
{
    if (waits->judged.runs == 0)
        turns = now->runs;
    int64_t queued_ns = (int64_t)(now->queued_ns - waits->judged.queued_ns);
    int64_t ran_ns = (int64_t)(now->cpu_ns - waits->judged.cpu_ns);
    if (turns > 0 && queued_ns / (int64_t)turns > patience_ns)
        waits->long_turns += turns;
    else if (waited_ns > patience_ns)
        waits->long_turns++;
    else if (turns > 0 || ran_ns > patience_ns)
        waits->long_turns = 0;
    else
        return;
    waits->judged = *now;
}

bool turn_waits_are_long(const TurnWaits *waits)
{
    return waits->long_turns >= RECURRING;
}
