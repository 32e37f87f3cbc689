/* The open schedule and the thinning together, on a clock of our own. */
#include "sampler/collect/thinning.h"
#include "sampler/schedule.h"

#include <math.h>

/* What a pause takes, if it starts between these two times. */
typedef struct {
    int64_t pause_ns, from_ns, until_ns;
} Cost;

/* Every pause holds one thread, which has woken once. Times are in nanoseconds throughout. */
static Recording *simulate(unsigned wanted, int64_t length_ns, uint32_t seed, Cost cost,
                           GArray *taken)
{
    Recording *recording = recording_new();
    recording->pauses_wanted = wanted;
    g_autoptr(Thinner) thinner = thinner_new(recording, seed);
    Schedule schedule;
    schedule_init(&schedule, wanted, 0, seed);
    for (int64_t now = 0, moment;
         schedule_next(&schedule, now, &moment) && MAX(now, moment) < length_ns;) {
        double time = (double)MAX(now, moment);
        now = MAX(now, moment);
        now += now >= cost.from_ns && now < cost.until_ns ? cost.pause_ns : 0;
        recording_add_pause(recording, time, &(Sample){.tid = 7, .wakeups = 1}, 1);
        thinner_step(thinner);
        g_assert_cmpuint(recording->pauses->len, <, 2 * (uint64_t)wanted);
        if (taken)
            g_array_append_val(taken, time);
    }
    recording->seconds = (double)length_ns;
    thinner_finish(thinner);
    schedule_clear(&schedule);
    return recording;
}

/* Lengths from 50 ms to hours. The seeds are fixed, so this cannot fail by chance. */
static void test_every_part_is_as_likely(void)
{
    enum { WANTED = 20, RUNS = 5000, PARTS = 25 };
    for (int64_t length = 50 * NS_PER_MS; length < 36000 * NS_PER_S; length = length * 47 / 10) {
        unsigned hits[PARTS] = {0};
        for (uint32_t seed = 0; seed < RUNS; seed++) {
            g_autoptr(Recording) recording = simulate(WANTED, length, seed, (Cost){0}, NULL);
            g_assert_cmpuint(recording->pauses->len, ==, WANTED);
            for (unsigned i = 0; i < WANTED; i++) {
                double place = recording_pause(recording, i)->time / (double)length;
                g_assert_cmpfloat(fabs(place * WANTED - (i + 0.5)), <, 2.5);
                hits[(int)(place * PARTS)]++;
            }
        }
        for (unsigned part = 0, so_far = 0; part < PARTS; part++) {
            g_assert_cmpfloat_with_epsilon((double)hits[part] * PARTS / RUNS / WANTED, 1, 0.25);
            so_far += hits[part];
            g_assert_cmpfloat_with_epsilon((double)so_far / RUNS / WANTED, (part + 1.0) / PARTS,
                                           0.01);
        }
    }
}

/* Pauses of 1 ms cannot keep up with slices of 250 us. */
static void test_a_late_start_keeps_its_weight(void)
{
    for (uint32_t seed = 0; seed < 20; seed++) {
        g_autoptr(Recording) recording =
            simulate(200, 2 * NS_PER_S, seed, (Cost){NS_PER_MS, 0, INT64_MAX}, NULL);
        g_assert_cmpuint(recording->pauses->len, ==, 200);
        for (unsigned i = 0; i < 200; i++)
            g_assert_cmpfloat_with_epsilon(recording_pause(recording, i)->time / 1e7, i + 0.5, 4);
    }
}

static void test_a_helper_that_keeps_up_gives_exactly_n(void)
{
    for (uint32_t seed = 0; seed < 2000; seed++) {
        unsigned wanted = 1 + seed % 400;
        int64_t length = (wanted + 200) * NS_PER_US * (260 + seed);
        g_autoptr(Recording) recording = simulate(wanted, length, seed, (Cost){0}, NULL);
        g_assert_cmpuint(recording->pauses->len, ==, wanted);
    }
}

/* In 30% of a run of a second, at any place, pauses take from 8 ms to all of that time. */
static void test_a_slow_stretch_keeps_its_share(void)
{
    for (uint32_t seed = 0; seed < 200; seed++) {
        int64_t from = seed % 8 * 100 * NS_PER_MS, until = from + 300 * NS_PER_MS;
        Cost cost = {(seed % 5 ? 8 << (seed % 5 - 1) : 300) * NS_PER_MS, from, until};
        g_autoptr(Recording) recording = simulate(200, NS_PER_S, seed, cost, NULL);
        unsigned count = recording->pauses->len, inside = 0;
        for (unsigned i = 0; i < count; i++) {
            double time = recording_pause(recording, i)->time;
            inside += time >= (double)from && time < (double)until;
        }
        g_assert_cmpfloat_with_epsilon(inside, 0.3 * count, MAX(6, 0.6 * sqrt(count)));
        g_assert_cmpuint(count, >=, 4 * NS_PER_S / 5 / cost.pause_ns);
        g_assert_cmpuint(recording->notes->len, ==, count < 200);
    }
}

static void test_no_wakeup_is_lost(void)
{
    for (uint32_t seed = 0; seed < 50; seed++) {
        g_autoptr(GArray) taken = g_array_new(FALSE, FALSE, sizeof(double));
        g_autoptr(Recording) recording =
            simulate(1 + seed % 7, 3 * NS_PER_S, seed, (Cost){0}, taken);
        unsigned wakeups = 0;
        for (unsigned i = 0; i < recording->pauses->len; i++) {
            const Pause *pause = recording_pause(recording, i);
            wakeups += pause->samples[0].wakeups;
            g_assert_cmpuint(wakeups, <=, taken->len);
            g_assert_cmpfloat(g_array_index(taken, double, wakeups - 1), ==, pause->time);
        }
    }
}

static void test_lateness_does_not_bunch(void)
{
    Schedule schedule;
    int64_t moment, late = NS_PER_S;
    schedule_init(&schedule, 20, 0, 1);
    for (int i = 0; i < 10; i++) {
        g_assert_true(schedule_next(&schedule, late, &moment));
        /* Each slice is a 22nd of the time so far. */
        g_assert_cmpint((int)(log((double)moment / (double)late) / log(1 + 1.0 / 22)), ==, i);
    }
    schedule_clear(&schedule);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/schedule/every-part-is-as-likely", test_every_part_is_as_likely);
    g_test_add_func("/schedule/a-late-start-keeps-its-weight", test_a_late_start_keeps_its_weight);
    g_test_add_func("/schedule/a-helper-that-keeps-up-gives-exactly-n",
                    test_a_helper_that_keeps_up_gives_exactly_n);
    g_test_add_func("/schedule/a-slow-stretch-keeps-its-share",
                    test_a_slow_stretch_keeps_its_share);
    g_test_add_func("/schedule/no-wakeup-is-lost", test_no_wakeup_is_lost);
    g_test_add_func("/schedule/lateness-does-not-bunch", test_lateness_does_not_bunch);
    return g_test_run();
}
