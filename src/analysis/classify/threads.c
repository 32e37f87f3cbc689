/* Which samples are time spent, and which are a thread with nothing to do.
 *
 * One sample cannot tell: the same sleep is a bug in a worker and harmless in a housekeeping
 * thread. So each thread's habits over the whole run are gathered first. */
#include "follow.h"

/* Wake-ups a second. Housekeeping timers tick at up to about 10. */
enum { TIMER_RATE = 20, POLLING_RATE = 50 };

typedef struct {
    unsigned pauses, runs;
    bool has_work;        /* some thread does more than sit in a slow wait */
    bool has_server;      /* some thread waits for events */
    uint64_t most_cpu_ns; /* of a thread that held a GIL */
} Scene;

static ThreadSummary *summary_of(const Threads *threads, const Sample *sample)
{
    bool added;
    Key key = {{sample->process, GINT_TO_POINTER(sample->tid)}};
    ThreadSummary *thread = key_table_get(threads->summaries, key, sizeof *thread, &added);
    if (added)
        thread->index = g_hash_table_size(threads->summaries) - 1;
    return thread;
}

const ThreadSummary *thread_of(const Threads *threads, const Sample *sample)
{
    return g_hash_table_lookup(threads->summaries,
                               &(Key){{sample->process, GINT_TO_POINTER(sample->tid)}});
}

bool threads_count_role(const Threads *threads, SampleRole role)
{
    if (role == ROLE_IDLE)
        return threads->count_idle;
    return role != ROLE_GIL && role != ROLE_MISSED && role != ROLE_LEFT_OUT;
}

static bool is_chosen(const Sample *sample, const char *const *patterns)
{
    if (!patterns || !*patterns)
        return true;
    char tid[16];
    g_snprintf(tid, sizeof tid, "%d", sample->tid);
    return g_strv_contains(patterns, tid) || patterns_match(patterns, sample->name);
}

/* A thread that has not run since its last sample has no counts. */
static void add_counts(ThreadSummary *thread, const KernelCounts *now)
{
    const KernelCounts *last = &thread->last_counts;
    KernelCounts *sum = &thread->counts;
    if (now->minor_faults + now->user_ms + now->system_ms == 0)
        return;
    if (last->minor_faults + last->user_ms + last->system_ms > 0 &&
        now->minor_faults >= last->minor_faults && now->major_faults >= last->major_faults &&
        now->user_ms >= last->user_ms && now->system_ms >= last->system_ms) {
        sum->minor_faults += now->minor_faults - last->minor_faults;
        sum->major_faults += now->major_faults - last->major_faults;
        sum->user_ms += now->user_ms - last->user_ms;
        sum->system_ms += now->system_ms - last->system_ms;
    }
    sum->swapped_kb = MAX(sum->swapped_kb, now->swapped_kb);
    thread->last_counts = *now;
}

static void observe(ThreadSummary *thread, const Sample *sample, double time)
{
    Wait wait = wait_of(sample);
    if (thread->samples++ == 0)
        thread->first_time = time;
    else
        thread->wakeups += sample->wakeups;
    thread->last_time = time;
    if (folded_of(sample)->labels.idle) /* a runtime's timers say nothing of the program */
        thread->wakeups -= MIN(thread->wakeups, sample->wakeups);
    add_counts(thread, &sample->counts);
    thread->first_cpu_ns = thread->first_cpu_ns ?: sample->cpu_ns;
    thread->last_cpu_ns = sample->cpu_ns ?: thread->last_cpu_ns;
    thread->held_gil |= sample->holds_gil;
    thread->gil_waits += sample->call && sample->call->for_gil;
    thread->busy += wait == WAIT_NONE || wait == WAIT_LOCK;
    thread->asleep += sample->state != THREAD_RUNNING;
    thread->event_waits += wait == WAIT_EVENTS || wait == WAIT_POLL;
}

static bool wakes_faster_than(const ThreadSummary *thread, unsigned rate)
{
    return thread->wakeups > 2 + rate * (thread->last_time - thread->first_time);
}

/* It is there for most of the run, and seldom wakes or works. */
static bool is_dormant(const ThreadSummary *thread, const Scene *scene)
{
    return thread->samples * 2 > scene->pauses / scene->runs &&
           thread->busy * 10 <= thread->samples && !wakes_faster_than(thread, TIMER_RATE);
}

/* A thread that was seen once or twice may have slept just once. */
static bool only_sleeps(const ThreadSummary *thread)
{
    return thread->samples > 2 && thread->wakeups > 0 && thread->busy * 10 <= thread->samples &&
           thread->event_waits == 0;
}

static bool is_polling(const ThreadSummary *thread)
{
    return thread->busy * 20 < thread->samples && wakes_faster_than(thread, POLLING_RATE);
}

static uint64_t cpu_ns_of(const ThreadSummary *thread)
{
    return thread->last_cpu_ns - MIN(thread->first_cpu_ns, thread->last_cpu_ns);
}

/* A thread that mostly waits for the GIL is also seen ready to run, most of all in the call for
 * which it let go: handing the GIL on costs it its CPU. Its CPU time shows how little it does. */
static bool is_starved_of_gil(const Sample *sample, const ThreadSummary *thread, const Scene *scene)
{
    return sample->state == THREAD_RUNNING && thread->gil_waits >= 2 &&
           thread->gil_waits * 4 > thread->samples &&
           cpu_ns_of(thread) * (sample->call ? 2 : 8) < scene->most_cpu_ns;
}

/* Whether this wait keeps a client, an event loop or the whole program from going on. */
static bool is_held_up(const Sample *sample, const ThreadSummary *thread, const Scene *scene)
{
    Need need = wait_of(sample) == WAIT_INPUT ? wait_end(sample).need : NEED_UNKNOWN;
    if (sample->event_loop == EVENT_LOOP_RUNS)
        return true;
    if (sample->service != SERVICE_NONE)
        return need == NEED_ANSWER;
    if (need == NEED_ANSWER && (sample->tid == sample->process->pid || sample->process->in_dump))
        return true;
    return need >= NEED_DATA && !(scene->has_work && is_dormant(thread, scene));
}

static SampleRole role_of(const Sample *sample, const ThreadSummary *thread, const Scene *scene)
{
    Wait wait = wait_of(sample);
    if ((sample->call && sample->call->for_gil) || is_starved_of_gil(sample, thread, scene))
        return ROLE_GIL;
    if (sample->tasks) /* idle until tasks_assign_roles has seen them all */
        return wait == WAIT_LOCK                ? ROLE_LOCKED
               : sample->task_wait == TASK_HELD ? ROLE_WORKING
                                                : ROLE_IDLE;
    if (folded_of(sample)->labels.idle)
        return ROLE_IDLE;
    if (wait == WAIT_NONE || thread->asleep == 0) /* a wait that never blocks is a spin */
        return ROLE_WORKING;
    if (folded_of(sample)->labels.imports && wait != WAIT_EVENTS && wait != WAIT_LOCK)
        return ROLE_WORKING; /* whatever it waits for, the import takes that much longer */
    if (folded_of(sample)->labels.pool_frames)
        return ROLE_IDLE;
    if (wait != WAIT_LOCK && is_held_up(sample, thread, scene))
        return ROLE_WORKING;
    switch (wait) {
    case WAIT_LOCK:
        return ROLE_LOCKED;
    case WAIT_POLL:
    case WAIT_TIMED:
        return is_polling(thread) ? ROLE_POLLING : ROLE_IDLE;
    case WAIT_SLEEP:
    case WAIT_INPUT:
        /* When nothing else goes on, a long sleep or read is what holds the program up. */
        if (is_dormant(thread, scene))
            return scene->has_work || scene->has_server ? ROLE_IDLE : ROLE_WORKING;
        return wait == WAIT_SLEEP && only_sleeps(thread) ? ROLE_POLLING : ROLE_WORKING;
    default:
        return ROLE_IDLE;
    }
}

/* In the middle of an exec or of exiting, a process has no command line. It is no other process. */
static void drop_transients(GPtrArray *processes)
{
    g_autoptr(GHashTable) settled = g_hash_table_new(NULL, NULL);
    const Process **all = (const Process **)processes->pdata;
    for (unsigned i = 0; i < processes->len; i++)
        if (g_strcmp0(all[i]->command, "") != 0)
            g_hash_table_add(settled, GINT_TO_POINTER(all[i]->pid));
    unsigned kept = 0;
    for (unsigned i = 0; i < processes->len; i++)
        if (g_strcmp0(all[i]->command, "") != 0 ||
            !g_hash_table_contains(settled, GINT_TO_POINTER(all[i]->pid)))
            all[kept++] = all[i];
    g_ptr_array_set_size(processes, kept);
}

/* Sets aside the samples that are left out or missed, and observes the others. */
static bool observe_all(Threads *threads, const char *const *patterns)
{
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    for (unsigned p = 0; p < threads->recording->pauses->len; p++) {
        const Pause *pause = recording_pause(threads->recording, p);
        uint8_t *roles = threads->roles + threads->first_sample[p];
        for (unsigned s = 0; s < pause->sample_count; s++) {
            const Sample *sample = &pause->samples[s];
            if (!is_chosen(sample, patterns)) {
                roles[s] = ROLE_LEFT_OUT;
                continue;
            }
            if (g_hash_table_add(processes, (gpointer)sample->process))
                g_ptr_array_add(threads->processes, (gpointer)sample->process);
            if (sample->stack->depth == 0)
                roles[s] = ROLE_MISSED;
            else if (sample->tasks) /* they share their thread's summary, but not its habits */
                summary_of(threads, sample);
            else
                observe(summary_of(threads, sample), sample, pause->time);
        }
    }
    drop_transients(threads->processes);
    return threads->processes->len > 0;
}

static Scene survey(const Threads *threads)
{
    Scene scene = {.pauses = threads->recording->pauses->len,
                   .runs = MAX(threads->recording->merged_runs, 1)};
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, threads->summaries);
    for (ThreadSummary *thread; g_hash_table_iter_next(&iter, (gpointer *)&thread, NULL);) {
        scene.has_work |= thread->samples > 0 && !is_dormant(thread, &scene);
        if (thread->held_gil)
            scene.most_cpu_ns = MAX(scene.most_cpu_ns, cpu_ns_of(thread));
        scene.has_server |= thread->event_waits > 0;
    }
    return scene;
}

static void assign_roles(Threads *threads, const Pause *pause, uint8_t *roles, const Scene *scene)
{
    for (unsigned s = 0; s < pause->sample_count; s++)
        if (roles[s] != ROLE_MISSED && roles[s] != ROLE_LEFT_OUT)
            roles[s] = role_of(&pause->samples[s], thread_of(threads, &pause->samples[s]), scene);
    follow_waits(threads, pause, roles);
    for (unsigned s = 0; threads->gil_only && s < pause->sample_count; s++)
        if (roles[s] != ROLE_MISSED && roles[s] != ROLE_LEFT_OUT && roles[s] != ROLE_GIL)
            roles[s] = pause->samples[s].holds_gil ? ROLE_WORKING : ROLE_LEFT_OUT;
}

/* Returns how many of the pause's samples count. */
static unsigned classify_pause(Threads *threads, unsigned index, const Scene *scene)
{
    const Pause *pause = recording_pause(threads->recording, index);
    uint8_t *roles = threads->roles + threads->first_sample[index];
    unsigned counted = 0, missed = 0, for_gil = 0;
    assign_roles(threads, pause, roles, scene);
    for (unsigned s = 0; s < pause->sample_count; s++) {
        missed += roles[s] == ROLE_MISSED;
        if (roles[s] == ROLE_MISSED || roles[s] == ROLE_LEFT_OUT)
            continue;
        ThreadSummary *thread = summary_of(threads, &pause->samples[s]);
        if (roles[s] == ROLE_GIL) {
            threads->gil.threads += !thread->waited_for_gil;
            thread->waited_for_gil = true;
            for_gil++;
        }
        threads->stopped_samples += pause->samples[s].state == THREAD_STOPPED;
        if (threads_count_role(threads, roles[s])) {
            thread->counted++;
            threads->serves |= roles[s] == ROLE_WORKING && thread->event_waits > 0;
            counted++;
        }
    }
    threads->gil.seen += for_gil > 0;
    threads->unusable[index] = missed > 0 && counted == 0;
    threads->usable += !threads->unusable[index];
    return counted;
}

static void count_threads(Threads *threads)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, threads->summaries);
    for (ThreadSummary *thread; g_hash_table_iter_next(&iter, (gpointer *)&thread, NULL);) {
        bool works = thread->counted > 0 || thread->waited_for_gil;
        threads->working += works;
        threads->idle += !works;
    }
}

static Threads *allocate(const Recording *recording, bool count_idle)
{
    unsigned pauses = recording->pauses->len;
    Threads threads = {.recording = recording,
                       .processes = g_ptr_array_new(),
                       .summaries = key_table_new(g_free),
                       .first_sample = g_new0(size_t, pauses + 1),
                       .unusable = g_new0(bool, pauses),
                       .count_idle = count_idle};
    for (unsigned p = 0; p < pauses; p++)
        threads.first_sample[p + 1] =
            threads.first_sample[p] + recording_pause(recording, p)->sample_count;
    threads.roles = g_malloc0(threads.first_sample[pauses] + 1);
    return g_memdup2(&threads, sizeof threads);
}

void threads_free(Threads *threads)
{
    g_ptr_array_unref(threads->processes);
    g_hash_table_unref(threads->summaries);
    g_free(threads->first_sample);
    g_free(threads->roles);
    g_free(threads->unusable);
    g_free(threads);
}

static void fail_no_thread(const Recording *recording, GError **error)
{
    enum { NAMES_SHOWN = 8 };
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const Pause *pause = recording_pause(recording, 0);
    for (unsigned s = 0; s < pause->sample_count && names->len < NAMES_SHOWN; s++)
        if (pause->samples[s].name && !g_ptr_array_find(names, pause->samples[s].name, NULL))
            g_ptr_array_add(names, (gpointer)pause->samples[s].name);
    g_ptr_array_add(names, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    fail(error, "no thread matches --thread. Give a thread's id or its name, such as: %s", list);
}

Threads *threads_new(const Recording *recording, const AnalysisOptions *options, GError **error)
{
    Threads *threads = allocate(recording, options->count_idle);
    threads->gil_only = options->gil_only;
    if (!observe_all(threads, options->threads) && options->threads && *options->threads &&
        recording->pauses->len > 0) {
        fail_no_thread(recording, error);
        threads_free(threads);
        return NULL;
    }

    Scene scene = survey(threads);
    unsigned crowded = 0;
    for (unsigned p = 0; p < recording->pauses->len; p++)
        crowded += classify_pause(threads, p, &scene) > 1;
    count_threads(threads);
    /* Threads that were left out may be working too. */
    threads->parallel = crowded * 20 > scene.pauses || (options->threads && *options->threads);
    return threads;
}

const char *sample_state_name(const Sample *sample, SampleRole role)
{
    if (sample->state == THREAD_STOPPED || sample->state == THREAD_UNKNOWN)
        return sample->state == THREAD_STOPPED ? "stopped" : "unknown";
    if (role == ROLE_IDLE)
        return "idle";
    return sample->state == THREAD_RUNNING && role != ROLE_GIL ? "running" : "waiting";
}
