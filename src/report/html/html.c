/* --format html. The page computes its views from the pauses; the findings are worded here. */
#include "html.h"
#include "report/formats.h"
#include "report/text/views.h"
#include "report/words/wording.h"

enum { FINDING_ROWS = 8, REMARK_LINES = 1000 };

static json_t *finding_json(HtmlTables *tables, const Analysis *analysis, unsigned index)
{
    const Finding *finding = &g_array_index(analysis->findings, Finding, index);
    json_t *pauses = json_array(), *chain = json_array();
    for (unsigned i = 0; i < finding->pauses->len; i++)
        json_array_append_new(pauses, json_integer(g_array_index(finding->pauses, unsigned, i)));
    for (unsigned i = 0; i < finding->chain->len; i++) {
        const Location *caller = g_array_index(finding->chain, Step, i).location;
        json_array_append_new(chain, json_integer(html_location(tables, finding->process, caller)));
    }
    Prose prose;
    Page *page = prose_begin(&prose);
    if (write_finding(page, analysis, index, FINDING_ROWS))
        write_late_legend(page);
    g_autofree char *activity = activity_label(&finding->hint);
    return json_pack("{s:i, s:o, s:o, s:s, s:s?, s:o}", "location",
                     html_location(tables, finding->process, finding->step.location), "pauses",
                     pauses, "chain", chain, "confidence", confidence_name(finding->confidence),
                     "activity", activity, "prose", prose_end(&prose));
}

static json_t *imports_json(HtmlTables *tables, const Analysis *analysis)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < analysis->imports->len; i++) {
        const Import *import = analysis->imports->pdata[i];
        g_autofree char *hint = activities_label(import->activities, false);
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
    Page *page = prose_begin(&measured);
    write_programs(page, analysis);
    write_counts(page, analysis, REMARK_LINES);
    write_progress(page, analysis, REMARK_LINES);
    write_uncounted(page, analysis, REMARK_LINES);
    return json_pack("{s:o, s:o, s:o, s:b, s:b}", "heading", prose_end(&heading), "deadlocks",
                     prose_end(&deadlocks), "measured", prose_end(&measured), "parallel",
                     analysis->parallel, "lacksLines",
                     analysis->samples.with_lines * 2 < analysis->samples.counted);
}

void html_write(const Analysis *analysis, const ReportOptions *options G_GNUC_UNUSED, FILE *out)
{
    g_autoptr(HtmlTables) tables = html_tables_new(analysis);
    json_t *findings = json_array();
    for (unsigned i = 0; i < analysis->findings->len; i++)
        json_array_append_new(findings, finding_json(tables, analysis, i));
    g_autoptr(GString) data = g_string_new(NULL);
    html_append_json(data, "{\"report\":",
                     json_pack("{s:o, s:o, s:o}", "remarks", remarks_json(analysis), "findings",
                               findings, "imports", imports_json(tables, analysis)));
    g_string_append(data, ",\"runs\":[");
    html_tables_append(tables, data);
    g_string_append(data, "]}");
    html_write_page(data->str, out);
}
