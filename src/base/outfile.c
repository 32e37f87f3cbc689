/* A regular file is written under a temporary name and renamed when whole. The temporary file
 * is made only when writing starts, so a run that is killed while sampling leaves nothing. */
#include "pausesample/base.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

struct Outfile {
    char *name;      /* for messages */
    char *target;    /* what to rename to; NULL when writing directly */
    char *temporary; /* NULL unless it exists */
    FILE *stream;
    bool borrowed;
    mode_t mode;
    int late_errno; /* why the temporary file could not be made after all */
};

static bool fail_to_write(const Outfile *file, int number, GError **error)
{
    const char *way_out = "Choose another place with -o.";
    if (number == ENOSPC || number == EDQUOT)
        way_out = "The disk is full: free some space, or write to another disk.";
    else if (number == ENOENT)
        way_out = "Create its folder first, or choose another place.";
    else if (number == EMFILE)
        way_out = "Raise `ulimit -n`.";
    else if (number == EISDIR)
        way_out = "Give the name of a file.";
    else if (file->target)
        way_out = "Choose a place that you may write to.";
    return fail(error, "cannot write %s: %s. %s", file->name, g_strerror(number), way_out);
}

/* realpath cannot do this: the last link may lead to a file that does not exist yet. */
static char *follow_links(const char *path)
{
    char *current = g_strdup(path);
    for (int i = 0; i < MAX_LINKS; i++) {
        g_autofree char *link = g_file_read_link(current, NULL);
        if (!link)
            break;
        g_autofree char *folder = g_path_get_dirname(current);
        g_free(current);
        current = g_path_is_absolute(link) ? g_strdup(link) : g_build_filename(folder, link, NULL);
    }
    return current;
}

static bool make_temporary(Outfile *file)
{
    g_autofree char *folder = g_path_get_dirname(file->target);
    g_autofree char *temporary = g_build_filename(folder, ".pausesample-XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, (int)file->mode);
    if (fd < 0)
        return false;
    file->temporary = g_steal_pointer(&temporary);
    file->stream = fdopen(fd, "w");
    return true;
}

static void discard(Outfile *file)
{
    if (file->stream && !file->borrowed)
        fclose(file->stream);
    file->stream = NULL;
    if (file->temporary)
        unlink(file->temporary);
    g_clear_pointer(&file->temporary, g_free);
}

static bool prepare(Outfile *file, const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return false;
    /* /dev/stdout leads to a file that its owner holds open: replacing that would lose the text. */
    bool is_descriptor = g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/");
    if (is_descriptor || (exists && !S_ISREG(old.st_mode))) {
        file->stream = fopen(path, "ae");
        return file->stream;
    }
    file->target = follow_links(path);
    if (exists)
        file->mode &= old.st_mode;
    if ((exists && access(path, W_OK) != 0) || !make_temporary(file))
        return false;
    discard(file);
    return true;
}

Outfile *outfile_open(const char *path, FILE *fallback, mode_t mode, GError **error)
{
    g_autoptr(Outfile) file = g_new0(Outfile, 1);
    file->mode = mode;
    file->borrowed = !path || strcmp(path, "-") == 0;
    file->name = g_strdup(file->borrowed ? "the output" : path);
    if (file->borrowed) {
        file->stream = fallback;
    } else if (!prepare(file, path)) {
        fail_to_write(file, errno, error);
        return NULL;
    }
    return g_steal_pointer(&file);
}

bool outfile_is_terminal(const Outfile *file)
{
    return file->stream && isatty(fileno(file->stream));
}

FILE *outfile_stream(Outfile *file)
{
    if (!file->stream && !make_temporary(file)) {
        file->late_errno = errno;
        file->stream = fopencookie(NULL, "w", (cookie_io_functions_t){0}); /* needs no descriptor */
    }
    return file->stream;
}

bool outfile_commit(Outfile *file, GError **error)
{
    FILE *stream = outfile_stream(file);
    if (file->late_errno)
        return fail_to_write(file, file->late_errno, error);
    if (fflush(stream) != 0 || ferror(stream))
        return fail_to_write(file, errno, error);
    if (!file->temporary)
        return true;
    if (fsync(fileno(stream)) != 0 || rename(file->temporary, file->target) != 0)
        return fail_to_write(file, errno, error);
    g_clear_pointer(&file->temporary, g_free);
    return true;
}

void outfile_free(Outfile *file)
{
    discard(file);
    g_free(file->name);
    g_free(file->target);
    g_free(file);
}
