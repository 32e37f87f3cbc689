/* The formats. A new one is a file, a line here and a row in formats.c. */
#pragma once

#include "pausesample/report.h"

void json_write(const Analysis *analysis, const ReportOptions *options, FILE *out);

bool views_check(const ReportOptions *options, unsigned pause_count, GError **error);
void views_write(const Analysis *analysis, const ReportOptions *options, FILE *out);
