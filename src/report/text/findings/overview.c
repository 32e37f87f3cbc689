/* The table at the top of the report: a line for each finding, with a strip of its pauses. */
#include "report/text/views.h"
#include "report/words/wording.h"

#include <string.h>

enum { MOST_CELLS = 30, NUMBER_COLUMNS = 3, CONFIDENCE_COLUMNS = 8, GAP = 2, LEAST_LABEL = 24 };
enum { LEAST_CELLS = 12, PROGRAMS_NAMED = 6 };

typedef struct {
    unsigned place_columns;
    unsigned count_at, count_columns;
    unsigned cells; /* of the strip */
} OverviewColumns;

typedef enum { IN_FULL, WITHOUT_FUNCTION, ACTIVITY_ALONE } Brevity;

/* A cell stands for one pause, or for several in a row when there are many. */
static char *strip_of(const Analysis *analysis, const Finding *finding, unsigned first,
                      unsigned cells)
{
    unsigned pauses = analysis->recording->pauses->len - first, next = 0;
    while (next < finding->pauses->len && g_array_index(finding->pauses, unsigned, next) < first)
        next++;
    char *strip = g_malloc0(cells + 1);
    for (unsigned cell = 0, p = first; cell < cells; cell++) {
        unsigned seen = 0, usable = 0;
        for (; p < first + (uint64_t)(cell + 1) * pauses / cells; p++) {
            bool hit =
                next < finding->pauses->len && g_array_index(finding->pauses, unsigned, next) == p;
            next += hit;
            seen += hit;
            usable += analysis_pause_is_usable(analysis, p);
        }
        strip[cell] = !usable ? '?' : !seen ? '.' : seen * 2 <= usable ? '+' : '#';
    }
    return strip;
}

void write_strip(Page *page, const Analysis *analysis, const Finding *finding, unsigned first,
                 unsigned cells)
{
    g_autofree char *whole = strip_of(analysis, finding, first, cells);
    for (const char *strip = whole; *strip;) {
        bool hit = strchr("#+", *strip);
        int run = hit ? strspn(strip, "#+") : strcspn(strip, "#+");
        page_put(page, hit ? HOT : FAINT, "%.*s", run, strip);
        strip += run;
    }
}

static void append_activity(GString *out, const Finding *finding, bool with_objects)
{
    g_autofree char *activity = activity_label(&finding->hint);
    g_autofree char *objects = objects_label(&finding->hint.calls, false);
    append_separator(out, " ");
    g_string_append(out, activity);
    if (*objects && with_objects)
        g_string_append_printf(out, " (%s)", objects);
    if (finding_holds_lock(finding) && finding->holders->len == 0)
        g_string_append(out,
                        finding_holds_gil(finding) ? " with the GIL held" : " with a lock held");
}

/* What the line is doing and the function that holds it, or else what it mostly calls. */
static char *describe(const Analysis *analysis, const Finding *finding, Brevity brevity)
{
    const Location *location = finding->step.location, *context = location->line ? location : NULL;
    for (unsigned i = 0; !context && i < finding->chain->len; i++)
        if (!g_array_index(finding->chain, Step, i).location->unnamed)
            context = g_array_index(finding->chain, Step, i).location;
    GString *out = g_string_new(NULL);
    if (analysis->processes->len > 1 && finding->process->name)
        g_string_printf(out, "[%s]", finding->process->name);
    if (location->clues && !finding->hint.activity) {
        append_separator(out, " ");
        g_string_append_printf(out, "(%s)", location->clues);
        return g_string_free(out, FALSE);
    }
    if (location->import && location->line) {
        append_separator(out, " ");
        return g_string_free(g_string_append(out, location->function), FALSE);
    }
    bool recurses =
        finding->merged.first && finding->inner_loop && finding->inner_loop->kind == LOOP_RECURSION;
    if (recurses) {
        append_separator(out, " ");
        g_string_append(out, "deep recursion");
    } else if (finding->hint.activity) {
        append_activity(out, finding, brevity != ACTIVITY_ALONE);
        context = brevity == IN_FULL ? context : NULL;
        g_string_append(out, context ? "," : "");
    } else if (finding_holds_gil(finding)) {
        append_separator(out, " ");
        g_string_append(out, context ? "holding the GIL," : "holding the GIL");
    }
    if (context && code_labels(context).top_level) {
        append_separator(out, " ");
        g_string_append(out, "at module level");
    } else if (context) {
        g_autofree char *function = short_function(context);
        append_separator(out, " ");
        g_string_append_printf(out, "%s %s", context == location ? "in" : "under", function);
    }
    if (finding->inner_is_below && finding->outer_loop && !finding->hint.activity)
        return g_string_free(
            g_string_append(out, out->len ? ", a loop in a loop" : "a loop in a loop"), FALSE);
    const Route *route = &g_array_index(finding->routes, Route, 0);
    const Location *callee = route->callee ? route->callee : route->library.location;
    if (!finding->hint.activity && callee && route->samples * 2 > finding->step.samples) {
        g_autofree char *function = short_function(callee);
        append_separator(out, ", ");
        if (route->loading)
            g_string_append_printf(out, "loading %s", base_name(route->loading));
        else if (callee->import)
            g_string_append(out, function);
        else if (callee->unnamed && route->calls.name)
            g_string_append_printf(out, "calling %s", route->calls.name);
        else
            g_string_append_printf(out, "calling %s", function);
    }
    return g_string_free(out, FALSE);
}

char *description_within(const Analysis *analysis, const Finding *finding, unsigned columns)
{
    for (Brevity brevity = IN_FULL;; brevity++) {
        char *label = describe(analysis, finding, brevity);
        if (brevity == ACTIVITY_ALONE || text_width(label) <= columns)
            return label;
        g_free(label);
    }
}

static OverviewColumns lay_out(const Page *page, const Analysis *analysis)
{
    OverviewColumns layout = {0};
    size_t label_columns = 0, activity_columns = 0;
    for (unsigned i = 0; i < analysis->findings->len; i++) {
        const Finding *finding = &g_array_index(analysis->findings, Finding, i);
        g_autofree char *place = short_place(finding->step.location);
        g_autofree char *label = describe(analysis, finding, IN_FULL);
        layout.place_columns = MAX(layout.place_columns, text_width(place));
        g_autofree char *brief = describe(analysis, finding, ACTIVITY_ALONE);
        activity_columns = MAX(activity_columns, finding->hint.activity ? text_width(brief) : 0);
        label_columns = MAX(label_columns, text_width(label));
    }
    g_autofree char *widest = g_strdup_printf("%u/%u", analysis->usable, analysis->usable);
    layout.count_columns = MAX(strlen(widest), strlen("pauses"));
    int room = (int)page->width - (int)layout.count_columns - CONFIDENCE_COLUMNS - 2 * GAP;
    layout.cells = CLAMP(room - LEAST_LABEL, 0, MOST_CELLS);
    layout.cells = MIN(layout.cells, analysis->recording->pauses->len);
    /* A strip that sums up pauses anyway gives way to the words. */
    if (layout.cells < analysis->recording->pauses->len && activity_columns > 0)
        layout.cells =
            MIN((int)layout.cells,
                MAX(room - (int)(NUMBER_COLUMNS + layout.place_columns + GAP + activity_columns),
                    LEAST_CELLS));
    unsigned wanted = NUMBER_COLUMNS + layout.place_columns + GAP + label_columns;
    layout.count_at =
        MIN(MAX(wanted, LEAST_LABEL), (unsigned)MAX(room - (int)layout.cells, 0)) + GAP;
    return layout;
}

static void write_titles(Page *page, const Analysis *analysis, const OverviewColumns *layout)
{
    if (layout->count_at > LEAST_LABEL) {
        page_move_to(page, NUMBER_COLUMNS);
        page_put(page, FAINT,
                 analysis->recording->event ? "Where they happen" : "Where the time goes");
    }
    page_move_to(page, layout->count_at);
    g_autoptr(GString) ruler = g_string_new(NULL);
    if (layout->cells == analysis->recording->pauses->len)
        for (unsigned p = 1; p <= layout->cells; p++)
            g_string_append_c(ruler, '0' + p % 10);
    else if (layout->cells > strlen("first last"))
        g_string_printf(ruler, "first%*s", (int)(layout->cells - strlen("first")), "last");
    page_put(page, FAINT, "%*s  %s", (int)layout->count_columns, "pauses", ruler->str);
    page_end_line(page);
}

static void write_row(Page *page, const Analysis *analysis, unsigned index,
                      const OverviewColumns *layout)
{
    const Finding *finding = &g_array_index(analysis->findings, Finding, index);
    g_autofree char *place = short_place(finding->step.location);
    g_autofree char *count = g_strdup_printf("%u/%u", finding->pauses->len, analysis->usable);
    unsigned width = page->width;
    page->width = layout->count_at - GAP;
    page_put(page, PLAIN, "%u. ", index + 1);
    page_put(page, PLACE, "%s", place);
    page_move_to(page, NUMBER_COLUMNS + layout->place_columns + GAP);
    g_autofree char *label = description_within(analysis, finding, page_room(page));
    page_put(page, PLAIN, "%s", label);
    page->width = width;
    page_move_to(page, layout->count_at);
    page_put(page, STRONG, "%*s  ", (int)layout->count_columns, count);
    write_strip(page, analysis, finding, 0, layout->cells);
    page_put(page, finding->confidence == CONFIDENCE_LEAD ? FAINT : PLAIN, "  %s",
             confidence_name(finding->confidence));
    page_end_line(page);
}

void write_programs(Page *page, const Analysis *analysis)
{
    const GArray *programs = analysis->programs;
    if (programs->len < 2 && (programs->len == 0 || analysis->processes->len < 2))
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(programs->len, PROGRAMS_NAMED); i++) {
        const Program *program = &g_array_index(programs, Program, i);
        append_separator(text, ", ");
        g_string_append_printf(text, "%s %u/%u",
                               program->process->name ? program->process->name : "?", program->seen,
                               analysis->usable);
        if (program->process_count > 1)
            g_string_append_printf(text, " (%u processes)", program->process_count);
    }
    if (programs->len > PROGRAMS_NAMED)
        g_string_append_printf(text, " and %u more", programs->len - PROGRAMS_NAMED);
    page_put(page, STRONG, "Programs at work, in pauses: ");
    page_flow(page, PLAIN, 3, "%s.", text->str);
    page_end_line(page);
}

void write_overview(Page *page, const Analysis *analysis)
{
    OverviewColumns layout = lay_out(page, analysis);
    write_titles(page, analysis, &layout);
    for (unsigned i = 0; i < analysis->findings->len; i++)
        write_row(page, analysis, i, &layout);
}
