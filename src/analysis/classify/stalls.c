/* Threads that are ready to run, but get no CPU.
 *
 * Such a thread stands still, so pause after pause sees the same instant of it. Those samples are
 * *echoes*: they are time that passed, but no further evidence. */
#include "stalls.h"

#include <math.h>

/* Our own stop costs the thread some CPU time, although it gets no further. */
#define NEGLIGIBLE_NS (100.0 * NS_PER_US)
/* The kernel adds to CPU time at a switch or a tick, and to run-queue time when a wait ends. */
#define LONGEST_TICK_NS (10.0 * NS_PER_MS)

/* A sample whose thread's clocks are known. */
typedef struct {
    const Sample *sample;
    double time_ns;
    uint64_t cpu_ns;
    unsigned *echo;
} ClockReading;

static double gain(uint64_t from, uint64_t to)
{
    return to > from ? (double)(to - from) : 0;
}

static bool in_same_place(const ClockReading *first, const ClockReading *second)
{
    return stacks_share_places(folded_of(first->sample)->raw, folded_of(second->sample)->raw);
}

static bool used_little_cpu(const ClockReading *before, const ClockReading *now)
{
    return before->sample->state == THREAD_RUNNING && now->sample->state == THREAD_RUNNING &&
           now->cpu_ns >= before->cpu_ns &&
           gain(before->cpu_ns, now->cpu_ns) <=
               fmin(NEGLIGIBLE_NS, (now->time_ns - before->time_ns) / 2);
}

/* A thread that moved while its clock did not is on a CPU, between two ticks. */
static bool barely_ran(const ClockReading *before, const ClockReading *now)
{
    return used_little_cpu(before, now) &&
           (now->cpu_ns > before->cpu_ns || in_same_place(before, now));
}

/* Its wait is only on the clock once it is over. Until then, its past must do. */
static bool waited_since(const ClockReading *first, const ClockReading *last,
                         const ClockReading *end)
{
    const ClockReading *later = last + 1;
    while (later < end && later->sample->queued_ns == last->sample->queued_ns &&
           used_little_cpu(later - 1, later))
        later++;
    if (later == end)
        return last->sample->queued_ns > last->sample->cpu_ns / 2;
    return gain(first->sample->queued_ns, later->sample->queued_ns) >=
           (last->time_ns - first->time_ns) / 2;
}

/* The clocks are read just before a sample, so those of a thread on a CPU lag by up to a tick. If
 * it has waited ever since our stop, what the next reading adds was used before that stop. */
static void correct_lag(ClockReading *start, const ClockReading *end)
{
    for (ClockReading *before = start, *now = start + 1; now < end; before++, now++)
        if (before->sample->stopped_us > 0 && now->cpu_ns > before->cpu_ns &&
            !used_little_cpu(before, now) && gain(before->cpu_ns, now->cpu_ns) <= LONGEST_TICK_NS &&
            now->sample->queued_ns == before->sample->queued_ns && in_same_place(before, now) &&
            waited_since(before, now, end))
            before->cpu_ns = now->cpu_ns;
}

/* CPU time hardly moved from `first` to `last`. That also fits a thread that ran between two
 * ticks, or one that slept, so the wait must show: in `next`, unless it outlasted the run. */
static bool stood_still(const ClockReading *first, const ClockReading *last,
                        const ClockReading *next)
{
    double span = last->time_ns - first->time_ns;
    if (gain(first->sample->queued_ns, (next ?: last)->sample->queued_ns) >= span / 2)
        return true;
    for (const ClockReading *reading = first + 1; reading <= last; reading++)
        if (reading->sample->wakeups > 0)
            return false;
    return span > LONGEST_TICK_NS || (!next && in_same_place(first, last) &&
                                      last->sample->queued_ns > last->sample->cpu_ns / 2);
}

static void add_times(Stalls *stalls, const ClockReading *first, const ClockReading *last,
                      double unfinished_wait)
{
    double cpu = 0, queued = unfinished_wait;
    for (const ClockReading *now = first + 1; now <= last; now++) {
        if (now->sample->cpu_ns < now[-1].sample->cpu_ns) /* another thread with this id */
            continue;
        cpu += gain(now[-1].sample->cpu_ns, now->sample->cpu_ns);
        queued += gain(now[-1].sample->queued_ns, now->sample->queued_ns);
    }
    /* The first wait may have begun long before. Merged runs do not say what lay between them. */
    if (stalls->threads->recording->merged_runs <= 1)
        queued = fmin(queued, fmax(last->time_ns - first->time_ns - cpu, 0));
    stalls->running_seconds += cpu / NS_PER_S;
    stalls->waiting_seconds += queued / NS_PER_S;
}

static void follow_thread(Stalls *stalls, const GArray *readings)
{
    const ClockReading *start = (const ClockReading *)readings->data, *end = start + readings->len;
    double unfinished_wait = 0;
    correct_lag((ClockReading *)readings->data, end);
    for (const ClockReading *first = start, *next; first < end; first = next) {
        for (next = first + 1; next < end && barely_ran(next - 1, next);)
            next++;
        const ClockReading *last = next - 1;
        if (last == first || !stood_still(first, last, next < end ? next : NULL))
            continue;
        for (const ClockReading *reading = first; reading <= last; reading++)
            *reading->echo = reading - first;
        if (next == end)
            unfinished_wait = fmax(last->time_ns - first->time_ns -
                                       gain(first->sample->queued_ns, last->sample->queued_ns),
                                   0);
    }
    add_times(stalls, start, end - 1, unfinished_wait);
}

static unsigned *echo_of(const Stalls *stalls, unsigned pause, const Sample *sample)
{
    size_t index = sample - recording_pause(stalls->threads->recording, pause)->samples;
    return &stalls->echoes[stalls->threads->first_sample[pause] + index];
}

static ThreadStalls *stalls_of(const Stalls *stalls, const Sample *sample)
{
    return &stalls->of_thread[thread_of(stalls->threads, sample)->index];
}

static void follow_threads(Stalls *stalls)
{
    g_autoptr(GHashTable) threads =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) in_order = g_ptr_array_new();
    for (unsigned p = 0; p < stalls->threads->recording->pauses->len; p++) {
        const Pause *pause = recording_pause(stalls->threads->recording, p);
        for (unsigned s = 0; s < pause->sample_count; s++) {
            const Sample *sample = &pause->samples[s];
            SampleRole role = threads_role(stalls->threads, p, s);
            if (role == ROLE_LEFT_OUT || role == ROLE_MISSED ||
                (sample->cpu_ns == 0 && sample->queued_ns == 0))
                continue;
            ThreadStalls *thread = stalls_of(stalls, sample);
            GArray *readings = g_hash_table_lookup(threads, thread);
            if (!readings) {
                readings = g_array_new(FALSE, FALSE, sizeof(ClockReading));
                g_hash_table_insert(threads, thread, readings);
                g_ptr_array_add(in_order, readings);
            }
            ClockReading reading = {sample, pause->time * NS_PER_S, sample->cpu_ns,
                                    echo_of(stalls, p, sample)};
            g_array_append_val(readings, reading);
        }
    }
    for (unsigned i = 0; i < in_order->len; i++)
        follow_thread(stalls, in_order->pdata[i]);
}

/* Whoever waits for the mutex of a thread that stands still, stands still with it. */
static void echo_waiters(Stalls *stalls, unsigned index)
{
    const Pause *pause = recording_pause(stalls->threads->recording, index);
    for (unsigned i = 0; i < pause->sample_count; i++) {
        const Sample *sample = &pause->samples[i], *holder = sample_holder(pause, sample);
        if (!holder || sample->wakeups > 0 || *echo_of(stalls, index, holder) == 0)
            continue;
        const Sample *before = thread_in_pause(pause - 1, sample->process, sample->tid);
        if (before && stacks_share_places(before->stack, sample->stack))
            *echo_of(stalls, index, sample) = *echo_of(stalls, index - 1, before) + 1;
    }
}

static void count_echoes(Stalls *stalls, unsigned index)
{
    const Pause *pause = recording_pause(stalls->threads->recording, index);
    unsigned counted = 0, echoes = 0;
    for (unsigned s = 0; s < pause->sample_count; s++) {
        if (!threads_count_role(stalls->threads, threads_role(stalls->threads, index, s)))
            continue;
        const Sample *sample = &pause->samples[s];
        ThreadStalls *thread = stalls_of(stalls, sample);
        unsigned echo = *echo_of(stalls, index, sample);
        counted++;
        echoes += echo > 0;
        thread->running += sample->state == THREAD_RUNNING;
        thread->running_echoes += sample->state == THREAD_RUNNING && echo > 0;
        thread->twins += 2.0 * echo;
        stalls->twins += 2.0 * echo;
    }
    stalls->counted_echoes += echoes;
    stalls->instants += !stalls->threads->unusable[index] && (!echoes || echoes < counted);
}

Stalls *stalls_new(const Threads *threads)
{
    unsigned pauses = threads->recording->pauses->len;
    Stalls *stalls = g_new(Stalls, 1);
    *stalls = (Stalls){threads, g_new0(unsigned, threads->first_sample[pauses] + 1),
                       .of_thread = g_new0(ThreadStalls, g_hash_table_size(threads->summaries))};
    follow_threads(stalls);
    for (unsigned p = 0; p < pauses; p++) {
        if (p > 0 && threads->has_holders)
            echo_waiters(stalls, p);
        count_echoes(stalls, p);
    }
    return stalls;
}

void stalls_free(Stalls *stalls)
{
    g_free(stalls->echoes);
    g_free(stalls->of_thread);
    g_free(stalls);
}

bool stalls_is_echo(const Stalls *stalls, unsigned pause, const Sample *sample)
{
    return *echo_of(stalls, pause, sample) > 0;
}

double stalls_weight(const Stalls *stalls, unsigned pause, const Sample *sample)
{
    if (sample->state != THREAD_RUNNING)
        return 1;
    if (stalls_is_echo(stalls, pause, sample))
        return 0;
    const ThreadStalls *thread = stalls_of(stalls, sample);
    return (double)thread->running / MAX(thread->running - thread->running_echoes, 1);
}

/* Kish's design effect: the mean size of the group of equal samples that a sample is in. */
double stalls_inflation(const Stalls *stalls, double twins, unsigned samples)
{
    if (stalls->threads->recording->weighted) /* all of it may rest on one sample */
        return MAX(stalls->threads->usable, 1);
    return 1 + twins / MAX(MAX(samples, stalls->threads->usable), 1);
}
