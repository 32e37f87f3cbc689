/* Which sites to blame.
 *
 * Every line on a stack costs what the stack costs, so `main` ties with the bug. First each site
 * is judged: is it an activity, or only the way to deeper ones? Then activities are picked by
 * the weight of the samples that no earlier finding explains. */
#include "choose.h"

enum { MAX_FINDINGS = 5, LOOP_LINES = 3 };
static const double NEARLY_ALL = 0.75, EVERYWHERE = 0.9, EPSILON = 1e-9;

typedef struct {
    PauseCount all, without_echoes;
} Recurrence;

/* The weights of the paths through one site. */
typedef struct {
    double all;
    double own;      /* it is the user's innermost frame */
    double computes; /* and is in no call */
    double repeated; /* a deeper site repeats */
    double heaviest; /* through the commonest next site */
    double imports;  /* the next site is an import */
    double in_constructor, in_destructor;
    unsigned activities; /* repeated next sites that lead to different functions of the user's */
    unsigned depth;      /* the most of the user's frames that were outside it */
    GPtrArray *neighbours;
    bool is_way, taken;
    /* Of the paths that are not yet explained: */
    double fresh, fresh_own;
    Recurrence fresh_pauses, fresh_own_pauses;
} SiteWeights;

typedef struct {
    const Paths *paths;
    bool *explained;      /* by Path.index: an earlier choice covers it */
    SiteWeights *tallies; /* by Site.index */
    double total;
    unsigned min_pauses, active_pauses;
} Chooser;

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

static void tally_path(Chooser *chooser, const Path *path)
{
    bool deeper_repeats = false;
    for (unsigned i = 0; i < path->length; i++) {
        const Site *site = path->links[i].site;
        SiteWeights *tally = tally_of(chooser, site);
        tally->all += path->weight;
        tally->own += i == 0 ? path->weight : 0;
        tally->computes += i == 0 && path->computes ? path->weight : 0;
        tally->repeated += deeper_repeats ? path->weight : 0;
        tally->imports += i && path->links[i - 1].site->location.import ? path->weight : 0;
        tally->depth = MAX(tally->depth, path->length - i);
        tally_lifetime(tally, i ? &path->links[i - 1] : &path->library, path->weight);
        deeper_repeats |= site->pauses.count >= chooser->min_pauses;
    }
    chooser->total += path->weight;
}

static bool only_computes(const SiteWeights *tally)
{
    return tally->computes > 0 && tally->computes >= NEARLY_ALL * tally->all;
}

/* The pauses in a tight loop scatter over its lines. Together they are one activity. */
static void find_neighbours(Chooser *chooser, const Site *site)
{
    SiteWeights *tally = tally_of(chooser, site);
    if (!site->location.line || !only_computes(tally))
        return;
    for (int offset = -LOOP_LINES; offset <= LOOP_LINES; offset++) {
        Key key = site->key;
        key.part[3] = GINT_TO_POINTER((unsigned)site->location.line + offset);
        Site *other = g_hash_table_lookup(chooser->paths->site_table, &key);
        if (!other || other == site || !only_computes(tally_of(chooser, other)))
            continue;
        if (!tally->neighbours)
            tally->neighbours = g_ptr_array_new();
        g_ptr_array_add(tally->neighbours, other);
    }
}

typedef struct {
    Key key;
    double weight;
} Edge;

static double add_to_edge(GHashTable *edges, const Site *from, const Site *to, double weight)
{
    Edge *edge = key_table_get(edges, (Key){{from, to}}, sizeof *edge, NULL);
    return edge->weight += weight;
}

static void tally_edge(Chooser *chooser, GHashTable *edges, const Path *path, unsigned i)
{
    const Site *site = path->links[i].site, *next = path->links[i - 1].site;
    SiteWeights *tally = tally_of(chooser, site);
    if (next->pauses.count >= chooser->min_pauses) {
        double weight = add_to_edge(edges, site, next, path->weight);
        tally->heaviest = MAX(tally->heaviest, weight);
    }
    const GPtrArray *around = tally_of(chooser, next)->neighbours;
    for (unsigned n = 0; around && n < around->len; n++) {
        const Site *neighbour = around->pdata[n];
        if (neighbour->pauses.count < chooser->min_pauses)
            continue;
        double weight = add_to_edge(edges, site, neighbour, path->weight);
        tally->heaviest = MAX(tally->heaviest, weight);
    }
    if (i >= 2 && next->pauses.count >= chooser->min_pauses) {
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
    if (tally->in_constructor > 0 && tally->in_destructor > 0)
        return false; /* it makes an object and throws it away */
    if (tally->heaviest >= NEARLY_ALL * tally->all - EPSILON)
        return true;
    /* Each import on a line is a site of its own, and a line of the imported module beats it. */
    if ((site->location.import ? tally->repeated : tally->imports) * 2 > tally->all)
        return true;
    if (tally->own * 2 >= tally->all)
        return false;
    if (site->pauses.count >= EVERYWHERE * chooser->active_pauses)
        return true;
    bool large = site->pauses.count * 2 > chooser->active_pauses || tally->all * 2 > chooser->total;
    return (large || tally->activities >= 2) && tally->repeated * 2 > tally->all;
}

static void judge_sites(Chooser *chooser)
{
    const GPtrArray *paths = chooser->paths->counted, *sites = chooser->paths->sites;
    for (unsigned p = 0; p < paths->len; p++)
        tally_path(chooser, paths->pdata[p]);
    for (unsigned s = 0; s < sites->len; s++)
        find_neighbours(chooser, sites->pdata[s]);
    g_autoptr(GHashTable) edges = key_table_new(g_free);
    for (unsigned p = 0; p < paths->len; p++)
        for (unsigned i = 1; i < ((const Path *)paths->pdata[p])->length; i++)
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
        tally_of(chooser, path->links[0].site)->fresh_own += path->weight;
        for (unsigned i = 0; i < path->length; i++)
            tally_of(chooser, path->links[i].site)->fresh += path->weight;
    }
    FOR_EACH_OBSERVATION (observation, paths) {
        const Path *path = observation->path;
        if (chooser->explained[path->index])
            continue;
        recur(&tally_of(chooser, path->links[0].site)->fresh_own_pauses, observation);
        for (unsigned i = 0; i < path->length; i++)
            recur(&tally_of(chooser, path->links[i].site)->fresh_pauses, observation);
    }
}

/* A site that is a way to others, or is mostly explained by them, stands for its own time only. */
static bool by_own_time(const SiteWeights *tally)
{
    return tally->is_way || tally->fresh * 2 < tally->all;
}

static double weight_of(const SiteWeights *tally)
{
    return by_own_time(tally) ? tally->fresh_own : tally->fresh;
}

static double score(const Chooser *chooser, const SiteWeights *tally)
{
    Recurrence pauses = by_own_time(tally) ? tally->fresh_own_pauses : tally->fresh_pauses;
    if (tally->taken || pauses.all.count < chooser->min_pauses || pauses.without_echoes.count < 2)
        return 0;
    double sum = weight_of(tally);
    for (unsigned n = 0; tally->neighbours && n < tally->neighbours->len; n++) {
        const SiteWeights *other = tally_of(chooser, tally->neighbours->pdata[n]);
        if (weight_of(other) > weight_of(tally) + EPSILON)
            return weight_of(tally); /* the busiest line speaks for the loop */
        sum += other->fresh_own;
    }
    return sum;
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
                     tally->neighbours ? g_ptr_array_ref(tally->neighbours) : NULL};
    tally->taken = true;
    for (unsigned p = 0; p < chooser->paths->counted->len; p++) {
        const Path *path = chooser->paths->counted->pdata[p];
        chooser->explained[path->index] |=
            choice_position(&choice, path) >= 0 || choice_is_beside(&choice, path);
    }
    return choice;
}

static void clear_choice(gpointer choice)
{
    g_clear_pointer(&((Choice *)choice)->neighbours, g_ptr_array_unref);
}

GArray *choices_make(const Paths *paths)
{
    GArray *choices = array_new(sizeof(Choice), clear_choice);
    PauseCount active = {0};
    FOR_EACH_OBSERVATION (observation, paths)
        pause_count_add(&active, observation->pause);
    g_autofree SiteWeights *tallies = g_new0(SiteWeights, paths->sites->len);
    g_autofree bool *explained = g_new0(bool, paths->counted->len);
    Chooser chooser = {paths, explained, tallies, 0, MAX(2, active.count / 20), active.count};
    judge_sites(&chooser);
    while (choices->len < MAX_FINDINGS) {
        tally_fresh(&chooser);
        const Site *site = best_site(&chooser);
        if (!site)
            break;
        Choice choice = take(&chooser, site);
        g_array_append_val(choices, choice);
    }
    for (unsigned s = 0; s < paths->sites->len; s++)
        g_clear_pointer(&tallies[s].neighbours, g_ptr_array_unref);
    return choices;
}

int choice_position(const Choice *choice, const Path *path)
{
    for (unsigned i = 0; i < (choice->own_time ? 1 : path->length); i++)
        if (path->links[i].site == choice->site)
            return i;
    return -1;
}

bool choice_is_beside(const Choice *choice, const Path *path)
{
    return choice->neighbours && g_ptr_array_find(choice->neighbours, path->links[0].site, NULL);
}
