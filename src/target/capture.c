#include "pausesample/target.h"

#include "access.h"
#include "children.h"
#include "process.h"
#include "procfs.h"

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
    Tools tools;
    Files *files;
    GPtrArray *subjects;
    GHashTable *looks; /* pid of each subject -> how often it has been surveyed */
    pid_t front;
    int own_dir_fd; /* the helper's /proc folder, if it has a command and so may get orphans */
    int epoll_fd;
    Snapshot *unfinished;
    GQueue taken; /* of Snapshot, oldest first: not yet handed on */
    unsigned next_subject;
    bool mid_subject;
};

Capture *capture_new(const CaptureOptions *options)
{
    Capture *capture = g_new0(Capture, 1);
    capture->options = *options;
    capture->tools.no_stop = options->no_stop;
    placement_init(&capture->tools.placement);
    capture->tools.pythons = python_finder_new();
    capture->tools.perf = perf_new();
    capture->tools.backlog = backlog_new();
    capture->files = files_new();
    capture->subjects = g_ptr_array_new_with_free_func((GDestroyNotify)subject_free);
    capture->looks = g_hash_table_new(NULL, NULL);
    capture->front = getpid();
    capture->own_dir_fd = -1;
    capture->epoll_fd = proc_watched(epoll_create1(EPOLL_CLOEXEC));
    return capture;
}

void capture_free(Capture *capture)
{
    g_clear_pointer(&capture->unfinished, snapshot_free);
    g_clear_pointer(&capture->tools.copier, copier_free);
    backlog_free(capture->tools.backlog);
    g_queue_clear_full(&capture->taken, (GDestroyNotify)snapshot_free);
    perf_free(capture->tools.perf);
    g_ptr_array_unref(capture->subjects);
    g_hash_table_unref(capture->looks);
    if (capture->own_dir_fd >= 0)
        close(capture->own_dir_fd);
    python_finder_free(capture->tools.pythons);
    files_free(capture->files);
    close(capture->epoll_fd);
    g_free(capture);
}

bool capture_check(Capture *capture, GError **error)
{
    int refusal = perf_refusal(capture->tools.perf);
    if (!proc_check_resources(error))
        return false;
    if (refusal == 0 || !capture->options.no_stop)
        return true;
    return fail(error,
                "--no-stop needs perf_event_open, which the kernel refuses (%s). %s Or leave out "
                "--no-stop.",
                g_strerror(refusal), perf_advice());
}

static gpointer key_of(const Subject *subject)
{
    return GINT_TO_POINTER(subject_pid(subject));
}

static bool is_subject(const Capture *capture, pid_t pid)
{
    return g_hash_table_contains(capture->looks, GINT_TO_POINTER(pid));
}

static bool add_subject(Capture *capture, pid_t pid, int dir_fd)
{
    if (dir_fd < 0)
        return false;
    Subject *subject =
        subject_new(pid, dir_fd, capture->epoll_fd, capture->options.arguments, &capture->tools);
    g_ptr_array_add(capture->subjects, subject);
    g_hash_table_insert(capture->looks, key_of(subject), NULL);
    return true;
}

bool capture_add(Capture *capture, pid_t pid, GError **error)
{
    return is_subject(capture, pid) ||
           add_subject(capture, pid, access_open(pid, capture->options.no_stop, error));
}

void capture_add_command(Capture *capture, pid_t pid)
{
    capture->own_dir_fd = proc_open(AT_FDCWD, "/proc/self", O_RDONLY | O_DIRECTORY);
    add_subject(capture, pid, children_open(getpid(), pid));
}

static void add_children(Capture *capture, pid_t parent, int dir_fd)
{
    if (!capture->options.children || dir_fd < 0)
        return;
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    children_list(dir_fd, pids);
    for (unsigned i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        if (pid != capture->front && pid != getpid() && !is_subject(capture, pid))
            add_subject(capture, pid, children_open(parent, pid));
    }
}

static void add_descendants(Capture *capture, unsigned max_threads)
{
    add_children(capture, getpid(), capture->own_dir_fd);
    for (unsigned i = 0; i < capture->subjects->len; i++) {
        const Subject *subject = capture->subjects->pdata[i];
        if (subject_thread_count(subject) <= max_threads)
            add_children(capture, subject_pid(subject), subject_dir_fd(subject));
    }
}

static void find_room(Capture *capture)
{
    placement_move(&capture->tools.placement);
    if (tools_see_crowd(&capture->tools)) /* a command's debug info can wait until it ends */
        placement_outrank(&capture->tools.placement, capture->own_dir_fd < 0);
}

/* Looks at the subjects that have had fewer than `enough` looks. False if there are none. */
static bool look_once(Capture *capture, bool all_threads, unsigned enough, int64_t until_ns)
{
    bool any = false;
    for (unsigned i = 0; i < capture->subjects->len && clock_ns() < until_ns; i++) {
        Subject *subject = capture->subjects->pdata[i];
        unsigned looks = GPOINTER_TO_UINT(g_hash_table_lookup(capture->looks, key_of(subject)));
        if (looks >= enough)
            continue;
        subject_survey(subject, all_threads);
        g_hash_table_insert(capture->looks, key_of(subject), GUINT_TO_POINTER(looks + 1));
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
    for (unsigned i = 0; i < capture->subjects->len; i++)
        g_hash_table_insert(capture->looks, key_of(capture->subjects->pdata[i]),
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
    for (unsigned i = 0; i < capture->subjects->len; i++)
        count += subject_thread_count(capture->subjects->pdata[i]);
    return count;
}

GPtrArray *capture_images(Capture *capture)
{
    GPtrArray *images = g_ptr_array_new_with_free_func((GDestroyNotify)image_unref);
    for (unsigned i = 0; i < capture->subjects->len; i++) {
        Image *image = subject_image(capture->subjects->pdata[i], capture->files);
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
    for (unsigned i = capture->subjects->len; i-- > 0;)
        if (subject_has_exited(capture->subjects->pdata[i])) {
            g_hash_table_remove(capture->looks, key_of(capture->subjects->pdata[i]));
            g_ptr_array_remove_index(capture->subjects, i);
        }
    return capture->subjects->len > 0;
}

/* False if the tracer is stuck; the next call carries on. */
static bool pause_subject(Capture *capture, Subject *subject)
{
    bool unchecked = capture->options.children || capture->own_dir_fd >= 0;
    ThreadSnapshot *missed =
        unchecked && !capture->mid_subject
            ? children_unreadable(subject_dir_fd(subject), subject_pid(subject))
            : NULL;
    if (missed)
        g_ptr_array_add(capture->unfinished->threads, missed);
    else
        capture->mid_subject = !subject_capture(subject, capture->files, capture->unfinished);
    if (!capture->mid_subject) /* they join this very pause, however briefly they live */
        add_children(capture, subject_pid(subject), subject_dir_fd(subject));
    return !capture->mid_subject;
}

bool capture_pause(Capture *capture, int64_t time_ns, int64_t slice_ns)
{
    if (!capture->tools.copier) /* made here, in the helper: a fork would undo its warming */
        capture->tools.copier = copier_new();
    if (!capture->unfinished) {
        capture->unfinished = snapshot_new(time_ns);
        capture->next_subject = 0;
        capture->tools.slice_ns = slice_ns;
        capture->tools.waited_ns = 0;
        add_children(capture, getpid(), capture->own_dir_fd);
    }
    capture->tools.tracer_is_stuck = false;
    capture->tools.sleepers_only = capture->unfinished->time_ns == TIME_OF_WARM_UP;
    for (; capture->next_subject < capture->subjects->len; capture->next_subject++)
        if (!pause_subject(capture, capture->subjects->pdata[capture->next_subject]))
            return false;
    find_room(capture);
    g_queue_push_tail(&capture->taken, g_steal_pointer(&capture->unfinished));
    return true;
}

Snapshot *capture_next(Capture *capture, bool last)
{
    const Snapshot *oldest = g_queue_peek_head(&capture->taken);
    backlog_collect(capture->tools.backlog, last);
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
    return tools_see_crowd(&capture->tools);
}
