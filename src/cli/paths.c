#include "options.h"

#include <sys/stat.h>
#include <unistd.h>

static bool same_inode(const char *left, const char *right, mode_t type)
{
    struct stat a, b;
    return stat(left, &a) == 0 && stat(right, &b) == 0 && (a.st_mode & S_IFMT) == type &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Neither need exist yet. */
static bool same_file(const char *left, const char *right)
{
    if (g_file_test(left, G_FILE_TEST_EXISTS))
        return same_inode(left, right, S_IFREG);
    g_autofree char *folder_a = g_path_get_dirname(left), *folder_b = g_path_get_dirname(right);
    g_autofree char *name_a = g_path_get_basename(left), *name_b = g_path_get_basename(right);
    return g_str_equal(name_a, name_b) && same_inode(folder_a, folder_b, S_IFDIR);
}

static bool is_dash(const char *path)
{
    return g_strcmp0(path, "-") == 0;
}

static bool check_save(const Options *options, GError **error)
{
    if (!is_dash(options->save))
        return !options->output || is_dash(options->output) ||
               !same_file(options->save, options->output) ||
               fail_usage(error, "-s and -o name the same file. The recording and the report each "
                                 "need their own.");
    if (options->command || !options->output || is_dash(options->output) || isatty(STDOUT_FILENO))
        return fail_usage(error, "`--save -` needs standard output to itself, with no terminal, "
                                 "command or report on it. Give --save a file.");
    return true;
}

bool paths_check(const Options *options, GError **error)
{
    unsigned dashes = 0;
    for (unsigned i = 0; i < options->files->len; i++) {
        const char *file = options->files->pdata[i];
        dashes += is_dash(file);
        if (options->output && same_inode(file, options->output, S_IFREG))
            return fail_usage(error, "-o would replace a recording with its report. Choose another "
                                     "name.");
    }
    if (dashes > 1)
        return fail_usage(error, "standard input can be read only once. Give - once at most.");
    return !options->save || check_save(options, error);
}
