#include "schedule.h"

/* An open schedule aims to have its n pauses by then. */
#define SHORTEST_RUN_NS (40 * NS_PER_MS)
#define MIN_FIRST_SLICE_NS (250 * NS_PER_US)
#define MAX_FIRST_SLICE_NS (2 * NS_PER_MS)

/* How much denser than n in the whole run the last pauses are, to leave the thinning a choice. */
#define SURPLUS 1.1

enum { MAX_SLICES_LATE = 4 };

void schedule_init(Schedule *schedule, unsigned pauses, int64_t duration_ns, uint32_t seed)
{
    *schedule = (Schedule){g_rand_new_with_seed(seed), .slice_ns = (double)duration_ns / pauses,
                           .count = pauses, .open = duration_ns == 0};
    if (schedule->open)
        schedule->slice_ns =
            CLAMP((double)SHORTEST_RUN_NS / pauses, MIN_FIRST_SLICE_NS, MAX_FIRST_SLICE_NS);
}

void schedule_clear(Schedule *schedule)
{
    g_clear_pointer(&schedule->random, g_rand_free);
}

static int64_t next_open_moment(Schedule *schedule, int64_t now_ns)
{
    if ((double)now_ns - schedule->origin_ns > MAX_SLICES_LATE * schedule->slice_ns)
        schedule->origin_ns = (double)now_ns; /* catching up would bunch the pauses */
    double from_ns = schedule->origin_ns;
    if (schedule->open)
        schedule->slice_ns = MAX(schedule->slice_ns, from_ns / (SURPLUS * schedule->count));
    schedule->origin_ns += schedule->slice_ns;
    return (int64_t)(from_ns + g_rand_double(schedule->random) * schedule->slice_ns);
}

unsigned schedule_after_round(unsigned taken, unsigned most)
{
    return MAX(taken, MIN(2 * taken, most));
}

static bool start_round(Schedule *schedule)
{
    double length_ns = schedule->count * schedule->slice_ns;
    unsigned taken = schedule->earlier + schedule->count;
    unsigned more = schedule_after_round(taken, schedule->most) - taken;
    if (more == 0)
        return false;
    schedule->earlier = taken;
    schedule->origin_ns += length_ns;
    schedule->slice_ns = length_ns / more;
    schedule->count = more;
    schedule->next = 0;
    return true;
}

bool schedule_next(Schedule *schedule, int64_t now_ns, int64_t *moment_ns)
{
    if (schedule->open || schedule->endless) {
        *moment_ns = next_open_moment(schedule, now_ns);
        return true;
    }
    if (schedule->next == schedule->count && !start_round(schedule))
        return false;
    double slices = schedule->next++ + g_rand_double(schedule->random);
    *moment_ns = (int64_t)(schedule->origin_ns + slices * schedule->slice_ns);
    return true;
}
