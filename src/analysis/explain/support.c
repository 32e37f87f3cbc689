/* What a finding's samples support: its ranges and its confidence. */
#include "visits.h"

#include <math.h>

typedef struct {
    unsigned of;             /* pauses */
    unsigned seen;           /* of those, with a sample at the site */
    unsigned samples;        /* at the site */
    unsigned of_its_threads; /* counted samples of the threads that were seen there */
    unsigned of_all_threads;
} Counts;

/* With several threads, chance alone puts a small site on many pauses. A finding can earn its
 * confidence in spite of that, or by its share of the samples of the threads that it was on. */
static Confidence confidence_of(const Finding *finding, Counts counts)
{
    Confidence (*judge)(unsigned, unsigned, double) =
        finding->merged.first ? stats_merged_confidence : stats_confidence;
    unsigned of = MAX(counts.of, 1);
    Confidence by_pauses = judge(counts.seen, of, (double)counts.of_all_threads / of);
    double per_thread = (double)counts.samples * of / MAX(counts.of_its_threads, of);
    Confidence by_samples = judge(MIN((unsigned)per_thread, counts.seen), of, 1);
    return MAX(by_pauses, by_samples);
}

/* Threads may move in step, so n pauses are never more than n observations. */
static Range thread_share(Counts counts, double inflation)
{
    unsigned of = stats_deflate(0, MIN(counts.of_its_threads, counts.of), inflation).of;
    double share = (double)counts.samples / MAX(counts.of_its_threads, 1);
    return stats_share((unsigned)lround(share * of), of);
}

static Range hull(Range a, Range b)
{
    return (Range){fmin(a.low, b.low), fmax(a.high, b.high)};
}

/* Leaves out the echoes, and the pauses in which the site's threads gave nothing else. Marks those
 * in `void_pauses`. */
static Counts without_echoes(const Paths *paths, const GArray *visits, GHashTable *its_threads,
                             bool *void_pauses)
{
    Counts counts = {.of = paths->threads->usable};
    const GArray *observations = paths->observations;
    for (unsigned s = 0; s < observations->len;) {
        unsigned pause = g_array_index(observations, Observation, s).pause, own = 0, all = 0;
        bool echoed = false;
        for (; s < observations->len && g_array_index(observations, Observation, s).pause == pause;
             s++) {
            const Observation *observation = &g_array_index(observations, Observation, s);
            bool is_own = g_hash_table_contains(its_threads, observation->thread);
            echoed |= is_own && observation->echo;
            own += is_own && !observation->echo;
            all += !observation->echo;
        }
        void_pauses[pause] = echoed && own == 0;
        counts.of -= void_pauses[pause];
        counts.of_its_threads += own;
        counts.of_all_threads += void_pauses[pause] ? 0 : all;
    }
    PauseCount seen = {0};
    for (unsigned v = 0; v < visits->len; v++) {
        const Observation *observation = g_array_index(visits, Visit, v).observation;
        if (observation->echo)
            continue;
        pause_count_add(&seen, observation->pause);
        counts.samples++;
    }
    counts.seen = seen.count;
    return counts;
}

/* By the clock, a line is large if the thread happened to stand still on it. By instants, waits
 * weigh more than they did. The ranges allow for both. */
static void allow_for_echoes(const Paths *paths, Finding *finding, const GArray *visits,
                             GHashTable *its_threads)
{
    g_autofree bool *void_pauses = g_new0(bool, paths->recording->pauses->len);
    Counts counts = without_echoes(paths, visits, its_threads, void_pauses);
    unsigned present = 0;
    for (unsigned i = 0; i < finding->pauses->len; i++)
        present += !void_pauses[g_array_index(finding->pauses, unsigned, i)];
    finding->share = hull(finding->share, stats_share(present, counts.of));
    finding->thread_share = hull(finding->thread_share, thread_share(counts, 1));
    finding->confidence = MIN(finding->confidence, confidence_of(finding, counts));
}

void support_weigh(const Paths *paths, Finding *finding, const GArray *visits,
                   GHashTable *its_threads)
{
    Counts counts = {paths->threads->usable, finding->pauses->len, finding->step.samples,
                     .of_all_threads = paths->observations->len};
    double twins = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, its_threads);
    for (ThreadSummary *thread; g_hash_table_iter_next(&each, (gpointer *)&thread, NULL);) {
        counts.of_its_threads += thread->counted;
        twins += paths->stalls->of_thread[thread->index].twins;
    }
    double inflation = stalls_inflation(paths->stalls, twins, counts.of_its_threads);
    Fraction worth = stats_deflate(counts.seen, counts.of, inflation);
    finding->share = stats_share(worth.seen, worth.of);
    finding->thread_share = thread_share(counts, inflation);
    finding->confidence =
        paths->recording->weighted ? CONFIDENCE_LEAD : confidence_of(finding, counts);
    if (twins > 0)
        allow_for_echoes(paths, finding, visits, its_threads);
}
