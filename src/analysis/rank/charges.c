#include "charges.h"

enum { SHORT_FUNCTION = 8 }; /* lines of code */

Charge *charges_new(const Nests *nests)
{
    const Paths *paths = nests->paths;
    Charge *charges = g_new(Charge, paths->counted->len);
    for (unsigned p = 0; p < paths->counted->len; p++)
        charge_set(charges, paths->counted->pdata[p], 0, CHARGE_OPEN);
    charge_held_locks(paths, charges);
    charge_serial_awaits(paths, charges);
    charge_nested_loops(nests, charges);
    charge_recursion(nests, charges);
    charge_spread_time(nests, charges);
    return charges;
}

bool function_is_short(const Site *site)
{
    return site->function_size > 0 && site->function_size <= SHORT_FUNCTION;
}

bool sites_are_kin(const Paths *paths, const Path *path, unsigned link, unsigned other)
{
    const Location *a = path->links[link].frame->location, *b = path->links[other].frame->location;
    return a->module == b->module && !a->import && !b->import &&
           claim_of(paths->owners, a) == claim_of(paths->owners, b);
}

/* A holder that only waits could do so side by side with the others, but for the lock. So the line
 * to change is in the function that took it: the one in which they stand. */
void charge_held_locks(const Paths *paths, Charge *charges)
{
    FOR_EACH_OBSERVATION (observation, paths) {
        if (!paths->threads->has_holders || observation->sample->state != THREAD_WAITING)
            continue;
        const Sample *waiter = first_waiter(recording_pause(paths->recording, observation->pause),
                                            observation->sample);
        const Site *taken = waiter ? path_of(paths, waiter)->links[0].site : NULL;
        const Path *path = observation->path;
        for (unsigned i = 1; taken && i < path->length; i++)
            if (sites_share_function(path->links[i].site, taken) &&
                path->links[i].site->location.line > taken->location.line)
                charge_set(charges, path, i, CHARGE_LINE);
    }
}

static bool is_past_first_pass(const Frame *frame)
{
    for (const Loop *loop = frame->loop; loop; loop = loop->outer)
        if (loop->pass > 1)
            return true;
    return false;
}

typedef struct {
    Key key;
    unsigned tasks;
} TasksAtSite;

static unsigned *tasks_through(GHashTable *table, const Observation *observation, unsigned link)
{
    Key key = {{observation->path->links[link].site, GUINT_TO_POINTER(observation->pause)}};
    return &((TasksAtSite *)key_table_get(table, key, sizeof(TasksAtSite), NULL))->tasks;
}

/* Where one task awaits one thing on each pass through a collection, the passes could wait side by
 * side. A loop that seldom gets past its first pass only retries. Other awaits stay where they are.
 */
void charge_serial_awaits(const Paths *paths, Charge *charges)
{
    g_auto(Ballot) all = {0};
    g_auto(Ballot) serial = {0};
    g_autoptr(GHashTable) passing = key_table_new(g_free);
    FOR_EACH_OBSERVATION (observation, paths)
        for (unsigned i = 0; observation->sample->tasks && i < observation->path->length; i++)
            *tasks_through(passing, observation, i) += observation->sample->tasks;
    FOR_EACH_OBSERVATION (observation, paths) {
        for (unsigned i = 0; observation->sample->tasks && i < observation->path->length; i++) {
            const Link *link = &observation->path->links[i];
            ballot_add(&all, link->site, 1);
            ballot_add(&serial, link->site,
                       *tasks_through(passing, observation, i) == 1 &&
                           is_past_first_pass(link->frame));
        }
    }
    FOR_EACH_OBSERVATION (observation, paths) {
        const Path *path = observation->path;
        unsigned link = 0;
        if (!observation->sample->tasks)
            continue;
        while (link < path->length && ballot_weight(&serial, path->links[link].site) * 2 <=
                                          ballot_weight(&all, path->links[link].site))
            link++;
        charge_set(charges, path, link < path->length ? link : 0, CHARGE_LINE);
    }
}
