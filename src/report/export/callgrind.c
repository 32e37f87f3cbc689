/* --format callgrind, for KCachegrind and callgrind_annotate. Those take a function's inclusive
 * cost from the calls to it, so every stack hangs from one root and recursive calls are left out.
 */
#include "report/formats.h"
#include "report/words/functions.h"

typedef struct {
    FILE *out;
    bool *named; /* for each Function: its number has been given its names */
} CallgrindWriter;

/* A name comes after a number, so that one which starts with "(1)" is not taken for one. */
static void put_function(CallgrindWriter *writer, const char *prefix, const Function *function)
{
    if (!function) {
        fputs("ob=???\nfl=???\nfn=all samples\n", writer->out);
        return;
    }
    g_autofree char *name = function_unique_name(function);
    const char *const keys[] = {"ob", "fl", "fn"};
    const char *const names[] = {function->location->module, function->location->file, name};
    bool named = writer->named[function->index];
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        fprintf(writer->out, "%s%s=(%u)%s%s\n", prefix, keys[i], function->index + 1,
                named ? "" : " ", named ? "" : (names[i] ?: "???"));
    writer->named[function->index] = true;
}

static void write_rows(CallgrindWriter *writer, const Branch *table)
{
    for (unsigned r = 0; r < table->children->len; r++) {
        const Branch *row = table->children->pdata[r];
        fputc('\n', writer->out);
        put_function(writer, "", row->function);
        if (row->callee) {
            put_function(writer, "c", row->callee);
            fprintf(writer->out, "calls=%u %d\n", row->tally.step.samples,
                    row->callee->location->function_line);
        }
        fprintf(writer->out, "%d %u\n", row->line, row->tally.step.samples);
    }
}

void callgrind_write(const Analysis *analysis, const ReportOptions *options G_GNUC_UNUSED,
                     FILE *out)
{
    g_autoptr(Profile) profile = profile_new(analysis);
    g_autoptr(Branch) lines = profile_lines(profile, true, NULL);
    g_autoptr(Branch) calls = profile_calls(profile, CALLS_ENTERING, NULL);
    g_autofree char *title = profile_title(profile);
    g_autofree bool *named = g_new0(bool, profile->functions->len + 1);
    fprintf(out,
            "# callgrind format\nversion: 1\ncreator: pausesample\ncmd: %s\n"
            "desc: Note: call counts are samples in the call, not real calls\n"
            "positions: line\nevents: Samples\nsummary: %u\n",
            title, profile->hits->len);
    CallgrindWriter writer = {out, named};
    write_rows(&writer, lines);
    write_rows(&writer, calls);
}
