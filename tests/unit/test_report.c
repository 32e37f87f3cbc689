#include "pausesample/report.h"
#include "sketch.h"

#include <jansson.h>

static char *render(const Analysis *analysis, ReportOptions options)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    g_assert_true(report_write(analysis, &options, out, NULL));
    fclose(out);
    return text;
}

static void check_says(const Recording *recording, const char *view, const char *phrase)
{
    g_autoptr(Analysis) analysis = analyze(recording);
    g_autofree char *text = render(analysis, (ReportOptions){.view = view, .width = 160});
    if (!strstr(text, phrase))
        g_error("no \"%s\" in:\n%s", phrase, text);
}

static void check_fits(const Analysis *analysis, const char *view, unsigned width)
{
    g_autofree char *text = render(analysis, (ReportOptions){.view = view, .width = width});
    g_assert_true(g_utf8_validate(text, -1, NULL));
    g_assert_null(strchr(text, '\033'));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        g_assert_cmpuint(text_width(*line), <=, width);
    if (!view)
        g_assert_cmpuint(g_strv_length(lines) - 1, <=, 70);
    if (!view && width >= 60 && analysis->deadlocks->len == 0) /* it was not simply cut off */
        g_assert_nonnull(strstr(text, "Counts are pauses"));
}

static void test_arguments(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 3, {"main:1 load:9,path=\"a.csv\" row:15,flags=2 put:20,id=1"});
    PAUSES(recording, 2, {"main:1 load:9,path=\"a.csv\" row:15,flags= put:20,id=2"});
    check_says(recording, NULL, "Same args  row(flags=2 [known in 3 of 5])\n");
    check_says(recording, NULL, "Seen as    load(path=\"a.csv\"*)");
    check_says(recording, NULL, "Varied     put(id=1|2)");
    check_says(recording, NULL, "* late");
    check_says(recording, NULL, "Called by  main:1 > load:9 > row:15");
    check_says(recording, "pause=4", "row(flags=?) at app.c:15");
}

static void test_cost(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 5, {"main:1 a:10"});
    PAUSES(recording, 1, {NULL});
    PAUSES(recording, 5, {"main:2 b:20"});
    check_says(recording, NULL, "5/10  #####?.....  likely");
    check_says(recording, NULL, "27-73% of the time. Without it, 1.3x to 3.7x faster.");
    check_says(recording, NULL, "Missed: 1 sample (it would not stop).");
    recording->pauses_wanted = 20;
    recording->ending = ENDED_BY_EXIT;
    recording_add_note(recording, "A note.");
    check_says(recording, NULL, "The program exited after 11 of 20 pauses.\nA note.\n");
}

static void test_several_processes(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 10, {"main:1 a:10"}, {"main:2 b:20", .pid = 7});
    check_says(recording, NULL, "in b, process child (pid 7)");
    g_autoptr(Analysis) analysis = analyze(recording);
    g_autofree char *text = render(analysis, (ReportOptions){0});
    g_assert_null(strstr(text, "faster"));
    g_autofree char *json = render(analysis, (ReportOptions){.path = "out.json"});
    json_t *root = json_loads(json, 0, NULL);
    int seen;
    g_assert_cmpint(json_unpack(root, "{s:[{s:i, s:n}]}", "findings", "seen", &seen, "speedup"), ==,
                    0);
    g_assert_cmpint(seen, ==, 10);
    json_decref(root);
}

static void test_nothing_to_find(void)
{
    g_autoptr(Recording) recording = recording_new();
    check_says(recording, NULL, "No stack could be taken");
    PAUSES(recording, 3, {"main:4 libc/accept", "accept"});
    check_says(recording, NULL, "Every thread was idle");
    check_says(recording, NULL, "1 thread in main, app.c:4 (accept)");
}

static void test_counts(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 5, {"main:1 a:10"});
    PAUSES(recording, 5, {"main:2 b:20"});
    recording->whole_command = true;
    CallCount count = {"a", "app", 1000, 1, 0.005, true, true, "A caveat."};
    g_array_append_val(recording->counts, count);
    check_says(recording, NULL,
               "a: 1000 calls in the whole run of 1.0 s. On 5 of 10 pauses, so about 271 us to 729 "
               "us a call.");
    check_says(recording, NULL, "toward this function. A caveat.");
    g_array_index(recording->counts, CallCount, 0).cost_seconds = 0.2;
    check_says(recording, NULL, "so at most 729 us a call.");
}

static void test_share_of_a_thread(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 5, {"main:1 a:10"}, {"main:2 b:20"});
    PAUSES(recording, 5, {"main:2 b:20"}, {"main:1 a:10"});
    check_says(recording, NULL, "Without it, its threads have 27-73% less to do.");
}

/* Threads 1 and 2 wait for each other in the pauses marked x. */
static unsigned deadlocks_in(const char *pauses, const char *stack)
{
    g_autoptr(Recording) recording = recording_new();
    for (unsigned p = 0; pauses[p]; p++) {
        PAUSES(recording, 1, {stack, "futex"}, {stack, "futex"});
        recording_pause(recording, p)->samples[0].holder = 2;
        recording_pause(recording, p)->samples[1].holder = pauses[p] == 'x';
    }
    g_autoptr(Analysis) analysis = analyze(recording);
    check_fits(analysis, NULL, 60);
    return analysis->deadlocks->len;
}

static void test_deadlocks(void)
{
    g_assert_cmpuint(deadlocks_in("..xx", "main:1 libc/pthread_mutex_lock"), ==, 1);
    g_assert_cmpuint(deadlocks_in("x.x", "main:1 libc/pthread_mutex_lock"), ==, 0);
    g_assert_cmpuint(deadlocks_in("xxx.", "main:1 libc/pthread_mutex_lock"), ==, 0);
    g_assert_cmpuint(deadlocks_in("xxxx", "main:1 libc/pthread_mutex_timedlock"), ==, 0);
}

static unsigned repeated_calls(const char *first, const char *between, const char *last)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 3, {first});
    PAUSES(recording, 1, {between});
    PAUSES(recording, 3, {last});
    g_autoptr(Analysis) analysis = analyze(recording);
    return g_array_index(analysis->findings, Finding, 0).repeat.calls;
}

static void test_repeated_calls(void)
{
    static const char *const NO_PROOF[] = {"",   "\"late\"", "0x7f00",   "{size=3}",
                                           "&5", "true",     "{a=1,...}"};
    const char *call = "main:1 f:9,n=4";
    g_assert_cmpuint(repeated_calls(call, "main:2", call), ==, 2);
    g_assert_cmpuint(repeated_calls(call, call, "main:2 f:9,n=4"), ==, 2);
    g_assert_cmpuint(repeated_calls("main:1 g:5,i=1 f:9,n=4", NULL, "main:1 g:5,i=2 f:9,n=4"), ==,
                     2);
    g_assert_cmpuint(repeated_calls(call, NULL, call), ==, 0);
    g_assert_cmpuint(repeated_calls(call, "main:1 f:10,n=4", call), ==, 0);
    g_assert_cmpuint(repeated_calls(call, "main:2", "main:1 f:9,n=5"), ==, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(NO_PROOF); i++) {
        g_autofree char *stack = g_strconcat("main:1 f:9,n=", NO_PROOF[i], NULL);
        g_assert_cmpuint(repeated_calls(stack, "main:2", stack), ==, 0);
    }
}

static char *random_stack(GRand *random)
{
    GString *stack = g_string_new("main:1");
    for (int depth = g_rand_int_range(random, 1, 12); depth > 0; depth--) {
        int kind = g_rand_int_range(random, 0, 7);
        g_string_append_c(stack, ' ');
        for (int i = 0; i <= kind * kind * 2; i++)
            g_string_append(stack, kind % 2 ? "名" : "f\033");
        g_string_append_printf(stack, ":%d,text=\"%0*d\"", 10 + kind, kind * 30, depth);
    }
    return g_string_free(stack, FALSE);
}

static void test_always_fits(void)
{
    static const unsigned WIDTHS[] = {1, 7, 20, 40, 60, 80, 100, 200};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned round = 0; round < 12; round++) {
        g_autoptr(Recording) recording = recording_new();
        for (unsigned i = 0; i < 5 + round * 3; i++) {
            g_autofree char *first = random_stack(random), *second = random_stack(random);
            PAUSES(recording, 2 + round, {first}, {second, "epoll_wait"}, {NULL});
            if (round % 2)
                recording_add_note(recording, "Note %u: %s", i, first);
        }
        g_autoptr(Analysis) analysis = analyze(recording);
        for (size_t w = 0; w < G_N_ELEMENTS(WIDTHS); w++)
            check_fits(analysis, NULL, WIDTHS[w]);
        check_fits(analysis, "tree", WIDTHS[round % G_N_ELEMENTS(WIDTHS)]);
        check_fits(analysis, "pause=1", WIDTHS[round % G_N_ELEMENTS(WIDTHS)]);
    }
}

/* Work for each frame of each sample would make this a billion steps. */
static void test_large(void)
{
    g_autoptr(GString) deep = g_string_new("main:1");
    for (int i = 0; i < 10000; i++)
        g_string_append(deep, " visit:7");
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 99900, {deep->str});
    g_autofree Sketch *crowd = g_new(Sketch, 1000);
    for (int i = 0; i < 1000; i++)
        crowd[i] = (Sketch){.stack = "worker:9"};
    sketch_pauses(recording, 100, crowd, 1000);
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_cmpuint(analysis->tree->seen, ==, 100000);
    check_fits(analysis, NULL, 80);
    check_fits(analysis, "tree", 80);
}

static void test_loops_in_views(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 3,
           {"main:3[2-4!] sync:12{10-15}[11-13*2000@1412] find:21{20-24}[21-22*300@90]"});
    PAUSES(recording, 3,
           {"main:3[2-4!] sync:12{10-15}[11-13*2000@1500] find:21{20-24}[21-22*900@70]"});
    PAUSES(recording, 2, {"main:3[2-4!] sync:14{10-15} find:21{20-24}[21-22*3@2]"});
    const Location *call = recording_pause(recording, 0)->samples->stack->frames[1]->location;
    g_array_append_vals(recording->rates, &(Rate){call, .per_second = 41234}, 1);
    for (int line = 10; line <= 15; line++)
        recording_add_source(recording, call->file, line, line == 10 ? "sync()" : " work;");

    check_says(recording, "pauses",
               "app.c:12\n        in the loop at line 11: pass 1,412 of 2,000\n");
    check_says(recording, "pauses", "app.c:3\n\nPause 2");
    check_says(recording, "pause=1", "in the endless loop at line 2\n");
    check_says(recording, NULL, "6 sync:12 [loop of ~2,000] > find:21 [loop of ~300 to 900]\n");
    check_says(recording, NULL, "2 sync:14 > find:21\n");
    check_says(recording, "tree", "sync:12 [loop of ~2,000]");
    check_says(recording, "flat", "app.c:10  [loop of ~2,000, ~41,000 calls/s from line 12]\n");
    check_says(recording, "flat", "main  app.c\n");
    check_says(recording, "bottom-up", "sync  app.c:12  [loop of ~2,000, ~41,000 calls/s]\n");
    check_says(recording, "bottom-up", "sync  app.c:14\n");
    check_says(recording, "callers=sync", "line 12 [loop of ~2,000, ~41,000 calls/s]: find");
    check_says(recording, "source=sync", "  10 | sync()\n");
    check_says(recording, "source=sync", ".- loop of ~2,000\n");
    check_says(recording, "source=sync", ": 12 |  work;\n");
    check_says(recording, "source=sync", ":      [~41,000 calls/s]\n");
    check_says(recording, "source=sync", ": 13 |");
    check_says(recording, "source=sync", "  14 |");

    g_autoptr(Analysis) analysis = analyze(recording);
    static const char *const FORMATS[] = {"svg", "dot"};
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        g_autofree char *text = render(analysis, (ReportOptions){.format = FORMATS[i]});
        g_assert_nonnull(strstr(text, "loop of ~2,000, ~41,000 calls/s from line 12"));
    }
    check_fits(analysis, NULL, 60);
    check_fits(analysis, "source=sync", 40);
}

static void test_refusals(void)
{
    static const ReportOptions BAD[] = {
        {.format = "xml"},   {.view = "flame"},
        {.view = "pause"},   {.view = "pause=0"},
        {.view = "pause=x"}, {.view = "pause=11"},
        {.view = "tree=1"},  {.format = "json", .view = "tree"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(BAD); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_false(report_check(&BAD[i], 10, &error));
        g_assert_error(error, PAUSESAMPLE_ERROR, ERROR_USAGE);
    }
    g_assert_true(report_check(&(ReportOptions){.view = "pause=10"}, 10, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/report/arguments", test_arguments);
    g_test_add_func("/report/cost", test_cost);
    g_test_add_func("/report/several-processes", test_several_processes);
    g_test_add_func("/report/nothing-to-find", test_nothing_to_find);
    g_test_add_func("/report/counts", test_counts);
    g_test_add_func("/report/share-of-a-thread", test_share_of_a_thread);
    g_test_add_func("/report/deadlocks", test_deadlocks);
    g_test_add_func("/report/repeated-calls", test_repeated_calls);
    g_test_add_func("/report/always-fits", test_always_fits);
    g_test_add_func("/report/large", test_large);
    g_test_add_func("/report/loops-in-views", test_loops_in_views);
    g_test_add_func("/report/refusals", test_refusals);
    return g_test_run();
}
