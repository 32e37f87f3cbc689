/* What evidence.c asks of the other files here. Each fills in its part of a Finding from the
 * `visits`, which are in time order. */
#pragma once

#include "explain.h"

/* A sample at a finding's site. */
typedef struct {
    const Observation *observation;
    unsigned position; /* of the site among the links of its path */
} Visit;

void support_weigh(const Paths *paths, Finding *finding, const GArray *visits,
                   GHashTable *its_threads);
/* `cache` is a key table that lasts from one finding to the next. */
void hints_explain(const Paths *paths, const GArray *deadlocks, GHashTable *cache, Finding *finding,
                   const GArray *visits);
void locks_explain(const Paths *paths, Finding *finding, const GArray *visits);
/* These three run after hints_explain, and may know better. */
void waiting_explain(const GArray *deadlocks, Finding *finding, const GArray *visits);
void kernel_explain(const Paths *paths, Finding *finding, const GArray *visits);
void garbage_explain(const Paths *paths, Finding *finding, const GArray *visits);
void repeats_explain(const Paths *paths, Finding *finding, const GArray *visits);
void loops_explain(const Nests *nests, Finding *finding, const GArray *visits);
void modules_explain(Finding *finding, const GArray *visits);

const Deadlock *deadlock_of(const GArray *deadlocks, const Observation *observation); /* or NULL */
