/* Reads a target's objects in rounds: all that is wanted is fetched with one system call. */
#pragma once

#include "pausesample/runtime.h"

typedef struct Fetcher Fetcher;

Fetcher *fetcher_new(FetchMany *fetch);
void fetcher_free(Fetcher *fetcher);

/* Forgets all that it has. `known` needs no fetching, and may be NULL. */
void fetcher_reset(Fetcher *fetcher, pid_t tid, const Fetch *known);

/* Never NULL, and to be read only after the next round. Asking twice fetches once. */
const Fetch *fetcher_want(Fetcher *fetcher, uint64_t address, uint64_t size);
/* Returns whether anything was wanted. */
bool fetcher_run(Fetcher *fetcher);

/* Like fetcher_want, but it can be read at once: it is empty until a round has brought it. */
const Fetch *fetcher_ask(Fetcher *fetcher, uint64_t address, uint64_t size);

/* For walking a list: fetches now, unless it has these bytes by luck. */
Fetch fetcher_peek(Fetcher *fetcher, uint64_t address, uint32_t size);

uint64_t fetcher_word(Fetcher *fetcher, uint64_t address); /* the same; 0 if unreadable */

/* 0 beyond what was fetched. */
uint64_t fetched_number(const Fetch *fetch, uint64_t offset, size_t size);

static inline uint64_t fetched_word(const Fetch *fetch, uint64_t offset)
{
    return fetched_number(fetch, offset, sizeof(uint64_t));
}

static inline int32_t fetched_int(const Fetch *fetch, uint64_t offset)
{
    return (int32_t)fetched_number(fetch, offset, sizeof(int32_t));
}
