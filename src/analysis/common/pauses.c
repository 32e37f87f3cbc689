#include "common.h"

const Sample *thread_in_pause(const Pause *pause, const Process *process, int tid)
{
    for (unsigned s = 0; tid && s < pause->sample_count; s++)
        if (pause->samples[s].tid == tid && pause->samples[s].process == process &&
            !pause->samples[s].tasks)
            return &pause->samples[s];
    return NULL;
}

const Sample *sample_holder(const Pause *pause, const Sample *waiter)
{
    if (!waiter->call || waiter->call->for_gil)
        return NULL;
    return thread_in_pause(pause, waiter->process, waiter->holder);
}

const Sample *first_waiter(const Pause *pause, const Sample *holder)
{
    for (const Sample *other = pause->samples; other < pause->samples + pause->sample_count;
         other++)
        if (other != holder && other->holder == holder->tid && other->stack->depth > 0 &&
            sample_holder(pause, other) == holder)
            return other;
    return NULL;
}
