#include "meter.h"

/* A hit's cost is known to a factor of two at worst. */
#define MAX_COST_SHARE 0.35
/* Windows that ran their full time are a fair count once they add up to this. */
#define FAIR_SECONDS 0.02
/* How far a window's count may be off by where it began, and then differ from the others. */
enum { SLACK_HITS = 2, STEADY_FACTOR = 2 };
enum { LEAST_WINDOWS = 3, LEAST_HITS = 3, LEAST_RUNS = 2 };

void meter_pass(Meter *meter, int64_t time_ns)
{
    Window *window = &meter->window;
    window->passes++;
    window->run++;
    window->longest_gap_ns = MAX(window->longest_gap_ns, time_ns - window->last_pass_ns);
    window->last_pass_ns = time_ns;
}

/* An entry with no pass after it may be a test that decided against the loop. */
void meter_entry(Meter *meter, int64_t time_ns)
{
    Window *window = &meter->window;
    if (window->entries++ == 0) {
        meter->longest_part = MAX(meter->longest_part, window->run);
        window->first_entry_ns = time_ns;
    } else if (window->run > 0) {
        meter->runs++;
        meter->passes_in_runs += window->run;
    }
    window->last_entry_ns = time_ns;
    window->run = 0;
}

void meter_close(Meter *meter, int64_t time_ns, int64_t hit_ns, bool cut)
{
    Window window = meter->window;
    meter->window = (Window){0};
    meter->longest_part = MAX(meter->longest_part, window.run);
    if (time_ns <= 0)
        return;
    double seconds = (double)time_ns / NS_PER_S;
    double cost = (double)hit_ns * (window.passes + window.entries) / NS_PER_S;
    double net = MAX(seconds - cost, (1 - MAX_COST_SHARE) * seconds);
    double most = (window.passes + SLACK_HITS) / net;
    meter->slowest = meter->windows++ == 0 ? most : MIN(meter->slowest, most);
    meter->fastest = MAX(meter->fastest, ((double)window.passes - SLACK_HITS) / net);
    meter->blurred |= cost > MAX_COST_SHARE * seconds;
    meter->bursty |= cut && 2 * window.longest_gap_ns > time_ns;
    meter->cut |= cut;
    meter->passes += window.passes;
    meter->seconds += seconds;
    meter->cost_seconds += cost;
}

void meter_close_entries(Meter *meter, int64_t time_ns)
{
    Window window = meter->window;
    meter->window = (Window){0};
    meter->run_unfinished = window.entries < 2;
    int64_t run_ns = meter->run_unfinished
                         ? MAX(window.last_entry_ns, time_ns - window.last_entry_ns)
                         : (window.last_entry_ns - window.first_entry_ns) / (window.entries - 1);
    meter->seconds_a_run = (double)run_ns / NS_PER_S;
}

double meter_per_second(const Meter *meter)
{
    bool fair = !meter->cut && meter->seconds >= FAIR_SECONDS;
    bool steady = (meter->windows >= LEAST_WINDOWS || meter->seconds >= FAIR_SECONDS) &&
                  !meter->bursty && meter->fastest <= STEADY_FACTOR * meter->slowest;
    return (fair || steady) && !meter->blurred && meter->passes >= LEAST_HITS
               ? meter->passes / (meter->seconds - meter->cost_seconds)
               : 0;
}

/* Short runs are the likelier to be seen whole, so they speak for all only if they outweigh the
 * longest that was not. Otherwise the bound is that run's, whatever short ones came between. */
Rate meter_loop(const Meter *meter)
{
    Rate rate = {.per_second = meter_per_second(meter)};
    unsigned whole = meter->passes_in_runs;
    if (whole >= meter->longest_part && (meter->runs >= LEAST_RUNS || whole >= LARGE_LOOP)) {
        rate.passes = (double)whole / meter->runs;
        return rate;
    }
    double counted = MAX(whole, meter->longest_part); /* either is then of one run */
    double timed = rate.per_second * meter->seconds_a_run;
    bool estimated = !meter->run_unfinished && timed >= counted / STEADY_FACTOR;
    rate.passes = MAX(counted, estimated ? timed : timed / STEADY_FACTOR);
    rate.at_least = !estimated && rate.passes > 0;
    return rate;
}

/* A call takes no longer than the time from one to the next, hits and all. */
Rate meter_calls(const Meter *meter, double share)
{
    Rate rate = {.per_second = meter_per_second(meter)};
    if (rate.per_second > 0 || !meter->cut)
        return rate;
    return (Rate){.per_second = share * meter->passes / meter->seconds, .at_least = true};
}
