/* Small tools that every stage uses. */
#pragma once

#include "pausesample/analysis.h"

/* ---- keys.c ---- */

/* Up to four pointers or integers. A struct that starts with one can be its own table entry. */
typedef struct {
    const void *part[4];
} Key;

GHashTable *key_table_new(GDestroyNotify free_entry);
/* The entry for `key`; if there is none, adds one of `size` bytes, zeroed after its Key. */
void *key_table_get(GHashTable *table, Key key, size_t size, bool *added);

/* New elements are zeroed. */
GArray *array_new(size_t element_size, GDestroyNotify clear);
/* The element of `array` that `key` stands for in the key table `places`; adds it if need be. */
void *array_element_for(GArray *array, GHashTable *places, Key key);

/* ---- pauses.c ---- */

/* Counts distinct pauses, given in rising order. */
typedef struct {
    unsigned count, next;
} PauseCount;

static inline unsigned pause_count_add(PauseCount *pauses, unsigned pause)
{
    pauses->count += pause >= pauses->next;
    pauses->next = pause + 1;
    return pauses->count;
}

const Sample *thread_in_pause(const Pause *pause, const Process *process, int tid);
/* A thread with a stack that waits for a mutex which `holder` has, or NULL. */
const Sample *first_waiter(const Pause *pause, const Sample *holder);

/* ---- patterns.c ---- */

/* The length of the longest of the patterns that matches `text`, or 0. */
size_t patterns_match(const char *const *patterns, const char *text);

/* ---- names.c ---- */

typedef enum { LIFETIME_NONE, LIFETIME_BEGINS, LIFETIME_ENDS } Lifetime;

/* Without template arguments and the C library's prefixes: "__GI___libc_malloc" is "malloc". */
char *bare_name(const char *function);
/* What a line that calls it must contain: "ns::Tree::add" and "Tree.add" are "add". */
char *name_in_call(const char *function);
/* Whether it is a constructor or a destructor, and of which type. */
Lifetime lifetime_of(const char *function);
char *type_name(const char *function);

/* ---- ballot.c ---- */

/* Weights by pointer, and the heaviest of them. All zero is an empty one. */
typedef struct {
    GHashTable *entries;
    double total, most;
    const void *heaviest;
} Ballot;

void ballot_add(Ballot *ballot, const void *candidate, double weight);
double ballot_weight(const Ballot *ballot, const void *candidate);
unsigned ballot_size(const Ballot *ballot);
void ballot_clear(Ballot *ballot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ballot, ballot_clear)
