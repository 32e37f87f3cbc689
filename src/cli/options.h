/* The command line, parsed and checked. */
#pragma once

#include "pausesample/report.h"
#include "pausesample/sampler.h"

typedef enum {
    ACTION_SAMPLE,
    ACTION_REPORT,
    ACTION_DIFF,
    ACTION_LEARN,
    ACTION_TOP,
    ACTION_HELP,
    ACTION_VERSION
} Action;
typedef enum { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER } ColorChoice;

typedef struct {
    Action action;
    GArray *pids;
    char **command; /* NULL-terminated, or NULL */
    unsigned pauses;
    int64_t duration_ns, delay_ns; /* a duration of 0 is the command's whole run */
    uint32_t seed;
    bool children, no_children, no_stop, no_second_look, no_args, until_sure, idle, gil, native,
        quiet, list, all;
    ColorChoice color;
    const char *format, *output, *save, *view, *copy, *event, *sysroot, *name;
    GPtrArray *files; /* to report on or compare, or the lesson */
    GPtrArray *mine, *not_mine, *threads, *counted, *source_maps,
        *debug_folders; /* NULL-terminated */
} Options;

/* Call options_clear afterwards, also on failure. */
bool options_parse(Options *options, int argc, char **argv, GError **error);
void options_clear(Options *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

/* One of the NULL-terminated lists, unless it is empty. */
static inline const char *const *list_or_null(const GPtrArray *list)
{
    return list->len > 0 ? (const char *const *)list->pdata : NULL;
}

static inline bool options_are_quiet(const Options *options)
{
    /* The terminal is then the command's, or the live view's. */
    return options->quiet || options->command || options->action == ACTION_TOP;
}

void options_print_help(FILE *out);

/* Keeps one output from destroying another, or an input. */
bool paths_check(const Options *options, GError **error);

/* Adds the processes that --name stands for to `pids`. */
bool names_resolve(const Options *options, GError **error);
