/* A Python script that the learner fixes, in a folder of its own. */
#include "course.h"

#include <glib/gstdio.h>

static bool copy_script(const Course *course, const char *from, const char *to, GError **error)
{
    g_autofree char *text = lesson_file_read(course->folder, from, error);
    g_autofree char *path = g_build_filename(course->exercise, to, NULL);
    return text && g_file_set_contents(path, text, -1, error);
}

bool exercise_begin(Course *course, const char *name, GError **error)
{
    course->exercise = g_dir_make_tmp("pausesample-lesson-XXXXXX", NULL);
    if (!course->exercise)
        return fail(error, "cannot make a folder in %s. Set TMPDIR to another.", g_get_tmp_dir());
    return copy_script(course, name, name, error);
}

static bool is_edited(const Course *course, const char *name)
{
    g_autofree char *ours = lesson_file_read(course->folder, name, NULL);
    g_autofree char *theirs = lesson_file_read(course->exercise, name, NULL);
    return theirs && g_strcmp0(ours, theirs) != 0;
}

/* NULL if it fails. Its errors go to the learner. */
static char *output_of(const char *folder, const char *name)
{
    char *argv[] = {"python3", "-B", (char *)name, NULL};
    g_autofree char *output = NULL;
    int status;
    bool ran = g_spawn_sync(folder, argv, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL,
                            &status, NULL);
    return ran && status == 0 ? g_steal_pointer(&output) : NULL;
}

static bool prints_the_same(const Course *course, const char *name)
{
    g_autofree char *ours = output_of(course->folder, name);
    g_autofree char *theirs = output_of(course->exercise, name);
    bool same = g_strcmp0(ours, theirs) == 0;
    if (same)
        say(course, TONE_GOOD, "Your version prints the same as before.");
    else
        say(course, TONE_BAD, "A fix must not change the result. Your version %s: %s",
            theirs ? "should print" : "fails. It should print", ours ? g_strchomp(ours) : "");
    return same;
}

bool exercise_fix(Course *course, const char *names, GError **error)
{
    g_auto(GStrv) files = g_strsplit(names, " ", 2);
    const char *name = files[0], *fixed = files[1];
    if (course->options.interactive)
        say(course, TONE_STRONG, "Your turn. In another window, fix %s/%s", course->exercise, name);
    for (;;) {
        g_autofree char *answer =
            ask(course, "Press Enter when it is saved, or leave it as it is to see our fix.");
        course->edited = is_edited(course, name);
        if (!answer || (course->edited && prints_the_same(course, name)))
            return true;
        if (!course->edited)
            return show_source(course, fixed, error) && copy_script(course, fixed, name, error);
    }
}

void exercise_end(Course *course)
{
    g_autofree char *folder = g_steal_pointer(&course->exercise);
    if (folder && course->edited) {
        say(course, TONE_FAINT, "Your script and the recordings stay in %s", folder);
    } else if (folder) {
        g_autoptr(GPtrArray) names =
            files_ending_in(folder, (const char *const[]){".py", ".pause", NULL});
        for (unsigned i = 0; i < names->len; i++) {
            g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
            g_remove(path);
        }
        g_rmdir(folder);
    }
    course->edited = false;
}
