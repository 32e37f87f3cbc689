/* The stage that moves each path's time from where the thread stood to the line that causes it.
 * docs/statistics.md gives the reason for each rule. */
#pragma once

#include "analysis/paths/nests.h"

typedef enum {
    CHARGE_OPEN, /* no rule has spoken */
    CHARGE_LOOP, /* it stays in the loop around its link, whose lines may still merge */
    CHARGE_LINE, /* it stays on its site */
} ChargeKind;

typedef struct {
    unsigned link;    /* the links below this one cannot be blamed */
    const Site *site; /* that link's, or the line of its function that speaks for it */
    ChargeKind kind;
} Charge;

/* By Path.index. */
Charge *charges_new(const Nests *nests);

/* The rules, in the order in which they run. Each leaves alone what an earlier one has settled. */
void charge_held_locks(const Paths *paths, Charge *charges);
void charge_serial_awaits(const Paths *paths, Charge *charges);
void charge_nested_loops(const Nests *nests, Charge *charges);
void charge_recursion(const Nests *nests, Charge *charges);
void charge_spread_time(const Nests *nests, Charge *charges);

static inline void charge_set(Charge *charges, const Path *path, unsigned link, ChargeKind kind)
{
    charges[path->index] = (Charge){link, path->links[link].site, kind};
}

/* An accessor, a comparison or a wrapper: too short to be where a decision is made. */
bool function_is_short(const Site *site);
/* Whether a fix could move from one to the other: they have one owner, and lie in one module. */
bool sites_are_kin(const Paths *paths, const Path *path, unsigned link, unsigned other);
