#include "supply.h"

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

struct Supply {
    Recording *recording;
    GHashTable *processes; /* those whose cgroups are known; forgotten at times, as they can move */
    GHashTable *watches;   /* folder -> Watch */
    unsigned most_running;
    int64_t read_ns;
};

static void watch_free(gpointer watch)
{
    g_ptr_array_unref(((Watch *)watch)->owner);
    g_free(watch);
}

Supply *supply_new(Recording *recording)
{
    Supply *supply = g_new(Supply, 1);
    *supply = (Supply){
        recording,
        .processes = g_hash_table_new(NULL, NULL),
        .watches = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, watch_free),
    };
    return supply;
}

static void watch_process(Supply *supply, const Process *process)
{
    if (!g_hash_table_add(supply->processes, (gpointer)process))
        return;
    g_autoptr(GPtrArray) groups = cgroups_limiting("/proc", process->pid);
    for (unsigned i = 0; i < groups->len; i++) {
        Watch watch = {.group = groups->pdata[i]};
        if (g_hash_table_contains(supply->watches, watch.group->folder) ||
            !cgroup_read(watch.group, &watch.first))
            continue;
        watch.last = watch.first;
        watch.owner = g_ptr_array_ref(groups);
        g_hash_table_insert(supply->watches, watch.group->folder, g_memdup2(&watch, sizeof watch));
    }
}

static void reread(Supply *supply)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, supply->watches);
    for (Watch *watch; g_hash_table_iter_next(&each, NULL, (gpointer *)&watch);) {
        CgroupCounts now = {0};
        if (cgroup_read(watch->group, &now) && now.periods >= watch->last.periods)
            watch->last = now;
    }
    g_hash_table_remove_all(supply->processes);
    supply->read_ns = clock_ns();
}

/* The CPUs are those of the running threads in the busiest pause: each thread has its own set. */
void supply_observe(Supply *supply, const Pause *pause)
{
    cpu_set_t all[MOST_CPUS / CPU_SETSIZE] = {0}, own[G_N_ELEMENTS(all)];
    unsigned running = 0;
    for (const Sample *sample = pause->samples; sample < pause->samples + pause->sample_count;
         sample++) {
        if (sample->state != THREAD_RUNNING || sched_getaffinity(sample->tid, sizeof own, own) != 0)
            continue;
        watch_process(supply, sample->process);
        CPU_OR_S(sizeof all, all, all, own);
        running++;
    }
    if (running > 0 && running >= supply->most_running) {
        supply->most_running = running;
        supply->recording->cpus = CPU_COUNT_S(sizeof all, all);
    }
    if (clock_ns() - supply->read_ns >= REREAD_NS)
        reread(supply);
}

void supply_finish(Supply *supply)
{
    reread(supply);
    GHashTableIter each;
    g_hash_table_iter_init(&each, supply->watches);
    for (Watch *watch; g_hash_table_iter_next(&each, NULL, (gpointer *)&watch);) {
        const CgroupCounts *first = &watch->first, *last = &watch->last;
        recording_add_quota(supply->recording,
                            (Quota){watch->group->name, watch->group->cpus,
                                    last->periods - first->periods,
                                    last->throttled_periods - first->throttled_periods,
                                    (double)(last->throttled_ns - first->throttled_ns) / NS_PER_S});
    }
    g_hash_table_unref(supply->watches);
    g_hash_table_unref(supply->processes);
    g_free(supply);
}
