/* From the hits on one loop or call to its figures. A window is one arming of the breakpoints. A
 * run is a loop's passes from one entry to the next. */
#pragma once

#include "pausesample/counter.h"
#include "pausesample/model.h"

enum { LARGE_LOOP = 64 };

typedef struct {
    unsigned passes, entries;
    unsigned run;                          /* passes since the last entry, or since the start */
    int64_t first_entry_ns, last_entry_ns; /* of all entries */
    int64_t last_pass_ns, longest_gap_ns;
} Window;

typedef struct {
    Window window; /* the one that is open */
    unsigned windows, passes;
    double seconds, cost_seconds;
    bool cut; /* a window ended because it had its hits, which favours the gaps between bursts */
    bool blurred; /* in one, the hits took so much of the time that the rest is unknown */
    bool bursty;  /* in one that was cut, a single wait took much of the time */
    double fastest, slowest;       /* some window went at least so fast, and some at most so slow */
    unsigned runs, passes_in_runs; /* those that were seen whole */
    unsigned longest_part;         /* of a run that was not */
    double seconds_a_run;          /* from a window on the entries alone */
    bool run_unfinished;           /* then that is a lower bound */
} Meter;

void meter_pass(Meter *meter, int64_t time_ns);
void meter_entry(Meter *meter, int64_t time_ns);
void meter_close(Meter *meter, int64_t time_ns, int64_t hit_ns, bool cut);
/* For a window that watched no passes. */
void meter_close_entries(Meter *meter, int64_t time_ns);

/* 0 unless the windows support an estimate. */
double meter_per_second(const Meter *meter);

/* Each fills in the figures that it can. `share` is the least share of a thread's time that the
 * calls take. */
Rate meter_loop(const Meter *meter);
Rate meter_calls(const Meter *meter, double share);
