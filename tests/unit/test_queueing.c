#include "target/capture/queueing.h"

#include "pausesample/base.h"

#define PATIENCE_NS (50 * NS_PER_MS)
#define LONG_NS (200 * NS_PER_MS)

static void test_one_stall_is_no_crowd(void)
{
    CpuWaits waits = {0};
    for (int pause = 0; pause < 20; pause++) {
        cpu_waits_add(&waits, NS_PER_MS);
        cpu_waits_add(&waits, pause % 3 ? LONG_NS : 0);
        g_assert_false(cpu_waits_are_long(&waits, PATIENCE_NS));
        cpu_waits_end_pause(&waits, PATIENCE_NS);
    }
}

static void test_waits_that_recur_are_a_crowd(void)
{
    CpuWaits in_one_pause = {0}, over_pauses = {0};
    for (int i = 0; i < 3; i++) {
        cpu_waits_add(&in_one_pause, PATIENCE_NS / 2);
        cpu_waits_end_pause(&over_pauses, PATIENCE_NS);
        cpu_waits_add(&over_pauses, LONG_NS);
    }
    g_assert_true(cpu_waits_are_long(&in_one_pause, PATIENCE_NS));
    g_assert_true(cpu_waits_are_long(&over_pauses, PATIENCE_NS));
}

static bool is_long_after(TurnWaits *waits, Schedstat *counts, uint64_t turns, int64_t queued_ns,
                          int64_t ran_ns)
{
    counts->runs += turns;
    counts->queued_ns += (uint64_t)queued_ns;
    counts->cpu_ns += (uint64_t)ran_ns;
    turn_waits_note(waits, counts, turns, 0, PATIENCE_NS);
    return turn_waits_are_long(waits);
}

static void test_a_thread_queues_from_its_third_long_wait_until_it_has_a_cpu(void)
{
    TurnWaits waits = {0};
    Schedstat counts = {0};
    g_assert_false(is_long_after(&waits, &counts, 5, NS_PER_MS, NS_PER_S));
    g_assert_false(is_long_after(&waits, &counts, 2, 2 * LONG_NS, NS_PER_MS));
    g_assert_true(is_long_after(&waits, &counts, 1, LONG_NS, NS_PER_MS));
    g_assert_true(is_long_after(&waits, &counts, 0, 0, 0));
    g_assert_false(is_long_after(&waits, &counts, 0, 0, LONG_NS));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/queueing/stall", test_one_stall_is_no_crowd);
    g_test_add_func("/queueing/crowd", test_waits_that_recur_are_a_crowd);
    g_test_add_func("/queueing/turns",
                    test_a_thread_queues_from_its_third_long_wait_until_it_has_a_cpu);
    return g_test_run();
}
