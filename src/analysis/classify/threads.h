/* The stage that gives each sample its role. */
#pragma once

#include "waits.h"

typedef struct {
    Key key;
    unsigned index;
    unsigned samples, busy, asleep, event_waits, gil_waits, counted;
    bool waited_for_gil, held_gil;
    uint64_t wakeups, first_cpu_ns, last_cpu_ns;
    double first_time, last_time;
    KernelCounts counts, last_counts; /* between those times, and at the last */
} ThreadSummary;

typedef struct {
    const Recording *recording; /* folded */
    GPtrArray *processes;
    GHashTable *summaries;
    size_t *first_sample; /* for each pause and the end: its place among all samples */
    uint8_t *roles;       /* of all samples */
    bool *unusable;       /* for each pause */
    unsigned usable, working, idle, stopped_samples;
    GilWaits gil;
    bool count_idle, gil_only, parallel;
    bool has_holders; /* some sample names the holder of a mutex */
    bool serves;      /* an event loop was seen working */
} Threads;

/* Fails if the options leave no thread. */
Threads *threads_new(const Recording *recording, const AnalysisOptions *options, GError **error);
void threads_free(Threads *threads);

/* For a sample that is neither missed nor left out. */
const ThreadSummary *thread_of(const Threads *threads, const Sample *sample);
bool threads_count_role(const Threads *threads, SampleRole role);

static inline SampleRole threads_role(const Threads *threads, unsigned pause, unsigned sample)
{
    return threads->roles[threads->first_sample[pause] + sample];
}
