#include "children.h"

#include "access.h"
#include "pausesample/target.h"
#include "procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

bool target_lists_children(void)
{
    return access("/proc/thread-self/children", F_OK) == 0;
}

void children_list(int dir_fd, GArray *pids)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_set_size(pids, 0);
    int task_fd = proc_open(dir_fd, "task", O_RDONLY | O_DIRECTORY);
    if (task_fd < 0)
        return;
    proc_list(task_fd, tids);
    for (unsigned i = 0; i < tids->len; i++) {
        g_autofree char *text = task_text(task_fd, g_array_index(tids, pid_t, i), "children");
        char *next = text ?: "";
        for (pid_t pid; (pid = (pid_t)strtol(next, &next, 10)) > 0;)
            g_array_append_val(pids, pid);
    }
    close(task_fd);
}

static bool read_stat(int dir_fd, TaskStat *stat)
{
    g_autofree char *text = proc_text(dir_fd, "stat");
    return text && proc_parse_stat(text, stat);
}

int children_open(pid_t parent, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    int dir_fd = proc_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    TaskStat stat;
    if (dir_fd < 0 || (read_stat(dir_fd, &stat) && stat.parent == parent))
        return dir_fd;
    close(dir_fd);
    return -1;
}

/* The kernel may also refuse a process just because it is exiting. */
static bool has_memory(int dir_fd)
{
    g_autofree char *sizes = proc_text(dir_fd, "statm");
    return sizes && strtoull(sizes, NULL, 10) > 0;
}

ThreadSnapshot *children_unreadable(int dir_fd, pid_t pid)
{
    Miss miss = access_obstacle(dir_fd, "exe");
    TaskStat stat;
    if (miss == MISS_NONE || !has_memory(dir_fd) || !read_stat(dir_fd, &stat))
        return NULL;
    ThreadSnapshot *missed = thread_snapshot_new();
    missed->facts.tid = pid;
    missed->facts.method = CAPTURED_NOTHING;
    missed->facts.miss = miss;
    missed->facts.state = stat.state == 'R' ? SEEN_RUNNING : SEEN_ASLEEP;
    g_strlcpy(missed->facts.name, stat.name, sizeof missed->facts.name);
    Image *image = missed->image = image_new();
    image->pid = pid;
    image->name = image->command = g_string_chunk_insert(image->strings, stat.name);
    return missed;
}
