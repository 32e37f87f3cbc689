/* The stage that turns stacks into lists of the user's lines. */
#pragma once

#include "analysis/classify/ownership.h"
#include "analysis/classify/stalls.h"

/* A line of one program, or a function where there are no lines. */
typedef struct {
    Key key;
    Location location;
    unsigned index;
    bool mine;
    PauseCount pauses;
} Site;

typedef struct {
    Site *site;
    const Frame *frame;
    bool recursive;
} Link;

/* A distinct stack of one process, as a list of sites. */
typedef struct {
    Key key;
    const Process *process;
    Link *links; /* the user's frames, innermost first, with recursion folded; never empty */
    unsigned length;
    Link library;  /* the frame that links[0] calls, if any */
    bool computes; /* links[0] is in no call, other than inlined ones */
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
void paths_free(Paths *paths);

#define FOR_EACH_OBSERVATION(name, paths)                                                          \
    for (const Observation *name = (const Observation *)(paths)->observations->data,               \
                           *name##_end = name ? name + (paths)->observations->len : NULL;          \
         name != name##_end; name++)

/* For any sample that has a stack, counted or not. */
const Path *path_of(const Paths *paths, const Sample *sample);
/* The innermost that has a name. */
const Site *telling_site(const Path *path);
