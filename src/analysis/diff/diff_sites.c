/* Finds a site again although its line has moved. A site gets a name that an edit elsewhere
 * leaves alone. If the other run's function has no such line, it is named by its function. */
#include "diff_sites.h"

#include <string.h>

enum { LINES_LOOKED_BACK = 40, LINES_SEARCHED = 400 };

/* Lines, counted from the start of their function. */
typedef struct {
    int first, last;
} LineSpan;

/* One function, as the two runs saw it. */
typedef struct {
    const Site *first[SIDES];
    bool unquoted; /* one of its lines has no source text */
    GArray *spans; /* of LineSpan, disjoint: the lines that either run made one finding of */
} DiffFunction;

typedef struct {
    const Analysis *const *analyses;
    GHashTable *functions;   /* name -> DiffFunction */
    GHashTable *seen[SIDES]; /* the names of the lines that each run saw -> Site */
    GHashTable *apart;       /* the names of those that are a finding by themselves */
    GHashTable *by_name;     /* name -> Pair */
    GPtrArray *pairs;
} Matcher;

static const Site *site_of(const Matcher *matcher, Side side, unsigned index)
{
    return matcher->analyses[side]->stages->paths->sites->pdata[index];
}

static const char *text_at(const Matcher *matcher, Side side, const char *file, int line)
{
    return recording_statement(matcher->analyses[side]->recording, file, line);
}

const char *diff_function_home(const Location *location)
{
    return location->file       ? telling_name(location)
           : location->function ? ""
                                : base_name(location->module ?: "");
}

static char *function_name(const Location *location)
{
    return g_strdup_printf("%s\n%s", location->function ?: "", diff_function_home(location));
}

static void diff_function_free(gpointer data)
{
    g_array_unref(((DiffFunction *)data)->spans);
    g_free(data);
}

static DiffFunction *function_of(Matcher *matcher, const Location *location)
{
    g_autofree char *name = function_name(location);
    DiffFunction *function = g_hash_table_lookup(matcher->functions, name);
    if (!function) {
        function = g_new0(DiffFunction, 1);
        function->spans = array_new(sizeof(LineSpan), NULL);
        g_hash_table_insert(matcher->functions, g_steal_pointer(&name), function);
    }
    return function;
}

static char *line_name(Matcher *matcher, Side side, const Location *at)
{
    g_autofree char *function = function_name(at);
    if (!at->line)
        return g_steal_pointer(&function);
    if (function_of(matcher, at)->unquoted)
        return g_strdup_printf("%s\n%d", function, at->line - at->function_line);
    const char *text = text_at(matcher, side, at->file, at->line);
    unsigned twins = 0; /* equal lines above it */
    for (int line = MAX(at->function_line, at->line - LINES_LOOKED_BACK);
         at->function_line && line < at->line; line++)
        twins += g_strcmp0(text, text_at(matcher, side, at->file, line)) == 0;
    return g_strdup_printf("%s\n%u\n%s", function, twins, text);
}

/* Whether the other run's function still has the line, although no pause saw it there. */
static bool survives(Matcher *matcher, Side side, const Site *site)
{
    const DiffFunction *function = function_of(matcher, &site->location);
    if (!function->first[!side])
        return true; /* nothing says otherwise */
    const Location *other = &function->first[!side]->location;
    const char *text = text_at(matcher, side, site->location.file, site->location.line);
    int start = other->function_line ?: other->line;
    for (int line = start; !function->unquoted && line < start + LINES_SEARCHED; line++) {
        const char *candidate = text_at(matcher, !side, other->file, line);
        if (!candidate || g_strcmp0(text, candidate) == 0)
            return candidate;
    }
    return false;
}

/* Both runs must agree on which lines count together, or chance alone would make a difference. */
static const LineSpan *span_of(Matcher *matcher, const char *name, const Site *site)
{
    const Site *earlier = g_hash_table_lookup(matcher->seen[BEFORE], name) ?: site;
    const Location *at = &earlier->location;
    const GArray *spans = function_of(matcher, at)->spans;
    for (unsigned i = 0; i < spans->len && !g_hash_table_contains(matcher->apart, name); i++) {
        const LineSpan *span = &g_array_index(spans, LineSpan, i);
        if (span->first <= at->line - at->function_line &&
            at->line - at->function_line <= span->last)
            return span;
    }
    return NULL;
}

static Pair *pair_of(Matcher *matcher, Side side, const Site *site)
{
    g_autofree char *name = line_name(matcher, side, &site->location);
    Match match = function_of(matcher, &site->location)->unquoted ? MATCH_OFFSET : MATCH_SOURCE;
    const LineSpan *span = span_of(matcher, name, site);
    if (span) {
        g_autofree char *function = function_name(&site->location);
        g_free(name);
        name = g_strdup_printf("%s\nfrom %d", function, span->first);
        match = MATCH_OFFSET;
    } else if (!site->location.line || !(g_hash_table_contains(matcher->seen[!side], name) ||
                                         survives(matcher, side, site))) {
        g_free(name);
        name = function_name(&site->location);
        match = MATCH_FUNCTION;
    }
    Pair *pair = g_hash_table_lookup(matcher->by_name, name);
    if (!pair) {
        pair = g_new0(Pair, 1);
        pair->match = match;
        pair->merged = span;
        pair->sites = g_hash_table_new(NULL, NULL);
        g_ptr_array_add(matcher->pairs, pair);
        g_hash_table_insert(matcher->by_name, g_steal_pointer(&name), pair);
    }
    g_hash_table_add(pair->sites, (Site *)site);
    if (!pair->busiest[side] || site->pauses.count > pair->busiest[side]->pauses.count)
        pair->busiest[side] = site;
    pair->first_line[side] = MIN(pair->first_line[side] ?: INT_MAX, site->location.line);
    pair->last_line[side] = MAX(pair->last_line[side], site->location.line);
    return pair;
}

static void survey_function(Matcher *matcher, Side side, const Site *site)
{
    const Location *at = &site->location;
    DiffFunction *function = function_of(matcher, at);
    function->first[side] = function->first[side] ?: site;
    function->unquoted |= !text_at(matcher, side, at->file, at->line);
}

static void survey_line(Matcher *matcher, Side side, const Site *site)
{
    g_hash_table_insert(matcher->seen[side], line_name(matcher, side, &site->location),
                        (gpointer)site);
}

static void add_span(GArray *spans, LineSpan span)
{
    for (unsigned i = spans->len; i-- > 0;) {
        LineSpan other = g_array_index(spans, LineSpan, i);
        if (other.first <= span.last && span.first <= other.last) {
            span = (LineSpan){MIN(span.first, other.first), MAX(span.last, other.last)};
            g_array_remove_index_fast(spans, i);
        }
    }
    g_array_append_val(spans, span);
}

static void survey_findings(Matcher *matcher, Side side)
{
    const GArray *findings = matcher->analyses[side]->findings;
    for (unsigned f = 0; f < findings->len; f++) {
        const Finding *finding = &g_array_index(findings, Finding, f);
        const Location *at = finding->step.location;
        if (finding->merged.first)
            add_span(function_of(matcher, at)->spans,
                     (LineSpan){finding->merged.first - at->function_line,
                                finding->merged.last - at->function_line});
        else
            g_hash_table_add(matcher->apart, line_name(matcher, side, at));
    }
}

static void survey(Matcher *matcher, void (*visit)(Matcher *, Side, const Site *))
{
    for (Side side = 0; side < SIDES; side++)
        for (unsigned i = 0; i < matcher->analyses[side]->stages->paths->sites->len; i++)
            if (site_of(matcher, side, i)->pauses.count > 0)
                visit(matcher, side, site_of(matcher, side, i));
}

static void add_evidence(DiffEvidence *evidence, Side side, unsigned pause, double twins)
{
    evidence->twins[side] = MAX(evidence->twins[side], twins);
    if (pause >= evidence->pauses[side].next)
        evidence->pattern = (evidence->pattern ^ evidence->pattern >> 29 ^ (pause * 2 + side + 1)) *
                            UINT64_C(0x9e3779b97f4a7c15);
    pause_count_add(&evidence->pauses[side], pause);
}

static void count_side(Matcher *matcher, Side side)
{
    const Analysis *analysis = matcher->analyses[side];
    const Paths *paths = analysis->stages->paths;
    g_autoptr(GHashTable) pairs = g_hash_table_new(NULL, NULL); /* a Site's Location -> Pair */
    FOR_EACH_OBSERVATION (observation, paths) {
        double twins = paths->stalls->of_thread[observation->thread->index].twins;
        for (unsigned i = 0; i < observation->path->length; i++) {
            Site *site = observation->path->links[i].site;
            Pair *pair = g_hash_table_lookup(pairs, &site->location);
            if (!pair) {
                pair = pair_of(matcher, side, site);
                g_hash_table_insert(pairs, &site->location, pair);
            }
            add_evidence(&pair->anywhere, side, observation->pause, twins);
            if (i == 0)
                add_evidence(&pair->innermost, side, observation->pause, twins);
        }
    }
    for (unsigned f = analysis->findings->len; f-- > 0;) {
        const Finding *finding = &g_array_index(analysis->findings, Finding, f);
        Pair *pair = g_hash_table_lookup(pairs, finding->step.location);
        if (pair)
            (finding->own_time ? &pair->innermost : &pair->anywhere)->finding[side] = finding;
    }
}

static GHashTable *names_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

static void pair_free(gpointer pair)
{
    g_hash_table_unref(((Pair *)pair)->sites);
    g_free(pair);
}

GPtrArray *diff_pairs(const Analysis *const analyses[SIDES])
{
    g_autoptr(GHashTable) functions = names_new(diff_function_free);
    g_autoptr(GHashTable) before = names_new(NULL);
    g_autoptr(GHashTable) after = names_new(NULL);
    g_autoptr(GHashTable) apart = names_new(NULL);
    g_autoptr(GHashTable) by_name = names_new(NULL);
    Matcher matcher = {analyses, functions, {before, after},
                       apart,    by_name,   g_ptr_array_new_with_free_func(pair_free)};
    survey(&matcher, survey_function);
    survey(&matcher, survey_line);
    survey_findings(&matcher, BEFORE);
    survey_findings(&matcher, AFTER);
    count_side(&matcher, BEFORE);
    count_side(&matcher, AFTER);
    return matcher.pairs;
}
