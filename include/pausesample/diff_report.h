/* A Diff as text, JSON or HTML. */
#pragma once

#include "pausesample/diff.h"
#include "pausesample/report.h"

/* Refuses a format that a diff does not have, as bad usage. */
bool diff_report_check(const ReportOptions *options, GError **error);

/* The options must have passed the check. Errors in writing are left in the stream. */
void diff_report_write(const Diff *diff, const ReportOptions *options, FILE *out);
