/* Reads a running process's objects one by one, through a cache of pages, and tells afterwards
 * whether all that was read still holds. What does was true of one moment. */
#pragma once

#include "pausesample/runtime.h"

typedef struct Peeker Peeker;

Peeker *peeker_new(FetchMany *fetch);
void peeker_free(Peeker *peeker);

/* Starts a reading, through a live thread. Pages from earlier ones are used until it is checked. */
void peeker_begin(Peeker *peeker, pid_t tid);
/* Whether the process still has the bytes that this reading got. The next one gets the new ones. */
bool peeker_check(Peeker *peeker);

/* Since when all that was read after the last call has been known to be so. */
int64_t peeker_take_newest(Peeker *peeker);

bool peek(Peeker *peeker, uint64_t address, void *out, size_t size);
uint64_t peek_number(Peeker *peeker, uint64_t address, size_t size); /* 0 if unreadable */

static inline uint64_t peek_word(Peeker *peeker, uint64_t address)
{
    return peek_number(peeker, address, sizeof(uint64_t));
}

static inline int32_t peek_int(Peeker *peeker, uint64_t address)
{
    return (int32_t)peek_number(peeker, address, sizeof(int32_t));
}

/* NULL if it is unreadable, or longer than `limit`. */
char *peek_string(Peeker *peeker, uint64_t address, size_t limit);

/* Reads the process as it is now, and leaves it out of the check. */
bool peek_now(Peeker *peeker, uint64_t address, void *out, size_t size);
uint64_t peek_word_now(Peeker *peeker, uint64_t address);
