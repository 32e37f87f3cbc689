#include "pausesample/target.h"

#include "events.h"
#include "process.h"
#include "target/proc/access.h"
#include "target/proc/children.h"
#include "target/proc/procfs.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#define SURVEY_NS (20 * NS_PER_MS)

enum {
    LOOK_INTERVAL_US = 100,
    LOOKS_PER_FULL_LOOK = 16,
    LOOKS_PER_SURVEY = 128,             /* about as many as fit in SURVEY_NS */
    MAX_THREADS_FOR_EARLY_SEARCH = 100, /* with more, the search would make the pause late */
};

struct Capture {
    CaptureOptions options;
    CaptureContext context;
    Files *files;
    GPtrArray *tracees;
    GHashTable *looks; /* pid of each tracee -> how often it has been surveyed */
    pid_t front;
    int own_dir_fd; /* the helper's /proc folder, if it has a command and so may get orphans */
    int epoll_fd;
    EventWatch *events; /* NULL unless capture_watch_events was called */
    Snapshot *unfinished;
    GQueue taken; /* of Snapshot, oldest first: not yet handed on */
    unsigned next_tracee;
    bool mid_tracee;
};

Capture *capture_new(const CaptureOptions *options)
{
    Capture *capture = g_new0(Capture, 1);
    capture->options = *options;
    capture->context.no_stop = options->no_stop;
    placement_init(&capture->context.placement);
    capture->context.examined_files = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    capture->context.perf = perf_new();
    capture->context.backlog = backlog_new();
    capture->files = files_new();
    capture->tracees = g_ptr_array_new_with_free_func((GDestroyNotify)tracee_free);
    capture->looks = g_hash_table_new(NULL, NULL);
    capture->front = getpid();
    capture->own_dir_fd = -1;
    capture->epoll_fd = proc_watched(epoll_create1(EPOLL_CLOEXEC));
    return capture;
}

void capture_free(Capture *capture)
{
    g_clear_pointer(&capture->unfinished, snapshot_free);
    g_clear_pointer(&capture->context.copier, copier_free);
    backlog_free(capture->context.backlog);
    g_queue_clear_full(&capture->taken, (GDestroyNotify)snapshot_free);
    g_clear_pointer(&capture->events, event_watch_free);
    perf_free(capture->context.perf);
    g_ptr_array_unref(capture->tracees);
    g_hash_table_unref(capture->looks);
    if (capture->own_dir_fd >= 0)
        close(capture->own_dir_fd);
    g_hash_table_unref(capture->context.examined_files);
    files_free(capture->files);
    close(capture->epoll_fd);
    g_free(capture);
}

bool capture_check(Capture *capture, GError **error)
{
    int refusal = perf_refusal(capture->context.perf);
    if (!proc_check_resources(error))
        return false;
    if (refusal == 0 || !capture->options.no_stop)
        return true;
    return fail(error,
                "--no-stop needs perf_event_open, which the kernel refuses (%s). %s Or leave out "
                "--no-stop.",
                g_strerror(refusal), perf_advice());
}

static gpointer key_of(const Tracee *tracee)
{
    return GINT_TO_POINTER(tracee_pid(tracee));
}

static bool is_tracee(const Capture *capture, pid_t pid)
{
    return g_hash_table_contains(capture->looks, GINT_TO_POINTER(pid));
}

static bool add_tracee(Capture *capture, pid_t pid, int dir_fd)
{
    if (dir_fd < 0)
        return false;
    Tracee *tracee = tracee_new(pid, dir_fd, capture->epoll_fd, &capture->context);
    g_ptr_array_add(capture->tracees, tracee);
    g_hash_table_insert(capture->looks, key_of(tracee), NULL);
    return true;
}

bool capture_add(Capture *capture, pid_t pid, GError **error)
{
    return is_tracee(capture, pid) ||
           add_tracee(capture, pid, access_open(pid, capture->options.no_stop, error));
}

void capture_add_command(Capture *capture, pid_t pid)
{
    capture->own_dir_fd = proc_open(AT_FDCWD, "/proc/self", O_RDONLY | O_DIRECTORY);
    add_tracee(capture, pid, children_open(getpid(), pid));
}

static void add_children(Capture *capture, pid_t parent, int dir_fd)
{
    if (!capture->options.children || dir_fd < 0)
        return;
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    children_list(dir_fd, pids);
    for (unsigned i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (pid != capture->front && pid != getpid() && !is_tracee(capture, pid))
            add_tracee(capture, pid, children_open(parent, pid));
    }
}

static void add_descendants(Capture *capture, unsigned max_threads)
{
    add_children(capture, getpid(), capture->own_dir_fd);
    for (unsigned i = 0; i < capture->tracees->len; i++) {
        const Tracee *tracee = capture->tracees->pdata[i];
        if (tracee_thread_count(tracee) <= max_threads)
            add_children(capture, tracee_pid(tracee), tracee_dir_fd(tracee));
    }
}

static void find_room(Capture *capture)
{
    placement_move(&capture->context.placement);
    if (context_sees_crowd(&capture->context)) /* a command's debug info can wait until it ends */
        placement_outrank(&capture->context.placement, capture->own_dir_fd < 0);
}

/* Looks at the tracees that have had fewer than `enough` looks. False if there are none. */
static bool look_once(Capture *capture, bool all_threads, unsigned enough, int64_t until_ns)
{
    bool any = false;
    for (unsigned i = 0; i < capture->tracees->len && clock_ns() < until_ns; i++) {
        Tracee *tracee = capture->tracees->pdata[i];
        unsigned looks = GPOINTER_TO_UINT(g_hash_table_lookup(capture->looks, key_of(tracee)));
        if (looks >= enough)
            continue;
        tracee_survey(tracee, all_threads);
        g_hash_table_insert(capture->looks, key_of(tracee), GUINT_TO_POINTER(looks + 1));
        any = true;
    }
    find_room(capture);
    return any;
}

void capture_survey(Capture *capture)
{
    add_descendants(capture, G_MAXUINT);
    int64_t end = clock_ns() + SURVEY_NS;
    for (unsigned look = 0; look == 0 || (!capture->options.no_stop && clock_ns() < end); look++) {
        look_once(capture, look % LOOKS_PER_FULL_LOOK == 0, G_MAXUINT, INT64_MAX);
        g_usleep(LOOK_INTERVAL_US);
    }
    for (unsigned i = 0; i < capture->tracees->len; i++)
        g_hash_table_insert(capture->looks, key_of(capture->tracees->pdata[i]),
                            GUINT_TO_POINTER(LOOKS_PER_SURVEY));
}

void capture_survey_newcomers(Capture *capture, int64_t until_ns)
{
    int64_t end = until_ns - 2 * NS_PER_US * LOOK_INTERVAL_US;
    if (capture->options.no_stop || clock_ns() >= end)
        return;
    add_descendants(capture, MAX_THREADS_FOR_EARLY_SEARCH);
    for (unsigned look = 0;
         look_once(capture, look % LOOKS_PER_FULL_LOOK == 0, LOOKS_PER_SURVEY, end); look++)
        g_usleep(LOOK_INTERVAL_US);
}

unsigned capture_thread_count(const Capture *capture)
{
    unsigned count = 0;
    for (unsigned i = 0; i < capture->tracees->len; i++)
        count += tracee_thread_count(capture->tracees->pdata[i]);
    return count;
}

GPtrArray *capture_images(Capture *capture)
{
    GPtrArray *images = g_ptr_array_new_with_free_func((GDestroyNotify)image_unref);
    for (unsigned i = 0; i < capture->tracees->len; i++) {
        Image *image = tracee_image(capture->tracees->pdata[i], capture->files);
        if (image)
            g_ptr_array_add(images, image);
    }
    return images;
}

int capture_exit_fd(const Capture *capture)
{
    return capture->epoll_fd;
}

bool capture_has_processes(Capture *capture)
{
    struct epoll_event event;
    while (epoll_wait(capture->epoll_fd, &event, 1, 0) > 0)
        continue;
    for (unsigned i = capture->tracees->len; i-- > 0;)
        if (tracee_has_exited(capture->tracees->pdata[i])) {
            g_hash_table_remove(capture->looks, key_of(capture->tracees->pdata[i]));
            g_ptr_array_remove_index(capture->tracees, i);
        }
    return capture->tracees->len > 0;
}

/* False if the tracer is stuck; the next call carries on. */
static bool pause_tracee(Capture *capture, Tracee *tracee)
{
    bool unchecked = capture->options.children || capture->own_dir_fd >= 0;
    ThreadSnapshot *missed = unchecked && !capture->mid_tracee
                                 ? children_unreadable(tracee_dir_fd(tracee), tracee_pid(tracee))
                                 : NULL;
    if (missed)
        g_ptr_array_add(capture->unfinished->threads, missed);
    else
        capture->mid_tracee = !tracee_capture(tracee, capture->files, capture->unfinished);
    if (!capture->mid_tracee) /* they join this very pause, however briefly they live */
        add_children(capture, tracee_pid(tracee), tracee_dir_fd(tracee));
    return !capture->mid_tracee;
}

bool capture_pause(Capture *capture, int64_t time_ns, int64_t slice_ns)
{
    if (!capture->context.copier) /* made here, in the helper: a fork would undo its warming */
        capture->context.copier = copier_new();
    if (!capture->unfinished) {
        capture->unfinished = snapshot_new(time_ns);
        capture->next_tracee = 0;
        context_begin_pause(&capture->context, slice_ns);
        add_children(capture, getpid(), capture->own_dir_fd);
    }
    capture->context.tracer_is_stuck = false;
    capture->context.sleepers_only = capture->unfinished->time_ns == TIME_OF_WARM_UP;
    for (; capture->next_tracee < capture->tracees->len; capture->next_tracee++)
        if (!pause_tracee(capture, capture->tracees->pdata[capture->next_tracee]))
            return false;
    find_room(capture);
    g_queue_push_tail(&capture->taken, g_steal_pointer(&capture->unfinished));
    return true;
}

Snapshot *capture_next(Capture *capture, bool last)
{
    const Snapshot *oldest = g_queue_peek_head(&capture->taken);
    backlog_collect(capture->context.backlog, last);
    for (unsigned i = 0; oldest && i < oldest->threads->len; i++)
        if (((const ThreadSnapshot *)oldest->threads->pdata[i])->facts.method == CAPTURED_LATER)
            return NULL;
    return g_queue_pop_head(&capture->taken);
}

bool capture_has_unread(const Capture *capture)
{
    return capture->taken.length > 0;
}

bool capture_sees_crowd(const Capture *capture)
{
    return context_sees_crowd(&capture->context);
}

bool capture_check_event(Capture *capture, const char *name, GError **error)
{
    return event_check(capture->context.perf, name, error);
}

int capture_watch_events(Capture *capture, const char *name, unsigned wanted, uint32_t seed)
{
    capture->events = event_watch_new(capture->context.perf, name, wanted, seed);
    return event_watch_fd(capture->events);
}

static Tracee *tracee_of(const Capture *capture, pid_t pid)
{
    for (unsigned i = 0; i < capture->tracees->len; i++)
        if (tracee_pid(capture->tracees->pdata[i]) == pid)
            return capture->tracees->pdata[i];
    return NULL;
}

EventTotals capture_take_events(Capture *capture, int64_t time_ns)
{
    GList *last_old = capture->taken.tail;
    pid_t pid;
    for (ThreadSnapshot *thread; (thread = event_watch_next(capture->events, &pid));) {
        g_autoptr(Snapshot) snapshot = snapshot_new(time_ns);
        if (tracee_of(capture, pid))
            tracee_adopt(tracee_of(capture, pid), capture->files, thread, snapshot);
        else
            thread_snapshot_free(thread);
        if (snapshot->threads->len > 0)
            g_queue_push_tail(&capture->taken, g_steal_pointer(&snapshot));
    }
    add_descendants(capture, G_MAXUINT);
    for (unsigned i = 0; i < capture->tracees->len; i++) {
        Tracee *tracee = capture->tracees->pdata[i];
        event_watch_add(capture->events, tracee_pid(tracee), tracee_list_threads(tracee));
    }
    EventTotals totals = {event_watch_resume(capture->events),
                          event_watch_refusals(capture->events)};
    for (GList *link = capture->taken.tail; link != last_old; link = link->prev)
        ((Snapshot *)link->data)->events = totals.count;
    return totals;
}
