#include "follow.h"

/* A process at the end of a pipe only keeps pace with the one that works. */
static void excuse_pipe_waits(const Pause *pause, uint8_t *roles)
{
    for (unsigned s = 0; s < pause->sample_count; s++) {
        const Sample *sample = &pause->samples[s];
        if (roles[s] != ROLE_WORKING || !waits_on_pipe(sample) || folded_of(sample)->labels.imports)
            continue;
        for (unsigned other = 0; other < pause->sample_count; other++)
            if (pause->samples[other].process != sample->process && roles[other] != ROLE_LEFT_OUT &&
                !waits_on_pipe(&pause->samples[other]) &&
                wait_of(&pause->samples[other]) != WAIT_PEER)
                roles[s] = ROLE_IDLE;
    }
}

/* Whatever a thread waits for while others wait for its mutex, it holds them up. */
static void count_holders(Threads *threads, const Pause *pause, uint8_t *roles)
{
    for (unsigned s = 0; s < pause->sample_count; s++) {
        const Sample *holder = sample_holder(pause, &pause->samples[s]);
        if (!holder)
            continue;
        threads->has_holders = true;
        uint8_t *role = &roles[holder - pause->samples];
        if (*role == ROLE_IDLE || *role == ROLE_POLLING)
            *role = ROLE_WORKING;
    }
}

/* How likely a wait is to be the one that the others are waiting for. */
static unsigned rank_of_wait(const Sample *sample)
{
    static const unsigned RANKS[] = {[WAIT_SLEEP] = 5, [WAIT_INPUT] = 4, [WAIT_TIMED] = 3,
                                     [WAIT_POLL] = 3,  [WAIT_PEER] = 1,  [WAIT_LOCK] = 0};
    if (sample->tasks && sample->task_wait == TASK_IDLE)
        return 2;
    if (sample->event_loop == EVENT_LOOP_WAITS && sample->service == SERVICE_NONE)
        return 1;
    return waits_on_pipe(sample) ? 2 : RANKS[wait_of(sample)];
}

/* In a run that was followed to its end, a moment in which all wait is time spent too. */
static void count_awaited(const Threads *threads, const Pause *pause, uint8_t *roles)
{
    const Sample *best = NULL;
    for (unsigned s = 0; s < pause->sample_count; s++) {
        const Sample *sample = &pause->samples[s];
        if (roles[s] == ROLE_LEFT_OUT || (roles[s] == ROLE_IDLE && folded_of(sample)->labels.idle))
            continue;
        if (roles[s] != ROLE_IDLE || rank_of_wait(sample) == 0)
            return;
        /* Between equals, the younger process: the older one has probably started it. */
        if (!best || rank_of_wait(sample) > rank_of_wait(best) ||
            (rank_of_wait(sample) == rank_of_wait(best) && sample->process != best->process &&
             thread_of(threads, sample)->first_time >= thread_of(threads, best)->first_time))
            best = sample;
    }
    if (best)
        roles[best - pause->samples] = ROLE_WORKING;
}

/* A child that its parent keeps waiting is the effect. The parent's wait is the cause. */
static void count_standoffs(const Pause *pause, uint8_t *roles)
{
    for (unsigned s = 0; s < pause->sample_count; s++) {
        WaitEnd end = wait_end(&pause->samples[s]);
        if (!peer_is_stuck(end.state) || roles[s] == ROLE_LEFT_OUT || roles[s] == ROLE_MISSED)
            continue;
        roles[s] = ROLE_WORKING;
        for (unsigned other = 0; other < pause->sample_count; other++)
            if (pause->samples[other].process->pid == end.pid && roles[other] == ROLE_WORKING &&
                waits_on_pipe(&pause->samples[other]))
                roles[other] = ROLE_IDLE;
    }
}

/* A client waits and nobody listens to it, so some thread is busy with it. If none seems to be, it
 * is one that sleeps or reads, or else the only one. The samples are those of one process. */
static void count_neglect(const Sample *samples, unsigned count, uint8_t *roles)
{
    for (unsigned s = 0; s < count; s++)
        if (roles[s] == ROLE_WORKING || roles[s] == ROLE_LOCKED)
            return;
    for (unsigned s = 0; s < count; s++) {
        Wait wait = wait_of(&samples[s]);
        if (roles[s] == ROLE_IDLE && samples[s].service == SERVICE_NEGLECTS && !samples[s].tasks &&
            wait_end(&samples[s]).need != NEED_WORK &&
            (count == 1 || wait == WAIT_SLEEP || wait == WAIT_INPUT))
            roles[s] = ROLE_WORKING;
    }
}

void follow_waits(Threads *threads, const Pause *pause, uint8_t *roles)
{
    tasks_assign_roles(pause, roles);
    for (unsigned first = 0, end = 0; first < pause->sample_count; first = end) {
        while (end < pause->sample_count &&
               pause->samples[end].process == pause->samples[first].process)
            end++;
        count_neglect(pause->samples + first, end - first, roles + first);
    }
    excuse_pipe_waits(pause, roles);
    count_standoffs(pause, roles);
    count_holders(threads, pause, roles);
    if (threads->recording->whole_command)
        count_awaited(threads, pause, roles);
}
