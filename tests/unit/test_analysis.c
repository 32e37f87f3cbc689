#include "sketch.h"

/* Compares "function:line=seen" of each finding. */
static void check_with(const Recording *recording, AnalysisOptions options, const char *expected)
{
    g_autoptr(Analysis) analysis = analysis_new(recording, &options, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < analysis->findings->len; i++) {
        const Finding *finding = &g_array_index(analysis->findings, Finding, i);
        g_string_append_printf(text, "%s%s:%d=%u", i ? " " : "", finding->step.location->function,
                               finding->step.location->line, finding->pauses->len);
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void check(const Recording *recording, const char *expected)
{
    check_with(recording, (AnalysisOptions){0}, expected);
}

static void test_the_way_there_is_not_blamed(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 5, {"main:1 run:10 parse:20 libc/strlen"});
    PAUSES(recording, 3, {"main:1 run:11 store:30 libc/write"});
    PAUSES(recording, 2, {"main:1 run:12 std::sort:99"});
    check(recording, "parse:20=5 store:30=3 run:12=2");
}

static void test_a_helper_with_many_callers(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 2, {"main:1 a:10 find:50"});
    PAUSES(recording, 2, {"main:2 b:20 find:50"});
    PAUSES(recording, 1, {"main:3 c:30 find:50"});
    PAUSES(recording, 3, {"main:4 draw:70"});
    check(recording, "find:50=5 draw:70=3");
}

static void test_an_object_is_blamed_where_it_is_made(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 8, {"main:1 score:10 Buffer<int>::Buffer:20 libc/malloc"});
    PAUSES(recording, 2, {"main:1 score:10 Buffer<int>::~Buffer:25 libc/free"});
    check(recording, "score:10=10");
}

static void test_the_lines_of_a_function_count_together(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 3, {"main:1 sort:11"});
    PAUSES(recording, 2, {"main:1 sort:10"});
    PAUSES(recording, 1, {"main:1 sort:12"});
    PAUSES(recording, 4, {"main:2 draw:70"});
    check(recording, "sort:11=6 draw:70=4");
}

static void test_an_exiting_process_is_no_second_one(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 3, {"main:1"});
    Sample last = sketch_sample(recording, (Sketch){0}, 1);
    last.process = recording_process(recording, &(Process){1, "app", "", "", NULL, 0});
    recording_add_pause(recording, 1, &last, 1);
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_cmpuint(analysis->processes->len, ==, 1);
    g_assert_cmpstr(((const Process *)analysis->processes->pdata[0])->command, ==, "app");
}

static void test_recursion_counts_once(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 2, {"main:1 visit:12 visit:12 visit:10 libc/stat"});
    PAUSES(recording, 2, {"main:1 visit:13 visit:10 libc/stat"});
    check(recording, "visit:10=4");
}

static void test_whose_code(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 4, {"main:1 query:10 libdb/step:500 libc/read:26"});
    check(recording, "query:10=4");
    const char *const library[] = {"libdb", NULL}, *const query[] = {"qu*y", NULL};
    check_with(recording, (AnalysisOptions){.mine = library}, "step:500=4");
    check_with(recording, (AnalysisOptions){.not_mine = query}, "main:1=4");

    g_autoptr(Recording) packaged = recording_new();
    PAUSES(packaged, 4, {"libc/start:58 libdb/step libc/read:26"});
    check(packaged, "step:0=4");
}

static void test_idle_threads(void)
{
    g_autoptr(Recording) recording = recording_new();
    const Sketch pool = {"worker:5 libc/pthread_cond_wait", "futex", 30};
    const Sketch timer = {"tick:7 libc/clock_nanosleep", "restart_syscall", 1};
    PAUSES(recording, 7, {"main:1 libc/epoll_wait", "epoll_wait", 50}, pool, timer);
    PAUSES(recording, 3, {"main:2 handle:20"}, pool, timer);
    check(recording, "handle:20=3");
    check_with(recording, (AnalysisOptions){.count_idle = true},
               "worker:5=10 tick:7=10 main:1=7 handle:20=3");
    const char *const none[] = {"nobody", NULL}, *const second[] = {"2", NULL};
    check_with(recording, (AnalysisOptions){.threads = second, .count_idle = true}, "worker:5=10");
    g_autoptr(GError) error = NULL;
    g_assert_null(analysis_new(recording, &(AnalysisOptions){.threads = none}, &error));
    g_assert_nonnull(strstr(error->message, "app, helper"));
}

static void test_waits_that_cost_time(void)
{
    g_autoptr(Recording) alone = recording_new();
    PAUSES(alone, 10, {"main:1 retry:9 libc/sleep", "clock_nanosleep"});
    check(alone, "retry:9=10");

    g_autoptr(Recording) polling = recording_new();
    const Sketch poller = {"watch:5 libc/pthread_cond_timedwait", "futex", 100};
    PAUSES(polling, 6, {"main:1 work:20"}, poller);
    PAUSES(polling, 4, {"main:2 rest:40"}, poller);
    check(polling, "work:20=6 rest:40=4 watch:5=10");

    g_autoptr(Recording) server = recording_new();
    const Sketch heartbeat = {"beat:5 libc/usleep", "clock_nanosleep", 20};
    PAUSES(server, 7, {"main:1 libc/epoll_wait", "epoll_wait", 5}, heartbeat);
    PAUSES(server, 3, {"main:2 handle:20"}, heartbeat);
    check(server, "handle:20=3 beat:5=10");

    g_autoptr(Recording) locked = recording_new();
    const Sketch waiter = {"serve:3 get:10 libc/__lll_lock_wait", "futex"};
    PAUSES(locked, 10, waiter, waiter, {"serve:3 get:11 libc/fsync", "fsync"});
    check(locked, "get:11=10 get:10=10");
}

static void test_missed_pauses_do_not_dilute(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 6, {"main:1"});
    PAUSES(recording, 4, {NULL});
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_cmpuint(analysis->usable, ==, 6);
    g_assert_cmpuint(g_array_index(analysis->missed, ReasonCount, 0).samples, ==, 4);
}

/* Of 400 seeded runs of 30 equal activities, how many claim more than a lead. */
static unsigned false_claims(unsigned pauses, unsigned threads)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(pauses + threads);
    unsigned claims = 0;
    for (int run = 0; run < 400; run++) {
        g_autoptr(Recording) recording = recording_new();
        Sample activities[30], samples[4];
        for (int a = 0; a < 30; a++) {
            g_autofree char *stack = g_strdup_printf("main:1 run:5 task%d:%d", a, 10 * a + 10);
            activities[a] = sketch_sample(recording, (Sketch){.stack = stack}, 1);
        }
        for (unsigned p = 0; p < pauses; p++) {
            for (unsigned t = 0; t < threads; t++) {
                samples[t] = activities[g_rand_int_range(random, 0, 30)];
                samples[t].tid = t + 1;
            }
            recording_add_pause(recording, p, samples, threads);
        }
        g_autoptr(Analysis) analysis = analyze(recording);
        bool claimed = false;
        for (unsigned i = 0; i < analysis->findings->len; i++)
            claimed |= g_array_index(analysis->findings, Finding, i).confidence > CONFIDENCE_LEAD;
        claims += claimed;
    }
    g_test_message("%u pauses, %u threads: %u of 400", pauses, threads, claims);
    return claims;
}

static void test_equal_activities(void)
{
    static const unsigned PAUSE_COUNTS[] = {10, 20, 50, 200};
    for (size_t i = 0; i < G_N_ELEMENTS(PAUSE_COUNTS); i++) {
        g_assert_cmpuint(false_claims(PAUSE_COUNTS[i], 1), <=, 20);
        g_assert_cmpuint(false_claims(PAUSE_COUNTS[i], 4), <=, 20);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/analysis/way-there", test_the_way_there_is_not_blamed);
    g_test_add_func("/analysis/many-callers", test_a_helper_with_many_callers);
    g_test_add_func("/analysis/object", test_an_object_is_blamed_where_it_is_made);
    g_test_add_func("/analysis/loop", test_the_lines_of_a_function_count_together);
    g_test_add_func("/analysis/exiting-process", test_an_exiting_process_is_no_second_one);
    g_test_add_func("/analysis/recursion", test_recursion_counts_once);
    g_test_add_func("/analysis/whose-code", test_whose_code);
    g_test_add_func("/analysis/idle", test_idle_threads);
    g_test_add_func("/analysis/waits", test_waits_that_cost_time);
    g_test_add_func("/analysis/missed", test_missed_pauses_do_not_dilute);
    g_test_add_func("/analysis/equal-activities", test_equal_activities);
    return g_test_run();
}
