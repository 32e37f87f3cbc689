#include "formats.h"

bool report_check(const ReportOptions *options, unsigned pause_count, GError **error)
{
    (void)pause_count;
    if (options->format && !g_str_equal(options->format, "json"))
        return fail_usage(error, "there is no format \"%s\" yet. Use json", options->format);
    return true;
}

bool report_write(const Analysis *analysis, const ReportOptions *options, FILE *out, GError **error)
{
    if (!report_check(options, analysis->recording->pauses->len, error))
        return false;
    json_write(analysis, options, out);
    return true;
}
