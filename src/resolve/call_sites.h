/* The interned Locations at the addresses of one Space. */
#pragma once

#include "pausesample/flow.h"
#include "sources.h"

/* A machine frame's Locations. They depend on the callee too, since it may be a destructor. */
typedef struct {
    uint64_t address;
    const Location *callee; /* NULL for the innermost frame */
    unsigned count;
    unsigned first_shown; /* before it: the head of the callee, or helpers of a system call */
    const MachineFrame *machine; /* the last one made of it */
    const LoopSite *loops;
    const Location *locations[];
} CachedLocations;

typedef struct {
    Recording *recording;
    Sources *sources;
    Flows *flows;
    Space *space;
    GHashTable *known;
} CallSites;

CallSites call_sites_new(Recording *recording, Sources *sources, Flows *flows, Space *space);
void call_sites_clear(CallSites *sites);

/* `inner` is that of the callee, or NULL. The answer lives as long as the CallSites. */
CachedLocations *call_sites_find(CallSites *sites, uint64_t address, const CachedLocations *inner);

static inline unsigned shown_count(const CachedLocations *site)
{
    return site->count - site->first_shown;
}

/* Interns a Location's loops, given outermost first, with the lines that begin them in the source.
 * Returns the innermost. */
const Loop *call_sites_nest(CallSites *sites, const Location *location, Loop *loops,
                            unsigned count);
