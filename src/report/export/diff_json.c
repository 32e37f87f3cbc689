/* diff --format json. */
#include "report/formats.h"
#include "report/words/cpu_wait.h"

#include <jansson.h>

static json_t *line_json(const Location *location)
{
    return location && location->line ? json_integer(location->line) : NULL;
}

static json_t *presence_json(const Diff *diff, const Presence *presence)
{
    Range range = presence->seconds;
    json_t *seconds =
        diff->timed ? json_pack("{s:f, s:f}", "low", range.low, "high", range.high) : NULL;
    return json_pack("{s:i, s:i, s:o?, s:s?, s:o?}", "seen", presence->seen, "of", presence->of,
                     "line", line_json(presence->location), "source", presence->source, "seconds",
                     seconds);
}

static json_t *change_json(const Diff *diff, const Change *change)
{
    static const char *const MATCHES[] = {"source", "offset", "function"};
    static const char *const BASES[] = {"share", "time", "displaced"};
    return json_pack("{s:s?, s:s?, s:o, s:o, s:s, s:s, s:f, s:s, s:b, s:b}", "function",
                     change->location->function, "file", change->location->file, "before",
                     presence_json(diff, &change->side[BEFORE]), "after",
                     presence_json(diff, &change->side[AFTER]), "verdict",
                     verdict_name(change->verdict), "basis", BASES[change->basis], "p_value",
                     change->p_value, "matched_by", MATCHES[change->match], "own_time",
                     change->own_time, "merged", change->merged);
}

static json_t *run_json(const Analysis *analysis)
{
    const Recording *recording = analysis->recording;
    json_t *notes = json_array();
    for (unsigned i = 0; i < recording->notes->len; i++)
        json_array_append_new(notes, json_string(recording->notes->pdata[i]));
    return json_pack("{s:i, s:o?, s:o, s:o}", "pauses", analysis->usable, "command_seconds",
                     recording->whole_command ? json_real(recording->command_seconds) : NULL,
                     "notes", notes, "cpu_wait", cpu_wait_json(analysis));
}

static json_t *next_json(const Diff *diff)
{
    if (!diff->next)
        return NULL;
    const Location *at = diff->next->step.location;
    return json_pack("{s:s?, s:s?, s:o?, s:i, s:i, s:s}", "function", at->function, "file",
                     at->file, "line", line_json(at), "seen", diff->next->pauses->len, "of",
                     diff->side[AFTER]->usable, "confidence",
                     confidence_name(diff->next->confidence));
}

void diff_json_write(const Diff *diff, const ReportOptions *options G_GNUC_UNUSED, FILE *out)
{
    json_t *changes = json_array();
    for (unsigned i = 0; i < diff->changes->len; i++)
        json_array_append_new(changes, change_json(diff, &g_array_index(diff->changes, Change, i)));
    json_auto_t *whole =
        json_pack("{s:i, s:o, s:o, s:o?, s:i, s:o, s:o?}", "version", 1, "before",
                  run_json(diff->side[BEFORE]), "after", run_json(diff->side[AFTER]), "speedup",
                  diff->timed ? json_real(diff->speedup) : NULL, "tests", diff->tests, "changes",
                  changes, "next", next_json(diff));
    json_dumpf(whole, out, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
    fputc('\n', out);
}
