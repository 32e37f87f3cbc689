/* Who holds the mutex that a thread waits for. */
#include "visits.h"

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
    unsigned waiters = 0, for_gil = 0;
    for (const Sample *other = pause->samples; other < pause->samples + pause->sample_count;
         other++) {
        bool wants_gil = holder->holds_gil && other->process == holder->process && other->call &&
                         other->call->for_gil;
        if (other == holder ||
            !(wants_gil || (other->holder == holder->tid && sample_holder(pause, other) == holder)))
            continue;
        for_gil += wants_gil;
        waiters++;
        call_summary_add(&finding->blocks.locks, other->call);
    }
    finding->blocks.samples += waiters > 0;
    finding->blocks.for_gil += for_gil * 2 > waiters;
    finding->blocks.most_waiters = MAX(finding->blocks.most_waiters, waiters);
}

/* Threads are read one after another, so the holder may be back in the queue by then. */
static bool has_passed_it_on(const Sample *holder, const Sample *waiter)
{
    return holder != waiter && holder->call == waiter->call && waiter->call->on;
}

void locks_explain(const Paths *paths, Finding *finding, const GArray *visits)
{
    bool contended = paths->threads->has_holders || paths->threads->gil.seen > 0;
    for (unsigned v = 0; contended && v < visits->len; v++) {
        const Observation *observation = g_array_index(visits, Visit, v).observation;
        const Pause *pause = recording_pause(paths->recording, observation->pause);
        const Sample *holder = sample_holder(pause, observation->sample);
        if (holder && !has_passed_it_on(holder, observation->sample))
            add_holder(paths, finding->holders, holder, observation->pause);
        add_waiters(finding, pause, observation->sample);
    }
    g_array_sort(finding->holders, compare_holders);
}
