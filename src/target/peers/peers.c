#include "pausesample/target.h"

#include "needs.h"
#include "others.h"
#include "target/proc/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#define FIRST_ALLOWANCE_NS (100 * NS_PER_MS)

enum { SHARE_OF_RUN = 10, MAX_HOLDERS = 10000 };
enum { MAX_THREADS_FOR_CHILDREN = 64, MAX_OTHERS_EXAMINED = 32, MAX_PIPES_TRIED = 8 };

/* What was found for a thread, which holds for as long as it stays in that call. */
typedef struct {
    ThreadFacts facts;
    char *fd_path;
} PastWait;

struct Peers {
    Sockets *sockets;
    GHashTable *holders; /* "pid mode link" -> the process at the other end, or 0 */
    GHashTable *past;    /* tid -> PastWait */
    pid_t last_found;
    bool with_children;
    int64_t spent_ns, deadline_ns; /* of our own CPU time, which other load does not use up */
    unsigned examined;             /* other processes, for the process at hand */
};

/* A thread or task that waits. */
typedef struct {
    ThreadSnapshot *thread;
    WatchKind kind;
    GArray *watched;
    bool has_one_peer;
} Waiter;

static void past_free(gpointer past)
{
    g_free(((PastWait *)past)->fd_path);
    g_free(past);
}

Peers *peers_new(bool with_children)
{
    Peers *peers = g_new(Peers, 1);
    *peers =
        (Peers){sockets_new(), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                g_hash_table_new_full(NULL, NULL, NULL, past_free), .with_children = with_children};
    return peers;
}

void peers_free(Peers *peers)
{
    sockets_free(peers->sockets);
    g_hash_table_unref(peers->holders);
    g_hash_table_unref(peers->past);
    g_free(peers);
}

static int64_t own_cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static bool has_time(const void *peers)
{
    return own_cpu_ns() < ((const Peers *)peers)->deadline_ns;
}

static pid_t holder_of(Peers *peers, pid_t pid, const char *link, OpenMode mode)
{
    g_autofree char *key = g_strdup_printf("%d %d %s", pid, mode, link);
    gpointer known;
    /* A process may pass a pipe on to a child, and close its own. */
    if (g_hash_table_lookup_extended(peers->holders, key, NULL, &known) &&
        (!known || link_socket(link) || descriptors_hold(GPOINTER_TO_INT(known), link, mode)))
        return GPOINTER_TO_INT(known);
    pid_t found = others_find_holder(pid, link, mode, link_socket(link) ? peers->last_found : 0,
                                     has_time, peers);
    peers->last_found = found ?: peers->last_found;
    if (g_hash_table_size(peers->holders) == MAX_HOLDERS)
        g_hash_table_remove_all(peers->holders);
    g_hash_table_insert(peers->holders, g_steal_pointer(&key), GINT_TO_POINTER(found));
    return found;
}

static bool is_pipe(pid_t pid, int fd, const char *link)
{
    struct statx status;
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, fd);
    return g_str_has_prefix(link, "pipe:") ||
           (*link == '/' && statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0 &&
            S_ISFIFO(status.stx_mode));
}

/* The link that the other end of a pipe or a local socket has, or NULL. */
static char *opposite_link(Peers *peers, const Household *house, const WatchedFd *watched,
                           OpenMode *mode)
{
    const char *link = household_link(house, watched->fd) ?: "";
    *mode = watched->for_writing ? OPEN_FOR_READING : OPEN_FOR_WRITING;
    if (is_pipe(house->pid, watched->fd, link))
        return g_strdup(link);
    uint64_t inode = link_socket(link) ? sockets_find(peers->sockets, link_socket(link))->peer : 0;
    return inode ? g_strdup_printf("socket:[%" PRIu64 "]", inode) : NULL;
}

static pid_t other_end(Peers *peers, const Household *house, const WatchedFd *watched)
{
    OpenMode mode;
    g_autofree char *link = opposite_link(peers, house, watched, &mode);
    return link ? holder_of(peers, house->pid, link, mode) : 0;
}

static bool holds_other_end(Peers *peers, const Household *house, const WatchedFd *watched)
{
    OpenMode mode;
    g_autofree char *link = opposite_link(peers, house, watched, &mode);
    return link && descriptors_hold(house->pid, link, mode);
}

static void examine(Peers *peers, const Household *house, pid_t other, ThreadFacts *facts)
{
    if (other && peers->examined++ < MAX_OTHERS_EXAMINED)
        others_examine(house->pid, other,
                       house->all_known && !house->has_sleeper ? house->attended : NULL, facts);
}

/* Of several children, the one that explains most. */
static void follow_children(Peers *peers, const Household *house, ThreadFacts *facts)
{
    enum { BY_PID = 1 };
    const uint64_t *args = facts->syscall.args;
    pid_t named = g_str_equal(facts->syscall.name, "wait4") ? (pid_t)args[0]
                  : (int)args[0] == BY_PID                  ? (pid_t)args[1]
                                                            : 0;
    g_autoptr(GArray) family = others_descendants(house->pid);
    bool is_ours = false; /* in a pid namespace, it goes by another number */
    for (unsigned i = 0; i < family->len; i++)
        is_ours |= g_array_index(family, pid_t, i) == named;
    if (is_ours || family->len == 1 ||
        (family->len > 1 &&
         others_is_child(g_array_index(family, pid_t, 0), g_array_index(family, pid_t, 1))))
        examine(peers, house, is_ours ? named : g_array_index(family, pid_t, 0), facts);
}

/* Pipes and socket pairs mostly wake a thread up. The first thread of a process that serves nobody
 * may be waiting for a child's output. */
static WaitVerdict find_childs_output(Peers *peers, const Household *house, const Waiter *waiter)
{
    const GArray *watched = waiter->watched;
    bool alone = watched->len == 1;
    if (!alone && (waiter->thread->facts.tid != house->pid || house->service != SERVICE_NONE))
        return (WaitVerdict){0};
    for (unsigned i = 0; i < MIN(watched->len, MAX_PIPES_TRIED); i++) {
        const WatchedFd *one = &g_array_index(watched, WatchedFd, i);
        uint64_t inode = link_socket(household_link(house, one->fd));
        bool is_pair = inode && sockets_find(peers->sockets, inode)->kind == SOCKET_PAIR;
        pid_t other =
            is_pair || waiter->thread->facts.tid == house->pid ? other_end(peers, house, one) : 0;
        if ((alone && is_pair) ||
            (other && others_is_child(house->pid, other) && !holds_other_end(peers, house, one)))
            return (WaitVerdict){NEED_DATA, one, !alone};
    }
    return (WaitVerdict){0};
}

static void follow_descriptors(Peers *peers, const Household *house, Waiter *waiter)
{
    ThreadSnapshot *thread = waiter->thread;
    const WatchedFd *first = (const WatchedFd *)waiter->watched->data;
    if (waiter->watched->len == 1 && thread->fd_path && waiter->kind == WATCH_ONE &&
        g_strcmp0(thread->fd_path, household_link(house, first->fd)) != 0)
        return; /* it has moved on */
    WaitVerdict verdict = needs_judge(house, waiter->watched, thread->facts.tasks > 0);
    if (verdict.need == NEED_UNKNOWN && waiter->kind == WATCH_SET)
        verdict = find_childs_output(peers, house, waiter);
    thread->facts.end.need = verdict.need;
    waiter->has_one_peer = verdict.on && !verdict.several;
    const WatchedFd *on = verdict.on ?: waiter->kind == WATCH_ONE ? first : NULL;
    const char *link = on ? household_link(house, on->fd) : NULL;
    if (!link)
        return;
    g_free(thread->fd_path);
    thread->fd_path = g_strdup(link);
    if (verdict.need == NEED_WORK || peers->examined >= MAX_OTHERS_EXAMINED)
        return;
    examine(peers, house, other_end(peers, house, on), &thread->facts);
    if (link_socket(link) && sockets_find(peers->sockets, link_socket(link))->queued &&
        thread->facts.end.state != PEER_STOPPED)
        thread->facts.end.state = PEER_NOT_ACCEPTING;
}

static void follow(Peers *peers, const Household *house, Waiter *waiter)
{
    ThreadFacts *facts = &waiter->thread->facts;
    const char *call = facts->syscall.name;
    facts->service = house->service;
    if (waiter->kind == WATCH_ONE || waiter->kind == WATCH_SET)
        follow_descriptors(peers, house, waiter);
    else if (g_str_equal(call, "wait4") || g_str_equal(call, "waitid"))
        follow_children(peers, house, facts);
    else if (g_str_equal(call, "flock") || g_str_equal(call, "fcntl"))
        examine(peers, house, others_lock_holder(house->pid, (int)facts->syscall.args[0]), facts);
}

static void waiter_clear(gpointer waiter)
{
    g_array_unref(((Waiter *)waiter)->watched);
}

static GArray *list_waiters(Household *house, ThreadSnapshot *const *threads, unsigned count)
{
    GArray *waiters = g_array_new(FALSE, FALSE, sizeof(Waiter));
    g_array_set_clear_func(waiters, waiter_clear);
    for (unsigned i = 0; i < count; i++) {
        const ThreadFacts *facts = &threads[i]->facts;
        house->thread_count += facts->tasks == 0;
        if (facts->state != SEEN_ASLEEP || facts->method == CAPTURED_NOTHING) {
            house->all_known = false;
            continue;
        }
        Waiter waiter = {threads[i], WATCH_ONE,
                         .watched = g_array_new(FALSE, FALSE, sizeof(WatchedFd))};
        if (facts->task_wait == TASK_SOCKET)
            g_array_append_vals(waiter.watched, &(WatchedFd){facts->task_socket, false}, 1);
        else
            waiter.kind = descriptors_watched(facts->tid, &facts->syscall, &threads[i]->memory,
                                              waiter.watched);
        house->has_sleeper |= !facts->tasks && waiter.kind == WATCH_NOTHING && !facts->sealed &&
                              !g_str_has_prefix(facts->syscall.name, "wait");
        house->all_known &= waiter.kind != WATCH_UNKNOWN;
        for (unsigned w = 0; w < waiter.watched->len; w++)
            g_hash_table_add(
                house->attended,
                (char *)household_link(house, g_array_index(waiter.watched, WatchedFd, w).fd)
                    ?: "");
        g_array_append_val(waiters, waiter);
    }
    return waiters;
}

/* A task that names no socket awaits the only peer that its loop has asked. */
static void share_peer(const GArray *waiters, const Waiter *loop)
{
    const ThreadFacts *facts = &loop->thread->facts;
    for (unsigned i = waiters->len; facts->event_loop && loop->has_one_peer && i-- > 0;) {
        ThreadSnapshot *task = g_array_index(waiters, Waiter, i).thread;
        if (task->facts.tid != facts->tid || task->facts.task_wait != TASK_FUTURE)
            continue;
        task->facts.end = facts->end;
        memcpy(task->facts.peer, facts->peer, sizeof facts->peer);
        task->fd_path = g_strdup(loop->thread->fd_path);
    }
}

static unsigned count_busy_children(pid_t pid)
{
    g_autoptr(GArray) family = others_descendants(pid);
    unsigned busy = 0;
    for (unsigned i = 0; i < family->len; i++)
        busy += others_is_busy(g_array_index(family, pid_t, i));
    return busy;
}

static void follow_process(Peers *peers, ThreadSnapshot *const *threads, unsigned count)
{
    pid_t pid = threads[0]->image->pid;
    g_autoptr(GHashTable) links = descriptors_list(pid);
    g_autoptr(GHashTable) attended = g_hash_table_new(g_str_hash, g_str_equal);
    if (!links)
        return;
    Household house = {pid, 0, peers->sockets, links, attended, .all_known = true};
    g_autoptr(GArray) waiters = list_waiters(&house, threads, count);
    house.service = service_of(&house);
    peers->examined = 0;
    for (unsigned i = 0; i < waiters->len; i++) {
        follow(peers, &house, &g_array_index(waiters, Waiter, i));
        share_peer(waiters, &g_array_index(waiters, Waiter, i));
    }
    if (!peers->with_children && waiters->len == count &&
        house.thread_count <= MAX_THREADS_FOR_CHILDREN)
        threads[0]->facts.busy_children = count_busy_children(pid);
}

static void name_socket(Peers *peers, ThreadSnapshot *thread, bool may_search)
{
    uint64_t inode = link_socket(thread->fd_path);
    const Socket *socket = !inode       ? NULL
                           : may_search ? sockets_find(peers->sockets, inode)
                                        : sockets_known(peers->sockets, inode);
    if (!socket || !socket->name)
        return;
    g_free(thread->fd_path);
    thread->fd_path = g_strdup(socket->name);
    thread->facts.fd_connected = socket->kind > SOCKET_LISTENING;
}

static void remember(Peers *peers, const ThreadSnapshot *thread)
{
    gpointer tid = GINT_TO_POINTER(thread->facts.tid);
    PastWait past = {thread->facts, NULL};
    if (g_hash_table_size(peers->past) == MAX_HOLDERS)
        g_hash_table_remove_all(peers->past);
    if (past.facts.end.need || past.facts.end.pid || past.facts.service >= SERVICE_OWES) {
        past.fd_path = g_strdup(thread->fd_path);
        g_hash_table_insert(peers->past, tid, g_memdup2(&past, sizeof past));
    } else {
        g_hash_table_remove(peers->past, tid);
    }
}

/* Or the same wait would count on some pauses and be idle on others. */
static void recall(const Peers *peers, ThreadSnapshot *thread)
{
    ThreadFacts *facts = &thread->facts;
    const PastWait *past = g_hash_table_lookup(peers->past, GINT_TO_POINTER(facts->tid));
    if (!past || facts->state != SEEN_ASLEEP || facts->registers.sp != past->facts.registers.sp ||
        facts->registers.pc != past->facts.registers.pc)
        return;
    facts->end.need = past->facts.end.need;
    facts->service = past->facts.service;
    if (facts->method != CAPTURED_AS_BEFORE)
        return;
    facts->end = past->facts.end;
    memcpy(facts->peer, past->facts.peer, sizeof facts->peer);
    thread->fd_path = thread->fd_path ?: g_strdup(past->fd_path);
}

/* Most threads of a busy program wait for each other, which says nothing of other processes. */
static bool is_worth_following(ThreadSnapshot *const *threads, unsigned count)
{
    bool all_wait = true, looks_outward = false;
    for (unsigned i = 0; i < count; i++) {
        const ThreadFacts *facts = &threads[i]->facts;
        all_wait &= facts->state == SEEN_ASLEEP;
        looks_outward |= facts->state == SEEN_ASLEEP && facts->syscall.id != SYSCALL_FUTEX;
    }
    return all_wait || looks_outward;
}

void peers_follow(Peers *peers, Snapshot *snapshot)
{
    int64_t began_ns = own_cpu_ns();
    peers->deadline_ns =
        began_ns + FIRST_ALLOWANCE_NS + snapshot->time_ns / SHARE_OF_RUN - peers->spent_ns;
    ThreadSnapshot *const *all = (ThreadSnapshot *const *)snapshot->threads->pdata;
    for (unsigned first = 0, end = 0; first < snapshot->threads->len; first = end) {
        while (end < snapshot->threads->len && all[end]->image == all[first]->image)
            end++;
        bool in_time = has_time(peers);
        sockets_begin(peers->sockets, all[first]->image->pid);
        if (in_time && is_worth_following(all + first, end - first))
            follow_process(peers, all + first, end - first);
        for (unsigned i = first; i < end; i++) {
            name_socket(peers, all[i], in_time);
            if (all[i]->facts.tasks == 0)
                in_time ? remember(peers, all[i]) : recall(peers, all[i]);
        }
    }
    peers->spent_ns += own_cpu_ns() - began_ns;
}
