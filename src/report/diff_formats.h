/* The formats of a diff. A new one is a file, a line here and a row in diff_formats.c. */
#pragma once

#include "pausesample/diff_report.h"

void diff_text_write(const Diff *diff, const ReportOptions *options, FILE *out);
void diff_json_write(const Diff *diff, const ReportOptions *options, FILE *out);
void diff_html_write(const Diff *diff, const ReportOptions *options, FILE *out);
