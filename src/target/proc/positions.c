#include "positions.h"

#include "procfs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LEAST_SIZE = 64 * 1024, MAX_DESCRIPTORS = 64 };

static void add_position(pid_t pid, int task_fd, pid_t tid, int fd, Snapshot *snapshot)
{
    struct statx file;
    if (!task_fd_status(task_fd, tid, fd, &file) || !S_ISREG(file.stx_mode) ||
        file.stx_size < LEAST_SIZE)
        return;
    g_autofree char *info = proc_text(task_fd, "%d/fdinfo/%d", tid, fd);
    if (!info || (proc_field(info, "flags", 8) & O_ACCMODE) != O_RDONLY)
        return;
    g_autofree char *path = task_fd_link(task_fd, tid, fd);
    struct statx again; /* the descriptor may have passed to another file meanwhile */
    if (!path || !task_fd_status(task_fd, tid, fd, &again) || again.stx_ino != file.stx_ino)
        return;
    FilePosition position = {pid, proc_field(info, "pos", 10), file.stx_size,
                             g_steal_pointer(&path)};
    g_array_append_val(snapshot->positions, position);
}

/* Only the lowest descriptors: a server has thousands, and a file being imported is among the
 * first. */
void positions_add(pid_t pid, int task_fd, pid_t tid, Snapshot *snapshot)
{
    char name[32];
    snprintf(name, sizeof name, "%d/fd", tid);
    int folder = proc_open(task_fd, name, O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return;
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
    proc_list_some(folder, fds, MAX_DESCRIPTORS);
    close(folder);
    for (unsigned i = 0; i < MIN(fds->len, MAX_DESCRIPTORS); i++)
        add_position(pid, task_fd, tid, g_array_index(fds, int, i), snapshot);
}
