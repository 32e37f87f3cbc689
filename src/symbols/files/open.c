#include "pausesample/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Thread_local GError *shortage;

void shortage_notice(const char *what)
{
    int number = errno;
    if (!shortage && (number == EMFILE || number == ENFILE || number == ENOMEM))
        fail(&shortage,
             "cannot read %s: %s. Names, lines or values are missing for that reason. %s", what,
             g_strerror(number),
             number == ENOMEM ? "Free some memory, or raise `ulimit -v`." : "Raise `ulimit -n`.");
    errno = number;
}

bool shortage_check(GError **error)
{
    if (!shortage)
        return true;
    g_propagate_error(error, g_steal_pointer(&shortage));
    return false;
}

static int open_in_root(int root_fd, const char *path, int flags)
{
    struct open_how how = {
        .flags = flags | O_CLOEXEC,
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
    };
    int fd = root_fd == AT_FDCWD ? open(path, flags | O_CLOEXEC)
                                 : (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
    if (fd < 0)
        shortage_notice(path);
    return fd;
}

static int keep_if_regular(int fd)
{
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)))
        return fd;
    close(fd);
    return -1;
}

int open_regular_file(int root_fd, const char *path)
{
    if (!g_path_is_absolute(path))
        return -1;
    /* Merely opening a device or a FIFO has effects, so look first. */
    int probe = keep_if_regular(open_in_root(root_fd, path, O_PATH));
    if (probe < 0)
        return -1;
    close(probe);
    return keep_if_regular(open_in_root(root_fd, path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
}

int open_folder(int root_fd, const char *path)
{
    return g_path_is_absolute(path) ? open_in_root(root_fd, path, O_RDONLY | O_DIRECTORY) : -1;
}
