/* A finding whose time lies in a library is analysed once more, as its maintainer would. */
#include "inside.h"

#include <string.h>

static bool is_library(const Paths *paths, const Sample *sample, const Location *at)
{
    Claim claim = claim_of(paths->owners, at);
    return claim > CLAIM_RUNTIME && claim < claim_needed(paths->owners, sample->process) &&
           !at->interpreter && !at->import;
}

static char *library_of(const Location *at)
{
    size_t length = code_labels(at).package_length;
    return length ? g_strndup(at->file, length) : g_strdup(at->module ?: "");
}

/* A language's standard library mostly serves other libraries. It is looked into where the user
 * calls it, or where it holds a large loop. Returns whether there is any library. */
static bool add_libraries(GHashTable *libraries, const Paths *paths, const Sample *sample)
{
    const Location *entry = NULL;
    bool has_package = false;
    for (unsigned i = 0; i < path_of(paths, sample)->links[0].position; i++) {
        const Frame *frame = sample->stack->frames[i];
        if (!is_library(paths, sample, frame->location))
            continue;
        entry = frame->location;
        bool standard = code_labels(entry).standard;
        has_package |= !standard && entry->language;
        if (!standard || (frame->loop && !frame->loop->scan && frame->loop->size >= LARGE_LOOP))
            g_hash_table_add(libraries, library_of(entry));
    }
    if (entry && !has_package)
        g_hash_table_add(libraries, library_of(entry));
    return entry;
}

static void adopt(GHashTable *adopted, GHashTable *libraries, const Paths *paths,
                  const Sample *sample)
{
    for (unsigned i = 0; i < sample->stack->depth; i++) {
        const Location *at = sample->stack->frames[i]->location;
        if (g_hash_table_contains(adopted, at) || !is_library(paths, sample, at))
            continue;
        g_autofree char *library = library_of(at);
        if (g_hash_table_contains(libraries, library))
            g_hash_table_add(adopted, (gpointer)at);
    }
}

/* The Locations that become the user's for this once; NULL if most of the time is in no library. */
static GHashTable *library_code(const Paths *paths, const GPtrArray *observations)
{
    g_autoptr(GHashTable) libraries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) samples = g_ptr_array_new();
    unsigned inside = 0;
    for (unsigned i = 0; i < observations->len; i++) {
        const Observation *observation = observations->pdata[i];
        /* The lock that it holds may be a library's. */
        const Sample *waiter =
            paths->threads->has_holders
                ? first_waiter(recording_pause(paths->recording, observation->pause),
                               observation->sample)
                : NULL;
        bool in_library = add_libraries(libraries, paths, observation->sample);
        inside += (waiter && add_libraries(libraries, paths, waiter)) || in_library;
        g_ptr_array_add(samples, (gpointer)observation->sample);
        if (waiter)
            g_ptr_array_add(samples, (gpointer)waiter);
    }
    if (inside * 2 <= observations->len)
        return NULL;
    GHashTable *adopted = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < samples->len; i++)
        adopt(adopted, libraries, paths, samples->pdata[i]);
    return adopted;
}

Paths *inside_find(const Paths *paths, const Choice *choice, const GArray *deadlocks,
                   Finding *finding)
{
    g_autoptr(GPtrArray) observations = g_ptr_array_new();
    FOR_EACH_OBSERVATION (observation, paths)
        if (choice_position(choice, observation->path) == 0)
            g_ptr_array_add(observations, (gpointer)observation);
    if (observations->len * 2 <= finding->step.samples || choice->site->location.import)
        return NULL;
    g_autoptr(GHashTable) adopted = library_code(paths, observations);
    if (!adopted)
        return NULL;
    Owners owners = *paths->owners;
    owners.adopted = adopted;
    Paths *within = paths_within(paths, &owners, observations);
    g_autoptr(Nests) nests = nests_new(within);
    g_autofree Charge *charges = charges_new(nests);
    g_autoptr(GArray) choices = choices_make(within, charges, 1);
    if (choices->len > 0 && !g_array_index(choices, Choice, 0).site->mine) {
        finding->inside = findings_explain(nests, choices, deadlocks);
        finding->package =
            recording_package(paths->recording, finding_inside(finding)->step.location);
    }
    within->owners = paths->owners;
    return within;
}
