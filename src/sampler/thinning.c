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

/* `chosen` holds n rising indexes. */
static void keep_only(Thinner *thinner, const unsigned *chosen)
{
    GArray *pauses = thinner->recording->pauses;
    Pause *all = (Pause *)pauses->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < pauses->len; i++) {
        Pause pause = all[i];
        all[i] = (Pause){0};
        inherit_wakeups(thinner, &pause);
        if (kept < thinner->recording->pauses_wanted && chosen[kept] == i)
            all[kept++] = pause;
        else
            drop(thinner, &pause);
    }
    g_array_set_size(pauses, kept);
}

void thinner_step(Thinner *thinner)
{
    const Recording *recording = thinner->recording;
    unsigned wanted = recording->pauses_wanted;
    inherit_wakeups(thinner, recording_pause(recording, recording->pauses->len - 1));
    if (recording->pauses->len < 2 * wanted)
        return;
    g_autofree unsigned *chosen = g_new(unsigned, wanted);
    for (unsigned i = 0; i < wanted; i++)
        chosen[i] = 2 * i + g_rand_boolean(thinner->random);
    keep_only(thinner, chosen);
}

void thinner_finish(Thinner *thinner)
{
    uint64_t held = thinner->recording->pauses->len, wanted = thinner->recording->pauses_wanted;
    if (held <= wanted)
        return;
    g_autofree unsigned *chosen = g_new(unsigned, wanted);
    uint64_t offset = g_rand_int_range(thinner->random, 0, (gint32)held);
    for (uint64_t i = 0; i < wanted; i++)
        chosen[i] = (i * held + offset) / wanted;
    g_hash_table_remove_all(thinner->wakeups);
    keep_only(thinner, chosen);
}
