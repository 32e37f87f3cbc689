/* Which sites to blame.
 *
 * Every line on a stack costs what the stack costs, so `main` ties with the bug. First each site
 * is judged: is it an activity, or only the way to deeper ones? Then activities are picked by
 * the weight of the samples that no earlier finding explains. */
#include "choose.h"

static const double NEARLY_ALL = 0.75, EVERYWHERE = 0.9, EPSILON = 1e-9;

typedef struct {
    PauseCount all, without_echoes;
} Recurrence;

/* The weights of the paths through one site. */
typedef struct {
    double all;
    double own;        /* they are charged to it */
    double repeated;   /* a deeper site repeats */
    double heaviest;   /* through the commonest next site */
    double converging; /* to the commonest last site, by whatever way */
    double imports;    /* the next site is an import */
    double in_constructor, in_destructor;
    unsigned activities; /* repeated next sites that lead to different functions of the user's */
    unsigned depth;      /* the most of the user's frames that were outside it */
    PauseCount pauses;
    bool is_way, taken;
    /* Of the paths that are not yet explained: */
    double fresh, fresh_own;
    Recurrence fresh_pauses, fresh_own_pauses;
} SiteWeights;

typedef struct {
    const Paths *paths;
    const Charge *charges;
    bool *explained;      /* by Path.index: an earlier choice covers it */
    SiteWeights *tallies; /* by Site.index */
    double total;
    unsigned min_pauses, active_pauses;
} Chooser;

/* For links from the path's charge outward. */
static const Site *site_at(const Charge *charges, const Path *path, unsigned link)
{
    return link == charges[path->index].link ? charges[path->index].site : path->links[link].site;
}

static SiteWeights *tally_of(const Chooser *chooser, const Site *site)
{
    return &chooser->tallies[site->index];
}

static void tally_lifetime(SiteWeights *tally, const Link *callee, double weight)
{
    Lifetime lifetime = lifetime_of(callee->site ? callee->site->location.function : NULL);
    tally->in_constructor += lifetime == LIFETIME_BEGINS ? weight : 0;
    tally->in_destructor += lifetime == LIFETIME_ENDS ? weight : 0;
}

static bool repeats(const Chooser *chooser, const Site *site)
{
    return tally_of(chooser, site)->pauses.count >= chooser->min_pauses;
}

static void tally_path(Chooser *chooser, const Path *path)
{
    bool deeper_repeats = false;
    for (unsigned first = chooser->charges[path->index].link, i = first; i < path->length; i++) {
        const Site *site = site_at(chooser->charges, path, i);
        SiteWeights *tally = tally_of(chooser, site);
        tally->all += path->weight;
        tally->own += i == first ? path->weight : 0;
        tally->repeated += deeper_repeats ? path->weight : 0;
        tally->imports += i && path->links[i - 1].site->location.import ? path->weight : 0;
        tally->depth = MAX(tally->depth, path->length - i);
        tally_lifetime(tally, i ? &path->links[i - 1] : &path->library, path->weight);
        deeper_repeats |= repeats(chooser, site);
    }
    chooser->total += path->weight;
}

typedef struct {
    Key key;
    double weight;
} Edge;

static void tally_edge(Chooser *chooser, GHashTable *edges, const Path *path, unsigned i)
{
    const Site *site = path->links[i].site, *next = site_at(chooser->charges, path, i - 1);
    const Site *last = chooser->charges[path->index].site;
    SiteWeights *tally = tally_of(chooser, site);
    if (repeats(chooser, last)) {
        Edge *end = key_table_get(edges, (Key){{site, NULL, NULL, last}}, sizeof *end, NULL);
        end->weight += path->weight;
        tally->converging = MAX(tally->converging, end->weight);
    }
    if (!repeats(chooser, next))
        return;
    Edge *edge = key_table_get(edges, (Key){{site, next}}, sizeof *edge, NULL);
    edge->weight += path->weight;
    tally->heaviest = MAX(tally->heaviest, edge->weight);
    if (i >= chooser->charges[path->index].link + 2) {
        bool added;
        Key key = {{site, NULL, path->links[i - 2].site->location.function}};
        key_table_get(edges, key, sizeof(Edge), &added);
        tally->activities += added;
    }
}

/* Whether the site is only the way to something deeper. */
static bool is_way(const Chooser *chooser, const Site *site)
{
    const SiteWeights *tally = tally_of(chooser, site);
    if (tally->in_constructor > 0 && tally->in_destructor > 0 &&
        (tally->in_constructor + tally->in_destructor) * 2 >= tally->all - EPSILON)
        return false; /* it mostly makes an object and throws it away */
    if (tally->heaviest >= NEARLY_ALL * tally->all - EPSILON ||
        tally->converging * 3 >= tally->all * 2 - EPSILON)
        return true;
    /* Each import on a line is a site of its own, and a line of the imported module beats it. */
    if ((site->location.import ? tally->repeated : tally->imports) * 2 > tally->all)
        return true;
    if (tally->own * 2 >= tally->all)
        return false;
    if (tally->pauses.count >= EVERYWHERE * chooser->active_pauses)
        return true;
    bool large =
        tally->pauses.count * 2 > chooser->active_pauses || tally->all * 2 > chooser->total;
    return (large || tally->activities >= 2) && tally->repeated * 2 > tally->all;
}

static void judge_sites(Chooser *chooser)
{
    const GPtrArray *paths = chooser->paths->counted, *sites = chooser->paths->sites;
    for (unsigned p = 0; p < paths->len; p++)
        tally_path(chooser, paths->pdata[p]);
    g_autoptr(GHashTable) edges = key_table_new(g_free);
    for (unsigned p = 0; p < paths->len; p++)
        for (unsigned i = chooser->charges[p].link + 1; i < ((const Path *)paths->pdata[p])->length;
             i++)
            tally_edge(chooser, edges, paths->pdata[p], i);
    for (unsigned s = 0; s < sites->len; s++)
        chooser->tallies[s].is_way = is_way(chooser, sites->pdata[s]);
}

static void recur(Recurrence *pauses, const Observation *observation)
{
    pause_count_add(&pauses->all, observation->pause);
    if (!observation->echo)
        pause_count_add(&pauses->without_echoes, observation->pause);
}

static void tally_fresh(Chooser *chooser)
{
    const Paths *paths = chooser->paths;
    for (unsigned s = 0; s < paths->sites->len; s++) {
        SiteWeights *tally = &chooser->tallies[s];
        tally->fresh = tally->fresh_own = 0;
        tally->fresh_pauses = tally->fresh_own_pauses = (Recurrence){0};
    }
    for (unsigned p = 0; p < paths->counted->len; p++) {
        const Path *path = paths->counted->pdata[p];
        if (chooser->explained[path->index])
            continue;
        tally_of(chooser, chooser->charges[path->index].site)->fresh_own += path->weight;
        for (unsigned i = chooser->charges[path->index].link; i < path->length; i++)
            tally_of(chooser, site_at(chooser->charges, path, i))->fresh += path->weight;
    }
    FOR_EACH_OBSERVATION (observation, paths) {
        const Path *path = observation->path;
        if (chooser->explained[path->index])
            continue;
        recur(&tally_of(chooser, chooser->charges[path->index].site)->fresh_own_pauses,
              observation);
        for (unsigned i = chooser->charges[path->index].link; i < path->length; i++)
            recur(&tally_of(chooser, site_at(chooser->charges, path, i))->fresh_pauses,
                  observation);
    }
}

/* A site that is a way to others, or is mostly explained by them, stands for its own time only. */
static bool by_own_time(const SiteWeights *tally)
{
    return tally->is_way || tally->fresh * 2 < tally->all;
}

static double score(const Chooser *chooser, const SiteWeights *tally)
{
    Recurrence pauses = by_own_time(tally) ? tally->fresh_own_pauses : tally->fresh_pauses;
    if (tally->taken || pauses.all.count < chooser->min_pauses || pauses.without_echoes.count < 2)
        return 0;
    return by_own_time(tally) ? tally->fresh_own : tally->fresh;
}

/* Between equal scores: the line that holds more by itself, then the deeper one. */
static bool breaks_tie(const SiteWeights *tally, const SiteWeights *best)
{
    if (ABS(tally->fresh_own - best->fresh_own) > EPSILON)
        return tally->fresh_own > best->fresh_own;
    return tally->depth > best->depth;
}

static const Site *best_site(const Chooser *chooser)
{
    const Site *best = NULL;
    double best_score = 0;
    for (unsigned s = 0; s < chooser->paths->sites->len; s++) {
        const SiteWeights *tally = &chooser->tallies[s];
        double value = score(chooser, tally);
        if (value > best_score + EPSILON ||
            (best && value > best_score - EPSILON && breaks_tie(tally, tally_of(chooser, best)))) {
            best = chooser->paths->sites->pdata[s];
            best_score = value;
        }
    }
    return best;
}

static Choice take(Chooser *chooser, const Site *site)
{
    SiteWeights *tally = tally_of(chooser, site);
    Choice choice = {site, by_own_time(tally) && tally->own < tally->all - EPSILON,
                     chooser->charges};
    tally->taken = true;
    for (unsigned p = 0; p < chooser->paths->counted->len; p++) {
        const Path *path = chooser->paths->counted->pdata[p];
        chooser->explained[path->index] |= choice_position(&choice, path) >= 0;
    }
    return choice;
}

GArray *choices_make(const Paths *paths, const Charge *charges, unsigned most)
{
    GArray *choices = array_new(sizeof(Choice), NULL);
    g_autofree SiteWeights *tallies = g_new0(SiteWeights, paths->sites->len);
    PauseCount active = {0};
    FOR_EACH_OBSERVATION (observation, paths) {
        const Path *path = observation->path;
        pause_count_add(&active, observation->pause);
        for (unsigned i = charges[path->index].link; i < path->length; i++)
            pause_count_add(&tallies[site_at(charges, path, i)->index].pauses, observation->pause);
    }
    g_autofree bool *explained = g_new0(bool, paths->counted->len);
    Chooser chooser = {paths,       charges, explained, tallies, 0, MAX(2, active.count / 20),
                       active.count};
    judge_sites(&chooser);
    while (choices->len < most) {
        tally_fresh(&chooser);
        const Site *site = best_site(&chooser);
        if (!site)
            break;
        Choice choice = take(&chooser, site);
        /* An effect comes after the first cause. */
        bool follows_effects = !site->assists;
        for (unsigned i = 0; i < choices->len; i++)
            follows_effects &= g_array_index(choices, Choice, i).site->assists;
        g_array_insert_val(choices, follows_effects ? 0 : choices->len, choice);
    }
    return choices;
}

int choice_position(const Choice *choice, const Path *path)
{
    unsigned first = choice->charges[path->index].link;
    for (unsigned i = first; i < (choice->own_time ? first + 1 : path->length); i++)
        if (site_at(choice->charges, path, i) == choice->site)
            return i;
    return -1;
}
