#include "pausesample/symbols.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_in_root(int root_fd, const char *path, int flags)
{
    if (root_fd == AT_FDCWD)
        return open(path, flags | O_CLOEXEC);
    struct open_how how = {
        .flags = flags | O_CLOEXEC,
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
    };
    return syscall(SYS_openat2, root_fd, path, &how, sizeof how);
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
