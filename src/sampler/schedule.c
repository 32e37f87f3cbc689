#include "schedule.h"

void schedule_init(Schedule *schedule, unsigned pauses, int64_t duration_ns, uint32_t seed)
{
    *schedule = (Schedule){g_rand_new_with_seed(seed), (double)duration_ns / pauses, 0, pauses};
}

void schedule_clear(Schedule *schedule)
{
    g_clear_pointer(&schedule->random, g_rand_free);
}

bool schedule_next(Schedule *schedule, int64_t *moment_ns)
{
    if (schedule->next == schedule->count)
        return false;
    *moment_ns =
        (int64_t)((schedule->next++ + g_rand_double(schedule->random)) * schedule->slice_ns);
    return true;
}
