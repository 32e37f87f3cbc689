/* The staircase. Stage N is built from the importer with step1.patch to stepN.patch applied. */
#include "course.h"
#include "pausesample/spawn.h"

#include <string.h>

enum { OWN_PAUSES = 3, SPREAD_PAUSES = 20, MAX_RUNS = 20 };
#define IMPORTER "./stage%d/importer scene.obj scene.mtl"
#define ENOUGH_TIMING_NS (300 * NS_PER_MS)

/* The best of as many runs as fit in a moment; 0 on failure. */
static double time_stage(const Course *course, int stage, GError **error)
{
    g_autofree char *command = g_strdup_printf(IMPORTER, stage);
    g_auto(GStrv) argv = g_strsplit(command, " ", -1);
    int64_t best = INT64_MAX, began = clock_ns();
    for (int run = 0; run < MAX_RUNS && clock_ns() - began < ENOUGH_TIMING_NS; run++) {
        int64_t start = clock_ns();
        pid_t pid = child_start(argv, course->folder, run == 0 ? CHILD_HEARD : CHILD_SILENT, error);
        if (!pid)
            return 0;
        if (!child_wait(pid))
            return fail(error, "%s failed. Install pausesample again.", argv[0]);
        int64_t took = clock_ns() - start;
        best = MIN(best, took);
    }
    return (double)best / NS_PER_S;
}

static char **read_patch(const Course *course, int step)
{
    g_autofree char *name = g_strdup_printf("step%d.patch", step);
    g_autofree char *text = lesson_file_read(course->folder, name, NULL);
    return text ? g_strsplit(g_strchomp(text), "\n", -1) : NULL;
}

static char **removed_lines(char **patch)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (; *patch; patch++)
        if (g_str_has_prefix(*patch, "- ") && strlen(*patch + strspn(*patch, "- ")) > 1)
            g_strv_builder_add(builder, *patch + strspn(*patch, "- "));
    return g_strv_builder_end(builder);
}

/* A patch starts with a paragraph that explains it. */
static void show_patch(const Course *course, char **patch)
{
    g_autoptr(GString) reason = g_string_new(NULL);
    for (; *patch && **patch; patch++)
        g_string_append_printf(reason, "%s ", *patch);
    say(course, TONE_PLAIN, "%s", g_strchomp(reason->str));
    for (; *patch; patch++) {
        char mark = **patch;
        if (mark && !g_str_has_prefix(*patch, "---") && !g_str_has_prefix(*patch, "+++"))
            show(course,
                 mark == '-'   ? TONE_BAD
                 : mark == '+' ? TONE_GOOD
                               : TONE_FAINT,
                 "  %s", mark == '@' ? "..." : *patch);
    }
    putchar('\n');
    fflush(stdout);
}

static bool find_next_bug(Course *course, int stage, char **patch, double seconds, Range *share,
                          GError **error)
{
    g_autofree char *endless = g_strdup_printf(IMPORTER " 1000000000", stage);
    g_auto(GStrv) blamed = removed_lines(patch);
    if (!course_start(course, endless, error) || !course_pause(course, OWN_PAUSES, error))
        return false;
    if (course->left)
        return true;
    /* An import has phases, so the pauses must cover at least one whole import. */
    say(course, TONE_PLAIN,
        "pausesample now takes %d pauses of its own, spread over a whole import.", SPREAD_PAUSES);
    g_ptr_array_set_size(course->pauses, 0);
    return course_sample(course, SPREAD_PAUSES, MAX(seconds, 0.5), error) &&
           course_guess(course, (const char **)blamed, share, error);
}

bool course_climb_stairs(Course *course, GError **error)
{
    say(course, TONE_FAINT,
        "Timing the importer as it is. It prints a summary, which must never change:");
    double first = time_stage(course, 0, error), seconds = first;
    for (int stage = 0; seconds > 0; stage++) {
        g_auto(GStrv) patch = read_patch(course, stage + 1);
        g_autofree char *now = text_duration(seconds);
        putchar('\n');
        if (!patch) {
            g_autofree char *before = text_duration(first);
            say(course, TONE_STRONG, "From %s to %s: %.0f times faster.", before, now,
                first / seconds);
            return true;
        }
        say(course, TONE_STRONG, "Step %d. One import takes %s.", stage + 1, now);
        Range share = {0};
        if (!find_next_bug(course, stage, patch, seconds, &share, error))
            return false;
        course_end_program(course);
        g_autofree char *answer = ask(course, "Press Enter to see the fix.");
        if (!answer)
            return true;
        show_patch(course, patch);
        double after = time_stage(course, stage + 1, error);
        if (after > 0)
            show(course, TONE_STRONG, "Predicted: %.1fx to %.1fx faster. Measured: %.1fx.",
                 1 / (1 - share.low), 1 / (1 - share.high), seconds / after);
        seconds = after;
    }
    return false;
}
