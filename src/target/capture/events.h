/* Samples at random occurrences of a perf event, for --event. No thread is stopped. */
#pragma once

#include "perf.h"

typedef struct EventWatch EventWatch;

/* Fails, with the cause and the way out, unless this event can be had here. */
bool event_check(const Perf *perf, const char *name, GError **error);

/* `wanted` is how many samples the whole run is to give. */
EventWatch *event_watch_new(const Perf *perf, const char *name, unsigned wanted, uint32_t seed);
void event_watch_free(EventWatch *watch);

/* Readable when event_watch_next has a sample. */
int event_watch_fd(const EventWatch *watch);
/* Watches those of the threads that are new. */
void event_watch_add(EventWatch *watch, pid_t pid, const GArray *tids);

/* A thread's registers and stack, or NULL. *pid is its process. */
ThreadSnapshot *event_watch_next(EventWatch *watch, pid_t *pid);
/* Has the threads that gave a sample wait for their next. Returns the number of events so far. */
uint64_t event_watch_resume(EventWatch *watch);
/* How many threads could not be watched. */
unsigned event_watch_refusals(const EventWatch *watch);
