/* A runtime's own work. A collector's is tied to the lines that were seen allocating. */
#include "visits.h"

typedef struct {
    Key key;
    PauseCount pauses;
} AllocatorCount;

static void rank_allocator(Allocator *best, Allocator line)
{
    unsigned place = 0;
    while (place + 1 < KEPT_ALLOCATORS && best[place].location != line.location)
        place++;
    if (best[place].seen >= line.seen)
        return;
    for (; place > 0 && best[place - 1].seen < line.seen; place--)
        best[place] = best[place - 1];
    best[place] = line;
}

void garbage_explain(const Paths *paths, Finding *finding, const GArray *visits)
{
    const Observation *first = g_array_index(visits, Visit, 0).observation;
    finding->collects = folded_of(first->sample)->labels.collects && !first->path->link_of_frame;
    if (!first->path->link_of_frame &&
        g_strcmp0(finding->step.location->function, PHASE_COMPILING) == 0)
        finding->hint =
            (Hint){.question = "The program is still warming up. Does it run long enough "
                               "for that to pay? If so, sample it later (--delay).",
                   .decisive = true};
    if (!finding->collects)
        return;
    g_autoptr(GHashTable) counts = key_table_new(g_free);
    FOR_EACH_OBSERVATION (observation, paths) {
        const Site *site = observation->path->links[0].site;
        if (!folded_of(observation->sample)->labels.allocates || !site->location.line ||
            observation->sample->process->program != finding->process->program)
            continue;
        AllocatorCount *count = key_table_get(counts, (Key){{site}}, sizeof *count, NULL);
        rank_allocator(
            finding->allocators,
            (Allocator){&site->location, pause_count_add(&count->pauses, observation->pause)});
    }
    finding->hint = (Hint){.question = "Could the program make fewer objects, or reuse them? If "
                                       "memory allows, would a larger heap do?",
                           .decisive = true};
}
