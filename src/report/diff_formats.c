#include "diff_formats.h"

typedef struct {
    const char *name;
    const char *ending; /* of an output file that implies it */
    void (*write)(const Diff *diff, const ReportOptions *options, FILE *out);
} DiffFormat;

/* The first is the default. */
static const DiffFormat FORMATS[] = {
    {"text", ".txt", diff_text_write},
    {"json", ".json", diff_json_write},
    {"html", ".html", diff_html_write},
};

static const DiffFormat *find_format(const ReportOptions *options)
{
    for (const DiffFormat *format = FORMATS; format < FORMATS + G_N_ELEMENTS(FORMATS); format++)
        if (options->format ? g_str_equal(options->format, format->name)
                            : options->path && g_str_has_suffix(options->path, format->ending))
            return format;
    return options->format ? NULL : FORMATS;
}

bool diff_report_check(const ReportOptions *options, GError **error)
{
    if (find_format(options))
        return true;
    g_autofree char *given = text_printable(options->format);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", FORMATS[i].name);
    return fail_usage(error, "a diff has no format '%s'. Choose from: %s", given, names->str);
}

void diff_report_write(const Diff *diff, const ReportOptions *options, FILE *out)
{
    find_format(options)->write(diff, options, out);
}
