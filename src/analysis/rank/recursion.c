/* A deep recursion of few functions, in which no one step is slow: the number of calls is the
 * cause. */
#include "charges.h"

enum { MOST_FUNCTIONS = 4, MOST_CALLEES = 6 };
static const double NEARLY_ALL = 0.75;

typedef struct {
    Ballot exits;     /* the line at which the innermost call stands */
    Ballot functions; /* of the cycle */
    Ballot callees;   /* that it leaves the cycle for */
    Ballot calls;     /* the lines of its first function that go round again */
    double depth, slow;
} Recursion;

static void clear_recursion(gpointer data)
{
    Recursion *recursion = data;
    ballot_clear(&recursion->exits);
    ballot_clear(&recursion->functions);
    ballot_clear(&recursion->callees);
    ballot_clear(&recursion->calls);
}

static const NestLevel *innermost_recursion(const Nest *nest)
{
    for (unsigned i = nest->count; i-- > 0;)
        if (nest->levels[i].summary->facts.kind == LOOP_RECURSION)
            return &nest->levels[i];
    return NULL;
}

static void add_path(Recursion *recursion, const Path *path, const Nest *nest,
                     const NestLevel *level)
{
    unsigned last = 0;
    while (path->links[last].calls < 2)
        last++;
    ballot_add(&recursion->exits, path->links[last].site, path->weight);
    if (last > 0)
        ballot_add(&recursion->callees, path->links[last - 1].site->location.function, 1);
    for (unsigned i = last; i < path->length && path->links[i].calls > 1; i++)
        ballot_add(&recursion->functions, path->links[i].site->location.function, 1);
    ballot_add(&recursion->calls, path->links[level->link].site, last < level->link ? 1 : 0.1);
    const NestLevel *leaf = &nest->levels[nest->count - 1];
    recursion->depth += level->passes.count * path->weight;
    recursion->slow +=
        path->in_system_call || (leaf != level && leaf->size == LOOP_LARGE) ? path->weight : 0;
}

static bool is_the_cause(const Recursion *recursion)
{
    double all = recursion->exits.total;
    return recursion->depth >= DEEP_RECURSION * all && recursion->exits.most < NEARLY_ALL * all &&
           recursion->slow * 2 < all && ballot_size(&recursion->functions) <= MOST_FUNCTIONS &&
           ballot_size(&recursion->callees) <= MOST_CALLEES;
}

void charge_recursion(const Nests *nests, Charge *charges)
{
    g_autoptr(GArray) recursions = array_new(sizeof(Recursion), clear_recursion);
    g_autoptr(GHashTable) places = key_table_new(g_free);
    for (unsigned round = 0; round < 2; round++) {
        for (unsigned p = 0; p < nests->paths->counted->len; p++) {
            const Path *path = nests->paths->counted->pdata[p];
            const NestLevel *level = innermost_recursion(&nests->of_path[p]);
            if (!level || charges[p].kind != CHARGE_OPEN ||
                path->links[level->link].site->location.import)
                continue;
            Key key = {{level->summary, path->process->program}};
            Recursion *recursion = array_element_for(recursions, places, key);
            if (round == 0)
                add_path(recursion, path, &nests->of_path[p], level);
            else if (is_the_cause(recursion))
                charges[p] = (Charge){level->link, recursion->calls.heaviest, CHARGE_LINE};
        }
    }
}
