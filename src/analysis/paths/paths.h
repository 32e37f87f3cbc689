/* The stage that turns stacks into lists of the user's lines. */
#pragma once

#include "analysis/classify/ownership.h"
#include "analysis/classify/stalls.h"

#include <string.h>

/* A line of one program, or a function where there are no lines. */
typedef struct {
    Key key;
    Location location;
    unsigned index;
    int function_size; /* in lines of code; 0 if unknown */
    bool mine;
    bool assists; /* a runtime's own work, which follows from the program's */
    PauseCount pauses;
} Site;

typedef struct {
    Site *site;
    const Frame *frame;
    unsigned position; /* of `frame` in the stack */
    unsigned calls;    /* of its function on the stack: more than 1 with recursion */
} Link;

/* A distinct stack of one process, as a list of sites. */
typedef struct {
    Key key;
    const Process *process;
    const Stack *stack;
    int *link_of_frame; /* by its function; -1 if that is not the user's. NULL for a phase */
    Link *links;        /* the user's frames, innermost first, with recursion folded; never empty */
    unsigned length;
    Link library;        /* the frame that links[0] calls, if any */
    bool computes;       /* links[0] is in no call, other than inlined ones */
    const char *scan;    /* if `library` is known to go through its input: its name */
    bool costly;         /* `library` may be slow in itself, unlike a comparison or an allocation */
    bool in_system_call; /* in any of its samples */
    unsigned index, samples, echoes;
    double weight;
    PauseCount pauses;
} Path;

/* One counted sample. */
typedef struct {
    const Sample *sample;
    const ThreadSummary *thread;
    const Path *path;
    unsigned pause;
    SampleRole role;
    bool echo;
    double weight;
} Observation;

typedef struct {
    const Recording *recording; /* folded */
    const Threads *threads;
    const Stalls *stalls;
    const Owners *owners;
    GHashTable *site_table, *path_table;
    GPtrArray *sites, *counted; /* of Site and of Path, in order of appearance */
    GArray *observations;       /* in time order */
    unsigned in_library, with_lines;
} Paths;

Paths *paths_new(const Stalls *stalls, const Owners *owners);
/* Of some Observations only, and with other owners. A Site stays `mine` as it is in `whole`. */
Paths *paths_within(const Paths *whole, const Owners *owners, const GPtrArray *observations);
void paths_free(Paths *paths);

#define FOR_EACH_OBSERVATION(name, paths)                                                          \
    for (const Observation *name = (const Observation *)(paths)->observations->data,               \
                           *name##_end = name ? name + (paths)->observations->len : NULL;          \
         name != name##_end; name++)

/* For any sample that has a stack, counted or not. */
const Path *path_of(const Paths *paths, const Sample *sample);
/* The innermost that has a name. */
const Site *telling_site(const Path *path);

static inline bool sites_share_function(const Site *a, const Site *b)
{
    return memcmp(a->key.part, b->key.part, 3 * sizeof *a->key.part) == 0;
}

/* ---- routines.c ---- */

bool in_c_library(const Location *location);
int function_size(const Recording *recording, const Location *location);
/* Sets `scan` and `costly`. */
void path_judge_library(Path *path);
