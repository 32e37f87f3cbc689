#include "nests.h"

/* A search that ends this early every time does not go through its input. */
enum { EARLY_PASS = 8 };

static void summary_free(gpointer summary)
{
    g_array_unref(((LoopSummary *)summary)->sizes);
    g_free(summary);
}

/* A compiler may make several loops of one in the source, so a line is the better key. */
static Key key_of(const Location *at, LoopKind kind, const Loop *loop)
{
    const void *which = loop->line ? GINT_TO_POINTER(-loop->line) : GSIZE_TO_POINTER(loop->id);
    return (Key){
        {at->function, at->file ?: at->module, which, loop->scan ?: GINT_TO_POINTER(kind)}};
}

static LoopSummary *summary_at(Nests *nests, const Location *at, LoopKind kind, const Loop *loop)
{
    Key key = key_of(at, kind, loop);
    bool added;
    LoopSummary *summary = key_table_get(nests->summaries, key, sizeof *summary, &added);
    if (added) {
        summary->facts = (LoopFacts){.location = *at, .kind = kind, .scan = loop->scan};
        summary->facts.location.line = loop->line;
        summary->sizes = array_new(sizeof(double), NULL);
    }
    summary->last_line = MAX(summary->last_line, loop->last_line);
    summary->endless |= loop->endless;
    return summary;
}

static void add_measurement(const Recording *recording, LoopSummary *summary, const Loop *loop)
{
    LoopFacts *facts = &summary->facts;
    for (unsigned i = 0; i < recording->rates->len; i++) {
        const Rate *rate = &g_array_index(recording->rates, Rate, i);
        if (rate->loop != loop->id || rate->location->module != facts->location.module)
            continue;
        if (!facts->location.language) /* a goroutine may have left the thread that was watched */
            facts->per_second = MAX(facts->per_second, rate->per_second);
        if (rate->passes > facts->passes.count)
            facts->passes = (Passes){rate->passes, rate->at_least};
    }
}

/* ---- The levels of one path ---- */

typedef struct {
    Nests *nests;
    const Path *path;
    GArray *levels;
    GHashTable *measured; /* a Key for each summary and loop id whose Rates were looked up */
} NestBuilder;

/* Of a loop that recursion repeats, the largest stands for all. */
static void add_level(GArray *levels, NestLevel level)
{
    for (unsigned i = 0; i < levels->len; i++) {
        NestLevel *known = &g_array_index(levels, NestLevel, i);
        if (known->summary != level.summary)
            continue;
        level.own |= known->own;
        if (level.seen && level.seen->size >= known->seen->size)
            *known = level;
        return;
    }
    g_array_append_val(levels, level);
}

static void add_loop(NestBuilder *builder, const Location *at, const Loop *loop, NestLevel level)
{
    if (!loop)
        return;
    add_loop(builder, at, loop->outer, level);
    LoopSummary *summary =
        summary_at(builder->nests, at, loop->scan ? LOOP_SCAN : LOOP_IN_CODE, loop);
    bool added;
    key_table_get(builder->measured, (Key){{summary, GSIZE_TO_POINTER(loop->id)}}, sizeof(Key),
                  &added);
    if (added && is_machine_code(at))
        add_measurement(builder->nests->paths->recording, summary, loop);
    summary->furthest_pass = MAX(summary->furthest_pass, loop->pass);
    if (loop->size && !loop->at_least)
        g_array_append_vals(summary->sizes, &(double){(double)loop->size}, 1);
    level.summary = summary;
    level.seen = loop;
    add_level(builder->levels, level);
}

static void add_without_code(NestBuilder *builder, const Link *link, LoopKind kind,
                             const char *scan, Passes passes)
{
    const Location *at = &link->site->location;
    Loop loop = {.line = scan ? at->line : at->function_line, .scan = scan};
    add_level(builder->levels, (NestLevel){summary_at(builder->nests, at, kind, &loop),
                                           .passes = passes, .link = link - builder->path->links});
}

static void add_frames(NestBuilder *builder)
{
    const Path *path = builder->path;
    unsigned caller = path->length - 1, recursion_ends = UINT_MAX;
    for (unsigned i = path->stack->depth; i-- > 0;) {
        const Frame *frame = path->stack->frames[i];
        const Link *link = path->link_of_frame[i] < 0 ? NULL : &path->links[path->link_of_frame[i]];
        if (link && link->calls > 1 && i < recursion_ends && i > link->position) {
            add_without_code(builder, link, LOOP_RECURSION, NULL, (Passes){link->calls, true});
            recursion_ends = link->position; /* the other functions of a cycle are part of it */
        }
        caller = link ? (unsigned)path->link_of_frame[i] : caller;
        /* The loops of strlen and malloc count blocks and bins, not the program's items. */
        if (!in_c_library(frame->location))
            add_loop(builder, link && link->position >= i ? &link->site->location : frame->location,
                     frame->loop, (NestLevel){.link = caller, .own = link && link->position >= i});
    }
}

static Nest nest_of(Nests *nests, const Path *path, GHashTable *measured)
{
    NestBuilder builder = {nests, path, array_new(sizeof(NestLevel), NULL), measured};
    if (path->link_of_frame) {
        add_frames(&builder);
        unsigned count = builder.levels->len;
        bool has_scan =
            count > 0 && g_array_index(builder.levels, NestLevel, count - 1).summary->facts.scan;
        if (!has_scan && path->scan)
            add_without_code(&builder, &path->links[0], LOOP_SCAN, path->scan, (Passes){0});
    }
    unsigned count = builder.levels->len;
    return (Nest){(NestLevel *)g_array_free(builder.levels, FALSE), count};
}

/* ---- Sizes ---- */

static int compare_doubles(gconstpointer a, gconstpointer b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(GArray *numbers)
{
    g_array_sort(numbers, compare_doubles);
    return g_array_index(numbers, double, numbers->len / 2);
}

static void settle_size(gpointer data, gpointer unused G_GNUC_UNUSED, gpointer none G_GNUC_UNUSED)
{
    LoopSummary *summary = data;
    Passes *passes = &summary->facts.passes;
    if (summary->sizes->len > 0 && (passes->count == 0 || passes->at_least))
        *passes = (Passes){median_of(summary->sizes), false};
    else if (passes->count == 0 || passes->at_least)
        *passes = (Passes){MAX(passes->count, (double)summary->furthest_pass), true};
}

/* What this very sample shows comes before what is usual. */
static Passes passes_of(const NestLevel *level)
{
    const Loop *loop = level->seen;
    const LoopSummary *summary = level->summary;
    if (!loop)
        return level->passes;
    if (loop->size >= LARGE_LOOP && loop->pass && summary->furthest_pass < EARLY_PASS)
        return (Passes){(double)summary->furthest_pass, true};
    if (loop->size && !loop->at_least)
        return (Passes){(double)loop->size, false};
    Passes usual = summary->facts.passes;
    double least = (double)MAX(loop->size, loop->pass);
    return least > 2 * usual.count ? (Passes){least, true} : usual;
}

Passes nests_passes(const Nests *nests, const Location *at, const Loop *loop)
{
    Key key = key_of(at, loop->scan ? LOOP_SCAN : LOOP_IN_CODE, loop);
    const LoopSummary *summary = g_hash_table_lookup(nests->summaries, &key);
    if (!summary)
        return (Passes){(double)MAX(loop->size, loop->pass), loop->at_least || !loop->size};
    return passes_of(&(NestLevel){summary, .seen = loop});
}

/* What repeats a job stands near the entry point, and what waits for events is a `while`. */
static bool goes_through_data(const Paths *paths, const Path *path, const NestLevel *level)
{
    enum { CALLS_FROM_ENTRY = 3 };
    const Location *head = &level->summary->facts.location;
    const char *line = recording_source(paths->recording, head->file, head->line);
    return level->size == LOOP_LARGE && level->own && !level->summary->endless &&
           level->link + CALLS_FROM_ENTRY < path->length && line &&
           g_str_has_prefix(line + strspn(line, " \t"), "for ");
}

static void size_levels(const Paths *paths, const Path *path, const Nest *nest)
{
    bool outermost = true;
    for (unsigned i = 0; i < nest->count; i++) {
        NestLevel *level = &nest->levels[i];
        level->passes = passes_of(level);
        level->size = level->passes.count >= LARGE_LOOP                    ? LOOP_LARGE
                      : level->passes.count == 0 || level->passes.at_least ? LOOP_OF_UNKNOWN_SIZE
                                                                           : LOOP_SMALL;
        level->outermost =
            outermost && level_is_code(level) && !goes_through_data(paths, path, level);
        outermost &= level->size == LOOP_SMALL;
    }
}

Nests *nests_new(const Paths *paths)
{
    Nests *nests = g_new(Nests, 1);
    *nests = (Nests){paths, key_table_new(summary_free), g_new(Nest, paths->counted->len)};
    g_autoptr(GHashTable) measured = key_table_new(g_free);
    for (unsigned p = 0; p < paths->counted->len; p++)
        nests->of_path[p] = nest_of(nests, paths->counted->pdata[p], measured);
    g_hash_table_foreach(nests->summaries, settle_size, NULL);
    for (unsigned p = 0; p < paths->counted->len; p++)
        size_levels(paths, paths->counted->pdata[p], &nests->of_path[p]);
    return nests;
}

void nests_free(Nests *nests)
{
    for (unsigned p = 0; p < nests->paths->counted->len; p++)
        g_free(nests->of_path[p].levels);
    g_free(nests->of_path);
    g_hash_table_unref(nests->summaries);
    g_free(nests);
}

const NestLevel *level_outer(const Nest *nest, const NestLevel *inner)
{
    const NestLevel *unsized = NULL;
    for (const NestLevel *level = inner; level != nest->levels;) {
        level--;
        if (level->outermost && (level->summary->endless || level->size != LOOP_LARGE))
            continue;
        /* The loops of a function that is only a few calls deep go through its children. */
        if (level->summary->facts.kind == LOOP_RECURSION && level->link == inner->link &&
            level->passes.count < DEEP_RECURSION)
            continue;
        if (level->size == LOOP_LARGE)
            return level;
        if (level->size == LOOP_OF_UNKNOWN_SIZE)
            unsized = unsized ?: level;
    }
    return unsized;
}
