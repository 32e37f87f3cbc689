/* The formats. A new one is a file, a line here and a row in formats.c. */
#pragma once

#include "pausesample/diff_report.h"

void json_write(const Analysis *analysis, const ReportOptions *options, FILE *out);
void html_write(const Analysis *analysis, const ReportOptions *options, FILE *out);
void svg_write(const Analysis *analysis, const ReportOptions *options, FILE *out);
void dot_write(const Analysis *analysis, const ReportOptions *options, FILE *out);
void folded_write(const Analysis *analysis, const ReportOptions *options, FILE *out);
void speedscope_write(const Analysis *analysis, const ReportOptions *options, FILE *out);
void pprof_write(const Analysis *analysis, const ReportOptions *options, FILE *out);
void callgrind_write(const Analysis *analysis, const ReportOptions *options, FILE *out);

void diff_text_write(const Diff *diff, const ReportOptions *options, FILE *out);
void diff_json_write(const Diff *diff, const ReportOptions *options, FILE *out);
void diff_html_write(const Diff *diff, const ReportOptions *options, FILE *out);

bool views_check(const ReportOptions *options, unsigned pause_count, GError **error);
/* Fails if the view's FUNCTION is not exactly one that the pauses saw. */
bool views_check_function(const Analysis *analysis, const ReportOptions *options, GError **error);
void views_write(const Analysis *analysis, const ReportOptions *options, FILE *out);
