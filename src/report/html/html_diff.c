/* diff --format html. */
#include "html.h"
#include "report/formats.h"

typedef struct {
    const Diff *diff;
    const Change *change;
    Side side;
} ChangeSide;

static bool change_has(const Sample *sample, const void *context)
{
    const ChangeSide *of = context;
    return diff_change_has(of->diff, of->change, of->side, sample);
}

static json_t *presence_json(const Diff *diff, HtmlTables *tables, const Change *change, Side side)
{
    const Presence *presence = &change->side[side];
    g_autofree char *low = text_duration(presence->seconds.low);
    g_autofree char *high = text_duration(presence->seconds.high);
    g_autofree char *time = presence->seen ? g_strdup_printf("likely %s to %s", low, high)
                                           : g_strdup_printf("likely under %s", high);
    return json_pack("{s:i, s:o, s:i, s:i, s:s, s:s}", "location",
                     presence->location ? html_location(tables, NULL, presence->location) : 0,
                     "samples", html_samples(tables, change_has, &(ChangeSide){diff, change, side}),
                     "seen", presence->seen, "of", presence->of, "source", presence->source ?: "",
                     "time", diff->timed ? time : "");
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
                                              presence_json(diff, before, change, BEFORE),
                                              presence_json(diff, after, change, AFTER)));
    }
    return list;
}

void diff_html_write(const Diff *diff, const ReportOptions *options G_GNUC_UNUSED, FILE *out)
{
    g_autoptr(HtmlTables) before = html_tables_new(diff->side[BEFORE], true);
    g_autoptr(HtmlTables) after = html_tables_new(diff->side[AFTER], true);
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
