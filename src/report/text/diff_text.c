/* A diff for the terminal. */
#include "report/formats.h"
#include "report/words/cpu_wait.h"
#include "report/words/page.h"
#include "report/words/wording.h"
#include "views.h"

#include <string.h>

enum { DEFAULT_WIDTH = 100, WIDEST = 160, LABEL_COLUMNS = 9, MOST_LINES = 3, MOST_NOTES = 4 };

/* Two runs of one command easily differ by this factor. */
static const double NOISE = 1.1, LARGE = 2;

static void write_run(Page *page, const char *label, const Analysis *analysis)
{
    const Recording *recording = analysis->recording;
    const Process *first = analysis->processes->len ? analysis->processes->pdata[0] : NULL;
    g_autofree char *lasted =
        text_duration(recording->whole_command ? recording->command_seconds : recording->seconds);
    page_put(page, STRONG, "%s", label);
    page_move_to(page, LABEL_COLUMNS);
    g_autoptr(GString) text = g_string_new(first ? first->name : NULL);
    append_separator(text, ", ");
    g_string_append_printf(text, "%u pause%s", analysis->usable, plural(analysis->usable));
    if (recording->seconds > 0) /* dumps and cores have no times */
        g_string_append_printf(text, ", %s %s",
                               recording->whole_command ? "ran for" : "sampled for", lasted);
    page_flow(page, PLAIN, 2, "%s", text->str);
    write_cpu_wait(page, analysis, LABEL_COLUMNS, 0);
    for (unsigned i = 0; i < MIN(recording->notes->len, MOST_NOTES); i++) {
        page_move_to(page, LABEL_COLUMNS);
        page_flow(page, WARNING, 2, "%s", (const char *)recording->notes->pdata[i]);
    }
}

static unsigned count_verdicts(const Diff *diff, Verdict verdict)
{
    unsigned count = 0;
    for (unsigned i = 0; i < diff->changes->len; i++)
        count += g_array_index(diff->changes, Change, i).verdict == verdict;
    return count;
}

static void write_outcome(Page *page, const Diff *diff)
{
    bool changed = count_verdicts(diff, VERDICT_UNCLEAR) < diff->changes->len;
    double factor = diff->speedup > 1 || !diff->timed ? diff->speedup : 1 / diff->speedup;
    if (diff->timed && factor < NOISE)
        page_flow(page, STRONG, 2, "Measured: about the same time.");
    else if (diff->timed)
        page_flow(page, STRONG, 2, "Measured: %.*fx %s.%s",
                  factor<10, factor, diff->speedup> 1 ? "faster" : "slower",
                  changed || factor >= LARGE ? "" : " Runs vary, so repeat them to be sure.");
    if (diff->side[BEFORE]->recording->weighted || diff->side[AFTER]->recording->weighted)
        page_flow(page, STRONG, 2, "Weights cannot tell a change from chance.");
    else if (!changed)
        page_flow(page, STRONG, 2, "No change in any line that the pauses can tell from chance.");
    if (!diff->same_program && diff->changes->len > 0)
        page_flow(page, WARNING, 2, "No line was seen in both runs. Are they of the same program?");
}

static void write_site(Page *page, const Location *location)
{
    g_autofree char *place = short_place(location), *function = short_function(location);
    page_put(page, PLACE, "%s", place);
    put_clues(page, location);
    if (location->line && !code_labels(location).top_level)
        page_put(page, PLAIN, " %s%s", location->import ? "" : "in ", function);
}

/* What the line mostly did: in words, or else as a system call or a library's function. */
static void write_activity(Page *page, const Finding *finding)
{
    g_autofree char *words = finding ? activity_label(&finding->hint) : NULL;
    if (words) {
        page_put(page, PLAIN, ", %s", words);
        return;
    }
    const Route *route =
        finding && finding->routes->len ? &g_array_index(finding->routes, Route, 0) : NULL;
    if (!route || route->samples * 2 <= finding->step.samples)
        return;
    g_autofree char *label = route->call && route->call->name ? g_strdup(route->call->name)
                             : route->library.location ? short_function(route->library.location)
                                                       : NULL;
    if (label)
        page_put(page, PLAIN, ", %s", label);
}

static void write_quote(Page *page, const char *mark, const Presence *presence)
{
    if (!presence->source || !presence->location)
        return;
    page_move_to(page, LABEL_COLUMNS);
    page_put(page, FAINT, "%s%d | ", mark, presence->location->line);
    page_put(page, PLAIN, "%s", presence->source + strspn(presence->source, " "));
    page_end_line(page);
}

static char *time_words(const Presence *presence)
{
    g_autofree char *low = text_duration(presence->seconds.low);
    g_autofree char *high = text_duration(presence->seconds.high);
    return presence->seen ? g_strdup_printf("%s to %s", low, high)
                          : g_strdup_printf("under %s", high);
}

static void write_times(Page *page, const Diff *diff, const Change *change)
{
    g_autofree char *before = time_words(&change->side[BEFORE]);
    g_autofree char *after = time_words(&change->side[AFTER]);
    const char *why = change->basis != BASIS_DISPLACED ? ""
                      : diff->speedup > 1 ? " Its share grew, but the rest shrinking explains that."
                                          : " Its share fell, but the rest growing explains that.";
    page_move_to(page, LABEL_COLUMNS);
    page_flow(page, FAINT, MOST_LINES, "Likely %s before, %s after.%s", before, after, why);
}

static void write_change(Page *page, const Diff *diff, const Change *change, int digits)
{
    static const Style STYLES[] = {
        [VERDICT_UNCLEAR] = FAINT, [VERDICT_LESS] = STRONG, [VERDICT_MORE] = HOT};
    const Presence *before = &change->side[BEFORE], *after = &change->side[AFTER];
    bool edited = change->match == MATCH_FUNCTION && before->source && after->source;
    page_put(page, STYLES[change->verdict], "%s", verdict_name(change->verdict));
    page_move_to(page, LABEL_COLUMNS);
    page_put(page, PLAIN, "%*u/%u -> %*u/%u  ", digits, before->seen, before->of, digits,
             after->seen, after->of);
    write_site(page, change->location);
    write_activity(page, change->verdict == VERDICT_LESS ? before->finding
                                                         : after->finding ?: before->finding);
    if (before->location && before->location->line && !edited && !change->merged &&
        before->location->line != change->location->line)
        page_put(page, FAINT, " (was line %d)", before->location->line);
    if (change->merged)
        page_put(page, FAINT, " (with the lines around it)");
    if (change->own_time)
        page_put(page, FAINT, " (own time)");
    page_end_line(page);
    if (change->verdict == VERDICT_UNCLEAR && change->basis != BASIS_DISPLACED)
        return;
    if (edited || !after->source)
        write_quote(page, "was ", before);
    write_quote(page, edited ? "now " : "", after);
    if (diff->timed)
        write_times(page, diff, change);
}

static void write_next(Page *page, const Diff *diff)
{
    const Finding *next = diff->next;
    page_put(page, STRONG, "Next:");
    page_move_to(page, LABEL_COLUMNS);
    if (!next) {
        page_flow(page, PLAIN, 2, "nothing repeats in the later run. More %s find more.",
                  analysis_is_of_dumps(diff->side[AFTER]) ? "samples" : "pauses (-n)");
        return;
    }
    const Location *at = next->step.location;
    write_site(page, at);
    write_activity(page, next);
    page_put(page, PLAIN, ", on %u of %u pauses now (%s).", next->pauses->len,
             diff->side[AFTER]->usable, confidence_name(next->confidence));
    page_end_line(page);
    const char *source = recording_source(diff->side[AFTER]->recording, at->file, at->line);
    write_quote(page, "", &(Presence){.location = at, .source = source});
}

void diff_text_write(const Diff *diff, const ReportOptions *options, FILE *out)
{
    Page page = {.out = out,
                 .width = options->width ? MIN(options->width, WIDEST) : DEFAULT_WIDTH,
                 .color = options->color,
                 .max_lines = UNLIMITED};
    write_run(&page, "Before:", diff->side[BEFORE]);
    write_run(&page, "After:", diff->side[AFTER]);
    write_outcome(&page, diff);
    page_end_line(&page);
    int digits =
        snprintf(NULL, 0, "%u", MAX(diff->side[BEFORE]->usable, diff->side[AFTER]->usable));
    for (unsigned i = 0; i < diff->changes->len; i++)
        write_change(&page, diff, &g_array_index(diff->changes, Change, i), digits);
    if (diff->changes->len > 0)
        page_end_line(&page);
    write_next(&page, diff);
    if (!diff->timed)
        page_flow(&page, FAINT, MOST_LINES,
                  "These are shares: when one shrinks, the others grow. To compare times, record "
                  "both runs with `pausesample --save FILE -- COMMAND`.");
}
