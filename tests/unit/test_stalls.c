/* Threads that get no CPU between pauses, and the cgroup files that may say why. */
#include "pausesample/diff.h"
#include "pausesample/target.h"
#include "sketch.h"

#include <ftw.h>
#include <stdio.h>

#define STEP_NS (10 * NS_PER_MS)

/* One thread, with the clocks as the kernel shows them. */
typedef struct {
    Recording *recording;
    uint64_t cpu_ns, queued_ns;
} Run;

static Run run_new(void)
{
    Run run = {recording_new(), NS_PER_S, 0};
    run.recording->cpus = 1;
    return run;
}

static void add_pause(Run *run, const char *stack, int64_t after_ns, unsigned threads)
{
    Sample samples[4];
    for (unsigned i = 0; i < threads; i++) {
        samples[i] = sketch_sample(run->recording, (Sketch){stack}, i + 1);
        samples[i].cpu_ns = run->cpu_ns;
        samples[i].queued_ns = run->queued_ns;
    }
    run->recording->seconds += (double)after_ns / NS_PER_S;
    recording_add_pause(run->recording, run->recording->seconds, samples, threads);
}

/* It runs for a millisecond, and then stands at `stack` for so many pauses. */
static void stand(Run *run, const char *stack, unsigned pauses, unsigned threads)
{
    run->cpu_ns += NS_PER_MS;
    for (unsigned i = 0; i < pauses; i++) {
        run->cpu_ns += 20 * NS_PER_US; /* our stop */
        add_pause(run, stack, STEP_NS, threads);
    }
    run->queued_ns += pauses * STEP_NS - NS_PER_MS;
}

static Recording *equal_stages(GRand *random, unsigned pauses, unsigned threads)
{
    Run run = run_new();
    while (run.recording->pauses->len < pauses) {
        int stage = g_rand_int_range(random, 0, 20);
        g_autofree char *stack = g_strdup_printf("main:%d s%d:%d", stage + 1, stage, 99 + stage);
        stand(&run, stack, g_rand_int_range(random, 1, 20), threads);
    }
    return run.recording;
}

static const Finding *top(const Analysis *analysis)
{
    return analysis->findings->len ? &g_array_index(analysis->findings, Finding, 0) : NULL;
}

/* Seeded. The limits are those that hold with a CPU to spare: 3% and 1%. */
static void equal_stages_stay_leads(void)
{
    enum { RUNS = 300 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned findings = 0, above_lead = 0, enough = 0, verdicts = 0;
    for (unsigned i = 0; i < RUNS; i++) {
        g_autoptr(Recording) first = equal_stages(random, 100, 1);
        g_autoptr(Recording) second = equal_stages(random, 100, 1);
        g_autoptr(Analysis) before = analyze(first);
        g_autoptr(Analysis) after = analyze(second);
        g_autoptr(Diff) diff = diff_new(before, after);
        findings += top(before) != NULL;
        above_lead += top(before) && top(before)->confidence > CONFIDENCE_LEAD;
        enough += analysis_is_enough(before);
        verdicts += diff->changes->len > 0 &&
                    g_array_index(diff->changes, Change, 0).verdict != VERDICT_UNCLEAR;
    }
    g_assert_cmpuint(findings, >, RUNS / 2);
    g_assert_cmpuint(above_lead, <=, RUNS * 3 / 100);
    g_assert_cmpuint(enough + verdicts, <=, RUNS / 100);
}

static void one_instant_is_no_finding(void)
{
    Run run = run_new();
    g_autoptr(Recording) recording = run.recording;
    stand(&run, "main:1 work:9", 200, 1);
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_null(top(analysis));
    g_assert_cmpuint(analysis->instants, ==, 1);
    g_assert_false(analysis_is_enough(analysis));
    g_assert_cmpfloat(analysis->cpu.share, >, 0.99);
}

static void one_pause_tells_of_the_whole_life(void)
{
    Run run = run_new();
    g_autoptr(Recording) recording = run.recording;
    run.queued_ns = 3 * run.cpu_ns;
    add_pause(&run, "main:1", STEP_NS, 1);
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_true(analysis->cpu.notable && analysis->cpu.since_start);
    g_assert_cmpfloat(analysis->cpu.share, ==, 0.75);
}

static void a_real_cost_is_still_sure(void)
{
    Run run = run_new();
    g_autoptr(Recording) recording = run.recording;
    for (int i = 0; i < 10; i++)
        stand(&run, "main:1 work:9", 5, 1);
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_cmpint(top(analysis)->confidence, ==, CONFIDENCE_SURE);
    g_assert_cmpuint(top(analysis)->pauses->len, ==, 50);
    g_assert_cmpfloat(top(analysis)->share.low, ==, stats_share(10, 10).low);
    g_assert_cmpfloat_with_epsilon(analysis->cpu.share, 0.98, 0.01);
}

static void a_long_stall_does_not_come_first(void)
{
    Run run = run_new();
    g_autoptr(Recording) recording = run.recording;
    for (int i = 0; i < 10; i++)
        stand(&run, i < 2 ? "main:2 rare:20" : "main:1 work:9", i < 2 ? 40 : 2, 1);
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_cmpint(top(analysis)->step.location->line, ==, 9);
    g_assert_cmpfloat(top(analysis)->share.high, >, 0.8);
}

static void an_argument_of_one_instant_is_not_the_same(void)
{
    for (unsigned instants = 1; instants <= 2; instants++) {
        Run run = run_new();
        g_autoptr(Recording) recording = run.recording;
        for (unsigned i = 0; i < 3; i++)
            stand(&run, i < instants ? "main:1 work:9,id=7" : "main:1 work:9,id=", 6, 1);
        g_autoptr(Analysis) analysis = analyze(recording);
        g_assert_cmpuint(top(analysis)->step.args[0].known, ==, instants == 1 ? 1 : 12);
    }
}

static void cpu_time_between_ticks_is_no_stall(void)
{
    Run run = run_new();
    g_autoptr(Recording) recording = run.recording;
    for (int i = 0; i < 100; i++) {
        run.cpu_ns += i % 8 == 0 ? 4 * NS_PER_MS : 0;
        add_pause(&run, "main:1 work:9", NS_PER_MS / 2, 1);
    }
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_cmpuint(analysis->samples.echoes, ==, 0);
    g_assert_false(analysis->cpu.notable);
}

static void a_lagging_clock_adds_no_instant(void)
{
    Run run = run_new();
    g_autoptr(Recording) recording = run.recording;
    add_pause(&run, "main:1 first:9", STEP_NS, 1);
    recording_pause(recording, 0)->samples[0].stopped_us = 50;
    stand(&run, "main:1 first:9", 2, 1);
    stand(&run, "main:2 second:19", 1, 1);
    g_autoptr(Analysis) analysis = analyze(recording);
    g_assert_null(top(analysis));
    g_assert_cmpuint(analysis->instants, ==, 2);
}

static void causes_are_told_apart(void)
{
    static const struct {
        unsigned threads, cpus;
        Quota quota;
        bool throttled, own_threads, other_load;
    } CASES[] = {
        {1, 1, {0}, false, false, true},
        {1, 0, {0}, false, false, false},
        {1, 1, {"/a", 0.1, 20, 20, 0.17}, true, false, false},
        {1, 1, {"/a", 0.1, 20, 6, 0.02}, true, false, true},
        {1, 1, {"/a", 4, 20, 0, 0}, false, false, true},
        {1, 1, {"/a", 0.1, 0, 0, 0}, false, false, false},
        {4, 4, {0}, false, false, true},
        {4, 1, {0}, false, true, true},
    };
    for (unsigned i = 0; i < G_N_ELEMENTS(CASES); i++) {
        Run run = run_new();
        g_autoptr(Recording) recording = run.recording;
        for (int pause = 0; pause < 20; pause++)
            stand(&run, "main:1", 1, CASES[i].threads);
        recording->cpus = CASES[i].cpus;
        recording_add_quota(recording, CASES[i].quota);
        g_autoptr(Analysis) analysis = analyze(recording);
        g_assert_true(analysis->cpu.notable);
        g_assert_cmpint(analysis->cpu.throttled, ==, CASES[i].throttled);
        g_assert_cmpint(analysis->cpu.own_threads, ==, CASES[i].own_threads);
        g_assert_cmpint(analysis->cpu.other_load, ==, CASES[i].other_load);
    }
}

static char *mock_folder;

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *walk)
{
    return remove(path);
}

static void remove_mock_folder(void)
{
    g_assert_cmpint(nftw(mock_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS), ==, 0);
    g_clear_pointer(&mock_folder, g_free);
}

static void write_file(const char *name, const char *text)
{
    mock_folder = mock_folder ?: g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(mock_folder, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0700);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void check_only_limit(const char *root, const char *mount, const char *name, double cpus)
{
    g_autofree char *line = g_strdup_printf("30 1 0:2 %s %s/%s\n", root, mock_folder, mount);
    write_file("self/mountinfo", line);
    g_autoptr(GPtrArray) groups = cgroups_limiting(mock_folder, 7);
    g_assert_cmpuint(groups->len, ==, 1);
    const Cgroup *group = groups->pdata[0];
    CgroupCounts counts = {0};
    g_assert_cmpstr(group->name, ==, name);
    g_assert_cmpfloat(group->cpus, ==, cpus);
    g_assert_true(cgroup_read(group, &counts));
    g_assert_true(counts.periods == 9 && counts.throttled_periods == 4);
    g_assert_cmpuint(counts.throttled_ns, ==, 3000);
    remove_mock_folder();
}

static void version_2_limit_of_an_ancestor(void)
{
    write_file("7/cgroup", "0::/pods/a:b/app\n");
    write_file("c g/pods/a:b/app/cpu.max", "max 100000\n");
    write_file("c g/pods/cpu.max", "50000 100000\n");
    write_file("c g/pods/cpu.stat",
               "usage_usec 1\nnr_periods 9\nnr_throttled 4\nthrottled_usec 3\n");
    check_only_limit("/", "c\\040g rw shared:4 - cgroup2 cgroup2 rw", "/pods", 0.5);
}

static void version_1_limit_in_a_container(void)
{
    write_file("7/cgroup", "3:cpuset:/x\n2:cpu,cpuacct:/docker/1\n0::/y\n");
    write_file("cpu/cpu.cfs_quota_us", "200000\n");
    write_file("cpu/cpu.cfs_period_us", "100000\n");
    write_file("cpu/cpu.stat", "nr_periods 9\nnr_throttled 4\nthrottled_time 3000\n");
    check_only_limit("/docker/1", "cpu ro - cgroup cgroup rw,cpu,cpuacct", "/docker/1", 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/stalls/equal-stages", equal_stages_stay_leads);
    g_test_add_func("/stalls/one-instant", one_instant_is_no_finding);
    g_test_add_func("/stalls/one-pause", one_pause_tells_of_the_whole_life);
    g_test_add_func("/stalls/real-cost", a_real_cost_is_still_sure);
    g_test_add_func("/stalls/ranking", a_long_stall_does_not_come_first);
    g_test_add_func("/stalls/arguments", an_argument_of_one_instant_is_not_the_same);
    g_test_add_func("/stalls/ticks", cpu_time_between_ticks_is_no_stall);
    g_test_add_func("/stalls/lag", a_lagging_clock_adds_no_instant);
    g_test_add_func("/stalls/causes", causes_are_told_apart);
    g_test_add_func("/cgroup/version-2", version_2_limit_of_an_ancestor);
    g_test_add_func("/cgroup/version-1", version_1_limit_in_a_container);
    return g_test_run();
}
