/* Plays lessons. A lesson is a file N-NAME.lesson: a title, then paragraphs of one line each, and
 * lines that start with "@" and a word from ACTIONS. */
#include "course.h"

#include <stdlib.h>
#include <string.h>

static bool do_pause(Course *course, const char *argument, GError **error)
{
    return course_pause(course, strtoul(argument, NULL, 10), error);
}

static bool do_guess(Course *course, const char *argument, GError **error)
{
    g_auto(GStrv) texts = g_strsplit(argument, "|", -1);
    Range share;
    return course_guess(course, (const char **)texts, &share, error);
}

static bool do_tool(Course *course, const char *argument, GError **error)
{
    return course_run_tool(course, argument) ||
           fail(error, "the lesson cannot go on without that. The message above says what to do.");
}

static bool do_try(Course *course, const char *argument, GError **error G_GNUC_UNUSED)
{
    if (!course_run_tool(course, argument) && !course->left)
        say(course, TONE_PLAIN,
            "That is not allowed here, so take the lesson's word for what it would show.");
    return true;
}

static bool do_enter(Course *course, const char *argument G_GNUC_UNUSED,
                     GError **error G_GNUC_UNUSED)
{
    g_free(ask(course, "Press Enter to find out."));
    return true;
}

static bool do_needs(Course *course, const char *argument, GError **error G_GNUC_UNUSED)
{
    g_autofree char *path = g_find_program_in_path(argument);
    course->skipping = !path;
    if (!path)
        say(course, TONE_PLAIN, "This lesson is skipped: it needs %s, which is not on the PATH.",
            argument);
    return true;
}

static bool do_stairs(Course *course, const char *argument G_GNUC_UNUSED, GError **error)
{
    return course_climb_stairs(course, error);
}

static const struct {
    const char *word;
    bool (*act)(Course *course, const char *argument, GError **error);
} ACTIONS[] = {
    {"@start", course_start},  /* a program, which runs until the next or the end */
    {"@source", show_source},  /* lists a file */
    {"@pause", do_pause},      /* the learner takes that many */
    {"@guess", do_guess},      /* texts of the right lines, with | between them */
    {"@tool", do_tool},        /* runs pausesample; $PID is the program */
    {"@try", do_try},          /* the same, but it may be refused */
    {"@enter", do_enter},      /* waits */
    {"@needs", do_needs},      /* a program on the PATH */
    {"@copy", exercise_begin}, /* a script, for the learner to change */
    {"@fix", exercise_fix},    /* that script, then our fix of it */
    {"@stairs", do_stairs},    /* the staircase */
};

static bool play_line(Course *course, const char *line, GError **error)
{
    size_t length = strcspn(line, " ");
    for (size_t i = 0; i < G_N_ELEMENTS(ACTIONS); i++)
        if (strlen(ACTIONS[i].word) == length && strncmp(line, ACTIONS[i].word, length) == 0)
            return ACTIONS[i].act(course, line + length + (line[length] == ' '), error);
    if (*line)
        say(course, TONE_PLAIN, "%s", line);
    return true;
}

typedef struct {
    char *number, *name;
    char **lines; /* the first is the title */
} Lesson;

static void lesson_clear(gpointer data)
{
    Lesson *lesson = data;
    g_free(lesson->number);
    g_free(lesson->name);
    g_strfreev(lesson->lines);
}

static GArray *read_lessons(const char *folder)
{
    GArray *lessons = g_array_new(FALSE, FALSE, sizeof(Lesson));
    g_array_set_clear_func(lessons, lesson_clear);
    g_autoptr(GPtrArray) names = files_ending_in(folder, (const char *const[]){".lesson", NULL});
    for (unsigned i = 0; i < names->len; i++) {
        const char *file = names->pdata[i], *dash = strchr(file, '-');
        g_autofree char *text = lesson_file_read(folder, file, NULL);
        if (!dash || !text || !*text)
            continue;
        Lesson lesson = {g_strndup(file, dash - file), g_strndup(dash + 1, strcspn(dash + 1, ".")),
                         g_strsplit(text, "\n", -1)};
        g_array_append_val(lessons, lesson);
    }
    return lessons;
}

bool learn_list(GError **error)
{
    g_autofree char *folder = lessons_folder(error);
    if (!folder)
        return false;
    g_autoptr(GArray) lessons = read_lessons(folder);
    for (unsigned i = 0; i < lessons->len; i++) {
        const Lesson *lesson = &g_array_index(lessons, Lesson, i);
        printf("%s %-12s %s\n", lesson->number, lesson->name, lesson->lines[0]);
    }
    return true;
}

static bool play(Course *course, const Lesson *lesson, GError **error)
{
    bool ok = true;
    course->skipping = false;
    say(course, TONE_STRONG, "Lesson %s. %s", lesson->number, lesson->lines[0]);
    for (char **line = lesson->lines + 1; *line && ok && !course->skipping && !course->left; line++)
        ok = play_line(course, *line, error);
    course_end_program(course);
    exercise_end(course);
    return ok;
}

bool learn_play(const char *name, const CourseOptions *options, GError **error)
{
    g_autofree char *folder = lessons_folder(error);
    if (!folder)
        return false;
    g_autoptr(GArray) lessons = read_lessons(folder);
    g_autoptr(GPtrArray) pauses = g_ptr_array_new_with_free_func((GDestroyNotify)recording_free);
    Course course = {*options, folder, .pauses = pauses};
    bool found = false;
    for (unsigned i = 0; i < lessons->len && !course.left; i++) {
        const Lesson *lesson = &g_array_index(lessons, Lesson, i);
        if (name && !g_str_equal(name, lesson->name) && !g_str_equal(name, lesson->number))
            continue;
        found = true;
        if (!play(&course, lesson, error))
            return false;
        if (i + 1 == lessons->len || course.left)
            break;
        if (name)
            say(&course, TONE_FAINT, "Next: pausesample learn %s", lesson[1].name);
        else
            g_free(ask(&course, "Press Enter for the next lesson."));
    }
    return found ||
           fail_usage(error, "there is no lesson '%s'. `pausesample learn --list` names them.",
                      name ?: "");
}
