#include "formats.h"

typedef struct {
    const char *name;
    const char *endings; /* of an output file that implies it; the first row that fits wins */
    void (*write)(const Analysis *analysis, const ReportOptions *options, FILE *out);
    void (*write_diff)(const Diff *diff, const ReportOptions *options, FILE *out); /* or NULL */
    bool binary;
} Format;

/* The first is the default, and the only one with views. */
static const Format FORMATS[] = {
    {"text", ".txt", views_write, diff_text_write, false},
    {"speedscope", ".speedscope.json .speedscope", speedscope_write, NULL, false},
    {"json", ".json", json_write, diff_json_write, false},
    {"html", ".html .htm", html_write, diff_html_write, false},
    {"svg", ".svg", svg_write, NULL, false},
    {"dot", ".dot .gv", dot_write, NULL, false},
    {"folded", ".folded .collapsed", folded_write, NULL, false},
    {"pprof", ".pb.gz .pprof", pprof_write, NULL, true},
    {"callgrind", ".callgrind", callgrind_write, NULL, false},
};

static bool is_implied(const Format *format, const char *path)
{
    g_auto(GStrv) endings = g_strsplit(format->endings, " ", 0);
    for (char **ending = endings; path && *ending; ending++)
        if (g_str_has_suffix(path, *ending))
            return true;
    return false;
}

static const Format *find_format(const ReportOptions *options, bool of_diff, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const Format *format = FORMATS; format < FORMATS + G_N_ELEMENTS(FORMATS); format++) {
        if (of_diff && !format->write_diff)
            continue;
        if (options->format ? g_str_equal(options->format, format->name)
                            : is_implied(format, options->path))
            return format;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", format->name);
    }
    if (!options->format)
        return FORMATS;
    fail_usage(error, "%s no format '%s'. Choose from: %s", of_diff ? "a diff has" : "there is",
               options->format, names->str);
    return NULL;
}

bool report_check(const ReportOptions *options, unsigned pause_count, GError **error)
{
    const Format *format = find_format(options, false, error);
    if (!format || !views_check(options, pause_count, error))
        return false;
    if (options->view && format != FORMATS)
        return fail_usage(error, "--view is for text reports. Leave it out, or use --format text");
    if (format->binary && options->to_terminal)
        return fail_usage(error, "%s is a binary format, not for a terminal. Give -o FILE",
                          format->name);
    return true;
}

bool report_write(const Analysis *analysis, const ReportOptions *options, FILE *out, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    /* A run that ended early may lack the pause that was asked for. That is not bad usage. */
    if (!report_check(options, analysis->recording->pauses->len, &refusal))
        return fail(error, "%s", refusal->message);
    if (!views_check_function(analysis, options, error))
        return false;
    find_format(options, false, NULL)->write(analysis, options, out);
    return true;
}

bool diff_report_check(const ReportOptions *options, GError **error)
{
    return find_format(options, true, error);
}

void diff_report_write(const Diff *diff, const ReportOptions *options, FILE *out)
{
    find_format(options, true, NULL)->write_diff(diff, options, out);
}
