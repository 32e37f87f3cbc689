/* Counting what running processes do, with hardware breakpoints. */
#pragma once

#include "pausesample/snapshot.h"

typedef struct Counter Counter;

/* Counts in all of a process's threads, present and future, until it calls exec. */
Counter *counter_new(pid_t pid, uint64_t address, bool forks, GError **error);
void counter_free(Counter *counter);
uint64_t counter_read(const Counter *counter);

/* Tries a breakpoint on ourselves. */
bool counter_measure_cost(double *seconds_per_call, GError **error);

/* Called on another thread, each time a process of a command has mapped code that has not run yet.
 * Returns whether it has seen enough. */
typedef bool OnNewCode(Image *image, void *data);
typedef struct LoadTracer LoadTracer;

/* Takes over the `gate` at which the command waits. */
LoadTracer *load_tracer_start(int gate, OnNewCode *on_new_code, void *data);
/* 0, or the errno with which tracing was refused. The Images' files stay open until it is freed. */
int load_tracer_stop(LoadTracer *tracer);
void load_tracer_free(LoadTracer *tracer);

/* ---- Watching one thread briefly ---- */

enum { MAX_BREAKPOINTS = 4 };

/* The kernel disarms it after `limit` hits. */
typedef struct {
    uint64_t address;
    unsigned limit;
} Breakpoint;

typedef struct HitLog HitLog;

/* The first breakpoint takes the others with it when it is disarmed. NULL if the kernel refuses. */
HitLog *hit_log_start(pid_t tid, const Breakpoint *breakpoints, unsigned count);
void hit_log_free(HitLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HitLog, hit_log_free)

/* A log's times count from its start, and leave out the thread's waits for a CPU. */
typedef struct {
    unsigned breakpoint;
    int64_t time_ns;
} BreakpointHit;

/* The hits in their order; false if there is no other yet. */
bool hit_log_next(HitLog *log, BreakpointHit *hit);
/* The time up to which hit_log_next has given all hits. */
int64_t hit_log_time(const HitLog *log);
/* False, at once, if no more can be seen: the thread has exited or called exec. */
bool hit_log_wait(HitLog *log, int64_t duration_ns);
/* What the thread has paid for it so far, with a hit as the unit. */
unsigned hit_log_cost(const HitLog *log);

/* The time of one hit, tried on ourselves; 0 if the kernel refuses. */
int64_t hit_cost_ns(void);

/* ---- Choosing the thread ---- */

/* Code in a file, and who was seen to run it. */
typedef struct {
    Mapping mapping; /* its path is not used */
    pid_t pid, tid;
    char name[THREAD_NAME_SIZE]; /* of the thread */
} Sighting;

/* Knows which threads could notice a breakpoint. */
typedef struct Scout Scout;

typedef struct {
    const pid_t *roots; /* the target's processes; the helper stands for its command */
    unsigned root_count;
    bool children;
    pid_t helper;
} ScoutOptions;

Scout *scout_new(const ScoutOptions *options);
void scout_free(Scout *scout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scout, scout_free)

typedef enum { SCOUT_FOUND, SCOUT_NOT_YET, SCOUT_NEVER } ScoutResult;

/* Moves the sighting to where the code is now: in its own thread if that lives, or else in a
 * running thread of the same name. */
ScoutResult scout_find(Scout *scout, Sighting *sighting);
