#include "policy.h"

static ReadMethod choose_for_runnable(const ThreadCondition *thread)
{
    bool forbidden = thread->no_stop || thread->cuts_transfers;
    /* The other risks need a coincidence within microseconds, which is no reason to see nothing. */
    if (!thread->perf_allowed)
        return forbidden ? READ_NOT_AT_ALL : READ_IN_STOP;
    if (thread->crowded)
        return READ_BY_PERF_LATER;
    return forbidden || thread->diverts_signals || thread->reuses_remainder || thread->beyond_repair
               ? READ_BY_PERF
               : READ_IN_STOP;
}

ReadMethod policy_choose(const ThreadCondition *thread)
{
    switch (thread->state) {
    case TASK_RUNNABLE:
        return choose_for_runnable(thread);
    case TASK_SUSPENDED:
        return thread->no_stop ? READ_THROUGH_PROC : READ_IN_STOP;
    case TASK_SLEEPING:
        /* In a crowd, a sleeper that we wake has to queue for a CPU like the rest. */
        if (thread->sleep_restarts && !thread->no_stop && !thread->cuts_transfers &&
            !thread->diverts_signals && !thread->crowded)
            return READ_IN_STOP;
        break;
    case TASK_UNINTERRUPTIBLE:
        break;
    }
    return READ_THROUGH_PROC;
}
