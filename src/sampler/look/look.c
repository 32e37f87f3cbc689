/* Shares out two budgets among the subjects: the hits, which cost the target, and the time, which
 * lengthens the run. One subject is watched at a time, so that no hit of another is in its times.
 */
#include "look.h"

#include "subjects.h"

#include <math.h>
#include <poll.h>

/* Of the time sampled. The promise is 1%, and a hit may cost the target more than it costs us. */
#define COST_SHARE 0.007
#define MAX_COST_NS (20 * NS_PER_MS) /* of one look */
#define LENGTH_SHARE 0.2
#define MAX_WATCHED_NS (100 * NS_PER_MS) /* as a HitLog counts time */
#define MAX_LENGTH_NS (400 * NS_PER_MS)
#define FIRST_LOOK_NS (100 * NS_PER_MS) /* at a command */
#define GLANCE_NS (2 * NS_PER_MS)
#define ROUND_NS (8 * NS_PER_MS) /* at least, so that a burst does not span all rounds */
#define BURSTS_NS (30 * NS_PER_MS)
#define POLL_NS (200 * NS_PER_US)

enum { ROUNDS = 3 };
/* Limits of hits in a window. */
enum { FOR_SIZE = LARGE_LOOP + 16, FOR_RATE = 16, ENTRIES = 9, FEW_ENTRIES = 3 };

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
    unsigned last = subject->point_count - 1;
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
        bool is_pass = hit.breakpoint == subject->point_count - 1;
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

static void take_window(Look *look, Subject *subject, WindowLimits limits)
{
    int64_t room =
        look->allowed - look->spent - (subject->point_count - 1) * (int64_t)limits.entries;
    if (room < FOR_RATE || time_left(look) <= 0 || !find_thread(look, subject, limits.time_ns))
        return;
    limits.passes = MIN(limits.passes, room);
    g_autoptr(HitLog) hits = start_log(subject, limits);
    if (!hits)
        return;
    bool cut;
    while (!(cut = read_hits(hits, subject, limits)) && time_left(look) > 0 &&
           hit_log_time(hits) < MIN(limits.time_ns, look->unwatched_ns) &&
           hit_log_wait(hits, POLL_NS))
        continue;
    if (limits.passes > 0)
        meter_close(&subject->meter, hit_log_time(hits), look->hit_ns, cut);
    else
        meter_close_entries(&subject->meter, hit_log_time(hits));
    look->unwatched_ns -= hit_log_time(hits);
    for (BreakpointHit hit; hit_log_next(hits, &hit);)
        continue; /* they were paid for too */
    look->spent += hit_log_cost(hits);
}

/* Whether it is still unknown if a loop is small or large, or if a line is slow. */
static bool is_unsettled(const Subject *subject)
{
    if (!subject->loop)
        return subject->meter.passes < FOR_RATE / 2;
    Rate rate = meter_loop(&subject->meter);
    return !subject->sized && (rate.passes == 0 || (rate.at_least && rate.passes < LARGE_LOOP));
}

static bool has_only_bound(const Subject *subject)
{
    return subject->loop && !subject->sized && meter_loop(&subject->meter).at_least &&
           !is_unsettled(subject);
}

static unsigned count_from(const GPtrArray *subjects, unsigned first, bool (*test)(const Subject *))
{
    unsigned count = 0;
    for (unsigned i = first; i < subjects->len; i++)
        count += test(subjects->pdata[i]);
    return count;
}

static bool is_slow(const Subject *subject)
{
    return is_unsettled(subject) && subject->meter.passes > 0;
}

/* Each gets a glance first. Then the time goes to those that move, and what they leave, to those
 * that have not been seen to. */
static void take_round(Look *look, const GPtrArray *subjects, unsigned round)
{
    for (unsigned i = 0; i < subjects->len; i++) {
        Subject *subject = subjects->pdata[i];
        const Meter *meter = &subject->meter;
        WindowLimits limits = {FOR_RATE, ENTRIES, GLANCE_NS};
        if (!is_unsettled(subject) && (meter->blurred || meter_per_second(meter) > 0) &&
            (subject->loop || meter->windows >= ROUNDS))
            continue;
        if (is_unsettled(subject) && subject->loop) /* twice as many span a change of runs */
            limits.passes = meter->cut ? 2 * FOR_SIZE : FOR_SIZE;
        if (is_unsettled(subject) && round == ROUNDS - 1)
            limits.time_ns = time_left(look) / (count_from(subjects, i, is_unsettled) + 1);
        else if (is_slow(subject) && round > 0)
            limits.time_ns = time_left(look) * 3 / 4 / count_from(subjects, i, is_slow);
        take_window(look, subject, limits);
    }
}

/* What is left goes to turning bounds into estimates: by the time between a loop's entries if its
 * passes have a rate, or else by counting on. */
static void refine_bounds(Look *look, const GPtrArray *subjects, bool by_time)
{
    for (unsigned i = 0; i < subjects->len; i++) {
        Subject *subject = subjects->pdata[i];
        if (!has_only_bound(subject) || (meter_per_second(&subject->meter) > 0) != by_time)
            continue;
        unsigned sharers = count_from(subjects, i, has_only_bound);
        WindowLimits limits = {0, FEW_ENTRIES, time_left(look) / sharers};
        if (!by_time)
            limits.passes = MAX(look->allowed - look->spent, 0) / sharers;
        if (by_time || limits.passes > 2 * subject->meter.longest_part)
            take_window(look, subject, limits);
    }
}

/* Calls that come in bursts have a rate only if they can all be counted for a while. */
static void count_through_bursts(Look *look, Subject *subject)
{
    Meter before = subject->meter;
    if (subject->loop || before.blurred || !meter_calls(&before, 1).at_least)
        return;
    subject->meter = (Meter){0};
    take_window(look, subject, (WindowLimits){UINT_MAX, .time_ns = BURSTS_NS});
    if (meter_per_second(&subject->meter) == 0)
        subject->meter = before;
}

static void conclude(Subject *subject, const Recording *recording)
{
    /* Less one standard deviation. */
    double share = (subject->seen - sqrt(subject->seen)) / MAX(subject->of, recording->pauses->len);
    Rate rate = subject->loop ? meter_loop(&subject->meter) : meter_calls(&subject->meter, share);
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
    g_autoptr(Scout) scout = look->scout = scout_new(&(ScoutOptions){
        options->command ? &look->helper : options->pids, options->command ? 1 : options->pid_count,
        options->children, look->helper});
    look->allowed = MIN((int64_t)(COST_SHARE * (double)sampled_ns) / look->hit_ns,
                        look->spent + MAX_COST_NS / look->hit_ns);
    look->deadline_ns =
        clock_ns() + MIN((int64_t)(LENGTH_SHARE * (double)sampled_ns), MAX_LENGTH_NS);
    look->unwatched_ns = MAX_WATCHED_NS;
    for (unsigned round = 0; round < ROUNDS; round++) {
        int64_t spent = look->spent, next_ns = clock_ns() + MIN(ROUND_NS, time_left(look) / ROUNDS);
        take_round(look, subjects, round);
        if (look->spent > spent && round < ROUNDS - 1)
            g_usleep(MAX(next_ns - clock_ns(), 0) / NS_PER_US);
    }
    refine_bounds(look, subjects, false);
    refine_bounds(look, subjects, true);
    for (unsigned i = 0; i < subjects->len; i++)
        count_through_bursts(look, subjects->pdata[i]);
    for (unsigned i = 0; i < subjects->len; i++)
        conclude(subjects->pdata[i], recording);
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
