/* A whole run: from running processes to a Recording. */
#pragma once

#include "pausesample/core.h"

#include <sys/types.h>

enum { MAX_PAUSES = 100000, MAX_PAUSES_UNTIL_SURE = 1280, MAX_COUNTED = 4, MAX_LINES_WATCHED = 3 };

typedef struct {
    const pid_t *pids;
    unsigned pid_count;
    char *const *command; /* instead of pids: NULL-terminated arguments to run */
    bool children;
    unsigned pauses;
    int64_t duration_ns; /* 0: until the command ends */
    int64_t delay_ns;
    uint32_t seed;
    const char *event; /* pause at occurrences of this perf event; NULL for moments in time */
    bool no_stop;
    bool arguments;
    const char *const *source_maps; /* these three as in ResolveOptions */
    bool (*download)(const char *module, int64_t done, int64_t total);
    const char *const *debug_folders;
    const char *const *counted; /* NULL, or up to MAX_COUNTED functions and NULL */
    /* If not NULL, the pauses of running processes are doubled, round after round, until this
     * says that they are enough or there are MAX_PAUSES_UNTIL_SURE. */
    bool (*enough)(const Recording *recording, const void *context);
    /* If not NULL, there is a second look. This names the lines whose calls it is to count, with
     * Locations of the Recording's own, and returns how many. */
    unsigned (*top_lines)(Recording *recording, const void *context,
                          const Location *lines[static MAX_LINES_WATCHED]);
    /* If not NULL, the run has no end of its own: each `duration_ns` gets `pauses`, and only the
     * latest so many are kept. This is shown them after each, in a Recording that has been aged.
     * If it returns false, all but the last are dropped and it is asked again. */
    bool (*watch)(Recording *window, const void *context);
    const void *context;
    int finish_fd; /* sampling ends early once this is readable */
    /* If not NULL, called when sampling starts and after each pause. */
    void (*progress)(unsigned taken, unsigned wanted);
    pid_t *left_running; /* if not NULL, gets the id of a command that has not ended */
} SamplerOptions;

/* Fails if not even one pause could be taken. Either way, once a command was tried, *status is
 * what a shell would give for it. If finish_fd leaves it running, that is as for SIGTERM.
 * After a failure of ours in mid-run, the pauses so far are returned, and *error is set too. */
Recording *sampler_run(const SamplerOptions *options, int *status, GError **error);

/* A core file as one pause. Of the SamplerOptions, only those for resolving count. */
Recording *sampler_read_core(int fd, const char *name, const CoreOptions *core,
                             const SamplerOptions *options, GError **error);
