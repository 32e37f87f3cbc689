/* The stage that finds the echoes: samples of a thread that has had no CPU since its last one. */
#pragma once

#include "threads.h"

/* Of a thread's counted samples. */
typedef struct {
    unsigned running, running_echoes;
    double twins; /* ordered pairs that saw the same instant */
} ThreadStalls;

typedef struct {
    const Threads *threads;
    unsigned *echoes;        /* as Threads.roles: how many earlier samples saw the same instant */
    ThreadStalls *of_thread; /* by ThreadSummary.index */
    double twins, running_seconds, waiting_seconds;
    unsigned counted_echoes, instants;
} Stalls;

Stalls *stalls_new(const Threads *threads);
void stalls_free(Stalls *stalls);

bool stalls_is_echo(const Stalls *stalls, unsigned pause, const Sample *sample);
/* For ranking: the instants of a running thread share its time evenly, however long each lasted. */
double stalls_weight(const Stalls *stalls, unsigned pause, const Sample *sample);
/* As analysis_inflation(), for threads with these sums of `twins` and `counted`. */
double stalls_inflation(const Stalls *stalls, double twins, unsigned samples);
