/* What the findings leave out: idle threads, missed samples and the ends of cut stacks. */
#include "analysis/state.h"

typedef struct {
    Key key;
    unsigned index;
    PauseCount pauses;
} Place;

static void add_idle(Analysis *analysis, GHashTable *places, GHashTable *placed_threads,
                     const Sample *sample, unsigned pause)
{
    const Site *site = telling_site(path_of(analysis, sample));
    bool added;
    Place *place = key_table_get(places, (Key){{site}}, sizeof *place, &added);
    if (added) {
        IdlePlace first = {.process = sample->process,
                           .location = &site->location,
                           .mine = site->mine,
                           .thread_name = sample->name};
        place->index = analysis->idle->len;
        g_array_append_val(analysis->idle, first);
    }
    IdlePlace *idle = &g_array_index(analysis->idle, IdlePlace, place->index);
    call_summary_add(&idle->call, sample->call);
    pause_count_add(&place->pauses, pause);
    idle->seen = place->pauses.count;
    ThreadSummary *thread = thread_of(analysis, sample);
    idle->threads +=
        thread->counted == 0 && !thread->waited_for_gil && g_hash_table_add(placed_threads, thread);
}

static void add_shortfall(GArray *list, const char *reason)
{
    unsigned i = 0;
    while (i < list->len && g_array_index(list, ReasonCount, i).reason != reason)
        i++;
    if (i == list->len)
        g_array_append_vals(list, &(ReasonCount){reason, 0}, 1);
    g_array_index(list, ReasonCount, i).samples++;
}

static int compare_places(gconstpointer a, gconstpointer b)
{
    const IdlePlace *first = a, *second = b;
    if (first->threads != second->threads)
        return (int)second->threads - (int)first->threads;
    return (int)second->seen - (int)first->seen;
}

static int compare_shortfalls(gconstpointer a, gconstpointer b)
{
    return (int)((const ReasonCount *)b)->samples - (int)((const ReasonCount *)a)->samples;
}

void uncounted_summarize(Analysis *analysis)
{
    g_autoptr(GHashTable) places = key_table_new(g_free);
    g_autoptr(GHashTable) placed_threads = g_hash_table_new(NULL, NULL);
    for (unsigned p = 0; p < analysis->recording->pauses->len; p++) {
        const Pause *pause = recording_pause(analysis->recording, p);
        for (unsigned s = 0; s < pause->sample_count; s++) {
            const Sample *sample = &pause->samples[s];
            SampleRole role = analysis_role(analysis, p, s);
            if (role == ROLE_MISSED)
                add_shortfall(analysis->missed, sample->stack->cut);
            else if (role != ROLE_LEFT_OUT && sample->stack->cut)
                add_shortfall(analysis->cut, sample->stack->cut);
            if (role == ROLE_IDLE && !analysis_counts(analysis, role))
                add_idle(analysis, places, placed_threads, sample, p);
        }
    }
    g_array_sort(analysis->idle, compare_places);
    g_array_sort(analysis->missed, compare_shortfalls);
    g_array_sort(analysis->cut, compare_shortfalls);
}
