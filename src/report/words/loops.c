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

char *passes_label(Passes passes)
{
    if (!has_size(passes))
        return NULL;
    double unit = pow(10, floor(log10(passes.count)) - 1);
    g_autofree char *count =
        count_label(passes.at_least ? floor(passes.count / unit) * unit : passes.count);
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
