/* Who holds the mutex that a thread waits for, and cycles of such waits. */
#include "visits.h"

#include <string.h>

enum { TELLING_FRAMES = 8 };

static int compare_holders(gconstpointer a, gconstpointer b)
{
    return (int)((const Holder *)b)->pauses - (int)((const Holder *)a)->pauses;
}

static void add_holder(const Paths *paths, GArray *holders, const Sample *sample, unsigned pause)
{
    const Path *path = sample->stack->depth ? path_of(paths, sample) : NULL;
    const Location *location = path ? &telling_site(path)->location : NULL;
    const Location *library = path && path->library.site ? &path->library.site->location : NULL;
    unsigned i = 0;
    while (i < holders->len && g_array_index(holders, Holder, i).location != location)
        i++;
    if (i == holders->len)
        g_array_append_vals(
            holders, &(Holder){.location = location, .library = library, .sample = sample}, 1);
    Holder *holder = &g_array_index(holders, Holder, i);
    if (pause < holder->next_pause)
        return;
    holder->next_pause = pause + 1;
    holder->pauses++;
    holder->waiting += sample->state == THREAD_WAITING;
    holder->several_threads |= sample->tid != holder->sample->tid;
    if (library != holder->library)
        holder->library = NULL;
    call_summary_add(&holder->call, sample->call);
}

static void add_waiters(Finding *finding, const Pause *pause, const Sample *holder)
{
    unsigned waiters = 0;
    for (const Sample *other = pause->samples; other < pause->samples + pause->sample_count;
         other++) {
        if (other->holder != holder->tid || other == holder ||
            sample_holder(pause, other) != holder)
            continue;
        waiters++;
        call_summary_add(&finding->blocks.locks, other->call);
    }
    finding->blocks.samples += waiters > 0;
    finding->blocks.most_waiters = MAX(finding->blocks.most_waiters, waiters);
}

/* Threads are read one after another, so the holder may be back in the queue by then. */
static bool has_passed_it_on(const Sample *holder, const Sample *waiter)
{
    return holder != waiter && holder->call == waiter->call && waiter->call->on;
}

void locks_explain(const Paths *paths, Finding *finding, const GArray *visits)
{
    for (unsigned v = 0; paths->threads->has_holders && v < visits->len; v++) {
        const Observation *observation = g_array_index(visits, Visit, v).observation;
        const Pause *pause = recording_pause(paths->recording, observation->pause);
        const Sample *holder = sample_holder(pause, observation->sample);
        if (holder && !has_passed_it_on(holder, observation->sample))
            add_holder(paths, finding->holders, holder, observation->pause);
        add_waiters(finding, pause, observation->sample);
    }
    g_array_sort(finding->holders, compare_holders);
}

/* ---- Deadlocks ---- */

static bool gives_up_in_time(const Stack *stack)
{
    static const char *const TIMED[] = {"timedlock", "clocklock", NULL};
    for (unsigned i = 0; i < MIN(stack->depth, TELLING_FRAMES); i++)
        if (contains_any(stack->frames[i]->location->function, TIMED))
            return true;
    return false;
}

/* Whether the thread is in a cycle of waits in which it has the lowest id. */
static bool leads_cycle(const Pause *pause, const Sample *first)
{
    const Sample *sample = first;
    for (unsigned steps = 0; steps < pause->sample_count; steps++) {
        if (sample->stack->depth == 0 || gives_up_in_time(sample->stack))
            return false;
        sample = sample_holder(pause, sample);
        if (!sample || sample->tid <= first->tid)
            return sample == first;
    }
    return false;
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

/* `first` leads a cycle in the last pause that saw it. Follows that cycle back in time. */
static void add_deadlock(const Paths *paths, GArray *deadlocks, const Sample *first,
                         unsigned last_pause)
{
    const Pause *pause = recording_pause(paths->recording, last_pause);
    Deadlock deadlock = {g_array_new(FALSE, FALSE, sizeof(BlockedThread)), last_pause, last_pause};
    const Sample *sample = first;
    do {
        const Path *path = path_of(paths, sample);
        const Site *site = telling_site(path);
        bool has_caller = site == path->links[0].site && path->length > 1;
        BlockedThread stuck = {sample, &site->location,
                               has_caller ? &path->links[1].site->location : NULL};
        g_array_append_val(deadlock.threads, stuck);
        sample = sample_holder(pause, sample);
    } while (sample != first);
    while (deadlock.first_pause > 0 &&
           stands_still(&deadlock, recording_pause(paths->recording, deadlock.first_pause - 1)))
        deadlock.first_pause--;
    if (deadlock.first_pause < last_pause)
        g_array_append_val(deadlocks, deadlock);
    else
        deadlock_clear(&deadlock);
}

/* A cycle from which a thread was later seen to escape is no deadlock. */
GArray *deadlocks_find(const Paths *paths)
{
    GArray *deadlocks = array_new(sizeof(Deadlock), deadlock_clear);
    g_autoptr(GHashTable) seen_later = key_table_new(g_free);
    for (unsigned p = paths->recording->pauses->len; paths->threads->has_holders && p-- > 0;) {
        const Pause *pause = recording_pause(paths->recording, p);
        for (unsigned s = 0; s < pause->sample_count; s++) {
            const Sample *sample = &pause->samples[s];
            bool is_last = false;
            if (sample->stack->depth > 0)
                key_table_get(seen_later, (Key){{sample->process, GINT_TO_POINTER(sample->tid)}},
                              sizeof(Key), &is_last);
            if (is_last && sample->holder && leads_cycle(pause, sample))
                add_deadlock(paths, deadlocks, sample, p);
        }
    }
    return deadlocks;
}

/* A thread that waits for a lock held inside the cycle is as stuck as those in it. */
bool is_deadlocked(const GArray *deadlocks, const Observation *observation)
{
    for (unsigned d = 0; d < deadlocks->len; d++) {
        const Deadlock *deadlock = &g_array_index(deadlocks, Deadlock, d);
        for (unsigned i = 0; i < deadlock->threads->len; i++) {
            const Sample *stuck = g_array_index(deadlock->threads, BlockedThread, i).sample;
            if (stuck->process == observation->sample->process &&
                stuck->tid == observation->sample->holder &&
                observation->pause >= deadlock->first_pause)
                return true;
        }
    }
    return false;
}
