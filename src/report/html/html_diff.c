/* diff --format html. */
#include "html.h"
#include "report/formats.h"

static json_t *presence_json(const Diff *diff, HtmlTables *tables, const Presence *presence)
{
    g_autofree char *low = text_duration(presence->seconds.low);
    g_autofree char *high = text_duration(presence->seconds.high);
    g_autofree char *time = presence->seen ? g_strdup_printf("likely %s to %s", low, high)
                                           : g_strdup_printf("likely under %s", high);
    return json_pack("{s:i, s:[ii], s:i, s:i, s:s, s:s}", "location",
                     presence->location ? html_location(tables, NULL, presence->location) : 0,
                     "lines", presence->first_line, presence->last_line, "seen", presence->seen,
                     "of", presence->of, "source", presence->source ?: "", "time",
                     diff->timed ? time : "");
}

static json_t *changes_json(const Diff *diff, HtmlTables *before, HtmlTables *after)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < diff->changes->len; i++) {
        const Change *change = &g_array_index(diff->changes, Change, i);
        json_array_append_new(list, json_pack("{s:s, s:b, s:b, s:b, s:[oo]}", "verdict",
                                              verdict_name(change->verdict), "displaced",
                                              change->basis == BASIS_DISPLACED, "ownTime",
                                              change->own_time, "merged", change->merged, "sides",
                                              presence_json(diff, before, &change->side[BEFORE]),
                                              presence_json(diff, after, &change->side[AFTER])));
    }
    return list;
}

void diff_html_write(const Diff *diff, const ReportOptions *options G_GNUC_UNUSED, FILE *out)
{
    g_autoptr(HtmlTables) before = html_tables_new(diff->side[BEFORE]);
    g_autoptr(HtmlTables) after = html_tables_new(diff->side[AFTER]);
    Prose prose;
    const Page *page = prose_begin(&prose);
    diff_text_write(diff, &(ReportOptions){.width = page->width, .color = true}, page->out);
    g_autoptr(GString) data = g_string_new(NULL);
    html_append_json(data, "{\"diff\":",
                     json_pack("{s:o, s:o}", "prose", prose_end(&prose), "changes",
                               changes_json(diff, before, after)));
    g_string_append(data, ",\"runs\":[");
    html_tables_append(before, data);
    g_string_append_c(data, ',');
    html_tables_append(after, data);
    g_string_append(data, "]}");
    html_write_page(data->str, out);
}
