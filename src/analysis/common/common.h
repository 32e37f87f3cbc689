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

/* ---- patterns.c ---- */

/* The length of the longest of the patterns that matches `text`, or 0. */
size_t patterns_match(const char *const *patterns, const char *text);

/* ---- names.c ---- */

typedef enum { LIFETIME_NONE, LIFETIME_BEGINS, LIFETIME_ENDS } Lifetime;

/* Without template arguments and the C library's prefixes: "__GI___libc_malloc" is "malloc". */
char *bare_name(const char *function);
/* Whether it is a constructor or a destructor, and of which type. */
Lifetime lifetime_of(const char *function);
char *type_name(const char *function);
