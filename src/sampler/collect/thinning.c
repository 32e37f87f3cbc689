#include "thinning.h"

#include <math.h>

struct Thinner {
    Recording *recording;
    GRand *random;
    GHashTable *wakeups; /* tid -> count: of dropped pauses, for the thread's next sample */
};

Thinner *thinner_new(Recording *recording, uint32_t seed)
{
    Thinner *thinner = g_new(Thinner, 1);
    /* Not the schedule's own numbers, or what is kept would depend on where in its slice it is. */
    *thinner = (Thinner){recording, g_rand_new_with_seed(~seed), g_hash_table_new(NULL, NULL)};
    return thinner;
}

void thinner_free(Thinner *thinner)
{
    g_rand_free(thinner->random);
    g_hash_table_unref(thinner->wakeups);
    g_free(thinner);
}

static void inherit_wakeups(Thinner *thinner, const Pause *pause)
{
    for (Sample *sample = pause->samples; sample < pause->samples + pause->sample_count; sample++)
        sample->wakeups += sample->tasks ? 0
                                         : GPOINTER_TO_UINT(g_hash_table_lookup(
                                               thinner->wakeups, GINT_TO_POINTER(sample->tid)));
    g_hash_table_remove_all(thinner->wakeups);
}

static void drop(Thinner *thinner, const Pause *pause)
{
    for (Sample *sample = pause->samples; sample < pause->samples + pause->sample_count; sample++)
        if (!sample->tasks)
            g_hash_table_insert(thinner->wakeups, GINT_TO_POINTER(sample->tid),
                                GUINT_TO_POINTER(sample->wakeups));
    g_free(pause->samples);
}

static void keep_only(Thinner *thinner, const bool *keep)
{
    GArray *pauses = thinner->recording->pauses;
    Pause *all = (Pause *)pauses->data;
    unsigned kept = 0;
    g_hash_table_remove_all(thinner->wakeups);
    for (unsigned i = 0; i < pauses->len; i++) {
        Pause pause = all[i];
        all[i] = (Pause){0};
        inherit_wakeups(thinner, &pause);
        if (keep[i])
            all[kept++] = pause;
        else
            drop(thinner, &pause);
    }
    g_array_set_size(pauses, kept);
}

/* With --event, the number of events takes the place of time. */
static double time_of(const Recording *recording, unsigned index)
{
    const Pause *pause = recording_pause(recording, index);
    return recording->event ? (double)pause->events : pause->time;
}

static double length_of(const Recording *recording)
{
    return recording->event ? (double)recording->events : recording->seconds;
}

/* Systematic sampling with a random offset. It steps through time, not through the pauses: each
 * stands for the time halfway to its neighbours, so a stretch in which the helper was late keeps
 * its weight. What a gap is owed goes to the pauses just after it. */
static void choose(Thinner *thinner, unsigned wanted, double end, bool *keep)
{
    const Recording *recording = thinner->recording;
    unsigned count = recording->pauses->len, kept = 0;
    double offset = g_rand_double(thinner->random);
    for (unsigned i = 0; i < count; i++) {
        double time = time_of(recording, i);
        double until = i + 1 < count ? (time + time_of(recording, i + 1)) / 2 : end;
        keep[i] =
            kept < wanted && ((kept + offset) * end / wanted < until || wanted - kept == count - i);
        kept += keep[i];
    }
}

/* The most by which any stretch of the run has more or fewer of the chosen pauses than its due. */
static double unevenness(const Recording *recording, const bool *keep, unsigned wanted)
{
    double most = 0, least = 0;
    for (unsigned i = 0, kept = 0; i < recording->pauses->len; i++) {
        if (!keep[i])
            continue;
        double surplus = kept++ - wanted * time_of(recording, i) / length_of(recording);
        least = MIN(least, surplus);
        most = MAX(most, surplus + 1);
    }
    return most - least;
}

/* Well inside the 90% range of a large share, and beyond what the random moments cause alone. */
static double tolerated_unevenness(unsigned pauses)
{
    return MAX(6, 0.6 * sqrt(pauses));
}

void thinner_step(Thinner *thinner)
{
    const Recording *recording = thinner->recording;
    unsigned count = recording->pauses->len;
    const Pause *last = recording_pause(recording, count - 1);
    inherit_wakeups(thinner, last);
    if (count < 2 * recording->pauses_wanted)
        return;
    g_autofree bool *keep = g_new(bool, count);
    choose(thinner, recording->pauses_wanted,
           time_of(recording, count - 1) + time_of(recording, count - 1) / count, keep);
    keep_only(thinner, keep);
}

void thinner_finish(Thinner *thinner)
{
    Recording *recording = thinner->recording;
    unsigned count = recording->pauses->len, most = MIN(count, recording->pauses_wanted);
    g_autofree bool *keep = g_new(bool, count);
    unsigned wanted = most;
    for (;; wanted -= 1 + wanted / 32) {
        choose(thinner, wanted, length_of(recording), keep);
        if (unevenness(recording, keep, wanted) <= tolerated_unevenness(wanted))
            break;
    }
    keep_only(thinner, keep);
    if (wanted < most)
        recording_add_note(recording,
                           "Pauses could not keep up in part of the run. Only %u are kept, so "
                           "that this part weighs as much as the rest.",
                           wanted);
}
