/* From where the pauses stood to the line that causes it: loops, recursion, locks and libraries. */
#include "sketch.h"

#define MAIN "main:2{1-3}[2-2!] "

static const Finding *first_finding(const Analysis *analysis)
{
    g_assert_cmpuint(analysis->findings->len, >, 0);
    return &g_array_index(analysis->findings, Finding, 0);
}

/* Compares "function:line=seen" of each finding. */
static void check(const Recording *recording, const char *expected)
{
    g_autoptr(Analysis) analysis = analyze(recording);
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < analysis->findings->len; i++) {
        const Finding *finding = &g_array_index(analysis->findings, Finding, i);
        g_string_append_printf(text, "%s%s:%d=%u", i ? " " : "", finding->step.location->function,
                               finding->step.location->line, finding->pauses->len);
    }
    g_assert_cmpstr(text->str, ==, expected);
}

static void add(Recording *recording, unsigned times, const char *format, ...) G_GNUC_PRINTF(3, 4);
static void add(Recording *recording, unsigned times, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *stack = g_strdup_vprintf(format, args);
    va_end(args);
    PAUSES(recording, times, {stack});
}

static void test_the_call_between_two_large_loops_is_blamed(void)
{
    const char *way = MAIN "prune:20{10-60}[18-22*2000] warn:72{70-75} each:85{80-100}[84-88*2000]";
    g_autoptr(Recording) recording = recording_new();
    add(recording, 6, "%s check:120{110-160}[115-140*8]", way);
    add(recording, 3, "%s parse:200{190-260} libc/strcmp", way);
    add(recording, 1, "%s", way);
    check(recording, "prune:20=10");
    g_autoptr(Analysis) analysis = analyze(recording);
    const Finding *finding = first_finding(analysis);
    g_assert_cmpint(finding->outer_loop->location.line, ==, 18);
    g_assert_cmpint(finding->inner_loop->location.line, ==, 84);
    g_assert_cmpfloat(finding->inner_loop->passes.count, ==, 2000);
    g_assert_false(finding->grows); /* a square picture has such loops too */
}

static void test_a_long_function_answers_for_its_own_loop(void)
{
    g_autoptr(Recording) recording = recording_new();
    add(recording, 7, MAIN "read:20{10-60}[18-22*2000] attribute:251{100-300}[250-252*1000]");
    add(recording, 3, MAIN "read:20{10-60}[18-22*2000] attribute:250{100-300}[250-252*1000]");
    check(recording, "attribute:251=10");
}

static void test_a_looping_leaf_needs_most_of_the_time(void)
{
    const char *way = MAIN "prune:20{10-60}[18-22*2000] each:85{80-100}[84-88*2000]";
    for (unsigned seen = 5; seen <= 8; seen += 3) {
        g_autoptr(Recording) recording = recording_new();
        add(recording, seen, "%s check:120{110-160}[115-140]", way);
        add(recording, 10 - seen, "%s parse:200{190-260}", way);
        check(recording, seen == 5 ? "prune:20=10" : "check:120=8 each:85=2");
    }
}

static void test_a_repeated_job_leaves_its_leaf_the_blame(void)
{
    g_autoptr(Recording) recording = recording_new();
    add(recording, 10,
        "main:2{1-3}[2-2*100] render:20{10-60}[18-22*5000] node:90{70-120} "
        "up:141{130-160}[140-155*5]");
    check(recording, "up:141=10");
}

static void test_a_cheap_temporary_takes_no_blame(void)
{
    g_autoptr(Recording) recording = recording_new();
    add(recording, 98, "main:48 handle:35 libc/regcomp");
    add(recording, 1, "main:48 libstdc++/std::string::string");
    add(recording, 1, "main:48 libstdc++/std::string::~string");
    check(recording, "handle:35=98");
}

static void test_a_caller_halfway_has_no_say(void)
{
    g_autoptr(Recording) recording = recording_new();
    add(recording, 10,
        MAIN "feed:20{10-60}[18-22*2000] line:90{70-120} open:141{130-160}[140-155*1000]");
    check(recording, "open:141=10");
}

static void test_another_file_serves_the_loop(void)
{
    static const char *const CALLS[][2] = {{"append(node);", "read:20=10"},
                                           {"handler(node);", "append:90=10"}};
    for (size_t i = 0; i < G_N_ELEMENTS(CALLS); i++) {
        g_autoptr(Recording) recording = recording_new();
        add(recording, 10,
            MAIN "read:20{10-60}[18-22*2000] append#tree.c:90{70-120} "
                 "last#list.c:251{100-300}[250-252*1000]");
        recording_add_source(recording, recording_text(recording, "/src/app.c"), 20, CALLS[i][0]);
        check(recording, CALLS[i][1]);
    }
}

static void test_a_service_that_scans(void)
{
    g_autoptr(Recording) recording = recording_new();
    add(recording, 10, MAIN "read:20{10-60}[18-22*2000] append#text.c:90{70-120} libc/strlen");
    check(recording, "read:20=10");
}

static void test_a_callback_is_no_service(void)
{
    g_autoptr(Recording) recording = recording_new();
    add(recording, 10, MAIN "walk#tree.c:20{10-60}[18-22*2000] visit:251{100-300}[250-252*1000]");
    check(recording, "visit:251=10");
}

static void test_the_outermost_loop_may_go_through_data(void)
{
    static const char *const HEADS[][2] = {{"for (e = edges; e; e = e->next)", "load:20=10"},
                                           {"while (!stopped)", "parse:251=10"}};
    for (size_t i = 0; i < G_N_ELEMENTS(HEADS); i++) {
        g_autoptr(Recording) recording = recording_new();
        add(recording, 10,
            "main:2 tool:4 clean:6 load:20{10-60}[18-22*2000] "
            "parse#parser.c:251{100-300}[250-252*1000]");
        recording_add_source(recording, recording_text(recording, "/src/app.c"), 18, HEADS[i][0]);
        check(recording, HEADS[i][1]);
    }
}

static void test_a_search_with_many_callers_is_blamed_itself(void)
{
    g_autoptr(Recording) recording = recording_new();
    for (int line = 20; line < 25; line++)
        add(recording, 2, MAIN "read:%d{10-60}[18-30*2000] find:102{100-105}[101-103*2000]", line);
    check(recording, "find:102=10");
}

static void test_a_slow_call_is_not_excused_by_the_loops_around_it(void)
{
    g_autoptr(Recording) recording = recording_new();
    const char *way = MAIN "files:20{10-60}[18-22*200] rows:85{80-100}[84-88*300]";
    add(recording, 8, "%s valid:112{110-115} libc/regcomp", way);
    add(recording, 2, "%s valid:113{110-115} libc/regexec", way);
    check(recording, "valid:112=8 valid:113=2");
}

static void test_rows_and_columns_are_one_pass(void)
{
    g_autoptr(Recording) recording = recording_new();
    add(recording, 10,
        MAIN "rows:20{10-60}[18-22*1000000] cells:85{80-90}[84-88*100] parse:150{110-200}");
    check(recording, "parse:150=10");
}

static void test_a_loop_that_repeats_the_job_is_no_factor(void)
{
    g_autoptr(Recording) recording = recording_new();
    add(recording, 10, "main:2{1-3}[2-2*100] sum:12{10-14}[11-12*5000000]");
    check(recording, "sum:12=10");
}

static void test_a_line_that_dispatches_is_no_cause(void)
{
    g_autoptr(Recording) recording = recording_new();
    for (int stage = 1; stage <= 10; stage++)
        add(recording, 1, MAIN "run:12{10-14}[11-12*100] stage%d:%d2{%d0-%d4}[%d1-%d2*20000]",
            stage, 10 * stage, 10 * stage, 10 * stage, 10 * stage, 10 * stage);
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_cmpuint(analysis->findings->len, ==, 0);
}

static void test_a_loop_owns_its_small_helpers(void)
{
    g_autoptr(Recording) recording = recording_new();
    add(recording, 6, MAIN "find:12{10-14}[11-13*5000] equal:21{20-22}");
    add(recording, 2, MAIN "find:12{10-14}[11-13*5000] equal:21{20-22} libc/strcmp");
    add(recording, 2, MAIN "find:11{10-14}[11-13*5000]");
    check(recording, "find:12=10");
}

static void test_loops_side_by_side_are_causes_apart(void)
{
    g_autoptr(Recording) recording = recording_new();
    add(recording, 4, MAIN "step:12{10-30}[11-12*5000]");
    add(recording, 2, MAIN "step:11{10-30}[11-12*5000]");
    add(recording, 4, MAIN "step:14{10-30}[13-14*5000]");
    check(recording, "step:12=6 step:14=4");
}

static void test_merging_costs_confidence(void)
{
    for (int second_line = 12; second_line <= 13; second_line++) {
        g_autoptr(Recording) recording = recording_new();
        add(recording, 2, MAIN "step:12");
        add(recording, 2, MAIN "step:%d", second_line);
        for (int other = 1; other <= 6; other++)
            add(recording, 1, MAIN "other%d:%d00", other, other);
        g_autoptr(Analysis) analysis = analyze(recording);
        g_assert_cmpuint(first_finding(analysis)->pauses->len, ==, 4);
        g_assert_cmpint(first_finding(analysis)->confidence, ==,
                        second_line == 12 ? CONFIDENCE_LIKELY : CONFIDENCE_LEAD);
    }
}

static char *descent(unsigned depth)
{
    GString *stack = g_string_new(MAIN);
    while (depth-- > 0)
        g_string_append(stack, "visit:30{10-40} children:55{50-70}[52-60*2] ");
    return g_string_free(stack, FALSE);
}

static void test_deep_recursion_with_no_slow_step(void)
{
    g_autoptr(Recording) recording = recording_new();
    g_autofree char *way = descent(12);
    const char *log = "log:110{100-130} libc/vsnprintf";
    add(recording, 4, "%svisit:15{10-40} %s", way, log);
    add(recording, 3, "%svisit:30{10-40} children:53{50-70}[52-60*2] %s", way, log);
    add(recording, 3, "%svisit:30{10-40} children:58{50-70}[52-60*2] %s", way, log);
    check(recording, "visit:30=10");
}

static void test_deep_recursion_with_one_slow_step(void)
{
    g_autoptr(Recording) recording = recording_new();
    g_autofree char *way = descent(12);
    add(recording, 9, "%svisit:15{10-40} log:110{100-130} libc/vsnprintf", way);
    add(recording, 1, "%svisit:12{10-40}", way);
    check(recording, "log:110=9");
}

static void test_growth_needs_evidence(void)
{
    static const int PASSES[] = {900, 100, 1500, 400, 1900, 700, 1200};
    static const int UNRELATED[] = {500, 1400, 300, 1800, 900, 200, 1100};
    for (int related = 0; related < 2; related++) {
        g_autoptr(Recording) recording = recording_new();
        for (size_t i = 0; i < G_N_ELEMENTS(PASSES); i++)
            add(recording, 1, MAIN "dedupe:13{10-20}[11-18*2000@%d][12-14*%d]", PASSES[i],
                (related ? PASSES : UNRELATED)[i]);
        g_autoptr(Analysis) analysis = analyze(recording);
        g_assert_cmpint(first_finding(analysis)->grows, ==, related);
    }
}

static void test_a_search_that_ends_early_is_not_large(void)
{
    g_autoptr(Recording) recording = recording_new();
    add(recording, 10,
        MAIN "all:20{10-60}[18-22*2000@700] next:85{80-90}[84-88*2000@1] slow:150{110-200}");
    check(recording, "slow:150=10");
}

static void test_the_second_look_gives_sizes(void)
{
    g_autoptr(Recording) recording = recording_new();
    add(recording, 10,
        MAIN "prune:20{10-60}[18-22] each:85{80-100}[84-88] check:120{110-160}[115-140]");
    check(recording, "check:120=10");
    const Location *call = recording_pause(recording, 0)->samples[0].stack->frames[2]->location;
    const Rate RATES[] = {
        {call, 18, 2500, 200, true}, {call, 84, 6e6, 2400}, {call, 115, 5e7, 8}, {call, 0, 2500}};
    g_array_append_vals(recording->rates, RATES, G_N_ELEMENTS(RATES));
    check(recording, "prune:20=10");
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_true(first_finding(analysis)->outer_loop->passes.at_least);
    g_assert_cmpfloat(first_finding(analysis)->calls_per_second, ==, 2500);
}

static void test_a_library_is_looked_into(void)
{
    g_autoptr(Recording) recording = recording_new();
    const char *way = MAIN
        "load:12{10-14} libyaml/parse:20{10-60}[18-22*2000] libyaml/merge:85{80-200}[84-88*2000]";
    add(recording, 7, "%s libyaml/key:301{300-302}", way);
    add(recording, 3, "%s", way);
    recording_add_package(recording,
                          (Package){"/usr/lib/libyaml.so.6", "libyaml", .version = "0.7"});
    check(recording, "load:12=10");
    g_autoptr(Analysis) analysis = analyze(recording);
    const Finding *inside = finding_inside(first_finding(analysis));
    g_assert_cmpstr(inside->step.location->function, ==, "merge");
    g_assert_cmpuint(inside->pauses->len, ==, 10);
    g_assert_cmpint(inside->outer_loop->location.line, ==, 18);
    g_assert_cmpstr(first_finding(analysis)->package->version, ==, "0.7");
}

static void test_the_c_library_is_not(void)
{
    g_autoptr(Recording) recording = recording_new();
    add(recording, 10, MAIN "load:12 libc/malloc libc/_int_malloc");
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_null(first_finding(analysis)->inside);
}

static void test_a_holder_that_waits_is_blamed_where_it_took_the_lock(void)
{
    g_autoptr(Recording) recording = recording_new();
    Sample samples[] = {
        sketch_sample(recording, (Sketch){"work:5 get:22 fetch:40 libc/read", "read", 50}, 1),
        sketch_sample(recording, (Sketch){"work:5 get:20 libc/pthread_mutex_lock", "futex"}, 2)};
    samples[1].holder = 1;
    for (int p = 0; p < 10; p++)
        recording_add_pause(recording, p * 0.1, samples, G_N_ELEMENTS(samples));
    check(recording, "get:22=10 get:20=10");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/causes/the_call_between_two_large_loops_is_blamed",
                    test_the_call_between_two_large_loops_is_blamed);
    g_test_add_func("/causes/a_long_function_answers_for_its_own_loop",
                    test_a_long_function_answers_for_its_own_loop);
    g_test_add_func("/causes/a_search_with_many_callers_is_blamed_itself",
                    test_a_search_with_many_callers_is_blamed_itself);
    g_test_add_func("/causes/a_slow_call_is_not_excused_by_the_loops_around_it",
                    test_a_slow_call_is_not_excused_by_the_loops_around_it);
    g_test_add_func("/causes/rows_and_columns_are_one_pass", test_rows_and_columns_are_one_pass);
    g_test_add_func("/causes/a_loop_that_repeats_the_job_is_no_factor",
                    test_a_loop_that_repeats_the_job_is_no_factor);
    g_test_add_func("/causes/a_line_that_dispatches_is_no_cause",
                    test_a_line_that_dispatches_is_no_cause);
    g_test_add_func("/causes/a_loop_owns_its_small_helpers", test_a_loop_owns_its_small_helpers);
    g_test_add_func("/causes/loops_side_by_side_are_causes_apart",
                    test_loops_side_by_side_are_causes_apart);
    g_test_add_func("/causes/merging_costs_confidence", test_merging_costs_confidence);
    g_test_add_func("/causes/deep_recursion_with_no_slow_step",
                    test_deep_recursion_with_no_slow_step);
    g_test_add_func("/causes/deep_recursion_with_one_slow_step",
                    test_deep_recursion_with_one_slow_step);
    g_test_add_func("/causes/growth_needs_evidence", test_growth_needs_evidence);
    g_test_add_func("/causes/a_search_that_ends_early_is_not_large",
                    test_a_search_that_ends_early_is_not_large);
    g_test_add_func("/causes/the_second_look_gives_sizes", test_the_second_look_gives_sizes);
    g_test_add_func("/causes/a_library_is_looked_into", test_a_library_is_looked_into);
    g_test_add_func("/causes/the_c_library_is_not", test_the_c_library_is_not);
    g_test_add_func("/causes/a_holder_that_waits_is_blamed_where_it_took_the_lock",
                    test_a_holder_that_waits_is_blamed_where_it_took_the_lock);
    g_test_add_func("/causes/looping-leaf", test_a_looping_leaf_needs_most_of_the_time);
    g_test_add_func("/causes/repeated-job", test_a_repeated_job_leaves_its_leaf_the_blame);
    g_test_add_func("/causes/cheap-temporary", test_a_cheap_temporary_takes_no_blame);
    g_test_add_func("/causes/halfway", test_a_caller_halfway_has_no_say);
    g_test_add_func("/causes/service", test_another_file_serves_the_loop);
    g_test_add_func("/causes/service-that-scans", test_a_service_that_scans);
    g_test_add_func("/causes/callback", test_a_callback_is_no_service);
    g_test_add_func("/causes/outermost-data", test_the_outermost_loop_may_go_through_data);
    return g_test_run();
}
