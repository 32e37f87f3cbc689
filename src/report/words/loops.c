/* Loops, their sizes and how often things run, in words. Sizes are estimates, so they are rounded.
 */
#include "wording.h"

#include <math.h>

double round_estimate(double count)
{
    double unit = count < 10 ? 1 : pow(10, floor(log10(count)) - 1);
    return round(count / unit) * unit;
}

char *count_label(double count)
{
    count = round_estimate(count);
    if (count >= 1e6)
        return count >= 1e9 ? g_strdup_printf("%g billion", count / 1e9)
                            : g_strdup_printf("%g million", count / 1e6);
    return count >= 1e3 ? g_strdup_printf("%.0f,%03.0f", floor(count / 1e3), fmod(count, 1e3))
                        : g_strdup_printf("%.0f", count);
}

/* Of a lower bound this small, nothing is worth saying. */
static bool has_size(Passes passes)
{
    return passes.count >= (passes.at_least ? 10 : 1);
}

/* A lower bound is rounded down. */
static char *passes_count(Passes passes)
{
    double unit = pow(10, floor(log10(passes.count)) - 1);
    return count_label(passes.at_least ? floor(passes.count / unit) * unit : passes.count);
}

char *passes_label(Passes passes)
{
    if (!has_size(passes))
        return NULL;
    g_autofree char *count = passes_count(passes);
    return g_strconcat(passes.at_least ? "at least " : "about ", count, NULL);
}

/* The function is left out where the title has named it. */
static char *loop_place(const LoopFacts *loop, const Finding *finding)
{
    const Location *at = &loop->location;
    return at->line && at->function == finding->step.location->function ? short_place(at)
                                                                        : line_label(at);
}

static void append_outer(GString *out, const LoopFacts *loop, const Finding *finding)
{
    g_autofree char *place = loop_place(loop, finding), *passes = passes_label(loop->passes);
    g_autofree char *function = short_function(&loop->location);
    if (loop->kind == LOOP_RECURSION)
        g_string_append_printf(out, "In each call of the recursive %s, it ", function);
    else if (passes)
        g_string_append_printf(out, "For each of %s items (%s), it ", passes, place);
    else
        g_string_append_printf(out, "On each pass of a loop (%s), it ", place);
}

static void append_inner(GString *out, const LoopFacts *loop, const Finding *finding)
{
    g_autofree char *place = loop_place(loop, finding), *passes = passes_label(loop->passes);
    g_autofree char *function = short_function(&loop->location);
    if (loop->kind == LOOP_RECURSION)
        g_string_append_printf(out, "recurses %s calls deep in %s.", passes, function);
    else if (loop->kind == LOOP_SCAN)
        g_string_append_printf(out, "scans %s%s (%s, %s).", passes ?: "its input",
                               passes ? " items" : "", loop->scan, place);
    else
        g_string_append_printf(out, "goes through %s items (%s).", passes ?: "its", place);
}

char *loops_label(const Finding *finding)
{
    const LoopFacts *inner = finding->inner_loop, *outer = finding->outer_loop;
    if (!inner || (!outer && inner->kind == LOOP_SCAN && !has_size(inner->passes)))
        return NULL;
    if (!outer && inner->kind == LOOP_IN_CODE && !finding->inner_is_below) {
        g_autofree char *place = loop_place(inner, finding), *passes = passes_label(inner->passes);
        return g_strdup_printf("It runs in a loop over %s items (%s).", passes ?: "its", place);
    }
    GString *out = g_string_new(outer ? NULL : "It ");
    if (outer)
        append_outer(out, outer, finding);
    append_inner(out, inner, finding);
    if (finding->grows)
        g_string_append(out, " The time grows faster than the input.");
    return g_string_free(out, FALSE);
}

char *often_label(const Finding *finding, double share)
{
    const LoopFacts *loop = finding->outer_loop ?: finding->inner_loop;
    double rate = finding->calls_per_second ?: loop ? loop->per_second : 0;
    if (rate < 1)
        return NULL;
    g_autofree char *count = count_label(rate);
    if (finding->calls_per_second == 0) {
        g_autofree char *place = short_place(&loop->location);
        return g_strdup_printf("The loop at %s goes round about %s times a second.", place, count);
    }
    if (share == 0)
        return g_strdup_printf("This line makes about %s calls a second.", count);
    double nanoseconds = share / rate * NS_PER_S, unit = pow(10, floor(log10(nanoseconds)));
    g_autofree char *each = nanoseconds < 950
                                ? g_strdup_printf("%g ns", round(nanoseconds / unit) * unit)
                                : text_duration(round(nanoseconds / unit) * unit / NS_PER_S);
    return g_strdup_printf("This line makes about %s calls a second, of roughly %s each.", count,
                           each);
}

char *loops_question(const Finding *finding)
{
    const LoopFacts *inner = finding->inner_loop;
    if (inner && inner->kind == LOOP_RECURSION && finding->merged.first)
        return g_strdup("Does it reach the same things again and again? Could it remember them?");
    if (!inner || !finding->outer_loop || !finding->inner_is_below)
        return NULL;
    return g_strdup("Must the inner loop start over each time? Could it run once, go on from where "
                    "it stopped, or give way to a lookup table?");
}

/* ---- Marks on frames, lines and functions ---- */

static void append_exact(GString *out, const char *before, uint64_t count)
{
    if (count < 1000) {
        g_string_append_printf(out, "%s%u", before, (unsigned)count);
        return;
    }
    append_exact(out, before, count / 1000);
    g_string_append_printf(out, ",%03u", (unsigned)(count % 1000));
}

char *position_label(const Loop *loop)
{
    GString *out = g_string_new(loop->scan ? "scan" : loop->endless ? "endless loop" : "loop");
    if (loop->scan)
        g_string_append_printf(out, " (%s)", loop->scan);
    else if (loop->line)
        g_string_append_printf(out, " at line %d", loop->line);
    if (loop->pass)
        append_exact(out, loop->scan ? ": item " : ": pass ", loop->pass);
    if (loop->size && !(loop->at_least && loop->size <= loop->pass)) {
        g_string_append(out, loop->pass ? " of " : ": ");
        append_exact(out, loop->at_least ? "at least " : "", loop->size);
        if (!loop->pass)
            g_string_append_printf(out, loop->scan ? " item%s" : " pass%s",
                                   loop->size == 1 ? ""
                                   : loop->scan    ? "s"
                                                   : "es");
    }
    return g_string_free(out, FALSE);
}

char *brief_count(Passes passes)
{
    g_autofree char *count = passes_count(passes);
    return g_strconcat(passes.at_least ? "" : "~", count, passes.at_least ? "+" : "", NULL);
}

char *sizes_label(const LoopSizes *sizes)
{
    const char *kind = sizes->loop->scan ? "scan" : "loop";
    if (!has_size(sizes->most))
        return g_strdup(kind);
    g_autofree char *most = passes_count(sizes->most), *fewest = count_label(sizes->fewest);
    if (sizes->fewest > 0 && !g_str_equal(fewest, most))
        return g_strdup_printf("%s of ~%s to %s%s", kind, fewest, most,
                               sizes->most.at_least ? "+" : "");
    g_autofree char *count = brief_count(sizes->most);
    return g_strdup_printf("%s of %s", kind, count);
}

void append_sizes(GString *out, const LoopSizes *sizes)
{
    g_autofree char *label = sizes_label(sizes);
    append_separator(out, ", ");
    g_string_append(out, label);
}

void append_large_loops(GString *out, const Step *step, int line)
{
    const LoopSizes *largest = NULL;
    for (unsigned i = 0; step->loops && i < step->loops->len; i++) {
        const LoopSizes *sizes = &g_array_index(step->loops, LoopSizes, i);
        if (!sizes->large)
            continue;
        if (sizes_hold_line(sizes, line))
            append_sizes(out, sizes);
        if (!line && (!largest || sizes->most.count > largest->most.count))
            largest = sizes;
    }
    if (largest)
        append_sizes(out, largest);
}

void append_marks(GString *out, const char *marks)
{
    if (*marks)
        g_string_append_printf(out, " [%s]", marks);
}
