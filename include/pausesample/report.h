/* An Analysis as text or as a file for other tools. */
#pragma once

#include "pausesample/analysis.h"

typedef struct {
    const char *format; /* --format, or NULL to go by the ending of `path` */
    const char *path;   /* --output, or NULL */
    const char *view;   /* --view, or NULL */
    unsigned width;     /* terminal columns */
    bool color;
    bool to_terminal;
} ReportOptions;

/* Refuses an unknown format or view, and a pause beyond `pause_count`, as bad usage.
 * It is meant to be called before sampling. */
bool report_check(const ReportOptions *options, unsigned pause_count, GError **error);

/* Errors in writing are left in the stream. */
bool report_write(const Analysis *analysis, const ReportOptions *options, FILE *out,
                  GError **error);
