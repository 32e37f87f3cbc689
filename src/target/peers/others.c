#include "others.h"

#include "target/proc/access.h"
#include "target/proc/children.h"
#include "target/proc/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_DESCENDANTS = 64, MAX_THREADS_ASKED = 64, MAX_GENERATIONS = 4 };

static int open_folder(pid_t pid, const char *inside)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, inside);
    return proc_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
}

static bool read_stat(pid_t pid, TaskStat *stat)
{
    g_autofree char *text = proc_text(AT_FDCWD, "/proc/%d/task/%d/stat", pid, pid);
    return text && proc_parse_stat(text, stat);
}

static pid_t parent_of(pid_t pid)
{
    TaskStat stat;
    return read_stat(pid, &stat) ? stat.parent : 0;
}

bool others_is_child(pid_t parent, pid_t pid)
{
    for (unsigned i = 0; i < MAX_GENERATIONS && pid > 0 && pid != parent; i++)
        if ((pid = parent_of(pid)) == parent)
            return true;
    return false;
}

static GArray *children_of(pid_t pid)
{
    GArray *children = g_array_new(FALSE, FALSE, sizeof(pid_t));
    int dir_fd = open_folder(pid, "");
    if (dir_fd >= 0) {
        children_list(dir_fd, children);
        close(dir_fd);
    }
    return children;
}

GArray *others_descendants(pid_t pid)
{
    GArray *all = children_of(pid);
    for (unsigned i = 0; i < all->len && all->len < MAX_DESCENDANTS; i++) {
        g_autoptr(GArray) more = children_of(g_array_index(all, pid_t, i));
        g_array_append_vals(all, more->data, more->len);
    }
    /* We may have been started from the very shell that we sample. */
    for (unsigned i = all->len; i-- > 0;)
        if (g_array_index(all, pid_t, i) == getpid() || g_array_index(all, pid_t, i) == getppid())
            g_array_remove_index(all, i);
    return g_array_set_size(all, MIN(all->len, MAX_DESCENDANTS));
}

static bool has_busy_thread(pid_t pid, unsigned *thread_count)
{
    g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    int task_fd = open_folder(pid, "task");
    bool busy = false;
    if (task_fd >= 0)
        proc_list_some(task_fd, tids, MAX_THREADS_ASKED);
    for (unsigned i = 0; i < tids->len && !busy; i++) {
        TaskStat stat;
        busy = task_stat(task_fd, g_array_index(tids, pid_t, i), &stat) &&
               (stat.state == 'R' || stat.state == 'D');
    }
    if (task_fd >= 0)
        close(task_fd);
    *thread_count = tids->len;
    return busy;
}

bool others_is_busy(pid_t pid)
{
    unsigned threads;
    return has_busy_thread(pid, &threads);
}

static pid_t first_holder(const GArray *pids, pid_t except, const char *link, OpenMode mode)
{
    for (unsigned i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (pid != except && descriptors_hold(pid, link, mode))
            return pid;
    }
    return 0;
}

pid_t others_find_holder(pid_t pid, const char *link, OpenMode mode, pid_t likely,
                         bool (*may_go_on)(const void *context), const void *context)
{
    if (likely && likely != pid && descriptors_hold(likely, link, mode))
        return likely;
    /* A shell that only passed a pipe on may still have it open: the youngest holder uses it. */
    pid_t parent = parent_of(pid);
    g_autoptr(GArray) family = others_descendants(pid), all = children_of(parent);
    for (unsigned i = family->len; i-- > 0;)
        if (descriptors_hold(g_array_index(family, pid_t, i), link, mode))
            return g_array_index(family, pid_t, i);
    if (descriptors_hold(pid, link, mode))
        return pid;
    g_array_append_val(g_array_set_size(all, MIN(all->len, MAX_DESCENDANTS)), parent);
    pid_t found = first_holder(all, pid, link, mode);
    int proc_fd = found ? -1 : proc_open(AT_FDCWD, "/proc", O_RDONLY | O_DIRECTORY);
    if (proc_fd < 0)
        return found;
    proc_list(proc_fd, all);
    close(proc_fd);
    for (unsigned i = all->len; i-- > 0 && may_go_on(context);)
        if (descriptors_hold(g_array_index(all, pid_t, i), link, mode))
            return g_array_index(all, pid_t, i);
    return 0;
}

/* In /proc/locks, "3: FLOCK ADVISORY WRITE 12 fe:01:345 0 EOF" is followed by those who wait for
 * it, with "->" before the kind. A lock on an open file description has no process. */
pid_t others_lock_holder(pid_t pid, int fd)
{
    g_autofree char *info = proc_text(AT_FDCWD, "/proc/%d/fdinfo/%d", pid, fd);
    g_autofree char *locks = proc_text(AT_FDCWD, "/proc/locks");
    uint64_t wanted = proc_field(info, "ino", 10);
    char *rest = locks, owner[16], inode[24];
    pid_t holder = 0;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        const char *arrow = strstr(line, "->");
        if (sscanf(arrow ?: line, "%*s %*s %*s %*s %15s %*[^:]:%*[^:]:%23s", owner, inode) != 2)
            continue;
        pid_t named = (pid_t)strtol(owner, NULL, 10);
        if (!arrow)
            holder = named;
        else if (named == pid && (!wanted || strtoull(inode, NULL, 10) == wanted))
            return MAX(holder, 0);
    }
    return 0;
}

/* Whether only `pid` could end the wait of `other` on this pipe, and is not about to. */
static PeerState judge_pipe(pid_t pid, pid_t other, const Syscall *call, GHashTable *attended)
{
    g_autoptr(GArray) watched = g_array_new(FALSE, FALSE, sizeof(WatchedFd));
    if (!attended || !(call->traits & CALL_TAKES_FD) ||
        descriptors_watched(other, call, NULL, watched) != WATCH_ONE)
        return PEER_WAITING;
    const WatchedFd *one = (const WatchedFd *)watched->data;
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", other, one->fd);
    g_autofree char *link = g_file_read_link(path, NULL);
    OpenMode mode = one->for_writing ? OPEN_FOR_READING : OPEN_FOR_WRITING;
    if (!link || !g_str_has_prefix(link, "pipe:") || g_hash_table_contains(attended, link) ||
        !descriptors_hold(pid, link, mode))
        return PEER_WAITING;
    g_autoptr(GArray) family = others_descendants(pid);
    if (first_holder(family, other, link, mode) || descriptors_hold(parent_of(pid), link, mode))
        return PEER_WAITING;
    return one->for_writing ? PEER_CANNOT_WRITE : PEER_CANNOT_READ;
}

static PeerState state_of(pid_t pid, pid_t other, GHashTable *attended, unsigned generation,
                          pid_t *stuck)
{
    unsigned threads;
    if (has_busy_thread(other, &threads))
        return PEER_BUSY;
    g_autofree char *text = threads == 1 ? proc_text(AT_FDCWD, "/proc/%d/syscall", other) : NULL;
    TaskSyscall at;
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", other);
    if (!text || !proc_parse_syscall(access_arch(AT_FDCWD, program), text, NULL, &at))
        return threads < MAX_THREADS_ASKED ? PEER_WAITING : PEER_UNKNOWN;
    if (at.running)
        return PEER_BUSY;
    *stuck = other;
    if (!g_str_has_prefix(at.call.name, "wait"))
        return judge_pipe(pid, other, &at.call, attended);
    g_autoptr(GArray) children = children_of(other);
    if (children->len != 1 || generation == MAX_GENERATIONS)
        return PEER_WAITING;
    pid_t child = g_array_index(children, pid_t, 0);
    if (child == pid)
        return PEER_AWAITS_EXIT;
    PeerState state = state_of(pid, child, attended, generation + 1, stuck);
    return peer_is_stuck(state) ? state : PEER_WAITING;
}

void others_examine(pid_t pid, pid_t other, GHashTable *attended, ThreadFacts *facts)
{
    TaskStat stat;
    if (!read_stat(other, &stat) || stat.state == 'Z')
        return;
    pid_t stuck = other;
    if (!others_is_child(pid, other)) /* it is the parent that has made the pipes */
        attended = NULL;
    PeerState state = stat.state == 'T' ? PEER_STOPPED
                      : other == pid    ? PEER_UNKNOWN
                                        : state_of(pid, other, attended, 1, &stuck);
    if (peer_is_stuck(state) && read_stat(stuck, &stat))
        other = stuck;
    facts->end.pid = other;
    facts->end.state = state;
    g_strlcpy(facts->peer, stat.name, sizeof facts->peer);
}
