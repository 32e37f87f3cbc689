/* The stopping rule under repeated looks, by seeded simulation. Run with --verbose for the figures.
 */
#include "pausesample/analysis.h"
#include "pausesample/sampler.h"

enum { RUNS = 2000, MOST_SITES = 50 };

typedef struct {
    unsigned pauses, seen;
    int site; /* the one seen most */
    Confidence confidence;
} Outcome;

/* Site 0 takes `share` of the time, and the other sites share the rest equally. */
static Outcome run_until_sure(GRand *random, unsigned first, double share, int sites)
{
    unsigned seen[MOST_SITES] = {0};
    Outcome outcome = {0};
    for (unsigned look = first;; look = MIN(2 * look, MAX_PAUSES_UNTIL_SURE)) {
        for (; outcome.pauses < look; outcome.pauses++) {
            int site = g_rand_double(random) < share ? 0 : g_rand_int_range(random, 1, sites);
            if (++seen[site] > seen[outcome.site])
                outcome.site = site;
        }
        outcome.seen = seen[outcome.site];
        outcome.confidence = stats_confidence(outcome.seen, look, 1);
        if (stats_enough(outcome.confidence, outcome.seen, look) || look == MAX_PAUSES_UNTIL_SURE)
            return outcome;
    }
}

static void a_flat_program_is_rarely_sure(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int sites = 20; sites <= MOST_SITES; sites += 10) {
        unsigned sure = 0, pauses = 0;
        for (int run = 0; run < RUNS; run++) {
            Outcome outcome = run_until_sure(random, 20, 1.0 / sites, sites);
            sure += outcome.confidence == CONFIDENCE_SURE;
            pauses += outcome.pauses;
        }
        g_test_message("%d equal sites: sure in %.2f%%, %u pauses", sites, 100.0 * sure / RUNS,
                       pauses / RUNS);
        g_assert_cmpuint(sure, <, RUNS / 20);
    }
}

static void ranges_hold_the_truth(void)
{
    static const double shares[] = {0.12, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    unsigned held_in_all = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
        unsigned held = 0, pauses = 0;
        for (int run = 0; run < RUNS; run++) {
            Outcome outcome = run_until_sure(random, 20, shares[i], 31);
            Range range = stats_share(outcome.seen, outcome.pauses);
            held += outcome.site == 0 && range.low <= shares[i] && shares[i] <= range.high;
            pauses += outcome.pauses;
        }
        g_test_message("share %.2f: held in %.1f%%, %u pauses", shares[i], 100.0 * held / RUNS,
                       pauses / RUNS);
        g_assert_cmpuint(held, >, RUNS * 3 / 4);
        held_in_all += held;
    }
    g_assert_cmpfloat_with_epsilon((double)held_in_all / RUNS / G_N_ELEMENTS(shares), 0.9, 0.04);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/until-sure/a-flat-program-is-rarely-sure", a_flat_program_is_rarely_sure);
    g_test_add_func("/until-sure/ranges-hold-the-truth", ranges_hold_the_truth);
    return g_test_run();
}
