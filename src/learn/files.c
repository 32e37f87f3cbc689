/* The folder that holds the lessons' scripts, sources and programs. */
#include "course.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

char *lessons_folder(GError **error)
{
    static const char *const places[] = {"lessons", "../lib/pausesample"};
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *home = g_path_get_dirname(self ?: ".");
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *folder =
            g_canonicalize_filename(places[i], g_path_is_absolute(home) ? home : NULL);
        g_autofree char *sign = g_build_filename(folder, "scene.obj", NULL);
        if (g_file_test(sign, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&folder);
    }
    fail(error,
         "the lessons are neither in %s/lessons nor in %s/../lib/pausesample. Run `make` or `make "
         "install` again. The portable file has no lessons.",
         home, home);
    return NULL;
}

char *lesson_file_read(const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        fail(error, "cannot read %s. Install pausesample again.", path);
    return text;
}

GPtrArray *files_ending_in(const char *folder, const char *const *endings)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        for (const char *const *ending = endings; *ending; ending++)
            if (g_str_has_suffix(name, *ending))
                g_ptr_array_add(names, g_strdup(name));
    texts_sort(names);
    return names;
}

static bool copy_file(const char *from, const char *to, const char *name, GError **error)
{
    g_autofree char *text = lesson_file_read(from, name, error);
    if (!text)
        return false;
    g_autofree char *path = g_build_filename(to, name, NULL);
    FILE *out = fopen(path, "wxe");
    bool written = out && fputs(text, out) >= 0;
    if ((out && fclose(out) != 0) || !written)
        return fail(error, "cannot write %s: %s. Choose another folder.", path, g_strerror(errno));
    return true;
}

bool learn_copy(const char *folder, GError **error)
{
    static const char *const endings[] = {".c", ".cpp", ".py", ".patch", "Makefile", NULL};
    g_autofree char *lessons = lessons_folder(error);
    if (!lessons)
        return false;
    g_autoptr(GPtrArray) names = files_ending_in(lessons, endings);
    for (unsigned i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        struct stat status;
        if (lstat(path, &status) == 0)
            return fail(error, "%s exists, so nothing was written. Choose a new folder.", path);
    }
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fail(error, "cannot make %s: %s. Choose another folder.", folder, g_strerror(errno));
    for (unsigned i = 0; i < names->len; i++)
        if (!copy_file(lessons, folder, names->pdata[i], error))
            return false;
    g_autofree char *shown = text_printable(folder);
    printf("Wrote %u files to %s. Run `make` there; the top of its Makefile says how to go on.\n",
           names->len, shown);
    return true;
}
