/* The verdicts. */
#include "diff_sites.h"

#include <math.h>

/* The chance that two runs of one program show any change in a share. */
static const double FALSE_ALARMS = 0.01;
/* One run's time is noisy. It decides alone only past these factors: the command's, the site's. */
static const double DECISIVE_SPEEDUP = 3, DECISIVE_GAP = 2;

static double log_choose(double n, double k)
{
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

double diff_p_value(unsigned a, unsigned of_a, unsigned b, unsigned of_b)
{
    if ((uint64_t)a * of_b == (uint64_t)b * of_a)
        return 1;
    if ((uint64_t)a * of_b < (uint64_t)b * of_a)
        return diff_p_value(b, of_b, a, of_a);
    double term = exp(log_choose(of_a, a) + log_choose(of_b, b) - log_choose(of_a + of_b, a + b));
    double tail = 0;
    for (; term > tail * 1e-16; a++, b--) {
        tail += term;
        term *= (double)(of_a - a) / (a + 1) * b / (of_b - b + 1);
    }
    return MIN(2 * tail, 1);
}

/* The p-value if all of its pauses had fallen in one run. */
static double least_p_value(const Diff *diff, const DiffEvidence *evidence)
{
    unsigned seen = evidence->pauses[BEFORE].count + evidence->pauses[AFTER].count;
    double least = 1;
    for (Side side = 0; side < SIDES; side++) {
        unsigned of = diff->side[side]->usable, here = MIN(seen, of);
        least = fmin(least, diff_p_value(here, of, seen - here, diff->side[!side]->usable));
    }
    return least;
}

static int compare_doubles(gconstpointer left, gconstpointer right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Bonferroni's correction in Tarone's form: a site that could not pass the test whichever way its
 * pauses fell is no rival. Sites that were seen on just the same pauses are one. */
static unsigned count_tests(const Diff *diff, const GPtrArray *pairs)
{
    g_autoptr(GHashTable) patterns = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GArray) least = g_array_new(FALSE, FALSE, sizeof(double));
    for (unsigned i = 0; i < pairs->len * 2; i++) {
        Pair *pair = pairs->pdata[i / 2];
        DiffEvidence *evidence = i % 2 ? &pair->innermost : &pair->anywhere;
        if (g_hash_table_add(patterns, &evidence->pattern))
            g_array_append_vals(least, &(double){least_p_value(diff, evidence)}, 1);
    }
    g_array_sort(least, compare_doubles);
    unsigned tests = 1;
    while (tests < least->len && g_array_index(least, double, tests) <= FALSE_ALARMS / tests)
        tests++;
    return tests;
}

static double share_of(const Presence *presence)
{
    return (double)presence->seen / MAX(presence->of, 1);
}

static bool took_longer(const Change *change, Side side, double factor)
{
    return change->side[side].seen > 0 &&
           change->side[side].seconds.low > factor * change->side[!side].seconds.high;
}

/* Shares add up to one, so when one part shrinks all others grow. Time does not. */
static void weigh_times(const Diff *diff, Change *change)
{
    for (Side side = 0; side < SIDES; side++) {
        Presence *presence = &change->side[side];
        Range share = stats_share(presence->worth.seen, presence->worth.of);
        double seconds = diff->side[side]->recording->command_seconds;
        presence->seconds = (Range){share.low * seconds, share.high * seconds};
    }
    Side slower = diff->speedup > 1 ? BEFORE : AFTER;
    Verdict trend = slower == BEFORE ? VERDICT_LESS : VERDICT_MORE;
    if (change->verdict == trend)
        return;
    if (fmax(diff->speedup, 1 / diff->speedup) >= DECISIVE_SPEEDUP &&
        took_longer(change, slower, DECISIVE_GAP)) {
        change->verdict = trend;
        change->basis = BASIS_TIME;
    } else if (change->verdict != VERDICT_UNCLEAR && !took_longer(change, !slower, 1)) {
        change->verdict = VERDICT_UNCLEAR;
        change->basis = BASIS_DISPLACED;
    }
}

static Change judge(const Diff *diff, const Pair *pair, const DiffEvidence *evidence)
{
    Change change = {.match = pair->match,
                     .merged = pair->merged,
                     .pair = pair,
                     .innermost = evidence == &pair->innermost};
    for (Side side = 0; side < SIDES; side++) {
        const Location *at = pair->busiest[side] ? &pair->busiest[side]->location : NULL;
        const Analysis *analysis = diff->side[side];
        double inflation =
            fmax(analysis_inflation(analysis),
                 stalls_inflation(analysis->stages->stalls, evidence->twins[side], 0));
        change.side[side] = (Presence){
            .location = at,
            .source = at ? recording_source(analysis->recording, at->file, at->line) : NULL,
            .first_line = pair->first_line[side],
            .last_line = pair->last_line[side],
            .finding = pair->anywhere.finding[side] ?: pair->innermost.finding[side],
            .seen = evidence->pauses[side].count,
            .of = analysis->usable,
            .worth = stats_deflate(evidence->pauses[side].count, analysis->usable, inflation),
        };
        change.location = at ?: change.location;
    }
    const Presence *before = &change.side[BEFORE], *after = &change.side[AFTER];
    change.own_time = evidence->pattern != pair->anywhere.pattern;
    /* Rounding to whole observations must not make a difference out of none. */
    change.p_value = fmax(
        diff_p_value(before->seen, before->of, after->seen, after->of),
        diff_p_value(before->worth.seen, before->worth.of, after->worth.seen, after->worth.of));
    if (change.p_value <= FALSE_ALARMS / diff->tests)
        change.verdict = share_of(after) < share_of(before) ? VERDICT_LESS : VERDICT_MORE;
    return change;
}

static bool has_finding(const DiffEvidence *evidence)
{
    return evidence->finding[BEFORE] || evidence->finding[AFTER];
}

/* Listed are the findings of both runs, and other lines whose own share changed. Their callers
 * changed with them, and would only repeat the news. */
static void add_change(Diff *diff, const Pair *pair)
{
    bool whole = has_finding(&pair->anywhere);
    Change change = judge(diff, pair, whole ? &pair->anywhere : &pair->innermost);
    if (!whole && !has_finding(&pair->innermost) && change.verdict == VERDICT_UNCLEAR)
        return;
    if (diff->timed)
        weigh_times(diff, &change);
    g_array_append_val(diff->changes, change);
}

static double size_of(const Change *change, const Diff *diff)
{
    double scale = diff->timed && change->verdict != VERDICT_UNCLEAR ? diff->speedup : 1;
    double before = share_of(&change->side[BEFORE]) * scale, after = share_of(&change->side[AFTER]);
    return change->verdict == VERDICT_UNCLEAR ? fmax(before, after) : fabs(before - after);
}

static int compare_changes(gconstpointer left, gconstpointer right, gpointer diff)
{
    const Change *a = left, *b = right;
    return (a->verdict == VERDICT_UNCLEAR) - (b->verdict == VERDICT_UNCLEAR)
               ?: compare_doubles(&(double){size_of(b, diff)}, &(double){size_of(a, diff)});
}

static bool is_timed(const Recording *recording)
{
    return recording->whole_command && recording->command_seconds > 0;
}

Diff *diff_new(const Analysis *before, const Analysis *after)
{
    Diff *diff = g_new(Diff, 1);
    *diff = (Diff){
        .side = {before, after},
        .changes = g_array_new(FALSE, FALSE, sizeof(Change)),
        .timed = is_timed(before->recording) && is_timed(after->recording),
        .next = after->findings->len ? &g_array_index(after->findings, Finding, 0) : NULL,
    };
    if (diff->timed)
        diff->speedup = before->recording->command_seconds / after->recording->command_seconds;
    const GPtrArray *pairs = diff->pairs = diff_pairs(diff->side);
    diff->tests = count_tests(diff, pairs);
    for (unsigned i = 0; i < pairs->len; i++) {
        const Pair *pair = pairs->pdata[i];
        diff->same_program |= pair->busiest[BEFORE] && pair->busiest[AFTER];
        add_change(diff, pair);
    }
    g_array_sort_with_data(diff->changes, compare_changes, diff);
    return diff;
}

void diff_free(Diff *diff)
{
    g_array_unref(diff->changes);
    g_ptr_array_unref(diff->pairs);
    g_free(diff);
}

bool diff_change_has(const Diff *diff, const Change *change, Side side, const Sample *sample)
{
    const Path *path = path_of(diff->side[side]->stages->paths, sample);
    for (unsigned i = 0; path && i < (change->innermost ? 1 : path->length); i++)
        if (g_hash_table_contains(change->pair->sites, path->links[i].site))
            return true;
    return false;
}

const char *verdict_name(Verdict verdict)
{
    static const char *const NAMES[] = {"unclear", "less", "more"};
    return NAMES[verdict];
}
