#include "cpu_limits.h"

#include "pausesample/target.h"

#include <sched.h>

enum { MOST_CPUS = 8192 }; /* that Linux can be built for */

/* A cgroup may go with its last process, so the end of the run can be too late to read it. */
#define REREAD_NS (200 * NS_PER_MS)

typedef struct {
    GPtrArray *owner;
    const Cgroup *group;
    CgroupCounts first, last;
} Watch;

struct CpuLimits {
    GHashTable *processes; /* those whose cgroups are known; forgotten at times, as they can move */
    GHashTable *watches;   /* folder -> Watch */
    unsigned most_running, cpus;
    int64_t read_ns;
};

static void watch_free(gpointer watch)
{
    g_ptr_array_unref(((Watch *)watch)->owner);
    g_free(watch);
}

CpuLimits *cpu_limits_new(void)
{
    CpuLimits *limits = g_new0(CpuLimits, 1);
    limits->processes = g_hash_table_new(NULL, NULL);
    limits->watches = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, watch_free);
    return limits;
}

static void watch_process(CpuLimits *limits, const Process *process)
{
    if (!g_hash_table_add(limits->processes, (gpointer)process))
        return;
    g_autoptr(GPtrArray) groups = cgroups_limiting("/proc", process->pid);
    for (unsigned i = 0; i < groups->len; i++) {
        Watch watch = {.group = groups->pdata[i]};
        if (g_hash_table_contains(limits->watches, watch.group->folder) ||
            !cgroup_read(watch.group, &watch.first))
            continue;
        watch.last = watch.first;
        watch.owner = g_ptr_array_ref(groups);
        g_hash_table_insert(limits->watches, watch.group->folder, g_memdup2(&watch, sizeof watch));
    }
}

static void reread(CpuLimits *limits)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, limits->watches);
    for (Watch *watch; g_hash_table_iter_next(&each, NULL, (gpointer *)&watch);) {
        CgroupCounts now = {0};
        if (cgroup_read(watch->group, &now) && now.periods >= watch->last.periods)
            watch->last = now;
    }
    g_hash_table_remove_all(limits->processes);
    limits->read_ns = clock_ns();
}

/* The CPUs are those of the running threads in the busiest pause: each thread has its own set. */
void cpu_limits_observe(CpuLimits *limits, const Pause *pause)
{
    cpu_set_t all[MOST_CPUS / CPU_SETSIZE] = {0}, own[G_N_ELEMENTS(all)];
    unsigned running = 0;
    for (const Sample *sample = pause->samples; sample < pause->samples + pause->sample_count;
         sample++) {
        if (sample->state != THREAD_RUNNING || sched_getaffinity(sample->tid, sizeof own, own) != 0)
            continue;
        watch_process(limits, sample->process);
        CPU_OR_S(sizeof all, all, all, own);
        running++;
    }
    if (running > 0 && running >= limits->most_running) {
        limits->most_running = running;
        limits->cpus = CPU_COUNT_S(sizeof all, all);
    }
    if (clock_ns() - limits->read_ns >= REREAD_NS)
        reread(limits);
}

void cpu_limits_finish(CpuLimits *limits, Recording *recording)
{
    recording->cpus = limits->cpus;
    reread(limits);
    GHashTableIter each;
    g_hash_table_iter_init(&each, limits->watches);
    for (Watch *watch; g_hash_table_iter_next(&each, NULL, (gpointer *)&watch);) {
        const CgroupCounts *first = &watch->first, *last = &watch->last;
        recording_add_quota(recording,
                            (Quota){watch->group->name, watch->group->cpus,
                                    last->periods - first->periods,
                                    last->throttled_periods - first->throttled_periods,
                                    (double)(last->throttled_ns - first->throttled_ns) / NS_PER_S});
    }
    g_hash_table_unref(limits->watches);
    g_hash_table_unref(limits->processes);
    g_free(limits);
}
