/* Python stacks and commands, written by hand. Frames are outermost first, separated by ";":
 * "function@file:line", "import NAME" for importlib's way to a module, or "interpreter NAME". */
#include "analysis/explain/hints.h"
#include "pausesample/report.h"
#include "sketch.h"

#define MAIN "interpreter Py_RunMain;<module>@/app/main.py:"
#define EXTERNAL "@<frozen importlib._bootstrap_external>:1"
#define RUN ";exec_module" EXTERNAL ";interpreter _PyEval_EvalFrameDefault;<module>@"
#define PACKAGES "/venv/lib/python3.12/site-packages/"

static Location parse_location(char *word)
{
    if (g_str_has_prefix(word, "interpreter "))
        return (Location){strchr(word, ' ') + 1, .module = "/opt/python", .interpreter = true};
    if (g_str_has_prefix(word, "import "))
        return (Location){"_find_and_load", "<frozen importlib._bootstrap>", .line = 1,
                          .language = "python", .import = strchr(word, ' ') + 1};
    char *at = strchr(word, '@'), *colon = strrchr(word, ':');
    *at = *colon = '\0';
    return (Location){word, at + 1, .line = strtol(colon + 1, NULL, 10), .language = "python"};
}

static Sample python(Recording *recording, int tid, const char *text, const Call *call)
{
    g_auto(GStrv) words = g_strsplit(text, ";", -1);
    unsigned depth = g_strv_length(words);
    g_autofree const Frame **frames = g_new0(const Frame *, depth);
    for (unsigned i = 0; i < depth; i++) {
        Location location = parse_location(words[i]);
        frames[depth - 1 - i] =
            recording_frame(recording, &(Frame){recording_location(recording, &location)});
    }
    Sample sample = sketch_sample(recording, (Sketch){"main:1"}, tid);
    sample.stack = recording_stack(recording, &(Stack){frames, depth});
    sample.call = call ? recording_call(recording, call) : NULL;
    sample.state = call ? THREAD_WAITING : THREAD_RUNNING;
    return sample;
}

static void add(Recording *recording, unsigned times, const Sample *samples, unsigned count)
{
    while (times-- > 0)
        recording_add_pause(recording, recording->pauses->len * 0.1, samples, count);
}

static void add_python(Recording *recording, unsigned times, const char *text)
{
    Sample sample = python(recording, 1, text, NULL);
    add(recording, times, &sample, 1);
}

static void check_finding(const Analysis *analysis, unsigned index, const char *function, int line,
                          unsigned seen)
{
    g_assert_cmpuint(analysis->findings->len, >, index);
    const Finding *finding = &g_array_index(analysis->findings, Finding, index);
    g_assert_cmpstr(finding->step.location->function, ==, function);
    g_assert_cmpint(finding->step.location->line, ==, line);
    g_assert_cmpuint(finding->pauses->len, ==, seen);
}

static void check_says(const Analysis *analysis, const char *view, const char *phrase)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    g_assert_true(report_write(analysis, &(ReportOptions){.view = view, .width = 160}, out, NULL));
    fclose(out);
    if (!strstr(text, phrase))
        g_error("no \"%s\" in:\n%s", phrase, text);
}

static void test_two_imports_on_a_line(void)
{
    g_autoptr(Recording) recording = recording_new();
    add_python(recording, 4,
               MAIN "1;import a" RUN PACKAGES "a.py:7;import c" RUN PACKAGES "c.py:2");
    add_python(recording, 3, MAIN "1;import b;get_code" EXTERNAL ";source_to_code" EXTERNAL);
    add_python(recording, 13, MAIN "2;import own" RUN "/app/own.py:9");
    g_autoptr(Analysis) analysis = analyze(recording);
    check_finding(analysis, 0, "<module>", 9, 13);
    check_finding(analysis, 1, "import a", 1, 4);
    check_finding(analysis, 2, "import b", 1, 3);
    g_assert_cmpuint(analysis->findings->len, ==, 3);
    check_says(analysis, NULL, "Modules    4x c");
    check_says(analysis, NULL, "3x compiling (no usable .pyc)");
    check_says(analysis, "imports", "4     4   c      a.py:7       4x running");

    g_assert_cmpuint(recording_pause(recording, 0)->samples->stack->depth, ==, 10);
    g_assert_cmpuint(recording_pause(analysis->recording, 0)->samples->stack->depth, ==, 5);
    g_autoptr(Analysis) native = analysis_new(recording, &(AnalysisOptions){.native = true}, NULL);
    g_assert_cmpuint(recording_pause(native->recording, 0)->samples->stack->depth, ==, 8);
    check_finding(native, 1, "import a", 1, 4);
}

static void test_module_inside_itself(void)
{
    g_autoptr(Recording) recording = recording_new();
    add_python(recording, 3,
               MAIN "1;import a.b;import a" RUN PACKAGES
                    "a/__init__.py:1;import a.b;_find_spec" EXTERNAL);
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_cmpuint(analysis->imports->len, ==, 2);
    const Import *outer = analysis->imports->pdata[0];
    g_assert_cmpstr(outer->location->import, ==, "a.b");
    g_assert_cmpuint(outer->seen, ==, 3);
    g_assert_cmpuint(outer->activities[ACTIVITY_SEARCHING], ==, 3);
}

static void test_generated_code_is_not_mine(void)
{
    g_autoptr(Recording) recording = recording_new();
    add_python(recording, 5,
               "<module>@<string>:1;import a" RUN PACKAGES "a.py:3;<module>@<string>:2");
    g_autoptr(Analysis) analysis = analyze(recording);
    check_finding(analysis, 0, "import a", 1, 5);

    add_python(recording, 6,
               "interpreter Py_Initialize;addpackage@<frozen site>:9;<module>@<string>:1;import b");
    g_autoptr(Analysis) with_pth_file = analyze(recording);
    check_finding(with_pth_file, 0, "Python start-up", 0, 6);
}

static void test_start_up_and_shutdown(void)
{
    g_autoptr(Recording) recording = recording_new();
    add_python(recording, 5,
               "interpreter Py_InitializeFromConfig;import site" RUN "<frozen site>:9");
    add_python(recording, 3, "interpreter Py_FinalizeEx;interpreter PyGC_Collect");
    g_autoptr(Analysis) analysis = analyze(recording);
    check_finding(analysis, 0, "Python start-up", 0, 5);
    check_finding(analysis, 1, "Python shutdown", 0, 3);
    g_assert_cmpuint(analysis->samples.with_lines, ==, 8);
}

static void test_gil(void)
{
    g_autoptr(Recording) recording = recording_new();
    Sample samples[] = {python(recording, 1, MAIN "1", NULL),
                        python(recording, 2, "work@/app/main.py:9", &(Call){"futex", NULL, true})};
    add(recording, 3, samples, 2);
    samples[1].call = recording_call(recording, &(Call){"futex", "_PyRuntime+1232"});
    add(recording, 3, samples, 2);
    g_autoptr(Analysis) analysis =
        analysis_new(recording, &(AnalysisOptions){.count_idle = true}, NULL);
    g_assert_cmpuint(analysis->findings->len, ==, 1);
    check_finding(analysis, 0, "<module>", 1, 6);
    check_says(analysis, NULL, "Waiting for the GIL, not counted: 1 thread, on 6 of 6 pauses.");
    check_says(analysis, "pause=1", "waiting in futex on the GIL");
}

/* Otherwise the hint would be dropped without a word. */
static void test_hints_of_languages_name_a_row(void)
{
    for (unsigned i = 0; language_at(i); i++) {
        for (const LanguageHint *hint = language_at(i)->hints; hint && hint->activity; hint++) {
            unsigned rows = 0;
            for (unsigned row = 0; row < HINT_RULE_COUNT; row++)
                rows += g_str_equal(HINT_RULES[row].activity, hint->above ?: hint->activity);
            g_assert_cmpuint(rows, ==, 1);
            g_assert_true(!hint->above == !hint->question);
        }
    }
}

static void test_all_processes_wait(void)
{
    g_autoptr(Recording) recording = recording_new();
    PAUSES(recording, 6, {"main:1 libc/wait4", "wait4"}, {"main:1 ask:7 libc/poll", "poll", 0, 2});
    PAUSES(recording, 4, {"main:1 libc/wait4", "wait4"}, {"main:2 work:9", NULL, 0, 3});
    recording->whole_command = true;
    recording->pauses_wanted = 20;
    g_autoptr(Analysis) analysis = analyze(recording);
    check_finding(analysis, 0, "ask", 7, 6);
    check_finding(analysis, 1, "work", 9, 4);
    check_says(analysis, NULL, "child 10/10 (2 processes)");
    check_says(analysis, NULL, "too short for 20 pauses: it gave 10.");
}

static void test_many_processes(void)
{
    g_autoptr(Recording) recording = recording_new();
    for (int pid = 2; pid < 302; pid++)
        PAUSES(recording, 1, {"main:1 libc/wait4", "wait4"}, {"main:2 parse:9", NULL, 0, pid});
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_cmpuint(analysis->findings->len, ==, 1);
    check_finding(analysis, 0, "parse", 9, 300);
    check_says(analysis, NULL, "app (pid 1) and 300 more processes");
}

static void test_loading(void)
{
    g_autoptr(Recording) recording = recording_new();
    Sample early = sketch_sample(recording, (Sketch){"ld-linux/_start ld-linux/dl_main"}, 1);
    Sample late = sketch_sample(recording, (Sketch){"main:4 libc/dlopen ld-linux/_dl_open"}, 1);
    add(recording, 2, &early, 1);
    early.loading = recording_text(recording, "/lib/libfoo.so");
    late.loading = recording_text(recording, "/lib/libbar.so");
    add(recording, 5, &early, 1);
    add(recording, 3, &late, 1);
    g_autoptr(Analysis) analysis = analyze(recording);
    check_finding(analysis, 0, "loading libfoo.so", 0, 5);
    check_finding(analysis, 1, "main", 4, 3);
    check_finding(analysis, 2, "loading libraries", 0, 2);
    check_says(analysis, NULL, "dlopen, loading libbar.so");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/folding/two-imports-on-a-line", test_two_imports_on_a_line);
    g_test_add_func("/folding/module-inside-itself", test_module_inside_itself);
    g_test_add_func("/folding/generated-code", test_generated_code_is_not_mine);
    g_test_add_func("/folding/start-up-and-shutdown", test_start_up_and_shutdown);
    g_test_add_func("/folding/gil", test_gil);
    g_test_add_func("/folding/hints-of-languages", test_hints_of_languages_name_a_row);
    g_test_add_func("/commands/all-processes-wait", test_all_processes_wait);
    g_test_add_func("/commands/many-processes", test_many_processes);
    g_test_add_func("/commands/loading", test_loading);
    return g_test_run();
}
