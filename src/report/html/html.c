/* --format html. The page computes its views from the pauses; the findings are worded here. */
#include "html.h"
#include "report/formats.h"
#include "report/text/views.h"
#include "report/words/debug_info.h"
#include "report/words/functions.h"
#include "report/words/wording.h"

enum { FINDING_ROWS = 1000, REMARK_LINES = 1000 };

static json_t *pauses_json(const Finding *finding)
{
    json_t *pauses = json_array();
    for (unsigned i = 0; i < finding->pauses->len; i++)
        json_array_append_new(pauses, json_integer(g_array_index(finding->pauses, unsigned, i)));
    return pauses;
}

typedef struct {
    const Analysis *analysis;
    unsigned index;
} NumberedFinding;

static bool finding_has(const Sample *sample, const void *context)
{
    const NumberedFinding *finding = context;
    return analysis_finding_has(finding->analysis, finding->index, sample);
}

static json_t *mention_json(HtmlTables *tables, const Finding *finding, const Location *location)
{
    g_autofree char *text = short_place(location);
    return json_pack("{s:s, s:i, s:o}", "text", text, "location",
                     html_location(tables, finding->process, location), "pauses",
                     pauses_json(finding));
}

/* The places that the finding's rows name, so that the page can make links of them. */
static void add_mentions(json_t *list, HtmlTables *tables, const Finding *finding)
{
    if (finding->inside) {
        const Finding *inside = finding_inside(finding);
        json_array_append_new(list, mention_json(tables, inside, inside->step.location));
        add_mentions(list, tables, inside);
    }
    const LoopFacts *loops[] = {finding->outer_loop, finding->inner_loop};
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++)
        if (loops[i])
            json_array_append_new(list, mention_json(tables, finding, &loops[i]->location));
}

static json_t *finding_json(HtmlTables *tables, const Analysis *analysis, unsigned index)
{
    const Finding *finding = &g_array_index(analysis->findings, Finding, index);
    json_t *mentions = json_array(), *chain = json_array();
    add_mentions(mentions, tables, finding);
    for (unsigned i = 0; i < finding->chain->len; i++) {
        const Location *caller = g_array_index(finding->chain, Step, i).location;
        json_array_append_new(chain, json_integer(html_location(tables, finding->process, caller)));
    }
    Prose prose;
    Page *page = prose_begin(&prose);
    if (write_finding(page, analysis, index, FINDING_ROWS))
        write_late_legend(page);
    g_autofree char *activity = activity_label(&finding->hint);
    return json_pack("{s:i, s:o, s:o, s:o, s:s, s:s?, s:o}", "location",
                     html_location(tables, finding->process, finding->step.location), "samples",
                     html_samples(tables, finding_has, &(NumberedFinding){analysis, index}),
                     "mentions", mentions, "chain", chain, "confidence",
                     confidence_name(finding->confidence), "activity", activity, "prose",
                     prose_end(&prose));
}

static json_t *loops_json(const Function *function)
{
    const GArray *loops = function->inclusive.step.loops;
    json_t *list = json_array();
    for (unsigned i = 0; loops && i < loops->len; i++) {
        const LoopSizes *sizes = &g_array_index(loops, LoopSizes, i);
        int first = sizes->loop->line;
        g_autofree char *label = sizes_label(sizes);
        if (first && !sizes->loop->scan)
            json_array_append_new(list, json_pack("{s:i, s:i, s:s, s:b}", "first", first, "last",
                                                  MAX(first, sizes->last_line), "label", label,
                                                  "large", sizes->large));
    }
    return list;
}

static json_t *line_marks_json(const Profile *profile, const Branch *lines,
                               const Function *function)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < lines->children->len; i++) {
        const Branch *line = lines->children->pdata[i];
        g_autofree char *marks = line->function == function && line->line
                                     ? line_marks(profile, function, line->line)
                                     : NULL;
        if (marks && *marks)
            json_array_append_new(list, json_pack("[is]", line->line, marks));
    }
    return list;
}

/* The functions that hold a loop or make measured calls. */
static json_t *marks_json(HtmlTables *tables, const Analysis *analysis)
{
    g_autoptr(Profile) profile = profile_new(analysis);
    g_autoptr(Branch) lines = profile_lines(profile, false, NULL);
    json_t *list = json_array();
    for (unsigned f = 0; f < profile->functions->len; f++) {
        const Function *function = profile->functions->pdata[f];
        g_autofree char *label = function_marks(profile, function, 0);
        if (*label || function->inclusive.step.loops)
            json_array_append_new(
                list, json_pack("{s:i, s:s, s:o, s:o}", "location",
                                html_location(tables, NULL, function->location), "label", label,
                                "loops", loops_json(function), "lines",
                                *label ? line_marks_json(profile, lines, function) : json_array()));
    }
    return list;
}

static json_t *imports_json(HtmlTables *tables, const Analysis *analysis)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < analysis->imports->len; i++) {
        const Import *import = analysis->imports->pdata[i];
        g_autofree char *hint = activities_label(import->activities, NULL);
        json_array_append_new(list,
                              json_pack("{s:i, s:s, s:s, s:i, s:i, s:s?}", "location",
                                        html_location(tables, NULL, import->location), "module",
                                        import->location->import, "importer",
                                        import->importer ? import->importer->location->import : "",
                                        "seen", import->seen, "self", import->self, "doing", hint));
    }
    return list;
}

static json_t *remarks_json(const Analysis *analysis)
{
    Prose heading, deadlocks, measured;
    write_heading(prose_begin(&heading), analysis, REMARK_LINES);
    write_deadlocks(prose_begin(&deadlocks), analysis, REMARK_LINES);
    g_autofree char *advice = debug_info_advice(analysis);
    Page *page = prose_begin(&measured);
    write_programs(page, analysis);
    write_counts(page, analysis, REMARK_LINES);
    write_progress(page, analysis, REMARK_LINES);
    write_uncounted(page, analysis, REMARK_LINES);
    return json_pack("{s:o, s:o, s:o, s:b, s:s?}", "heading", prose_end(&heading), "deadlocks",
                     prose_end(&deadlocks), "measured", prose_end(&measured), "parallel",
                     analysis->parallel, "debugInfo", advice);
}

void html_write(const Analysis *analysis, const ReportOptions *options G_GNUC_UNUSED, FILE *out)
{
    g_autoptr(HtmlTables) tables = html_tables_new(analysis, false);
    json_t *findings = json_array();
    for (unsigned i = 0; i < analysis->findings->len; i++)
        json_array_append_new(findings, finding_json(tables, analysis, i));
    g_autoptr(GString) data = g_string_new(NULL);
    html_append_json(data, "{\"report\":",
                     json_pack("{s:o, s:o, s:o, s:o}", "remarks", remarks_json(analysis),
                               "findings", findings, "imports", imports_json(tables, analysis),
                               "marks", marks_json(tables, analysis)));
    g_string_append(data, ",\"runs\":[");
    html_tables_append(tables, data);
    g_string_append(data, "]}");
    html_write_page(data->str, out);
}
