/* One finding in full: the line, its worth, why it runs, what it does and with which values. */
#include "report/text/views.h"
#include "report/words/waiting.h"
#include "report/words/wording.h"

#include <math.h>

enum { INDENT = 3, CALLERS_WITH_ARGUMENTS = 3, MORE_COLUMNS = 12 };

/* Ranges beyond this share give speedups too large to mean much. */
static const double NEARLY_ALL = 0.9;

void start_row(Page *page, const char *title)
{
    page_move_to(page, INDENT);
    page_put(page, FAINT, "%s", title);
    page_move_to(page, ROW_TEXT_AT);
}

static void write_title(Page *page, const Analysis *analysis, const Finding *finding,
                        unsigned index)
{
    const Location *location = finding->step.location;
    g_autofree char *function = short_function(location);
    g_autoptr(GString) rest = g_string_new(NULL);
    g_string_printf(rest, " in %s",
                    location->line ? function : base_name(location->file ?: location->module));
    if (location->import && location->line)
        g_string_printf(rest, ", %s", function);
    else if (code_labels(location).top_level)
        g_string_assign(rest, " at module level");
    else if (!location->file && !location->module)
        g_string_truncate(rest, 0);
    if (location->unnamed && !location->line)
        g_string_assign(rest, ", a function with no name");
    if (finding->step.guessed)
        g_string_append(rest, " (a guessed frame)");
    if (analysis->processes->len > 1)
        g_string_append_printf(
            rest, ", process %s (pid %d%s)", finding->process->name ? finding->process->name : "?",
            finding->process->pid, finding->process_count > 1 ? " and others" : "");
    page_put(page, STRONG, "%u. ", index + 1);
    g_autofree char *place = short_place(location);
    g_autofree char *path = location->file && location->line
                                ? g_strdup_printf("%s:%d%s", location->file, location->line,
                                                  location->approximate ? " (approximate)" : "")
                                : NULL;
    bool fits = path && text_width(path) + text_width(rest->str) <= page_room(page);
    page_put(page, PLACE, "%s", fits ? path : place);
    page_put(page, STRONG, "%s", rest->str);
    page_end_line(page);
}

static void append_speedup(GString *out, Range share)
{
    double low = floor(10 / (1 - share.low)) / 10, high = ceil(10 / (1 - share.high)) / 10;
    if (share.high > NEARLY_ALL)
        g_string_append_printf(out, " Without it, at least %.1fx faster.", low);
    else if (low <= 1)
        g_string_append_printf(out, " Without it, up to %.1fx faster.", high);
    else
        g_string_append_printf(out, " Without it, %.1fx to %.1fx faster.", low, high);
}

/* Whether the program gains depends on what it waits for, which the pauses do not show. */
static void append_thread_share(GString *out, const Finding *finding)
{
    g_autofree char *share = share_label(finding->thread_share, "");
    if (finding_holds_lock(finding))
        g_string_append(out, " Shortening it also frees the threads that wait.");
    else if (finding->waiting * 2 <= finding->step.samples)
        g_string_append_printf(out, " Without it, %s %s less to do.",
                               finding->thread_count == 1 ? "that thread has" : "its threads have",
                               share);
}

static void write_cost(Page *page, const Analysis *analysis, const Finding *finding, unsigned rows)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *whole = shared_thing(analysis->recording);
    g_autofree char *share = share_label(finding->share, "about ");
    bool of_time = !analysis->recording->event;
    if (analysis->recording->weighted) {
        start_row(page, "Seen on");
        page_flow(page, PLAIN, rows + 1, "about %.0f%% of the weight.",
                  100.0 * finding->pauses->len / analysis->usable);
        return;
    }
    g_string_printf(text, "%u of %u pauses%s: %s of %s", finding->pauses->len, analysis->usable,
                    finding->own_time ? ", apart from its callees" : "", share, whole);
    if (finding_has_speedup(analysis, finding))
        append_speedup(g_string_append_c(text, '.'), finding->share);
    else if (!of_time || finding->tasks.awaiting)
        g_string_append_c(text, '.');
    else if (finding->thread_count == 1)
        g_string_append(text, ", in one thread.");
    else
        g_string_append_printf(text, ", in %.1f of %u threads at once.",
                               (double)finding->step.samples / finding->pauses->len,
                               analysis->working_threads);
    if (of_time && !finding_has_speedup(analysis, finding) && finding->holders->len == 0)
        append_thread_share(text, finding);
    if (finding->merged.first)
        g_string_append_printf(text, " That is lines %d-%d together; this one is on %u.",
                               finding->merged.first, finding->merged.last,
                               finding->merged.on_line);
    start_row(page, "Seen on");
    page_flow(page, PLAIN, rows + 1, "%s", text->str);
}

static bool is_same_line(const Location *a, const Location *b)
{
    return a->file == b->file && a->line == b->line;
}

/* The line that holds an import is also its caller. */
static bool only_repeats(const Location *caller, const Finding *finding)
{
    const Location *location = finding->step.location;
    return location->import && code_labels(caller).top_level && is_same_line(caller, location);
}

static void write_chain(Page *page, const Analysis *analysis, const Finding *finding, unsigned rows)
{
    unsigned first = 0;
    while (first < finding->chain->len &&
           only_repeats(g_array_index(finding->chain, Step, first).location, finding))
        first++;
    if (first == finding->chain->len)
        return;
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    for (unsigned i = finding->chain->len; i-- > first;)
        g_ptr_array_add(steps, &g_array_index(finding->chain, Step, i));
    start_row(page, "Called by");
    unsigned lines = MIN(rows, 2);
    /* Breaking a line wastes some of it. */
    g_autofree char *chain = chain_label(steps, page_room(page) * (lines + 1) / 2);
    page_flow(page, PLAIN, lines, "%s", chain);
    const Location *caller = g_array_index(finding->chain, Step, first).location;
    if (rows > 1 && !is_same_line(caller, finding->step.location))
        write_source(page, analysis->recording, caller, ROW_TEXT_AT - 2);
}

static void write_callers(Page *page, const Finding *finding, unsigned rows)
{
    const GArray *callers = finding->callers;
    if (callers->len == 0)
        return;
    start_row(page, finding->chain->len ? "Before it" : "Called by");
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < callers->len; i++) {
        const Step *caller = &g_array_index(callers, Step, i);
        g_autofree char *label = step_label(caller);
        g_autofree char *more = g_strdup_printf(", and %u more", callers->len - i);
        if (i > 0 && text_width(text->str) + text_width(label) + 2 * text_width(more) >
                         page_room(page) * (MIN(rows, 2) + 1) / 2) {
            g_string_append(text, more);
            break;
        }
        append_separator(text, ", ");
        g_string_append_printf(text, "%ux %s", caller->samples, label);
    }
    page_flow(page, PLAIN, MIN(rows, 2), "%s", text->str);
}

static void append_callee(GString *out, const Location *location)
{
    if (!location)
        return;
    g_autofree char *function = short_function(location);
    append_separator(out, " > ");
    g_string_append(out, function);
}

static char *route_label(const Route *route, bool *late)
{
    GString *out = g_string_new(NULL);
    append_callee(out, route->callee);
    if (route->gap)
        g_string_append(out, " > ...");
    append_callee(out, route->inner);
    append_callee(out, route->library.location);
    if (route->library.samples > 1)
        append_arguments(out, &route->library, ARGS_SAME | ARGS_ALIKE | ARGS_VARIED, late);
    if (route->loading) {
        append_separator(out, ", ");
        g_string_append_printf(out, "loading %s", base_name(route->loading));
        return g_string_free(out, FALSE);
    }
    if (route->call && g_str_equal(route->call->name, CALL_AWAIT)) {
        g_autofree char *objects = objects_label(&route->calls, true);
        g_string_append_printf(out, "%s%s%s", out->len ? "" : "a future", *objects ? ", on " : "",
                               objects);
        return g_string_free(out, FALSE);
    }
    if (out->len == 0)
        g_string_append(out, "its own code");
    if (route->calls.samples > 0) {
        g_autofree char *call = calls_label(&route->calls);
        g_string_append_printf(out, ", %s%s",
                               call_is_named(route->calls.name) ? "system call " : "", call);
    }
    return g_string_free(out, FALSE);
}

static void write_routes(Page *page, const Finding *finding, unsigned rows, bool *late)
{
    const GArray *routes = finding->routes;
    const Route *first = &g_array_index(routes, Route, 0);
    if (routes->len == 1 && !first->callee && !first->library.location && !first->calls.samples)
        return;
    unsigned shown = routes->len > rows ? MAX(rows - 1, 1) : routes->len;
    unsigned left = finding->step.samples;
    const char *title = finding->polling              ? "Sleeps in"
                        : finding->waiting * 2 > left ? "Waits in"
                                                      : "Busy in";
    for (unsigned i = 0; i < shown; i++) {
        const Route *route = &g_array_index(routes, Route, i);
        g_autofree char *label = route_label(route, late);
        start_row(page, i == 0 ? title : "");
        if (routes->len > 1)
            page_put(page, PLAIN, "%ux ", route->samples);
        page_flow(page, PLAIN, rows > 2 ? 2 : 1, "%s", label);
        left -= route->samples;
    }
    if (left > 0 && rows > 1) {
        start_row(page, "");
        page_flow(page, FAINT, 1, "%ux in %u other places", left, routes->len - shown);
    }
}

static void write_names(Page *page, const char *title, const GArray *names, unsigned rows)
{
    start_row(page, title);
    for (unsigned i = 0; i < names->len; i++) {
        const NameCount *entry = &g_array_index(names, NameCount, i);
        g_autofree char *text = g_strdup_printf("%ux %s%s", entry->samples, entry->name,
                                                i + 1 < names->len ? ", " : "");
        if (i > 0 && text_width(text) + (rows == 1 ? MORE_COLUMNS : 0) > page_room(page)) {
            if (--rows == 0) {
                page_put(page, FAINT, "and %u more", names->len - i);
                break;
            }
            page_end_line(page);
            start_row(page, "");
        }
        page_put(page, PLAIN, "%s", text);
    }
    page_end_line(page);
}

static void write_import(Page *page, const Finding *finding, unsigned rows)
{
    g_autofree char *hint = activities_label(finding->activities, finding->step.location);
    start_row(page, "Doing");
    page_flow(page, PLAIN, MIN(rows, 2), "%s", hint);
    if (finding->packages->len > 1)
        write_names(page, "Packages", finding->packages, 1);
    const char *top = g_array_index(finding->modules, NameCount, 0).name;
    if (finding->modules->len > 1 || top != finding->step.location->import)
        write_names(page, "Modules", finding->modules, MIN(rows, 2));
}

static void write_arguments(Page *page, const Finding *finding, ArgFilter filter, unsigned rows,
                            bool *late)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i <= finding->chain->len; i++) {
        const Step *step = i ? &g_array_index(finding->chain, Step, i - 1) : &finding->step;
        if (i > 0 && g_strcmp0(step->location->function, "main") == 0)
            break;
        /* Without debug info, the few calls that have values are all there is to go on. */
        if (i > CALLERS_WITH_ARGUMENTS && step->location->file)
            continue;
        g_autoptr(GString) arguments = g_string_new(NULL);
        append_arguments(arguments, step, filter | ARGS_STRUCTURES, late);
        if (arguments->len == 0)
            continue;
        g_autofree char *function = short_function(step->location);
        append_separator(text, ", ");
        g_string_append_printf(text, "%s%s", function, arguments->str);
    }
    if (text->len == 0)
        return;
    start_row(page, filter == ARGS_SAME    ? "Same args"
                    : filter == ARGS_ALIKE ? "Seen as"
                                           : "Varied");
    page_flow(page, PLAIN, MIN(rows, 2), "%s", text->str);
}

bool write_finding(Page *page, const Analysis *analysis, unsigned index, unsigned rows)
{
    const Finding *finding = &g_array_index(analysis->findings, Finding, index);
    bool late = false;
    write_title(page, analysis, finding, index);
    write_source(page, analysis->recording, finding->step.location, INDENT + 3);
    write_clues(page, finding, rows);
    write_cost(page, analysis, finding, rows);
    bool is_import = finding->step.location->import;
    if (is_import)
        write_import(page, finding, rows);
    write_loops(page, analysis, finding, rows);
    write_doing(page, finding, rows);
    if (!is_import || finding->waiting * 2 > finding->step.samples)
        write_routes(page, finding, rows, &late);
    write_locks(page, analysis, finding, rows);
    write_waits(page, analysis, finding, rows);
    write_chain(page, analysis, finding, rows);
    write_callers(page, finding, rows);
    write_arguments(page, finding, ARGS_SAME, rows, &late);
    write_arguments(page, finding, ARGS_ALIKE, rows, &late);
    write_arguments(page, finding, ARGS_VARIED, rows, &late);
    write_questions(page, finding, rows);
    return late;
}
