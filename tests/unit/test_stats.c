#include "pausesample/analysis.h"

#include <math.h>

static void test_share(void)
{
    /* With all or none seen, the quantiles have a closed form. */
    for (unsigned n = 1; n <= 100000; n *= 10) {
        g_assert_cmpfloat_with_epsilon(stats_share(n, n).low, pow(0.05, 1.0 / (n + 1)), 1e-9);
        g_assert_cmpfloat_with_epsilon(stats_share(0, n).high, 1 - pow(0.05, 1.0 / (n + 1)), 1e-9);
    }
    g_assert_cmpfloat_with_epsilon(stats_share(5, 10).low, 0.2712, 1e-4);
    g_assert_cmpfloat_with_epsilon(stats_share(7, 10).high, 0.8649, 1e-4);
    /* For large n they are those of the normal distribution. */
    g_assert_cmpfloat_with_epsilon(stats_share(20000, 100000).high,
                                   0.2 + 1.6449 * sqrt(0.2 * 0.8 / 100000), 2e-5);
}

static void test_confidence(void)
{
    g_assert_cmpint(stats_confidence(3, 10, 1), ==, CONFIDENCE_LEAD);
    g_assert_cmpint(stats_confidence(4, 10, 1), ==, CONFIDENCE_LIKELY);
    g_assert_cmpint(stats_confidence(6, 10, 1), ==, CONFIDENCE_SURE);
    g_assert_cmpint(stats_confidence(6, 10, 8), ==, CONFIDENCE_LEAD);
    g_assert_cmpint(stats_confidence(5000, 100000, 1), ==, CONFIDENCE_LEAD);
    g_assert_cmpint(stats_confidence(6000, 100000, 1), ==, CONFIDENCE_SURE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/stats/share", test_share);
    g_test_add_func("/stats/confidence", test_confidence);
    return g_test_run();
}
