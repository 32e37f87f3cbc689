#include "descriptors.h"

#include "pausesample/target.h"
#include "target/proc/procfs.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { MAX_EPOLL_DEPTH = 2, MOST_TRIED_AS_SETS = 16 };
/* The second argument of the other calls that are restarted is 0, 9, or much larger. */
enum { MOST_IN_RESTARTED_POLL = 8 };

GHashTable *descriptors_list(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
    int dir_fd = proc_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    if (dir_fd < 0)
        return NULL;
    proc_list_some(dir_fd, fds, MAX_DESCRIPTORS + 1);
    GHashTable *links =
        fds->len <= MAX_DESCRIPTORS ? g_hash_table_new_full(NULL, NULL, NULL, g_free) : NULL;
    for (unsigned i = 0; links && i < fds->len; i++) {
        char name[16], link[PATH_MAX];
        snprintf(name, sizeof name, "%d", g_array_index(fds, int, i));
        ssize_t size = readlinkat(dir_fd, name, link, sizeof link);
        if (size > 0)
            g_hash_table_insert(links, GINT_TO_POINTER(g_array_index(fds, int, i)),
                                g_strndup(link, size));
    }
    close(dir_fd);
    return links;
}

/* The link's own permissions say how the file was opened. */
OpenMode descriptor_mode(pid_t pid, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
    struct stat status;
    if (lstat(path, &status) != 0)
        return 0;
    return (status.st_mode & S_IRUSR ? OPEN_FOR_READING : 0) |
           (status.st_mode & S_IWUSR ? OPEN_FOR_WRITING : 0);
}

bool descriptors_hold(pid_t pid, const char *link, OpenMode mode)
{
    g_autoptr(GHashTable) links = descriptors_list(pid);
    GHashTableIter each;
    gpointer fd, found;
    if (!links)
        return false;
    for (g_hash_table_iter_init(&each, links); g_hash_table_iter_next(&each, &fd, &found);)
        if (g_str_equal(found, link) && descriptor_mode(pid, GPOINTER_TO_INT(fd)) & mode)
            return true;
    return false;
}

static void watch(GArray *out, int fd, bool reads, bool writes)
{
    if (fd >= 0 && (reads || writes))
        g_array_append_vals(out, &(WatchedFd){fd, writes}, 1);
}

static bool read_argument(pid_t tid, const Memory *memory, uint64_t address, void *out, size_t size)
{
    return (memory && memory_read(memory, address, out, size) == size) ||
           target_read_live(tid, address, out, size) == size;
}

static WatchKind watch_poll(pid_t tid, const Syscall *call, const Memory *memory, GArray *out)
{
    unsigned count = call->args[1];
    if (count == 0 || count > MAX_DESCRIPTORS)
        return count ? WATCH_UNKNOWN : WATCH_NOTHING;
    g_autofree struct pollfd *all = g_new(struct pollfd, count);
    if (!read_argument(tid, memory, call->args[0], all, count * sizeof *all))
        return WATCH_UNKNOWN;
    for (unsigned i = 0; i < count; i++)
        watch(out, all[i].fd, true, all[i].events & POLLOUT);
    return WATCH_SET;
}

static WatchKind watch_select(pid_t tid, const Syscall *call, const Memory *memory, GArray *out)
{
    unsigned count = call->args[0];
    uint8_t sets[2][MAX_DESCRIPTORS / 8] = {0};
    if (count == 0 || count > MAX_DESCRIPTORS)
        return count ? WATCH_UNKNOWN : WATCH_NOTHING;
    for (unsigned i = 0; i < 2; i++)
        if (call->args[1 + i] &&
            !read_argument(tid, memory, call->args[1 + i], sets[i], (count + 7) / 8))
            return WATCH_UNKNOWN;
    for (unsigned fd = 0; fd < count; fd++)
        watch(out, (int)fd, sets[0][fd / 8] >> fd % 8 & 1, sets[1][fd / 8] >> fd % 8 & 1);
    return WATCH_SET;
}

/* From lines like "tfd: 5 events: 19 data: ...". One set may be inside another. */
static WatchKind watch_epoll(pid_t tid, int epoll_fd, unsigned depth, GArray *out)
{
    g_autofree char *info = proc_text(AT_FDCWD, "/proc/%d/fdinfo/%d", tid, epoll_fd);
    char *rest = info;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *field = strstr(line, "events:");
        if (!g_str_has_prefix(line, "tfd:") || !field)
            continue;
        int fd = (int)strtol(line + strlen("tfd:"), NULL, 10);
        unsigned long events = strtoul(field + strlen("events:"), NULL, 16);
        /* An edge-triggered set asks for everything, all the time. */
        watch(out, fd, events & (EPOLLIN | EPOLLRDHUP), events & EPOLLOUT && !(events & EPOLLET));
        g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", tid, fd);
        g_autofree char *link = depth < MAX_EPOLL_DEPTH && out->len <= MOST_TRIED_AS_SETS
                                    ? g_file_read_link(path, NULL)
                                    : NULL;
        if (g_strcmp0(link, "anon_inode:[eventpoll]") == 0)
            watch_epoll(tid, fd, depth + 1, out);
    }
    return info ? WATCH_SET : WATCH_UNKNOWN;
}

WatchKind descriptors_watched(pid_t tid, const Syscall *call, const Memory *memory, GArray *out)
{
    static const char *const READING[] = {"read", "recv", "accept", NULL};
    static const char *const WRITING[] = {"write", "send", "connect", NULL};
    g_array_set_size(out, 0);
    if (call->id == SYSCALL_POLL || call->id == SYSCALL_PPOLL ||
        (call->id == SYSCALL_RESTART && call->args[1] <= MOST_IN_RESTARTED_POLL))
        return watch_poll(tid, call, memory, out);
    if (call->id == SYSCALL_SELECT)
        return watch_select(tid, call, memory, out);
    if (g_str_has_prefix(call->name, "epoll_") && strstr(call->name, "wait"))
        return watch_epoll(tid, (int)call->args[0], 1, out);
    if (call->id == SYSCALL_IO_URING_ENTER)
        return WATCH_UNKNOWN;
    if (call->traits & CALL_TAKES_FD)
        watch(out, (int)call->args[0], starts_with_any(call->name, READING),
              starts_with_any(call->name, WRITING));
    return out->len > 0 ? WATCH_ONE : WATCH_NOTHING;
}
