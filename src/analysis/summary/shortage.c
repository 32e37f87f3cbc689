/* Whether the program is short of CPU, and why. */
#include "summary.h"

#include <math.h>

/* Waking a thread always takes a moment, and our own stops add to that. */
static const double NOTABLE = 0.25, NOTABLE_OF_RUN = 0.1;
enum { ENOUGH_PERIODS = 10 }; /* for the two at the ends of the run not to matter */

/* Means over the pauses, of all threads: those that --thread leaves out compete too. */
static void count_ready(const Recording *recording, double *ready, double *placeable)
{
    for (unsigned p = 0; p < recording->pauses->len; p++) {
        const Pause *pause = recording_pause(recording, p);
        unsigned running = 0;
        for (unsigned s = 0; s < pause->sample_count; s++)
            running += pause->samples[s].state == THREAD_RUNNING;
        *ready += (double)running / recording->pauses->len;
        *placeable += (double)MIN(running, recording->cpus) / recording->pauses->len;
    }
}

/* A starved program may give just one pause. */
static void use_lifetimes(const Paths *paths, CpuWait *cpu)
{
    FOR_EACH_OBSERVATION (observation, paths) {
        if (observation->sample->state != THREAD_RUNNING)
            continue;
        cpu->running_seconds += (double)observation->sample->cpu_ns / NS_PER_S;
        cpu->waiting_seconds += (double)observation->sample->queued_ns / NS_PER_S;
    }
    cpu->since_start = true;
}

static double seconds_between_pauses(const Recording *recording)
{
    return recording_pause(recording, recording->pauses->len - 1)->time -
           recording_pause(recording, 0)->time;
}

static void find_causes(const Recording *recording, CpuWait *cpu, double placeable)
{
    const Quota *quota = &recording->quota;
    /* In CPUs: what its threads could have used on an empty machine, and did not get. */
    double lost = fmax(placeable - cpu->ready_threads * (1 - cpu->share), 0);
    double lost_seconds = lost * recording->seconds;
    cpu->own_threads = 1 - placeable / cpu->ready_threads >= NOTABLE * cpu->share;
    cpu->throttled = quota->throttled_periods > 0 &&
                     ((double)quota->throttled_periods >= NOTABLE * (double)quota->periods ||
                      quota->throttled_seconds >= NOTABLE * lost_seconds);
    if (cpu->own_threads && lost < NOTABLE * placeable)
        return;
    /* The kernel counts a throttling only when its period ends. */
    if (cpu->throttled)
        cpu->other_load =
            quota->periods >= ENOUGH_PERIODS && quota->throttled_seconds < lost_seconds / 2;
    else
        cpu->other_load = !quota->cgroup || quota->periods > 0;
}

CpuWait shortage_judge(const Paths *paths)
{
    const Recording *recording = paths->recording;
    CpuWait cpu = {.running_seconds = paths->stalls->running_seconds,
                   .waiting_seconds = paths->stalls->waiting_seconds};
    double placeable = 0;
    count_ready(recording, &cpu.ready_threads, &placeable);
    if (cpu.running_seconds + cpu.waiting_seconds <= 0)
        use_lifetimes(paths, &cpu);
    if (cpu.waiting_seconds <= 0)
        return cpu;
    cpu.share = cpu.waiting_seconds / (cpu.waiting_seconds + cpu.running_seconds);
    cpu.notable = cpu.share >= NOTABLE &&
                  cpu.waiting_seconds >= NOTABLE_OF_RUN * seconds_between_pauses(recording);
    if (cpu.notable && recording->cpus > 0 && placeable > 0)
        find_causes(recording, &cpu, placeable);
    return cpu;
}
