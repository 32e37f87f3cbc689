/* Real call counts beside the pauses: how long one call takes. */
#include "analysis/classify/fold.h"

#include <string.h>

/* Counting that costs less than this part of a function's time does not blur its range. */
static const double SMALL_COST = 0.1;

/* Inlined copies do not pass the counter. */
static bool is_inside(GHashTable *names, const Stack *stack, const char *function)
{
    for (unsigned i = 0; i < stack->depth; i++) {
        const Location *at = stack->frames[i]->location;
        if (!at->function || at->inlined || !is_machine_code(at))
            continue;
        if (!g_hash_table_contains(names, at->function))
            g_hash_table_insert(names, (gpointer)at->function, bare_name(at->function));
        if (g_str_equal(at->function, function) ||
            g_str_equal(g_hash_table_lookup(names, at->function), function))
            return true;
    }
    return false;
}

static void find_samples(const Analysis *analysis, const CallCount *count, PauseCount *pauses,
                         unsigned *samples)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (unsigned p = 0; p < analysis->recording->pauses->len; p++) {
        const Pause *pause = recording_pause(analysis->recording, p);
        for (unsigned s = 0; analysis_pause_is_usable(analysis, p) && s < pause->sample_count;
             s++) {
            const Sample *sample = &pause->samples[s];
            if ((count->process && g_strcmp0(count->process, sample->process->name) != 0) ||
                !is_inside(names, folded_of(sample)->raw, count->function))
                continue;
            pause_count_add(pauses, p);
            ++*samples;
        }
    }
}

CallTime analysis_call_time(const Analysis *analysis, const CallCount *count)
{
    PauseCount pauses = {0};
    unsigned samples = 0;
    find_samples(analysis, count, &pauses, &samples);
    CallTime time = {.seen = pauses.count};
    bool same_stretch = !count->whole_run || analysis->recording->whole_command;
    if (pauses.count < 2 || count->count == 0 || count->seconds <= 0 || !same_stretch)
        return time;
    Fraction worth = stats_deflate(pauses.count, analysis->usable, analysis_inflation(analysis));
    Range share = stats_share(worth.seen, worth.of);
    double thread_seconds = count->seconds * samples / pauses.count;
    /* Counting only ever adds time, so the upper end holds whatever it cost. */
    time.seconds.high = share.high * thread_seconds / (double)count->count;
    double blurred = count->during_pauses ? share.low * thread_seconds : count->seconds;
    /* In a window, a few calls may be the ends of longer ones. */
    bool whole_calls = count->whole_run || count->count >= 10;
    if (!whole_calls)
        time.seconds.high = 0;
    else if (count->cost_seconds <= SMALL_COST * blurred)
        time.seconds.low = share.low * thread_seconds / (double)count->count;
    return time;
}
