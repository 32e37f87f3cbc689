#include "process.h"

#include "locks.h"
#include "target/proc/access.h"
#include "target/proc/positions.h"
#include "target/proc/procfs.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#define POSITIONS_INTERVAL_NS (5 * NS_PER_MS)

enum { TURN_LOOK_INTERVAL_US = 500, MAX_LOOKS_FOR_TURN = 100 };

struct Tracee {
    ProcessContext process;
    int dir_fd;
    int pid_fd; /* -1 before Linux 5.3 */
    CaptureContext *context;
    GHashTable *threads; /* tid -> Thread */
    GPtrArray *queue;    /* of Thread: still to be read in this pause or survey, last first */
    GHashTable *tasks;   /* tid -> its suspended tasks on the last pause, as ThreadSnapshots */
    int64_t positions_due_ns;
    bool mid_pause;
    unsigned first_sample; /* where this process's threads start in the Snapshot */
};

static GHashTable *new_thread_table(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)thread_free);
}

static GHashTable *new_task_table(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

Tracee *tracee_new(pid_t pid, int dir_fd, int epoll_fd, CaptureContext *context)
{
    Tracee *tracee = g_new0(Tracee, 1);
    int task_fd = proc_open(dir_fd, "task", O_RDONLY | O_DIRECTORY);
    tracee->process = (ProcessContext){pid, task_fd, .plan.task_fd = task_fd};
    tracee->process.plan.arch = access_arch(dir_fd, "exe");
    tracee->process.waiters = g_hash_table_new(NULL, NULL);
    tracee->context = context;
    tracee->dir_fd = dir_fd;
    tracee->pid_fd = proc_watched((int)syscall(SYS_pidfd_open, pid, 0));
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, tracee->pid_fd,
              &(struct epoll_event){.events = EPOLLIN | EPOLLONESHOT});
    tracee->process.layout = layout_new(pid, dir_fd, task_fd);
    tracee->process.tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    tracee->threads = new_thread_table();
    tracee->tasks = new_task_table();
    tracee->queue = g_ptr_array_new();
    return tracee;
}

void tracee_free(Tracee *tracee)
{
    g_ptr_array_unref(tracee->queue);
    g_hash_table_unref(tracee->tasks);
    g_hash_table_unref(tracee->threads);
    g_hash_table_unref(tracee->process.waiters);
    g_array_unref(tracee->process.tids);
    layout_free(tracee->process.layout);
    runtimes_unref(tracee->process.plan.runtimes);
    close(tracee->pid_fd);
    close(tracee->process.task_fd);
    close(tracee->dir_fd);
    g_free(tracee);
}

pid_t tracee_pid(const Tracee *tracee)
{
    return tracee->process.pid;
}

int tracee_dir_fd(const Tracee *tracee)
{
    return tracee->dir_fd;
}

unsigned tracee_thread_count(const Tracee *tracee)
{
    return tracee->process.tids->len;
}

Image *tracee_image(Tracee *tracee, Files *files)
{
    proc_list(tracee->process.task_fd, tracee->process.tids);
    layout_begin(tracee->process.layout, tracee->process.tids, files);
    return layout_end(tracee->process.layout, tracee->process.tids, files, NULL, 0);
}

bool tracee_has_exited(const Tracee *tracee)
{
    struct pollfd exited = {.fd = tracee->pid_fd, .events = POLLIN};
    return poll(&exited, 1, 0) > 0 || faccessat(tracee->dir_fd, "stat", F_OK, 0) != 0;
}

/* Queues the threads that exist now, those that have been active ahead of the dormant ones, so
 * that a thousand sleepers do not push a working thread's pause away from its moment. */
static void queue_threads(Tracee *tracee, bool survey_new)
{
    g_autoptr(GHashTable) earlier = g_steal_pointer(&tracee->threads);
    g_autoptr(GPtrArray) active = g_ptr_array_new();
    tracee->threads = new_thread_table();
    g_ptr_array_set_size(tracee->queue, 0);
    proc_list(tracee->process.task_fd, tracee->process.tids);
    for (unsigned i = tracee->process.tids->len; i-- > 0;) {
        pid_t tid = g_array_index(tracee->process.tids, pid_t, i);
        gpointer key = GINT_TO_POINTER(tid), thread;
        if (g_hash_table_contains(tracee->threads, key))
            continue;
        if (!g_hash_table_steal_extended(earlier, key, NULL, &thread)) {
            thread = thread_new(tid, &tracee->process, tracee->context);
            if (survey_new) /* what one thread does bears on whether another may be stopped */
                thread_survey(thread);
        }
        g_hash_table_insert(tracee->threads, key, thread);
        g_ptr_array_add(thread_is_dormant(thread) ? tracee->queue : active, thread);
    }
    g_ptr_array_extend(tracee->queue, active, NULL, NULL);
}

void tracee_survey(Tracee *tracee, bool all_threads)
{
    if (all_threads)
        queue_threads(tracee, false);
    for (unsigned i = tracee->queue->len; i-- > 0;)
        if (!thread_survey(tracee->queue->pdata[i]))
            g_ptr_array_remove_index_fast(tracee->queue, i);
}

static int compare_tids(const void *left, const void *right)
{
    pid_t a = (*(ThreadSnapshot *const *)left)->facts.tid;
    pid_t b = (*(ThreadSnapshot *const *)right)->facts.tid;
    return (a > b) - (a < b);
}

/* During an exec, a live process can be without any thread that has a stack. */
static void add_missed(const Tracee *tracee, const Image *image, Snapshot *snapshot)
{
    ThreadSnapshot *missed = thread_snapshot_new();
    missed->facts.tid = tracee->process.pid;
    missed->facts.method = CAPTURED_NOTHING;
    missed->facts.miss = MISS_BETWEEN_PROGRAMS;
    g_strlcpy(missed->facts.name, image->name, sizeof missed->facts.name);
    g_ptr_array_add(snapshot->threads, missed);
}

static bool are_as_before(ThreadSnapshot *const *threads, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (threads[i]->facts.method != CAPTURED_AS_BEFORE)
            return false;
    return true;
}

/* No thread is stopped any longer. Tasks cannot have moved unless a thread that runs them has.
 * A long listing is not repeated soon, so the warm-up, which is thrown away, must not make one. */
static void add_tasks(Tracee *tracee, Snapshot *snapshot)
{
    g_autoptr(GHashTable) earlier = g_steal_pointer(&tracee->tasks);
    tracee->tasks = new_task_table();
    ThreadSnapshot **own = (ThreadSnapshot **)snapshot->threads->pdata + tracee->first_sample;
    unsigned count = snapshot->threads->len - tracee->first_sample;
    const ThreadSnapshot *host = runtimes_task_host(tracee->process.plan.runtimes, own, count);
    bool all_rest = host && are_as_before(own, count);
    for (unsigned i = tracee->first_sample, end = snapshot->threads->len;
         tracee->process.plan.runtimes && i < end; i++) {
        ThreadSnapshot *thread = snapshot->threads->pdata[i];
        gpointer tid = GINT_TO_POINTER(thread->facts.tid);
        GPtrArray *tasks = NULL;
        bool known = (thread == host ? all_rest : thread->facts.method == CAPTURED_AS_BEFORE) &&
                     g_hash_table_steal_extended(earlier, tid, NULL, (gpointer *)&tasks);
        tasks = tasks ?: g_ptr_array_new_with_free_func((GDestroyNotify)thread_snapshot_free);
        bool lists = !known && snapshot->time_ns != TIME_OF_WARM_UP;
        runtimes_follow(tracee->process.plan.runtimes, &thread->facts, lists ? tasks : NULL);
        for (unsigned t = 0; t < tasks->len; t++) {
            ThreadSnapshot *copy = thread_snapshot_copy(tasks->pdata[t]);
            copy->image = image_ref(thread->image);
            g_ptr_array_add(snapshot->threads, copy);
        }
        if (tasks->len > 0)
            g_hash_table_insert(tracee->tasks, tid, tasks);
        else
            g_ptr_array_unref(tasks);
    }
}

static void finish_pause(Tracee *tracee, Files *files, Snapshot *snapshot)
{
    g_autoptr(Image) image =
        layout_end(tracee->process.layout, tracee->process.tids, files,
                   (ThreadSnapshot **)snapshot->threads->pdata + tracee->first_sample,
                   snapshot->threads->len - tracee->first_sample);
    if (snapshot->threads->len == tracee->first_sample) {
        if (!image || snapshot->time_ns == TIME_OF_WARM_UP || tracee_has_exited(tracee))
            return;
        add_missed(tracee, image, snapshot);
    }
    unsigned count = snapshot->threads->len - tracee->first_sample;
    ThreadSnapshot **own = (ThreadSnapshot **)snapshot->threads->pdata + tracee->first_sample;
    qsort(own, count, sizeof *own, compare_tids);
    for (unsigned i = 0; i < count; i++)
        own[i]->image = image_ref(image);
    locks_confirm(tracee->process.task_fd, image, own, count);
    for (unsigned i = 0; i < count; i++) {
        ThreadFacts *facts = &own[i]->facts;
        facts->holder = facts->holder ?: runtimes_holder(tracee->process.plan.runtimes, facts->tid);
    }
    if (snapshot->time_ns >= tracee->positions_due_ns) {
        tracee->positions_due_ns = snapshot->time_ns + POSITIONS_INTERVAL_NS;
        positions_add(tracee->process.pid, tracee->process.task_fd, own[0]->facts.tid, snapshot);
    }
    add_tasks(tracee, snapshot);
}

static void plan_copies(Tracee *tracee, CaptureContext *context)
{
    CopyPlan *plan = &tracee->process.plan;
    const Layout *layout = tracee->process.layout;
    if (layout_image(layout))
        plan->arch = layout_image(layout)->arch;
    plan->mappings = layout_mappings(layout);
    plan->stack_start = layout_stack_start(layout);
    ProcessView view = {layout_image(layout), plan->mappings, layout_reader(layout), copy_many};
    plan->runtimes = runtimes_prepare(plan->runtimes, context->examined_files, &view);
}

/* A thread can only be stopped on a CPU. In a crowd, taking them in the order in which the
 * scheduler runs them makes a pause last one of its rounds, and not one for each thread. */
static Thread *next_thread(Tracee *tracee)
{
    GPtrArray *queue = tracee->queue;
    if (!context_stops_in_turns(tracee->context))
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

bool tracee_capture(Tracee *tracee, Files *files, Snapshot *snapshot)
{
    CaptureContext *context = tracee->context;
    if (!tracee->mid_pause) {
        queue_threads(tracee, true);
        if (!layout_begin(tracee->process.layout, tracee->process.tids, files))
            g_ptr_array_set_size(tracee->queue, 0);
        plan_copies(tracee, context);
        tracee->first_sample = snapshot->threads->len;
        tracee->mid_pause = true;
    }
    while (tracee->queue->len > 0) {
        ThreadSnapshot *taken = thread_capture(next_thread(tracee));
        if (taken)
            g_ptr_array_add(snapshot->threads, taken);
        if (context->tracer_is_stuck)
            return false;
    }
    tracee->mid_pause = false;
    finish_pause(tracee, files, snapshot);
    return true;
}

const GArray *tracee_list_threads(Tracee *tracee)
{
    proc_list(tracee->process.task_fd, tracee->process.tids);
    return tracee->process.tids;
}

void tracee_adopt(Tracee *tracee, Files *files, ThreadSnapshot *thread, Snapshot *snapshot)
{
    ProcessContext *process = &tracee->process;
    TaskStat stat;
    if (!layout_begin(process->layout, tracee_list_threads(tracee), files)) {
        thread_snapshot_free(thread);
        return;
    }
    plan_copies(tracee, tracee->context);
    runtimes_copy(process->plan.runtimes, &thread->facts, NULL);
    thread->runtimes = runtimes_describe(process->plan.runtimes, false);
    stack_note_end(thread, process->plan.mappings);
    runtimes_walk(process->plan.runtimes, thread, 0);
    if (task_stat(process->task_fd, thread->facts.tid, &stat))
        memcpy(thread->facts.name, stat.name, sizeof stat.name);
    tracee->first_sample = snapshot->threads->len;
    g_ptr_array_add(snapshot->threads, thread);
    finish_pause(tracee, files, snapshot);
}
