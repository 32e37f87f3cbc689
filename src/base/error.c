#include "pausesample/base.h"

G_GNUC_PRINTF(3, 0)
static void set_error(GError **error, ErrorCode code, const char *format, va_list args)
{
    /* Messages quote file and process names, which may hold anything. */
    g_autofree char *raw = g_strdup_vprintf(format, args);
    g_autofree char *message = text_printable(raw);
    g_set_error_literal(error, PAUSESAMPLE_ERROR, code, message);
}

bool fail(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_error(error, ERROR_FAILED, format, args);
    va_end(args);
    return false;
}

bool fail_usage(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_error(error, ERROR_USAGE, format, args);
    va_end(args);
    return false;
}
