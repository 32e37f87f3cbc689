/* The second look's figures, from made-up hits. */
#include "sampler/look/meter.h"

enum { HIT_NS = 5000, WINDOW_NS = 2000000 };

/* A window that ends with its last hit. 'E' is an entry and 'p' a pass. */
static void feed(Meter *meter, const char *hits, int64_t first_ns, int64_t gap_ns)
{
    int64_t time_ns = first_ns;
    for (const char *hit = hits; *hit; hit++) {
        time_ns += HIT_NS + (*hit == 'p' ? gap_ns : 0);
        (*hit == 'p' ? meter_pass : meter_entry)(meter, time_ns);
    }
    meter_close(meter, time_ns, HIT_NS, true);
}

static Rate loop_of(const char *hits)
{
    Meter meter = {0};
    feed(&meter, hits, 0, 1);
    return meter_loop(&meter);
}

#define SIXTEEN "pppppppppppppppp"

static void test_only_whole_runs_give_a_mean(void)
{
    Rate rate = loop_of("pEpppEEpppEpp");
    g_assert_true(rate.passes == 3 && !rate.at_least && rate.per_second == 0);
    rate = loop_of("pppppEppp");
    g_assert_true(rate.passes == 5 && rate.at_least);
    rate = loop_of("EpEpEpE" SIXTEEN);
    g_assert_true(rate.passes == 16 && rate.at_least);
    g_assert_cmpfloat(loop_of("EEEE").passes, ==, 0);
}

static Meter three_windows(int64_t first_ns, int64_t gap_ns)
{
    Meter meter = {0};
    for (int i = 0; i < 3; i++)
        feed(&meter, SIXTEEN, first_ns, gap_ns);
    return meter;
}

static void test_the_cost_of_hits_is_taken_out(void)
{
    Meter meter = three_windows(0, 10000);
    g_assert_cmpfloat_with_epsilon(meter_per_second(&meter), 100000, 1);
}

static void test_what_is_faster_than_a_hit_has_a_bound(void)
{
    Meter meter = three_windows(0, 100);
    Rate rate = meter_calls(&meter, 0.5);
    g_assert_true(rate.at_least);
    g_assert_cmpfloat_with_epsilon(rate.per_second, 0.5e9 / (HIT_NS + 100), 1);
}

static void test_bursts_give_no_estimate(void)
{
    Meter waited = three_windows(WINDOW_NS, 20000), uneven = three_windows(0, 20000), once = {0};
    meter_close(&uneven, WINDOW_NS, HIT_NS, false);
    feed(&once, SIXTEEN, 0, 20000);
    g_assert_cmpfloat(meter_per_second(&waited), ==, 0);
    g_assert_cmpfloat(meter_per_second(&uneven), ==, 0);
    g_assert_cmpfloat(meter_per_second(&once), ==, 0);
}

static void test_two_rates_give_the_passes(void)
{
    Meter meter = three_windows(0, 10000);
    meter_close_entries(&meter, 50 * NS_PER_MS);
    Rate rate = meter_loop(&meter);
    g_assert_true(rate.at_least && rate.passes > 2000 && rate.passes <= 5000);
    meter_entry(&meter, 5 * NS_PER_MS);
    meter_entry(&meter, 25 * NS_PER_MS);
    meter_close_entries(&meter, 30 * NS_PER_MS);
    rate = meter_loop(&meter);
    g_assert_false(rate.at_least);
    g_assert_cmpfloat_with_epsilon(rate.passes, 2000, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/meter/whole-runs", test_only_whole_runs_give_a_mean);
    g_test_add_func("/meter/cost", test_the_cost_of_hits_is_taken_out);
    g_test_add_func("/meter/fast", test_what_is_faster_than_a_hit_has_a_bound);
    g_test_add_func("/meter/bursts", test_bursts_give_no_estimate);
    g_test_add_func("/meter/two-rates", test_two_rates_give_the_passes);
    return g_test_run();
}
