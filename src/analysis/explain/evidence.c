/* What the pauses say about a chosen site: when, how sure, called by whom, and doing what. */
#include "analysis/paths/steps.h"
#include "visits.h"

/* A path through the chosen site. */
typedef struct {
    const Path *path;
    unsigned position;
} Passage;

static void add_to_step(Step *step, const Link *link, unsigned samples, unsigned echoes)
{
    step_add(step, link, samples);
    step_add_echoes(step, link->frame, echoes);
}

/* ---- Callers ---- */

static int compare_steps(gconstpointer a, gconstpointer b)
{
    return (int)((const Step *)b)->samples - (int)((const Step *)a)->samples;
}

/* The distinct callers `distance` frames outside the site. */
static GArray *callers_at(const GArray *passages, unsigned distance)
{
    GArray *callers = array_new(sizeof(Step), step_clear);
    g_autoptr(GHashTable) places = key_table_new(g_free);
    for (unsigned v = 0; v < passages->len; v++) {
        const Passage *passage = &g_array_index(passages, Passage, v);
        if (passage->position + distance >= passage->path->length)
            continue;
        const Link *link = &passage->path->links[passage->position + distance];
        add_to_step(array_element_for(callers, places, (Key){{link->site}}), link,
                    passage->path->samples, passage->path->echoes);
    }
    for (unsigned i = 0; i < callers->len; i++)
        step_discount_echoes(&g_array_index(callers, Step, i));
    g_array_sort(callers, compare_steps);
    return callers;
}

static void keep_passages_from(GArray *passages, unsigned distance, const Location *caller)
{
    unsigned kept = 0;
    for (unsigned v = 0; v < passages->len; v++) {
        Passage passage = g_array_index(passages, Passage, v);
        unsigned at = passage.position + distance;
        if (at < passage.path->length && &passage.path->links[at].site->location == caller)
            g_array_index(passages, Passage, kept++) = passage;
    }
    g_array_set_size(passages, kept);
}

/* Follows the callers outward for as long as one keeps 90% of the samples. */
static void trace_callers(Finding *finding, GArray *passages)
{
    for (unsigned distance = 1;; distance++) {
        GArray *callers = callers_at(passages, distance);
        Step *top = (Step *)callers->data;
        if (callers->len == 0 || top->samples < 0.9 * finding->step.samples) {
            finding->callers = callers;
            return;
        }
        keep_passages_from(passages, distance, top->location);
        g_array_append_val(finding->chain, *top);
        top->args = NULL;
        g_array_unref(callers);
    }
}

/* ---- Callees ---- */

static void clear_route(gpointer route)
{
    step_clear(&((Route *)route)->library);
}

static int compare_routes(gconstpointer a, gconstpointer b)
{
    return (int)((const Route *)b)->samples - (int)((const Route *)a)->samples;
}

static void add_route(GArray *routes, GHashTable *places, const Observation *observation,
                      int position)
{
    const Path *path = observation->path;
    const Location *callee = position ? &path->links[position - 1].site->location : NULL;
    int named = 0;
    while (named < position - 1 && path->links[named].site->location.unnamed)
        named++;
    const Location *inner = named < position - 1 ? &path->links[named].site->location : NULL;
    const Call *call = observation->sample->call;
    const char *loading = observation->sample->loading;
    const char *hint = loading ? loading : call ? call->name : NULL;
    Key key = {{callee ? callee->function : NULL, inner ? inner->function : NULL,
                path->library.site, hint}};
    Route *route = array_element_for(routes, places, key);
    route->callee = callee;
    route->inner = inner;
    route->call = call;
    call_summary_add(&route->calls, call);
    route->loading = loading;
    route->gap |= named < position - 2;
    route->samples++;
    if (path->library.site)
        add_to_step(&route->library, &path->library, 1, observation->echo);
}

/* ---- Counts ---- */

static void widen_merged(Finding *finding, int line)
{
    int own = finding->step.location->line;
    int first = finding->merged.first ? finding->merged.first : own;
    int last = MAX(finding->merged.last, own);
    finding->merged.first = MIN(first, line);
    finding->merged.last = MAX(last, line);
}

static void read_observations(Finding *finding, const Paths *paths, const Choice *choice,
                              GArray *visits)
{
    g_autoptr(GHashTable) places = key_table_new(g_free);
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    PauseCount pauses = {0}, on_line = {0};
    unsigned polling = 0;
    FOR_EACH_OBSERVATION (observation, paths) {
        int position = choice_position(choice, observation->path);
        if (position < 0)
            continue;
        const Site *site = observation->path->links[position].site;
        if (site == choice->site)
            pause_count_add(&on_line, observation->pause);
        else if (site->location.line)
            widen_merged(finding, site->location.line);
        if (observation->pause >= pauses.next)
            g_array_append_val(finding->pauses, observation->pause);
        pause_count_add(&pauses, observation->pause);
        g_hash_table_add(threads, (gpointer)observation->thread);
        g_hash_table_add(pids, GINT_TO_POINTER(observation->sample->process->pid));
        finding->waiting += observation->sample->state == THREAD_WAITING;
        polling += observation->role == ROLE_POLLING;
        g_array_append_vals(visits, &(Visit){observation, position}, 1);
        add_route(finding->routes, places, observation, position);
    }
    g_array_sort(finding->routes, compare_routes);
    for (unsigned i = 0; i < finding->routes->len; i++)
        step_discount_echoes(&g_array_index(finding->routes, Route, i).library);
    finding->merged.on_line = finding->merged.first ? on_line.count : 0;
    finding->thread_count = g_hash_table_size(threads);
    finding->process_count = g_hash_table_size(pids);
    finding->polling = polling * 2 > finding->step.samples;
    support_weigh(paths, finding, visits, threads);
}

static void drop_echoes(GArray *visits)
{
    unsigned kept = 0;
    for (unsigned v = 0; v < visits->len; v++)
        if (!g_array_index(visits, Visit, v).observation->echo)
            g_array_index(visits, Visit, kept++) = g_array_index(visits, Visit, v);
    g_array_set_size(visits, kept);
}

static Finding finding_new(const Paths *paths, const Choice *choice, GArray *visits)
{
    Finding finding = {
        .own_time = choice->own_time,
        .loops = array_new(sizeof(LoopFacts), NULL),
        .pauses = array_new(sizeof(unsigned), NULL),
        .chain = array_new(sizeof(Step), step_clear),
        .routes = array_new(sizeof(Route), clear_route),
        .holders = array_new(sizeof(Holder), NULL),
        .modules = array_new(sizeof(NameCount), NULL),
        .packages = array_new(sizeof(NameCount), NULL),
    };
    g_autoptr(GArray) passages = array_new(sizeof(Passage), NULL);
    for (unsigned p = 0; p < paths->counted->len; p++) {
        const Path *path = paths->counted->pdata[p];
        int position = choice_position(choice, path);
        if (position < 0)
            continue;
        Passage passage = {path, position};
        g_array_append_val(passages, passage);
        add_to_step(&finding.step, &path->links[position], path->samples, path->echoes);
        if (!finding.process)
            finding.process = path->process;
    }
    finding.step.location = &choice->site->location;
    step_discount_echoes(&finding.step);
    trace_callers(&finding, passages);
    read_observations(&finding, paths, choice, visits);
    return finding;
}

static void finding_clear(gpointer data)
{
    Finding *finding = data;
    step_clear(&finding->step);
    g_array_unref(finding->pauses);
    g_array_unref(finding->loops);
    g_clear_pointer(&finding->inside, g_array_unref);
    g_array_unref(finding->chain);
    g_array_unref(finding->callers);
    g_array_unref(finding->routes);
    g_array_unref(finding->holders);
    g_free(finding->hint.type);
    g_array_unref(finding->modules);
    g_array_unref(finding->packages);
}

GArray *findings_explain(const Nests *nests, const GArray *choices, const GArray *deadlocks)
{
    const Paths *paths = nests->paths;
    GArray *findings = array_new(sizeof(Finding), finding_clear);
    g_autoptr(GHashTable) hint_cache = key_table_new(g_free);
    for (unsigned c = 0; c < choices->len; c++) {
        g_autoptr(GArray) visits = array_new(sizeof(Visit), NULL);
        Finding finding = finding_new(paths, &g_array_index(choices, Choice, c), visits);
        modules_explain(&finding, visits);
        hints_explain(paths, deadlocks, hint_cache, &finding, visits);
        locks_explain(paths, &finding, visits);
        waiting_explain(deadlocks, &finding, visits);
        kernel_explain(paths, &finding, visits);
        garbage_explain(paths, &finding, visits);
        drop_echoes(visits);
        loops_explain(nests, &finding, visits);
        if (finding.holders->len == 0 &&
            !finding.tasks.awaiting) /* it is the holder's work that a cache would save */
            repeats_explain(paths, &finding, visits);
        g_array_append_val(findings, finding);
    }
    return findings;
}
