#include "formats.h"

typedef struct {
    const char *name;
    const char *ending; /* of an output file that implies it */
    void (*write)(const Analysis *analysis, const ReportOptions *options, FILE *out);
} Format;

/* The first is the default, and the only one with views. */
static const Format FORMATS[] = {
    {"text", ".txt", views_write},
    {"json", ".json", json_write},
};

static const Format *find_format(const ReportOptions *options, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const Format *format = FORMATS; format < FORMATS + G_N_ELEMENTS(FORMATS); format++) {
        if (options->format ? g_str_equal(options->format, format->name)
                            : options->path && g_str_has_suffix(options->path, format->ending))
            return format;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", format->name);
    }
    if (!options->format)
        return FORMATS;
    g_autofree char *given = text_printable(options->format);
    fail_usage(error, "there is no format '%s'. Choose from: %s", given, names->str);
    return NULL;
}

bool report_check(const ReportOptions *options, unsigned pause_count, GError **error)
{
    const Format *format = find_format(options, error);
    if (!format || !views_check(options, pause_count, error))
        return false;
    if (options->view && format != FORMATS)
        return fail_usage(error, "--view is for text reports. Leave it out, or use --format text");
    return true;
}

bool report_write(const Analysis *analysis, const ReportOptions *options, FILE *out, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    /* A run that ended early may lack the pause that was asked for. That is not bad usage. */
    if (!report_check(options, analysis->recording->pauses->len, &refusal))
        return fail(error, "%s", refusal->message);
    find_format(options, NULL)->write(analysis, options, out);
    return true;
}
