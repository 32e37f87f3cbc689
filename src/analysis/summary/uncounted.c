/* What the findings leave out: idle threads, missed samples and the ends of cut stacks. */
#include "summary.h"

typedef struct {
    Key key;
    unsigned index;
    PauseCount pauses;
    unsigned tasks; /* in the last of them */
} Place;

static void add_idle(const Paths *paths, GArray *all, GHashTable *places,
                     GHashTable *placed_threads, const Sample *sample, unsigned pause)
{
    const Site *site = telling_site(path_of(paths, sample));
    const ThreadSummary *thread = thread_of(paths->threads, sample);
    if (sample->event_loop == EVENT_LOOP_WAITS && thread->counted > 0)
        return; /* its tasks speak for it */
    bool added;
    Place *place = key_table_get(places, (Key){{site, GINT_TO_POINTER(sample->tasks > 0)}},
                                 sizeof *place, &added);
    if (added) {
        IdlePlace first = {.process = sample->process,
                           .location = &site->location,
                           .mine = site->mine,
                           .of_runtime = folded_of(sample)->labels.idle,
                           .thread_name = sample->name};
        place->index = all->len;
        g_array_append_val(all, first);
    }
    IdlePlace *idle = &g_array_index(all, IdlePlace, place->index);
    call_summary_add(&idle->call, idle->of_runtime ? NULL : sample->call);
    place->tasks = sample->tasks + (pause < place->pauses.next ? place->tasks : 0);
    idle->tasks = MAX(idle->tasks, place->tasks);
    idle->seen = pause_count_add(&place->pauses, pause);
    idle->threads += !sample->tasks && thread->counted == 0 && !thread->waited_for_gil &&
                     g_hash_table_add(placed_threads, (gpointer)thread);
}

static void add_reason(GArray *list, const char *reason)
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
    if (first->of_runtime != second->of_runtime)
        return first->of_runtime - second->of_runtime;
    if (first->threads != second->threads)
        return (int)second->threads - (int)first->threads;
    if (first->tasks != second->tasks)
        return (int)second->tasks - (int)first->tasks;
    return (int)second->seen - (int)first->seen;
}

static int compare_reasons(gconstpointer a, gconstpointer b)
{
    return (int)((const ReasonCount *)b)->samples - (int)((const ReasonCount *)a)->samples;
}

GArray *idle_places_collect(const Paths *paths)
{
    GArray *all = array_new(sizeof(IdlePlace), NULL);
    g_autoptr(GHashTable) places = key_table_new(g_free);
    g_autoptr(GHashTable) placed_threads = g_hash_table_new(NULL, NULL);
    for (unsigned p = 0; !paths->threads->count_idle && p < paths->recording->pauses->len; p++) {
        const Pause *pause = recording_pause(paths->recording, p);
        for (unsigned s = 0; s < pause->sample_count; s++)
            if (threads_role(paths->threads, p, s) == ROLE_IDLE)
                add_idle(paths, all, places, placed_threads, &pause->samples[s], p);
    }
    g_array_sort(all, compare_places);
    return all;
}

GArray *cut_reasons_collect(const Threads *threads, bool of_missed)
{
    GArray *reasons = array_new(sizeof(ReasonCount), NULL);
    for (unsigned p = 0; p < threads->recording->pauses->len; p++) {
        const Pause *pause = recording_pause(threads->recording, p);
        for (unsigned s = 0; s < pause->sample_count; s++) {
            const char *cut = pause->samples[s].stack->cut;
            SampleRole role = threads_role(threads, p, s);
            if (role == ROLE_MISSED ? of_missed : !of_missed && role != ROLE_LEFT_OUT && cut)
                add_reason(reasons, cut);
        }
    }
    g_array_sort(reasons, compare_reasons);
    return reasons;
}

BusyChildren busy_children_find(const Threads *threads)
{
    BusyChildren found = {0};
    for (unsigned p = 0; p < threads->recording->pauses->len; p++) {
        const Pause *pause = recording_pause(threads->recording, p);
        const Sample *parent = NULL;
        for (unsigned s = 0; !parent && s < pause->sample_count; s++)
            parent = pause->samples[s].busy_children ? &pause->samples[s] : NULL;
        if (parent)
            found = (BusyChildren){parent->process, found.seen + 1,
                                   MAX(found.most, parent->busy_children)};
    }
    return found.seen >= 2 && found.seen * 4 >= threads->usable ? found : (BusyChildren){0};
}
