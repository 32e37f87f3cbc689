/* Finds a thread that runs some code now, and that could not notice a breakpoint. */
#include "breakpoint.h"
#include "target/proc/children.h"
#include "target/proc/procfs.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

/* A search must stay short beside the look itself. */
enum { MAX_PROCESSES = 256, MAX_THREADS = 256, MAX_DESCRIPTORS = 4096 };

struct Scout {
    ScoutOptions options;
    GHashTable *harmless; /* tid -> whether a breakpoint is */
};

Scout *scout_new(const ScoutOptions *options)
{
    Scout *scout = g_new(Scout, 1);
    *scout = (Scout){*options, g_hash_table_new(NULL, NULL)};
    return scout;
}

void scout_free(Scout *scout)
{
    g_hash_table_unref(scout->harmless);
    g_free(scout);
}

static int open_folder(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return proc_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
}

static GArray *list_folder(pid_t pid, const char *name, unsigned enough)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    int fd = open_folder(pid, name);
    if (fd >= 0) {
        proc_list_some(fd, ids, enough);
        close(fd);
    }
    return ids;
}

static bool has_debugger(const Scout *scout, int task_fd, pid_t tid)
{
    g_autofree char *status = task_text(task_fd, tid, "status");
    pid_t tracer = (pid_t)proc_field(status, "TracerPid", 10);
    g_autofree char *ours = g_strdup_printf("/proc/%d/task/%d", scout->options.helper, tracer);
    return tracer != 0 && access(ours, F_OK) != 0;
}

/* It might want a debug register just when we hold them. */
static bool may_use_perf(int task_fd, pid_t tid)
{
    g_autoptr(GArray) fds = list_folder(tid, "fd", MAX_DESCRIPTORS);
    for (unsigned i = 0; i < fds->len; i++)
        if (task_fd_is(task_fd, tid, g_array_index(fds, int, i), "anon_inode:[perf_event]"))
            return true;
    return fds->len >= MAX_DESCRIPTORS;
}

/* Opening reserves a register, so this shows others' breakpoints too. None is armed. */
static bool has_all_registers_free(pid_t tid, uint64_t address)
{
    struct perf_event_attr attr = breakpoint_at(address);
    attr.disabled = 1;
    int fds[MAX_BREAKPOINTS], count = 0;
    while (count < MAX_BREAKPOINTS && (fds[count] = breakpoint_open(&attr, tid, -1)) >= 0)
        count++;
    for (int i = 0; i < count; i++)
        close(fds[i]);
    return count == MAX_BREAKPOINTS;
}

static bool has_deadlines(pid_t tid)
{
    int policy = sched_getscheduler(tid) & ~SCHED_RESET_ON_FORK;
    return policy != SCHED_OTHER && policy != SCHED_BATCH && policy != SCHED_IDLE;
}

static bool is_harmless(Scout *scout, int task_fd, const Sighting *sighting)
{
    pid_t tid = sighting->tid;
    gpointer key = GINT_TO_POINTER(tid);
    if (!g_hash_table_contains(scout->harmless, key))
        g_hash_table_insert(scout->harmless, key,
                            GINT_TO_POINTER(!has_deadlines(tid) &&
                                            !has_debugger(scout, task_fd, tid) &&
                                            !may_use_perf(task_fd, tid) &&
                                            has_all_registers_free(tid, sighting->mapping.start)));
    return g_hash_table_lookup(scout->harmless, key);
}

static bool find_mapping(int task_fd, Sighting *sighting)
{
    Mapping *wanted = &sighting->mapping;
    g_autofree char *text = task_text(task_fd, sighting->tid, "maps");
    g_autoptr(GStringChunk) paths = g_string_chunk_new(1024);
    g_autoptr(GArray) mappings = maps_parse(text ?: "", paths);
    for (unsigned i = 0; i < mappings->len; i++) {
        const Mapping *now = &g_array_index(mappings, Mapping, i);
        if (now->executable && now->device == wanted->device && now->inode == wanted->inode &&
            now->offset == wanted->offset && now->end - now->start == wanted->end - wanted->start) {
            wanted->start = now->start;
            wanted->end = now->end;
            return true;
        }
    }
    return false;
}

static bool find_running_thread(int task_fd, Sighting *sighting)
{
    g_autoptr(GArray) tids = list_folder(sighting->pid, "task", MAX_THREADS);
    for (unsigned i = tids->len; i-- > 0;) {
        TaskStat stat;
        sighting->tid = g_array_index(tids, pid_t, i);
        if (task_stat(task_fd, sighting->tid, &stat) && stat.state == 'R' &&
            strcmp(stat.name, sighting->name) == 0)
            return true;
    }
    return false;
}

static ScoutResult try_process(Scout *scout, pid_t pid, Sighting *sighting)
{
    int task_fd = open_folder(pid, "task");
    if (task_fd < 0)
        return SCOUT_NOT_YET;
    Sighting now = *sighting;
    now.pid = pid;
    bool found = (pid == sighting->pid && find_mapping(task_fd, &now)) ||
                 (find_running_thread(task_fd, &now) && find_mapping(task_fd, &now));
    ScoutResult result = !found                              ? SCOUT_NOT_YET
                         : is_harmless(scout, task_fd, &now) ? SCOUT_FOUND
                                                             : SCOUT_NEVER;
    if (result == SCOUT_FOUND)
        *sighting = now;
    close(task_fd);
    return result;
}

static void add_children(GArray *pids, pid_t pid)
{
    g_autoptr(GArray) children = g_array_new(FALSE, FALSE, sizeof(pid_t));
    int dir_fd = open_folder(pid, ".");
    if (dir_fd < 0)
        return;
    children_list(dir_fd, children);
    g_array_append_vals(pids, children->data, children->len);
    close(dir_fd);
}

static GArray *list_processes(const Scout *scout)
{
    GArray *pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_vals(pids, scout->options.roots, scout->options.root_count);
    for (unsigned i = 0; i < MIN(pids->len, MAX_PROCESSES); i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (pid == scout->options.helper || (scout->options.children && pid != getpid()))
            add_children(pids, pid);
    }
    return pids;
}

ScoutResult scout_find(Scout *scout, Sighting *sighting)
{
    if (g_hash_table_contains(scout->harmless, GINT_TO_POINTER(sighting->tid)) &&
        try_process(scout, sighting->pid, sighting) == SCOUT_FOUND)
        return SCOUT_FOUND;
    /* Its own process comes first, but only if that id is still one of the target's. */
    g_autoptr(GArray) pids = list_processes(scout);
    ScoutResult best = SCOUT_NEVER;
    for (int own = 1; own >= 0; own--)
        for (unsigned i = 0; i < pids->len && best != SCOUT_FOUND; i++) {
            pid_t pid = g_array_index(pids, pid_t, i);
            if ((pid == sighting->pid) != own || pid == scout->options.helper || pid == getpid())
                continue;
            ScoutResult result = try_process(scout, pid, sighting);
            if (own && result == SCOUT_NEVER)
                return result;
            best = MIN(best, result);
        }
    return best;
}
