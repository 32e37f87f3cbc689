#include "target/safety/policy.h"

#include <glib.h>

#define RUNS .state = TASK_RUNNABLE
#define SLEEPS .state = TASK_SLEEPING
#define PERF .perf_allowed = true

static const struct {
    const char *name;
    ThreadCondition thread;
    ReadMethod method;
} CASES[] = {
    {"plain work", {RUNS, PERF}, READ_IN_STOP},
    {"plain work without perf", {RUNS}, READ_IN_STOP},
    {"no stop", {RUNS, PERF, .no_stop = true}, READ_BY_PERF},
    {"no stop without perf", {RUNS, .no_stop = true}, READ_NOT_AT_ALL},
    {"transfers", {RUNS, PERF, .cuts_transfers = true}, READ_BY_PERF},
    {"transfers without perf", {RUNS, .cuts_transfers = true}, READ_NOT_AT_ALL},
    {"signals", {RUNS, PERF, .diverts_signals = true}, READ_BY_PERF},
    {"signals without perf", {RUNS, .diverts_signals = true}, READ_IN_STOP},
    {"remainder", {RUNS, PERF, .reuses_remainder = true}, READ_BY_PERF},
    {"beyond repair", {RUNS, PERF, .beyond_repair = true}, READ_BY_PERF},
    {"crowd", {RUNS, PERF, .crowded = true}, READ_BY_PERF_LATER},
    {"crowd without perf", {RUNS, .crowded = true}, READ_IN_STOP},
    {"sleep that restarts", {SLEEPS, .sleep_restarts = true}, READ_IN_STOP},
    {"sleep of which nothing is known", {SLEEPS, PERF}, READ_THROUGH_PROC},
    {"sleep in a crowd", {SLEEPS, .sleep_restarts = true, .crowded = true}, READ_THROUGH_PROC},
    {"on a disk", {.state = TASK_UNINTERRUPTIBLE, .sleep_restarts = true}, READ_THROUGH_PROC},
    {"suspended", {.state = TASK_SUSPENDED, .cuts_transfers = true}, READ_IN_STOP},
    {"suspended, no stop", {.state = TASK_SUSPENDED, .no_stop = true}, READ_THROUGH_PROC},
};

static void each_case_has_its_method(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        if (policy_choose(&CASES[i].thread) != CASES[i].method)
            g_test_fail_printf("%s", CASES[i].name);
}

static void no_combination_breaks_a_promise(void)
{
    for (unsigned bits = 0; bits < 4 << 8; bits++) {
        ThreadCondition thread = {bits >> 8, bits & 1,  bits & 2,  bits & 4,  bits & 8,
                                  bits & 16, bits & 32, bits & 64, bits & 128};
        ReadMethod method = policy_choose(&thread);
        g_assert_true(thread.perf_allowed ||
                      (method != READ_BY_PERF && method != READ_BY_PERF_LATER));
        if (method != READ_IN_STOP)
            continue;
        g_assert_false(thread.no_stop || thread.state == TASK_UNINTERRUPTIBLE);
        if (thread.state == TASK_SUSPENDED)
            continue;
        g_assert_false(thread.cuts_transfers);
        g_assert_false(thread.diverts_signals && thread.perf_allowed);
        g_assert_false(thread.state == TASK_RUNNABLE && thread.beyond_repair &&
                       thread.perf_allowed);
        g_assert_true(thread.state == TASK_RUNNABLE || thread.sleep_restarts);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/policy/table", each_case_has_its_method);
    g_test_add_func("/policy/promises", no_combination_breaks_a_promise);
    return g_test_run();
}
