#include "schedule.h"

/* An open schedule aims to have its n pauses by then. */
#define SHORTEST_RUN_NS (40 * NS_PER_MS)
#define MIN_FIRST_SLICE_NS (250 * NS_PER_US)
#define MAX_FIRST_SLICE_NS (2 * NS_PER_MS)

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

static void adapt(Schedule *schedule, int64_t now_ns)
{
    if (schedule->next == 2 * schedule->count) {
        schedule->next = schedule->count;
        schedule->slice_ns *= 2;
    }
    double late_ns = (double)now_ns - (schedule->origin_ns + schedule->next * schedule->slice_ns);
    if (late_ns > MAX_SLICES_LATE * schedule->slice_ns)
        schedule->origin_ns += late_ns; /* catching up would bunch the pauses */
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
    if (schedule->open)
        adapt(schedule, now_ns);
    else if (schedule->next == schedule->count && !start_round(schedule))
        return false;
    double slices = schedule->next++ + g_rand_double(schedule->random);
    *moment_ns = (int64_t)(schedule->origin_ns + slices * schedule->slice_ns);
    return true;
}

void schedule_skip(Schedule *schedule)
{
    if (!schedule->open)
        return;
    schedule->next--;
    schedule->origin_ns += schedule->slice_ns;
}
