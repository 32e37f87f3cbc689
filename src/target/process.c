#include "process.h"

#include "locks.h"
#include "positions.h"
#include "procfs.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#define POSITIONS_INTERVAL_NS (5 * NS_PER_MS)

enum { TURN_LOOK_INTERVAL_US = 500, MAX_LOOKS_FOR_TURN = 100 };

struct Subject {
    Home home;
    int dir_fd;
    int pid_fd; /* -1 before Linux 5.3 */
    Tools *tools;
    GHashTable *threads; /* tid -> Thread */
    GPtrArray *queue;    /* of Thread: still to be read in this pause or survey, last first */
    int64_t positions_due_ns;
    bool mid_pause;
    unsigned first_sample; /* where this process's threads start in the Snapshot */
};

static GHashTable *new_thread_table(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)thread_free);
}

Subject *subject_new(pid_t pid, int dir_fd, int epoll_fd, bool arguments, Tools *tools)
{
    Subject *subject = g_new0(Subject, 1);
    int task_fd = proc_open(dir_fd, "task", O_RDONLY | O_DIRECTORY);
    subject->home = (Home){pid, task_fd, .plan.task_fd = task_fd, .plan.pointees = arguments};
    subject->home.waiters = g_hash_table_new(NULL, NULL);
    subject->tools = tools;
    subject->dir_fd = dir_fd;
    subject->pid_fd = proc_watched((int)syscall(SYS_pidfd_open, pid, 0));
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, subject->pid_fd,
              &(struct epoll_event){.events = EPOLLIN | EPOLLONESHOT});
    subject->home.layout = layout_new(pid, dir_fd, task_fd, arguments);
    subject->home.tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    subject->threads = new_thread_table();
    subject->queue = g_ptr_array_new();
    return subject;
}

void subject_free(Subject *subject)
{
    g_ptr_array_unref(subject->queue);
    g_hash_table_unref(subject->threads);
    g_hash_table_unref(subject->home.waiters);
    g_array_unref(subject->home.tids);
    layout_free(subject->home.layout);
    g_clear_pointer(&subject->home.plan.python, python_free);
    close(subject->pid_fd);
    close(subject->home.task_fd);
    close(subject->dir_fd);
    g_free(subject);
}

pid_t subject_pid(const Subject *subject)
{
    return subject->home.pid;
}

int subject_dir_fd(const Subject *subject)
{
    return subject->dir_fd;
}

unsigned subject_thread_count(const Subject *subject)
{
    return subject->home.tids->len;
}

Image *subject_image(Subject *subject, Files *files)
{
    proc_list(subject->home.task_fd, subject->home.tids);
    layout_begin(subject->home.layout, subject->home.tids, files);
    return layout_end(subject->home.layout, subject->home.tids, files, NULL, 0);
}

bool subject_has_exited(const Subject *subject)
{
    struct pollfd exited = {.fd = subject->pid_fd, .events = POLLIN};
    return poll(&exited, 1, 0) > 0 || faccessat(subject->dir_fd, "stat", F_OK, 0) != 0;
}

/* Queues the threads that exist now, those that have been active ahead of the dormant ones, so
 * that a thousand sleepers do not push a working thread's pause away from its moment. */
static void queue_threads(Subject *subject, bool survey_new)
{
    g_autoptr(GHashTable) earlier = g_steal_pointer(&subject->threads);
    g_autoptr(GPtrArray) active = g_ptr_array_new();
    subject->threads = new_thread_table();
    g_ptr_array_set_size(subject->queue, 0);
    proc_list(subject->home.task_fd, subject->home.tids);
    for (unsigned i = subject->home.tids->len; i-- > 0;) {
        pid_t tid = g_array_index(subject->home.tids, pid_t, i);
        gpointer key = GINT_TO_POINTER(tid), thread;
        if (g_hash_table_contains(subject->threads, key))
            continue;
        if (!g_hash_table_steal_extended(earlier, key, NULL, &thread)) {
            thread = thread_new(tid, &subject->home, subject->tools);
            if (survey_new) /* what one thread does bears on whether another may be stopped */
                thread_survey(thread);
        }
        g_hash_table_insert(subject->threads, key, thread);
        g_ptr_array_add(thread_is_dormant(thread) ? subject->queue : active, thread);
    }
    g_ptr_array_extend(subject->queue, active, NULL, NULL);
}

void subject_survey(Subject *subject, bool all_threads)
{
    if (all_threads)
        queue_threads(subject, false);
    for (unsigned i = subject->queue->len; i-- > 0;)
        if (!thread_survey(subject->queue->pdata[i]))
            g_ptr_array_remove_index_fast(subject->queue, i);
}

static int compare_tids(const void *left, const void *right)
{
    pid_t a = (*(ThreadSnapshot *const *)left)->facts.tid;
    pid_t b = (*(ThreadSnapshot *const *)right)->facts.tid;
    return (a > b) - (a < b);
}

/* During an exec, a live process can be without any thread that has a stack. */
static void add_missed(const Subject *subject, const Image *image, Snapshot *snapshot)
{
    ThreadSnapshot *missed = thread_snapshot_new();
    missed->facts.tid = subject->home.pid;
    missed->facts.method = CAPTURED_NOTHING;
    missed->facts.miss = MISS_BETWEEN_PROGRAMS;
    g_strlcpy(missed->facts.name, image->name, sizeof missed->facts.name);
    g_ptr_array_add(snapshot->threads, missed);
}

static void finish_pause(Subject *subject, Files *files, Snapshot *snapshot)
{
    g_autoptr(Image) image =
        layout_end(subject->home.layout, subject->home.tids, files,
                   (ThreadSnapshot **)snapshot->threads->pdata + subject->first_sample,
                   snapshot->threads->len - subject->first_sample);
    if (snapshot->threads->len == subject->first_sample) {
        if (!image || snapshot->time_ns == TIME_OF_WARM_UP || subject_has_exited(subject))
            return;
        add_missed(subject, image, snapshot);
    }
    unsigned count = snapshot->threads->len - subject->first_sample;
    ThreadSnapshot **own = (ThreadSnapshot **)snapshot->threads->pdata + subject->first_sample;
    qsort(own, count, sizeof *own, compare_tids);
    for (unsigned i = 0; i < count; i++)
        own[i]->image = image_ref(image);
    locks_confirm(subject->home.task_fd, image, own, count);
    if (subject->home.plan.pointees && snapshot->time_ns >= subject->positions_due_ns) {
        subject->positions_due_ns = snapshot->time_ns + POSITIONS_INTERVAL_NS;
        positions_add(subject->home.pid, subject->home.task_fd, own[0]->facts.tid, snapshot);
    }
}

static void plan_copies(Subject *subject, Tools *tools)
{
    CopyPlan *plan = &subject->home.plan;
    const Layout *layout = subject->home.layout;
    plan->mappings = layout_mappings(layout);
    plan->stack_start = layout_stack_start(layout);
    plan->python = python_prepare(plan->python, tools->pythons, layout_image(layout),
                                  plan->mappings, layout_reader(layout), copy_many, plan->pointees);
}

/* A thread can only be stopped on a CPU. In a crowd, taking them in the order in which the
 * scheduler runs them makes a pause last one of its rounds, and not one for each thread. */
static Thread *next_thread(Subject *subject)
{
    GPtrArray *queue = subject->queue;
    if (!tools_stop_in_turns(subject->tools))
        return g_ptr_array_steal_index(queue, queue->len - 1);
    for (unsigned i = 0; i < queue->len; i++)
        if (!thread_is_runnable(queue->pdata[i]))
            return g_ptr_array_steal_index(queue, i);
    for (unsigned i = 0; i < queue->len; i++)
        thread_has_run(queue->pdata[i]);
    for (unsigned look = 0; look < MAX_LOOKS_FOR_TURN; look++) {
        g_usleep(TURN_LOOK_INTERVAL_US);
        for (unsigned i = 0; i < queue->len; i++)
            if (thread_has_run(queue->pdata[i]))
                return g_ptr_array_steal_index(queue, i);
    }
    return g_ptr_array_steal_index(queue, queue->len - 1);
}

bool subject_capture(Subject *subject, Files *files, Snapshot *snapshot)
{
    Tools *tools = subject->tools;
    if (!subject->mid_pause) {
        queue_threads(subject, true);
        if (!layout_begin(subject->home.layout, subject->home.tids, files))
            g_ptr_array_set_size(subject->queue, 0);
        plan_copies(subject, tools);
        subject->first_sample = snapshot->threads->len;
        subject->mid_pause = true;
    }
    while (subject->queue->len > 0) {
        ThreadSnapshot *taken = thread_capture(next_thread(subject));
        if (taken)
            g_ptr_array_add(snapshot->threads, taken);
        if (tools->tracer_is_stuck)
            return false;
    }
    subject->mid_pause = false;
    finish_pause(subject, files, snapshot);
    return true;
}
