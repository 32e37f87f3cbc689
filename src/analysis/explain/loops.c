/* The loops around a finding: which two multiply, and how often its line runs. */
#include "visits.h"

/* Points that only rise or only fall. By chance, one list of six in 360 does. */
enum { TELLING_POINTS = 6 };

typedef struct {
    double x, y;
} Point;

static int compare_points(gconstpointer a, gconstpointer b)
{
    return (((const Point *)a)->x > ((const Point *)b)->x) -
           (((const Point *)a)->x < ((const Point *)b)->x);
}

/* From first to last; 0 unless the points tell. */
static double steady_slope(GArray *points)
{
    if (points->len < TELLING_POINTS)
        return 0;
    g_array_sort(points, compare_points);
    const Point *first = (const Point *)points->data, *last = first + points->len - 1;
    double direction = last->y > first->y ? 1 : -1;
    unsigned steps = 0;
    for (const Point *point = first; point < last; point++) {
        if (point[1].x == point->x)
            continue;
        if ((point[1].y - point->y) * direction < 0)
            return 0;
        steps += point[1].y != point->y;
    }
    return steps + 1 >= TELLING_POINTS ? (last->y - first->y) / (last->x - first->x) : 0;
}

static const Nest *nest_at(const Nests *nests, const GArray *visits, unsigned index)
{
    return &nests->of_path[g_array_index(visits, Visit, index).observation->path->index];
}

static const NestLevel *level_in(const Nest *nest, const LoopSummary *summary)
{
    for (unsigned i = 0; i < nest->count; i++)
        if (nest->levels[i].summary == summary)
            return &nest->levels[i];
    return NULL;
}

/* The loop as the finding's own samples saw it. */
static LoopFacts facts_of(const Nests *nests, const GArray *visits, const LoopSummary *summary)
{
    g_autoptr(GArray) exact = array_new(sizeof(double), NULL);
    g_autoptr(GArray) progress = array_new(sizeof(Point), NULL);
    LoopFacts facts = summary->facts;
    facts.passes = (Passes){0, true};
    for (unsigned v = 0; v < visits->len; v++) {
        const NestLevel *level = level_in(nest_at(nests, visits, v), summary);
        if (!level)
            continue;
        if (!level->passes.at_least || facts.kind == LOOP_RECURSION)
            g_array_append_val(exact, level->passes.count);
        facts.passes.count = MAX(facts.passes.count, level->passes.count);
        unsigned pause = g_array_index(visits, Visit, v).observation->pause;
        if (level->seen && level->seen->pass)
            g_array_append_vals(progress,
                                &(Point){recording_pause(nests->paths->recording, pause)->time,
                                         (double)level->seen->pass},
                                1);
    }
    if (exact->len > 0)
        facts.passes = (Passes){median_of(exact), false};
    /* Only the outermost can be told from a loop that has come round again. */
    if (facts.per_second == 0 && level_in(nest_at(nests, visits, 0), summary) &&
        level_in(nest_at(nests, visits, 0), summary)->outermost)
        facts.per_second = MAX(steady_slope(progress), 0);
    return facts;
}

/* Equal sizes prove nothing: a square picture has them. The inner loop must go through what the
 * outer one does, or change in length with it. */
static bool grows_with_outer(const Nests *nests, const GArray *visits,
                             const LoopSummary *outer_loop, const LoopSummary *inner_loop)
{
    g_autoptr(GArray) sizes = array_new(sizeof(Point), NULL);
    unsigned again = 0;
    for (unsigned v = 0; v < visits->len; v++) {
        const NestLevel *outer = level_in(nest_at(nests, visits, v), outer_loop);
        const NestLevel *inner = level_in(nest_at(nests, visits, v), inner_loop);
        if (!outer || !inner || !outer->seen || !inner->seen)
            continue;
        again += inner->seen->again;
        if (outer->seen->pass && inner->seen->size && !inner->seen->at_least)
            g_array_append_vals(sizes,
                                &(Point){(double)outer->seen->pass, (double)inner->seen->size}, 1);
    }
    return again >= 2 || steady_slope(sizes) != 0;
}

/* A large loop is named on less support than another, since a generator's is often suspended. */
static bool is_usual(const Ballot *support, const NestLevel *level, unsigned samples)
{
    double seen = ballot_weight(support, level->summary);
    bool generous = level->size == LOOP_LARGE && level_is_code(level);
    return level->size != LOOP_SMALL && seen >= 2 && seen * (generous ? 4 : 2) > samples;
}

/* Of NestLevel: the usual ones, from the sample that has the most of them. */
static GArray *usual_levels(const Nests *nests, const GArray *visits)
{
    g_auto(Ballot) support = {0};
    for (unsigned v = 0; v < visits->len; v++)
        for (unsigned i = 0; i < nest_at(nests, visits, v)->count; i++)
            if (nest_at(nests, visits, v)->levels[i].size != LOOP_SMALL)
                ballot_add(&support, nest_at(nests, visits, v)->levels[i].summary, 1);
    GArray *best = array_new(sizeof(NestLevel), NULL);
    for (unsigned v = 0; v < visits->len; v++) {
        const Nest *nest = nest_at(nests, visits, v);
        unsigned usual = 0;
        for (unsigned i = 0; i < nest->count; i++)
            usual += is_usual(&support, &nest->levels[i], visits->len);
        if (usual <= best->len)
            continue;
        g_array_set_size(best, 0);
        for (unsigned i = 0; i < nest->count; i++)
            if (is_usual(&support, &nest->levels[i], visits->len))
                g_array_append_val(best, nest->levels[i]);
    }
    return best;
}

static const NestLevel *inner_level(const Nest *nest)
{
    for (unsigned i = nest->count; i-- > 0;) {
        const NestLevel *level = &nest->levels[i];
        if (level->summary->facts.scan ||
            level->passes.count >= (level_is_code(level) ? LARGE_LOOP : DEEP_RECURSION))
            return level->outermost && level->summary->endless ? NULL : level;
    }
    return NULL;
}

/* Whether the loop is what the line does, and not just the way to a slow call. */
static bool is_the_work(const Nests *nests, const GArray *visits, const LoopSummary *loop)
{
    unsigned samples = 0;
    for (unsigned v = 0; v < visits->len; v++) {
        const Visit *visit = &g_array_index(visits, Visit, v);
        const NestLevel *level = level_in(nest_at(nests, visits, v), loop);
        samples += level && (level->link < visit->position ||
                             (level->link == visit->position &&
                              (!level->own || !visit->observation->path->costly)));
    }
    return samples * 4 > visits->len;
}

static double calls_per_second(const Recording *recording, const Location *at)
{
    for (unsigned i = 0; i < recording->rates->len; i++) {
        const Rate *rate = &g_array_index(recording->rates, Rate, i);
        if (!rate->loop && rate->location->function == at->function &&
            rate->location->file == at->file && rate->location->line == at->line)
            return rate->per_second;
    }
    return 0;
}

void loops_explain(const Nests *nests, Finding *finding, const GArray *visits)
{
    g_autoptr(GArray) levels = usual_levels(nests, visits);
    const Nest nest = {(NestLevel *)levels->data, levels->len};
    const NestLevel *inner = inner_level(&nest), *outer = inner ? level_outer(&nest, inner) : NULL;
    for (unsigned i = 0; i < nest.count; i++) {
        LoopFacts facts = facts_of(nests, visits, nest.levels[i].summary);
        g_array_append_val(finding->loops, facts);
    }
    if (inner)
        finding->inner_loop = &g_array_index(finding->loops, LoopFacts, inner - nest.levels);
    if (outer)
        finding->outer_loop = &g_array_index(finding->loops, LoopFacts, outer - nest.levels);
    finding->inner_is_below = inner && is_the_work(nests, visits, inner->summary);
    finding->grows = outer && grows_with_outer(nests, visits, outer->summary, inner->summary);
    finding->calls_per_second = calls_per_second(nests->paths->recording, finding->step.location);
}
