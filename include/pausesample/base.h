/* Errors, safe text, byte cursors and output files: what every folder may use. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#ifndef TEMP_FAILURE_RETRY /* musl lacks it */
#include <errno.h>
#define TEMP_FAILURE_RETRY(call)                                                                   \
    ({                                                                                             \
        long retried;                                                                              \
        while ((retried = (call)) == -1 && errno == EINTR)                                         \
            continue;                                                                              \
        retried;                                                                                   \
    })
#endif

/* ---- Errors ---- */

#define PAUSESAMPLE_ERROR g_quark_from_static_string("pausesample")

/* The codes are the exit statuses. */
typedef enum { ERROR_FAILED = 1, ERROR_USAGE = 2 } ErrorCode;

/* Both set *error and return false. A message names the cause, then the way out. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_usage(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* ---- Crashes ---- */

/* Runs `task`, and returns 0, or the signal with which it crashed; errno is then as the task left
 * it. Whatever it was changing may be half-built, and must be neither used nor freed. */
int rescue_run(void (*task)(void *data), void *data);
/* A GLib container that runs out of memory as it grows is left unusable. For one that outlives a
 * rescued task, these run out of memory first, if it would. */
void rescue_make_room(size_t entries);
void rescue_insert(GHashTable *table, void *key, void *value);
/* A crash with its signal blocked is fatal. Call this where a library has blocked all signals. */
void rescue_unblock(void);

/* ---- Text ----
 * "Printable" text is valid UTF-8 with no control or direction-changing characters. */

/* A printable copy of untrusted bytes: the others become \n, \t, \x1b, \u202e and so on. */
char *text_printable(const char *bytes);

/* Appends `size` untrusted bytes as the printable inside of a C string literal. */
void text_append_escaped(GString *out, const char *bytes, size_t size);

void texts_sort(GPtrArray *texts);
const char *base_name(const char *path); /* "?" for NULL */
/* `text` may be NULL. The lists end with NULL. */
bool starts_with_any(const char *text, const char *const *prefixes);
bool contains_any(const char *text, const char *const *parts);

/* The terminal columns that printable text takes. */
size_t text_width(const char *text);

/* The longest end of printable text that takes at most `columns`. */
const char *text_tail(const char *text, size_t columns);
/* A copy of printable text that takes at most `columns`, ending in "..." if it was cut. */
char *text_shortened(const char *text, size_t columns);
/* The same, but cut after its first third, so that the end shows too. */
char *text_abridged(const char *text, size_t columns);

/* "63 us", "0.8 ms", "2.0 s", "3.5 min". */
char *text_duration(double seconds);

/* ---- Bytes ---- */

/* Reads from untrusted bytes. A read past the end gives zeros or NULL and sets `failed`. */
typedef struct {
    const uint8_t *next;
    size_t left;
    bool failed;
} Cursor;

Cursor cursor_over(const void *bytes, size_t size);
const void *cursor_take(Cursor *cursor, size_t size);
void cursor_copy(Cursor *cursor, void *out, size_t size);

/* ---- Libraries ---- */

/* NULL if it cannot be had, as in the portable build. The library then stays loaded. */
void *library_function(const char *library, const char *name, bool only_if_loaded);

/* ---- Time ---- */

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* The monotonic clock, which all processes share. */
int64_t clock_ns(void);

/* ---- Output files ---- */

/* A file that replaces its older self only once it is whole. */
typedef struct Outfile Outfile;

/* Fails at once if `path` cannot be written. NULL and "-" mean `fallback`, which stays open.
 * Links are followed; devices and pipes are written directly. */
Outfile *outfile_open(const char *path, FILE *fallback, mode_t mode, GError **error);
bool outfile_is_terminal(const Outfile *file);
FILE *outfile_stream(Outfile *file);
bool outfile_commit(Outfile *file, GError **error);
/* Without a commit, an older file stays as it was. */
void outfile_free(Outfile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outfile, outfile_free)
