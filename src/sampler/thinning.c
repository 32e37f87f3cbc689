#include "thinning.h"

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
        sample->wakeups +=
            GPOINTER_TO_UINT(g_hash_table_lookup(thinner->wakeups, GINT_TO_POINTER(sample->tid)));
    g_hash_table_remove_all(thinner->wakeups);
}

static void drop(Thinner *thinner, const Pause *pause)
{
    for (Sample *sample = pause->samples; sample < pause->samples + pause->sample_count; sample++)
        g_hash_table_insert(thinner->wakeups, GINT_TO_POINTER(sample->tid),
                            GUINT_TO_POINTER(sample->wakeups));
    g_free(pause->samples);
}

static void keep_only(Thinner *thinner, const bool *keep)
{
    GArray *pauses = thinner->recording->pauses;
    Pause *all = (Pause *)pauses->data;
    unsigned kept = 0;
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

/* The time that each pause stands for: halfway to either neighbour. */
static double *spans_of(const Recording *recording, double end)
{
    unsigned count = recording->pauses->len;
    double *spans = g_new(double, count), from = 0;
    for (unsigned i = 0; i < count; i++) {
        double time = recording_pause(recording, i)->time;
        double to = i + 1 < count ? (time + recording_pause(recording, i + 1)->time) / 2 : end;
        spans[i] = to - from;
        from = to;
    }
    return spans;
}

/* The step that fits `wanted` times into the spans, if no span counts for more than one step. */
static double step_through(const double *spans, unsigned count, unsigned wanted)
{
    for (double step = G_MAXDOUBLE;;) {
        double short_total = 0;
        unsigned long_count = 0;
        for (unsigned i = 0; i < count; i++) {
            long_count += spans[i] > step;
            short_total += spans[i] > step ? 0 : spans[i];
        }
        if (long_count >= wanted || short_total / (wanted - long_count) >= step)
            return step;
        step = short_total / (wanted - long_count);
    }
}

/* Systematic sampling with a random offset. It steps through time, not through the pauses: those
 * lie further apart wherever the helper was late, and that stretch must not lose its weight. */
static void thin(Thinner *thinner, double end)
{
    unsigned count = thinner->recording->pauses->len, wanted = thinner->recording->pauses_wanted;
    g_autofree double *spans = spans_of(thinner->recording, end);
    g_autofree bool *keep = g_new0(bool, count);
    double step = step_through(spans, count, wanted), ahead = step * g_rand_double(thinner->random);
    for (unsigned i = 0, left = wanted; i < count && left > 0; i++) {
        ahead -= MIN(spans[i], step);
        keep[i] = ahead < 0 || left == count - i; /* rounding must not cost a pause */
        ahead += keep[i] ? step : 0;
        left -= keep[i];
    }
    g_hash_table_remove_all(thinner->wakeups);
    keep_only(thinner, keep);
}

void thinner_step(Thinner *thinner)
{
    const Recording *recording = thinner->recording;
    unsigned count = recording->pauses->len;
    const Pause *last = recording_pause(recording, count - 1);
    inherit_wakeups(thinner, last);
    if (count == 2 * recording->pauses_wanted)
        thin(thinner, last->time + last->time / count / 2);
}

void thinner_finish(Thinner *thinner)
{
    if (thinner->recording->pauses->len > thinner->recording->pauses_wanted)
        thin(thinner, thinner->recording->seconds);
}
