/* Shares out two budgets among the subjects: the hits, which cost the target, and the time, which
 * lengthens the run. One is watched at a time, so that no hit of another is in its times. */
#include "look.h"

#include "subjects.h"

#include <math.h>
#include <poll.h>

/* Of the time sampled. The promise is 1%. */
#define COST_SHARE 0.009
#define MAX_COST_NS (20 * NS_PER_MS)     /* of one look */
#define MAX_WATCHED_NS (100 * NS_PER_MS) /* as a HitLog counts time */
#define MAX_LENGTH_NS (400 * NS_PER_MS)
#define FIRST_LOOK_NS (100 * NS_PER_MS) /* at a command */
#define GLANCE_NS (2 * NS_PER_MS)
#define ROUND_NS (8 * NS_PER_MS) /* at least, so that a burst does not span all rounds */
#define LONG_WINDOW_NS (30 * NS_PER_MS)
#define FIRST_NAP_NS (300 * NS_PER_US)
#define LONGEST_NAP_NS (4 * NS_PER_MS)

enum { ROUNDS = 3, PARTS = 5 /* a look lasts one in so many of the run */ };
/* Limits of hits in a window. */
enum { FOR_SIZE = LARGE_LOOP + 16, FOR_RATE = 16, ENTRIES = 6, FEW_ENTRIES = 3 };

struct Look {
    const SamplerOptions *options;
    pid_t helper;
    GHashTable *subjects;
    int64_t started_ns, next_look_ns; /* the second counts from the first */
    double last_look;                 /* as a Pause's time */
    int64_t hit_ns;
    int64_t spent; /* hits */
    /* Of the look that is going on. */
    Scout *scout;
    int64_t allowed, deadline_ns, unwatched_ns;
};

/* What one window waits for. Without passes it watches the entries alone. */
typedef struct {
    unsigned passes, entries;
    int64_t time_ns;
} WindowLimits;

Look *look_new(const SamplerOptions *options, pid_t helper)
{
    /* A command's --count holds registers throughout, and its hits would be in our times. */
    if (!options->top_lines || options->no_stop || (options->command && options->counted))
        return NULL;
    Look *look = g_new(Look, 1);
    *look = (Look){options, helper, subjects_new(), clock_ns() + options->delay_ns,
                   .next_look_ns = FIRST_LOOK_NS};
    return look;
}

void look_free(Look *look)
{
    g_hash_table_unref(look->subjects);
    g_free(look);
}

static int64_t time_left(const Look *look)
{
    if (poll(&(struct pollfd){look->options->finish_fd, POLLIN, 0}, 1, 0) > 0)
        return 0;
    return MIN(look->deadline_ns - clock_ns(), look->unwatched_ns);
}

/* Between two short-lived workers, there may be none for a moment. */
static bool find_thread(Look *look, Subject *subject, int64_t patience_ns)
{
    int64_t until_ns = clock_ns() + MIN(patience_ns, time_left(look));
    ScoutResult result;
    while ((result = scout_find(look->scout, &subject->sighting)) == SCOUT_NOT_YET &&
           clock_ns() < until_ns)
        g_usleep(GLANCE_NS / 2 / NS_PER_US);
    return result == SCOUT_FOUND;
}

static HitLog *start_log(const Subject *subject, WindowLimits limits)
{
    Breakpoint breakpoints[MAX_BREAKPOINTS];
    unsigned last = subject->entry_count;
    for (unsigned i = 0; i <= last; i++)
        breakpoints[i] = (Breakpoint){subject->sighting.mapping.start + subject->points[i],
                                      i == last ? limits.passes : limits.entries};
    return hit_log_start(subject->sighting.tid, breakpoints, last + (limits.passes > 0));
}

/* Returns whether a breakpoint has had its hits. What follows then is incomplete. */
static bool read_hits(HitLog *hits, Subject *subject, WindowLimits limits)
{
    Meter *meter = &subject->meter;
    for (BreakpointHit hit; hit_log_next(hits, &hit);) {
        bool is_pass = hit.breakpoint == subject->entry_count;
        if (is_pass)
            meter_pass(meter, hit.time_ns);
        else
            meter_entry(meter, hit.time_ns);
        if (is_pass ? meter->window.passes == limits.passes
                    : meter->window.entries == limits.entries)
            return true;
    }
    return false;
}

/* We wake ever more seldom, since we may be taking the thread's own CPU. */
static bool follow_hits(const Look *look, HitLog *hits, Subject *subject, WindowLimits limits)
{
    for (int64_t nap_ns = FIRST_NAP_NS; !read_hits(hits, subject, limits);) {
        int64_t left_ns = MIN(limits.time_ns - hit_log_time(hits), time_left(look));
        if (left_ns <= 0 || look->spent + hit_log_cost(hits) > look->allowed ||
            !hit_log_wait(hits, CLAMP(left_ns, FIRST_NAP_NS, nap_ns)))
            return false;
        nap_ns = MIN(2 * nap_ns, LONGEST_NAP_NS);
    }
    return true;
}

static void take_window(Look *look, Subject *subject, WindowLimits limits)
{
    int64_t room = look->allowed - look->spent - subject->entry_count * (int64_t)limits.entries;
    if (room < FOR_RATE || time_left(look) <= 0 || !find_thread(look, subject, limits.time_ns))
        return;
    limits.passes = MIN(limits.passes, room);
    g_autoptr(HitLog) hits = start_log(subject, limits);
    if (!hits)
        return;
    limits.time_ns = MIN(limits.time_ns, look->unwatched_ns);
    bool cut = follow_hits(look, hits, subject, limits);
    if (limits.passes > 0)
        meter_close(&subject->meter, hit_log_time(hits), look->hit_ns, cut);
    else
        meter_close_entries(&subject->meter, hit_log_time(hits));
    look->unwatched_ns -= hit_log_time(hits);
    for (BreakpointHit hit; hit_log_next(hits, &hit);)
        continue; /* they were paid for too */
    look->spent += hit_log_cost(hits);
}

static bool needs_size(const Subject *subject)
{
    return subject->entry_count > 0 && !subject->sized;
}

/* Whether it is still unknown if a loop is small or large, or if a line is slow. */
static bool is_unsettled(const Subject *subject)
{
    if (!subject->loop)
        return subject->meter.passes < FOR_RATE / 2;
    Rate rate = meter_loop(&subject->meter);
    return needs_size(subject) && (rate.passes == 0 || (rate.at_least && rate.passes < LARGE_LOOP));
}

static bool has_only_bound(const Subject *subject)
{
    return needs_size(subject) && meter_loop(&subject->meter).at_least && !is_unsettled(subject);
}

static unsigned count_until(const GPtrArray *subjects, unsigned end, bool (*test)(const Subject *))
{
    unsigned count = 0;
    for (unsigned i = 0; i < end; i++)
        count += test(subjects->pdata[i]);
    return count;
}

/* Whether the time between its entries would turn a loop's bound into an estimate. */
static bool can_be_timed(const Subject *subject)
{
    Rate rate = meter_loop(&subject->meter);
    return has_only_bound(subject) && !subject->entries_may_skip &&
           rate.per_second * MAX_WATCHED_NS / NS_PER_S > 4 * rate.passes;
}

static bool needs_counting(const Subject *subject)
{
    return has_only_bound(subject) && meter_per_second(&subject->meter) == 0;
}

static WindowLimits limits_for(const Subject *subject, int64_t time_ns)
{
    if (!subject->loop || !is_unsettled(subject))
        return (WindowLimits){FOR_RATE, ENTRIES, time_ns};
    /* Twice as many show a large loop even if a run ends among them. */
    return (WindowLimits){subject->meter.cut ? 2 * LARGE_LOOP : FOR_SIZE, ENTRIES, time_ns};
}

/* How long its next window would take at its pace so far; 0 if it has shown none. */
static int64_t time_needed(const Subject *subject)
{
    const Meter *meter = &subject->meter;
    double pass_ns = meter->passes > 1 ? meter->seconds * NS_PER_S / meter->passes : 0;
    return (int64_t)(limits_for(subject, 0).passes * pass_ns);
}

static bool is_slow(const Subject *subject)
{
    return is_unsettled(subject) && time_needed(subject) > GLANCE_NS;
}

/* Slow loops, and those that stay silent, are left for later. */
static void glance(Look *look, const GPtrArray *subjects, unsigned round)
{
    for (unsigned i = 0; i < subjects->len; i++) {
        Subject *subject = subjects->pdata[i];
        bool later = (round == ROUNDS - 1 && subject->meter.passes == 0) ||
                     (subject->loop && is_slow(subject));
        if (is_unsettled(subject) && !later)
            take_window(
                look, subject,
                limits_for(subject, CLAMP(time_needed(subject), GLANCE_NS, LONG_WINDOW_NS)));
    }
}

/* A rate needs several windows that agree. */
static void pace(Look *look, const GPtrArray *subjects)
{
    for (unsigned i = 0; i < subjects->len; i++) {
        Subject *subject = subjects->pdata[i];
        const Meter *meter = &subject->meter;
        bool hopeless = subject->loop && (meter->blurred || meter->bursty);
        if (!is_unsettled(subject) && !hopeless && meter_per_second(meter) == 0)
            take_window(look, subject, limits_for(subject, GLANCE_NS));
    }
}

/* First those that the time can settle. The others share the rest. Outer loops tell least. */
static void wait_for_slow(Look *look, const GPtrArray *subjects)
{
    for (unsigned i = subjects->len; i-- > 0;) {
        Subject *subject = subjects->pdata[i];
        if (is_slow(subject) && time_needed(subject) < time_left(look))
            take_window(look, subject, limits_for(subject, 2 * time_needed(subject)));
    }
    pace(look, subjects); /* only a loop with a rate can be timed, and so gets a share */
    for (unsigned i = subjects->len; i-- > 0;) {
        Subject *subject = subjects->pdata[i];
        unsigned sharers = count_until(subjects, i + 1, is_unsettled) +
                           2 * count_until(subjects, subjects->len, can_be_timed);
        if (sharers && is_unsettled(subject))
            take_window(look, subject, limits_for(subject, time_left(look) / sharers));
    }
}

static void time_entries(Look *look, const GPtrArray *subjects)
{
    for (unsigned i = subjects->len; i-- > 0;) {
        unsigned sharers = count_until(subjects, i + 1, can_be_timed);
        if (sharers && can_be_timed(subjects->pdata[i]))
            take_window(look, subjects->pdata[i],
                        (WindowLimits){0, FEW_ENTRIES, time_left(look) / sharers});
    }
}

/* Calls that come in bursts have a rate only if they can all be counted for a while. */
static void count_through_bursts(Look *look, Subject *subject)
{
    Meter before = subject->meter;
    if (subject->loop || before.blurred || !meter_calls(&before, 1).at_least)
        return;
    subject->meter = (Meter){0};
    take_window(look, subject, (WindowLimits){UINT_MAX, .time_ns = LONG_WINDOW_NS});
    if (meter_per_second(&subject->meter) == 0)
        subject->meter = before;
}

/* The hits that the slow loops will not need go to turning the fast ones' bounds into estimates. */
static void count_on(Look *look, const GPtrArray *subjects)
{
    int64_t kept = FOR_SIZE * (int64_t)(count_until(subjects, subjects->len, is_unsettled) + 1);
    for (unsigned i = subjects->len; i-- > 0;) {
        Subject *subject = subjects->pdata[i];
        unsigned sharers = count_until(subjects, i + 1, needs_counting);
        unsigned passes = MAX(look->allowed - look->spent - kept, 0) / MAX(sharers, 1);
        if (needs_counting(subject) && passes > 2 * subject->meter.longest_part)
            take_window(look, subject,
                        (WindowLimits){passes, FEW_ENTRIES, 3 * passes * look->hit_ns});
    }
}

static void conclude(Subject *subject, const Recording *recording)
{
    /* Less one standard deviation. */
    double share = (subject->seen - sqrt(subject->seen)) / MAX(subject->of, recording->pauses->len);
    Rate rate = subject->loop ? meter_loop(&subject->meter) : meter_calls(&subject->meter, share);
    if (subject->loop && subject->entry_count == 0)
        rate = (Rate){.per_second = rate.per_second};
    if (subject->may_be_unrolled)
        rate = (Rate){.passes = rate.passes, .at_least = true};
    if (rate.at_least && subject->loop && rate.passes < 2)
        rate = (Rate){.per_second = rate.per_second};
    rate.location = subject->location;
    rate.loop = subject->loop;
    if ((rate.per_second > 0 || rate.passes > 0) &&
        !(subject->rate.location && is_unsettled(subject)))
        subject->rate = rate;
}

static void take_look(Look *look, Recording *recording, Resolver *resolver, int64_t sampled_ns)
{
    const SamplerOptions *options = look->options;
    g_autoptr(GPtrArray) subjects =
        subjects_choose(look->subjects, recording, resolver, options, look->last_look);
    look->last_look = recording->seconds;
    if (subjects->len == 0 || !(look->hit_ns = look->hit_ns ?: hit_cost_ns()))
        return;
    g_autoptr(Scout) scout = scout_new(&(ScoutOptions){
        options->command ? &look->helper : options->pids, options->command ? 1 : options->pid_count,
        options->children, look->helper});
    look->scout = scout;
    look->allowed = MIN((int64_t)(COST_SHARE * (double)sampled_ns) / look->hit_ns,
                        look->spent + MAX_COST_NS / look->hit_ns);
    look->unwatched_ns = MIN(sampled_ns / PARTS, MAX_WATCHED_NS);
    /* On a crowded machine both the run and the look take longer. */
    int64_t now_ns = clock_ns();
    look->deadline_ns = now_ns + MIN((now_ns - look->started_ns) / PARTS, MAX_LENGTH_NS);
    for (unsigned round = 0; round < ROUNDS; round++) {
        int64_t spent = look->spent, next_ns = clock_ns() + MIN(ROUND_NS, time_left(look) / ROUNDS);
        glance(look, subjects, round);
        if (round > 0)
            pace(look, subjects);
        if (look->spent > spent && round < ROUNDS - 1)
            g_usleep(MAX(next_ns - clock_ns(), 0) / NS_PER_US);
    }
    count_on(look, subjects);
    wait_for_slow(look, subjects);
    time_entries(look, subjects);
    for (unsigned i = 0; i < subjects->len; i++) {
        count_through_bursts(look, subjects->pdata[i]);
        conclude(subjects->pdata[i], recording);
    }
}

void look_after_pause(Look *look, Recording *recording, Resolver *resolver)
{
    const SamplerOptions *options = look->options;
    int64_t paused_ns = (int64_t)(recording->seconds * NS_PER_S);
    if (!options->command || (options->duration_ns ? recording->pauses->len != options->pauses
                                                   : paused_ns < look->next_look_ns))
        return;
    int64_t age_ns = clock_ns() - look->started_ns;
    take_look(look, recording, resolver, options->duration_ns ?: age_ns);
    look->next_look_ns = 2 * age_ns;
}

void look_finish(Look *look, Recording *recording, Resolver *resolver)
{
    if (!look->options->command && recording->ending == ENDED_ON_SCHEDULE)
        take_look(look, recording, resolver, (int64_t)(recording->seconds * NS_PER_S));
    GHashTableIter each;
    g_hash_table_iter_init(&each, look->subjects);
    for (Subject *subject; g_hash_table_iter_next(&each, (gpointer *)&subject, NULL);)
        if (subject->rate.location)
            g_array_append_val(recording->rates, subject->rate);
}
