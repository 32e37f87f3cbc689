/* Each thread is sampled once after a random number of events, so that every event has the same
 * chance, whatever the program's rhythm. The chance falls as the count grows: a run of any length
 * gives a few times the samples wanted, and the front process drops the surplus. */
#include "events.h"

#include "target/proc/procfs.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <math.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { SURPLUS = 3 };

static const double GROWTH_BEFORE_REARMING = 1.25;

static const struct {
    const char *name;
    PerfTrigger trigger;
} EVENTS[] = {
    {"page-faults", {PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS}},
    {"major-faults", {PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS_MAJ}},
    {"context-switches", {PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CONTEXT_SWITCHES}},
    {"cache-misses", {PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CACHE_MISSES}},
    {"branch-misses", {PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_BRANCH_MISSES}},
};

typedef struct {
    pid_t pid, tid;
    int counter; /* -1 if it was refused */
    bool armed, gone;
    PerfRequest request;
} EventThread;

struct EventWatch {
    const Perf *perf;
    PerfTrigger trigger;
    unsigned wanted, refusals;
    GRand *random;
    int epoll_fd;
    GHashTable *threads; /* tid -> EventThread */
    double mean_period;  /* the same for all threads at any time */
    uint64_t of_gone;    /* the events of threads that have exited */
};

static const PerfTrigger *trigger_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(EVENTS); i++)
        if (g_str_equal(EVENTS[i].name, name))
            return &EVENTS[i].trigger;
    return NULL;
}

bool event_check(const Perf *perf, const char *name, GError **error)
{
    const PerfTrigger *trigger = trigger_named(name);
    if (!trigger)
        return fail_usage(
            error,
            "--event takes page-faults, major-faults, context-switches, cache-misses or "
            "branch-misses, not '%s'.",
            name);
    if (perf_refusal(perf))
        return fail(error,
                    "--event needs perf_event_open, which the kernel refuses (%s). %s Or leave out "
                    "--event.",
                    g_strerror(perf_refusal(perf)), perf_advice());
    if (trigger->type == PERF_TYPE_SOFTWARE && trigger->config == PERF_COUNT_SW_CONTEXT_SWITCHES &&
        !perf_sees_kernel(perf))
        return fail(error,
                    "context switches happen in the kernel, which perf may not see here. Run "
                    "with sudo, or set kernel.perf_event_paranoid to 1.");
    PerfRequest request;
    if (perf_request_at(&request, perf, 0,
                        (PerfTrigger){trigger->type, trigger->config, INT32_MAX}) != PERF_AWAITED)
        return fail(
            error,
            "this machine cannot count %s (%s); a virtual one often lacks the CPU's counters. "
            "page-faults, major-faults and context-switches need none.",
            name, g_strerror(errno));
    perf_request_close(&request);
    return true;
}

static void disarm(EventThread *thread)
{
    if (thread->armed)
        perf_request_close(&thread->request);
    thread->armed = false;
}

static void event_thread_free(gpointer data)
{
    EventThread *thread = data;
    disarm(thread);
    if (thread->counter >= 0)
        close(thread->counter);
    g_free(thread);
}

EventWatch *event_watch_new(const Perf *perf, const char *name, unsigned wanted, uint32_t seed)
{
    EventWatch *watch = g_new(EventWatch, 1);
    *watch = (EventWatch){perf,
                          *trigger_named(name),
                          wanted,
                          .random = g_rand_new_with_seed(seed),
                          proc_watched(epoll_create1(EPOLL_CLOEXEC)),
                          g_hash_table_new_full(NULL, NULL, NULL, event_thread_free),
                          .mean_period = 1};
    return watch;
}

void event_watch_free(EventWatch *watch)
{
    g_hash_table_unref(watch->threads);
    g_rand_free(watch->random);
    close(watch->epoll_fd);
    g_free(watch);
}

int event_watch_fd(const EventWatch *watch)
{
    return watch->epoll_fd;
}

unsigned event_watch_refusals(const EventWatch *watch)
{
    return watch->refusals;
}

static uint64_t count_of(const EventThread *thread)
{
    uint64_t count;
    return thread->counter >= 0 && read(thread->counter, &count, sizeof count) == sizeof count
               ? count
               : 0;
}

/* The period is geometric, so a thread may be armed anew at any time without bias. */
static void arm(EventWatch *watch, EventThread *thread)
{
    PerfTrigger trigger = watch->trigger;
    double draw = watch->mean_period > 1
                      ? log1p(-g_rand_double(watch->random)) / log1p(-1 / watch->mean_period)
                      : 0;
    trigger.period = 1 + (uint64_t)draw;
    PerfResult result = perf_request_at(&thread->request, watch->perf, thread->tid, trigger);
    thread->armed = result == PERF_AWAITED;
    thread->gone = result == PERF_NOT_RUNNING;
    if (thread->armed) {
        epoll_ctl(watch->epoll_fd, EPOLL_CTL_ADD, thread->request.fd,
                  &(struct epoll_event){.events = EPOLLIN, .data.ptr = thread});
    } else if (result == PERF_REFUSED) {
        watch->refusals++;
        watch->of_gone += count_of(thread);
        close(thread->counter);
        thread->counter = -1;
    }
}

void event_watch_add(EventWatch *watch, pid_t pid, const GArray *tids)
{
    for (unsigned i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (g_hash_table_contains(watch->threads, GINT_TO_POINTER(tid)))
            continue;
        EventThread *thread = g_new(EventThread, 1);
        *thread =
            (EventThread){pid, tid, .counter = perf_open_counter(watch->perf, watch->trigger, tid)};
        watch->refusals += thread->counter < 0 && errno != ESRCH;
        g_hash_table_insert(watch->threads, GINT_TO_POINTER(tid), thread);
    }
}

/* Polling an event uses up its readiness, so only the rings can say who has a sample. What stays
 * ready is the exit of a thread. */
ThreadSnapshot *event_watch_next(EventWatch *watch, pid_t *pid)
{
    GHashTableIter each;
    EventThread *thread;
    for (g_hash_table_iter_init(&each, watch->threads);
         g_hash_table_iter_next(&each, NULL, (gpointer *)&thread);) {
        if (!thread->armed || !perf_request_is_answered(&thread->request))
            continue;
        g_autoptr(ThreadSnapshot) sample = thread_snapshot_new();
        sample->facts = (ThreadFacts){.tid = thread->tid, .method = CAPTURED_BY_PERF};
        bool taken = perf_request_read(&thread->request, sample) == PERF_TAKEN;
        disarm(thread);
        *pid = thread->pid;
        if (taken)
            return g_steal_pointer(&sample);
    }
    for (struct epoll_event ready;
         epoll_wait(watch->epoll_fd, &ready, 1, 0) > 0 &&
         !perf_request_is_answered(&((EventThread *)ready.data.ptr)->request);)
        disarm(ready.data.ptr);
    return NULL;
}

uint64_t event_watch_resume(EventWatch *watch)
{
    uint64_t total = watch->of_gone;
    GHashTableIter each;
    EventThread *thread;
    for (g_hash_table_iter_init(&each, watch->threads);
         g_hash_table_iter_next(&each, NULL, (gpointer *)&thread);)
        total += count_of(thread);
    double period = (double)total / (SURPLUS * watch->wanted);
    bool grown = period > GROWTH_BEFORE_REARMING * watch->mean_period;
    watch->mean_period = grown ? period : watch->mean_period;
    for (g_hash_table_iter_init(&each, watch->threads);
         g_hash_table_iter_next(&each, NULL, (gpointer *)&thread);) {
        if (grown)
            disarm(thread);
        if (!thread->armed && thread->counter >= 0)
            arm(watch, thread);
        if (thread->gone) {
            watch->of_gone += count_of(thread);
            g_hash_table_iter_remove(&each);
        }
    }
    return total;
}
