/* The pauses in one loop or function scatter over its lines and its small helpers. They are one
 * cause, for which the busiest line speaks. */
#include "charges.h"

enum { FEW_CALLEES = 4, ROUNDS = 3 };

/* A loop that may be large, or what is left of a function outside such loops. */
typedef struct {
    Key key;
    const NestLevel *loop;
    bool is_main;     /* the main loop or function, which all else passes through */
    double through;   /* the weight that is charged to it or below it */
    Ballot lines;     /* and to its own lines */
    double computing; /* of that, in no costly call */
    Ballot callees, callers, merged;
} Block;

typedef struct {
    Block *block;
    double weight, costly, in_calls, scans; /* of the paths that are charged to it */
    double kept;                            /* by an earlier rule */
} LineTally;

typedef struct {
    const Nests *nests;
    const Paths *paths;
    Charge *charges;
    GHashTable *blocks;
    LineTally *lines; /* by Site.index */
    double total;
} Spread;

static void block_free(gpointer data)
{
    Block *block = data;
    ballot_clear(&block->lines);
    ballot_clear(&block->callees);
    ballot_clear(&block->callers);
    ballot_clear(&block->merged);
    g_free(block);
}

static Block *block_of(const Spread *spread, const Site *site)
{
    return spread->lines[site->index].block;
}

static void assign_blocks(Spread *spread)
{
    const GPtrArray *sites = spread->paths->sites, *paths = spread->paths->counted;
    g_autofree const NestLevel **loops = g_new0(const NestLevel *, sites->len);
    for (unsigned p = 0; p < paths->len; p++) {
        const Nest *nest = &spread->nests->of_path[p];
        for (unsigned i = 0; i < nest->count; i++) {
            const NestLevel *level = &nest->levels[i];
            const NestLevel **known =
                &loops[((const Path *)paths->pdata[p])->links[level->link].site->index];
            if (level->own && level_is_code(level) && level->size != LOOP_SMALL &&
                (!*known ||
                 level->summary->facts.location.line >= (*known)->summary->facts.location.line))
                *known = level;
        }
    }
    for (unsigned s = 0; s < sites->len; s++) {
        Key key = ((const Site *)sites->pdata[s])->key;
        key.part[3] = loops[s] ? loops[s]->summary : NULL;
        Block *block = key_table_get(spread->blocks, key, sizeof *block, NULL);
        block->loop = loops[s];
        block->is_main |= loops[s] && loops[s]->outermost &&
                          (loops[s]->size != LOOP_LARGE || loops[s]->summary->endless);
        spread->lines[s] = (LineTally){.block = block};
    }
}

/* Whether a loop that may be large lies between the link and the thread's position. */
static bool has_loop_under(const Nest *nest, unsigned link, bool scans_only)
{
    for (unsigned i = 0; i < nest->count; i++)
        if (nest->levels[i].link <= link && nest->levels[i].size != LOOP_SMALL &&
            (!scans_only || nest->levels[i].summary->facts.scan))
            return true;
    return false;
}

static void tally_path(Spread *spread, const Path *path)
{
    const Charge *charge = &spread->charges[path->index];
    LineTally *line = &spread->lines[charge->site->index];
    bool at_leaf = charge->link == 0 && charge->kind == CHARGE_OPEN;
    line->weight += path->weight;
    line->kept += charge->kind == CHARGE_LINE ? path->weight : 0;
    line->costly += at_leaf && path->costly ? path->weight : 0;
    line->block->computing += at_leaf && path->costly ? 0 : path->weight;
    line->in_calls += at_leaf && path->in_system_call ? path->weight : 0;
    line->scans +=
        at_leaf && has_loop_under(&spread->nests->of_path[path->index], 0, true) ? path->weight : 0;
    ballot_add(&line->block->lines, charge->site, path->weight);
    if (charge->link + 1 < path->length)
        ballot_add(&line->block->callers, block_of(spread, path->links[charge->link + 1].site),
                   path->weight);
    for (unsigned i = charge->link; i < path->length; i++) {
        Block *block = block_of(spread, path->links[i].site);
        block->through += path->weight;
        block->is_main |= i + 1 == path->length && !block->loop;
        if (i > 0 || path->costly)
            ballot_add(&block->callees,
                       (i ? &path->links[i - 1] : &path->library)->site->location.function, 1);
    }
    spread->total += path->weight;
}

static void tally(Spread *spread)
{
    g_hash_table_remove_all(spread->blocks);
    spread->total = 0;
    assign_blocks(spread);
    for (unsigned p = 0; p < spread->paths->counted->len; p++)
        tally_path(spread, spread->paths->counted->pdata[p]);
}

static bool computes(const Block *block)
{
    return !block->is_main && block->computing * 3 >= block->through;
}

/* Whether the block does the work, rather than hand it out to many stages. */
static bool gathers(const Block *block)
{
    unsigned callees = ballot_size(&block->callees);
    bool is_large = block->loop && block->loop->size == LOOP_LARGE;
    return computes(block) ||
           (!block->is_main && callees <= FEW_CALLEES && (is_large || callees > 1));
}

static bool repeats_alone(const Spread *spread, const Site *site)
{
    return stats_confidence(site->pauses.count, spread->paths->threads->usable, 1) >
           CONFIDENCE_LEAD;
}

/* Whether the line is a cause of its own. */
static bool stands_apart(const Spread *spread, const Site *site)
{
    const LineTally *line = &spread->lines[site->index];
    const Block *block = line->block;
    /* Outside any loop, the main function's lines are the program's phases. */
    if (line->kept > 0 || site->location.import || line->in_calls * 2 > line->weight ||
        (block->is_main && !block->loop))
        return true;
    bool repeats = repeats_alone(spread, site);
    if (line->costly * 2 > line->weight)
        return repeats || line->weight * 2 >= block->lines.total || !computes(block);
    bool is_slow =
        line->scans * 2 > line->weight || (!block->loop && line->weight * 4 >= spread->total);
    return is_slow && repeats && block->lines.heaviest != site;
}

/* The link of the caller that a path's helper belongs to, or 0. */
static unsigned link_of_owner(const Spread *spread, const Path *path)
{
    const Charge *charge = &spread->charges[path->index];
    const Block *helper = block_of(spread, charge->site);
    if (charge->kind != CHARGE_OPEN || !charge->site->function_size ||
        stands_apart(spread, charge->site))
        return 0;
    /* In an interpreter, a line without a loop may still call a slow built-in. */
    if (charge->site->location.language && repeats_alone(spread, charge->site) &&
        spread->lines[charge->site->index].weight * 3 >= spread->total)
        return 0;
    for (unsigned i = charge->link + 1; i < path->length; i++) {
        const Block *block = block_of(spread, path->links[i].site);
        if (!sites_are_kin(spread->paths, path, i - 1, i) ||
            has_loop_under(&spread->nests->of_path[path->index], i - 1, false))
            return 0;
        if (gathers(block)) {
            double own = helper->lines.total;
            bool is_minor = function_is_short(charge->site) || own * 4 < block->through;
            bool is_shared = helper->callers.most * 3 < own * 2 && own * 4 >= spread->total;
            return is_minor && !is_shared ? i : 0;
        }
        if (!function_is_short(path->links[i].site))
            return 0;
    }
    return 0;
}

static bool absorb_helpers(Spread *spread)
{
    const GPtrArray *paths = spread->paths->counted;
    bool moved = false;
    for (unsigned p = 0; p < paths->len; p++) {
        unsigned link = link_of_owner(spread, paths->pdata[p]);
        if (link)
            charge_set(spread->charges, paths->pdata[p], link, CHARGE_OPEN);
        moved |= link > 0;
    }
    return moved;
}

static void merge_lines(Spread *spread)
{
    const GPtrArray *sites = spread->paths->sites;
    g_autofree bool *merges = g_new0(bool, sites->len);
    for (unsigned s = 0; s < sites->len; s++) {
        const LineTally *line = &spread->lines[s];
        merges[s] = line->weight > 0 && !stands_apart(spread, sites->pdata[s]);
        if (merges[s])
            ballot_add(&line->block->merged, sites->pdata[s], line->weight);
    }
    for (Charge *charge = spread->charges; charge < spread->charges + spread->paths->counted->len;
         charge++)
        if (merges[charge->site->index])
            charge->site = block_of(spread, charge->site)->merged.heaviest;
}

void charge_spread_time(const Nests *nests, Charge *charges)
{
    if (nests->paths->counted->len == 0)
        return;
    g_autoptr(GHashTable) blocks = key_table_new(block_free);
    g_autofree LineTally *lines = g_new(LineTally, nests->paths->sites->len);
    Spread spread = {nests, nests->paths, charges, blocks, lines, 0};
    tally(&spread);
    for (unsigned round = 0; round < ROUNDS && absorb_helpers(&spread); round++)
        tally(&spread);
    merge_lines(&spread);
}
