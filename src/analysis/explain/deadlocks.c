/* Threads that will never go on: cycles of waits, and processes in which nobody is left to act. */
#include "visits.h"

enum { TELLING_FRAMES = 8 };

static bool gives_up_in_time(const Stack *stack)
{
    static const char *const TIMED[] = {"timedlock",  "clocklock", "lock_timed",
                                        "lock_clock", "parkNanos", NULL};
    for (unsigned i = 0; i < MIN(stack->depth, TELLING_FRAMES); i++)
        if (contains_any(stack->frames[i]->location->function, TIMED))
            return true;
    return false;
}

/* The thread with the lowest id in the cycle that `member` is in; NULL if one of them may go on. */
static const Sample *leader_of_cycle(const Pause *pause, const Sample *member)
{
    const Sample *leader = member, *sample = member;
    do {
        if (sample->stack->depth == 0 || gives_up_in_time(sample->stack))
            return NULL;
        leader = sample->tid < leader->tid ? sample : leader;
        sample = sample_holder(pause, sample);
    } while (sample != member);
    return leader;
}

/* For each sample, whether it leads a cycle of waits. No wait is followed more than twice. */
static bool *find_leaders(const Pause *pause)
{
    bool *leads = g_new0(bool, pause->sample_count + 1);
    g_autofree const Sample **reached_from = g_new0(const Sample *, pause->sample_count + 1);
    for (const Sample *first = pause->samples; first < pause->samples + pause->sample_count;
         first++) {
        const Sample *sample = first;
        for (; sample && !reached_from[sample - pause->samples];
             sample = sample_holder(pause, sample))
            reached_from[sample - pause->samples] = first;
        bool closes = sample && reached_from[sample - pause->samples] == first;
        const Sample *leader = closes ? leader_of_cycle(pause, sample) : NULL;
        if (leader)
            leads[leader - pause->samples] = true;
    }
    return leads;
}

static bool stands_still(const Deadlock *deadlock, const Pause *pause)
{
    for (unsigned i = 0; i < deadlock->threads->len; i++) {
        const Sample *last = g_array_index(deadlock->threads, BlockedThread, i).sample;
        const Sample *now = thread_in_pause(pause, last->process, last->tid);
        if (!now || now->holder != last->holder || now->call != last->call)
            return false;
    }
    return true;
}

static void deadlock_clear(gpointer deadlock)
{
    g_array_unref(((Deadlock *)deadlock)->threads);
}

static void add_blocked(const Paths *paths, Deadlock *deadlock, const Sample *sample)
{
    const Path *path = path_of(paths, sample);
    const Site *site = telling_site(path);
    bool has_caller = site == path->links[0].site && path->length > 1;
    BlockedThread stuck = {sample, &site->location,
                           has_caller ? &path->links[1].site->location : NULL};
    g_array_append_val(deadlock->threads, stuck);
}

/* `first` leads a cycle in the last pause that saw it. Follows that cycle back in time. A live
 * pause reads one thread after another, so it takes two to be sure. */
static void add_deadlock(const Paths *paths, GArray *deadlocks, const Sample *first,
                         unsigned last_pause)
{
    const Pause *pause = recording_pause(paths->recording, last_pause);
    Deadlock deadlock = {g_array_new(FALSE, FALSE, sizeof(BlockedThread)), last_pause,
                         .last_pause = last_pause};
    const Sample *sample = first;
    do {
        add_blocked(paths, &deadlock, sample);
        sample = sample_holder(pause, sample);
    } while (sample != first);
    while (deadlock.first_pause > 0 &&
           stands_still(&deadlock, recording_pause(paths->recording, deadlock.first_pause - 1)))
        deadlock.first_pause--;
    if (deadlock.first_pause < last_pause || first->process->in_core || first->process->in_dump)
        g_array_append_val(deadlocks, deadlock);
    else
        deadlock_clear(&deadlock);
}

/* How many threads the process has, if all wait for each other with no timeout; otherwise 0. */
static unsigned count_sealed(const Pause *pause, const Process *process, bool *woke)
{
    unsigned count = 0;
    *woke = false;
    for (const Sample *sample = pause->samples; sample < pause->samples + pause->sample_count;
         sample++) {
        if (sample->process != process)
            continue;
        if (sample->state != THREAD_WAITING || !sample->call || !sample->call->sealed ||
            sample->stack->depth == 0)
            return 0;
        *woke |= sample->wakeups > 0;
        count++;
    }
    return count;
}

/* Then the holder's own wait is the thing to explain. */
static bool holder_is_elsewhere(const Pause *pause, const Sample *waiter)
{
    const Sample *holder = sample_holder(pause, waiter);
    return holder && wait_of(holder) != WAIT_LOCK;
}

/* Most locks name no owner. But a lock that is only held for long has a holder who runs, sleeps or
 * waits for the outside world. */
static void add_standstill(const Paths *paths, GArray *deadlocks, const Process *process,
                           unsigned last_pause)
{
    const Recording *recording = paths->recording;
    const Pause *last = recording_pause(recording, last_pause);
    bool woke;
    unsigned count = count_sealed(last, process, &woke), first = last_pause;
    while (count > 0 && !woke && first > 0 &&
           count_sealed(recording_pause(recording, first - 1), process, &woke) == count)
        first--;
    for (unsigned d = 0; d < deadlocks->len; d++)
        if (g_array_index(g_array_index(deadlocks, Deadlock, d).threads, BlockedThread, 0)
                .sample->process == process)
            return;
    if (count == 0 || (first == last_pause && !process->in_core))
        return;
    Deadlock deadlock = {g_array_new(FALSE, FALSE, sizeof(BlockedThread)), first, last_pause,
                         count};
    for (const Sample *sample = last->samples; sample < last->samples + last->sample_count;
         sample++)
        if (sample->process == process && wait_of(sample) == WAIT_LOCK &&
            !holder_is_elsewhere(last, sample))
            add_blocked(paths, &deadlock, sample);
    if (deadlock.threads->len > 0)
        g_array_append_val(deadlocks, deadlock);
    else
        deadlock_clear(&deadlock);
}

static void add_standstills(const Paths *paths, GArray *deadlocks)
{
    g_autoptr(GHashTable) seen_later = g_hash_table_new(NULL, NULL);
    for (unsigned p = paths->recording->pauses->len; p-- > 0;) {
        const Pause *pause = recording_pause(paths->recording, p);
        for (unsigned s = 0; s < pause->sample_count; s++)
            if (g_hash_table_add(seen_later, (gpointer)pause->samples[s].process))
                add_standstill(paths, deadlocks, pause->samples[s].process, p);
    }
}

/* A cycle from which a thread was later seen to escape is no deadlock. */
GArray *deadlocks_find(const Paths *paths)
{
    GArray *deadlocks = array_new(sizeof(Deadlock), deadlock_clear);
    g_autoptr(GHashTable) seen_later = key_table_new(g_free);
    for (unsigned p = paths->recording->pauses->len; paths->threads->has_holders && p-- > 0;) {
        const Pause *pause = recording_pause(paths->recording, p);
        g_autofree bool *leads = find_leaders(pause);
        for (unsigned s = 0; s < pause->sample_count; s++) {
            const Sample *sample = &pause->samples[s];
            bool is_last = false;
            if (sample->stack->depth > 0)
                key_table_get(seen_later, (Key){{sample->process, GINT_TO_POINTER(sample->tid)}},
                              sizeof(Key), &is_last);
            if (is_last && leads[s])
                add_deadlock(paths, deadlocks, sample, p);
        }
    }
    add_standstills(paths, deadlocks);
    return deadlocks;
}

/* A thread that waits for a lock held inside the cycle is as stuck as those in it. */
const Deadlock *deadlock_of(const GArray *deadlocks, const Observation *observation)
{
    for (unsigned d = 0; d < deadlocks->len; d++) {
        const Deadlock *deadlock = &g_array_index(deadlocks, Deadlock, d);
        for (unsigned i = 0; i < deadlock->threads->len; i++) {
            const Sample *stuck = g_array_index(deadlock->threads, BlockedThread, i).sample;
            if (stuck->process == observation->sample->process &&
                stuck->tid == (deadlock->stuck_threads ? observation->sample->tid
                                                       : observation->sample->holder) &&
                observation->pause >= deadlock->first_pause)
                return deadlock;
        }
    }
    return NULL;
}
