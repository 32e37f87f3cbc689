/* The text views. A new one is a file, a line here and a row in views.c. */
#pragma once

#include "pausesample/analysis.h"
#include "report/words/page.h"

/* `argument` is what follows the = in --view, or NULL. */
void view_findings(Page *page, const Analysis *analysis, const char *argument);
void view_tree(Page *page, const Analysis *analysis, const char *argument);
void view_flat(Page *page, const Analysis *analysis, const char *argument);
void view_bottom_up(Page *page, const Analysis *analysis, const char *argument);
void view_callers(Page *page, const Analysis *analysis, const char *argument);
void view_source(Page *page, const Analysis *analysis, const char *argument);
void view_imports(Page *page, const Analysis *analysis, const char *argument);
void view_pauses(Page *page, const Analysis *analysis, const char *argument);
void view_pause(Page *page, const Analysis *analysis, const char *argument);

/* ---- Parts that views share ---- */

/* What was sampled, then the notes, each kind of remark in at most `max_lines`. */
void write_heading(Page *page, const Analysis *analysis, unsigned max_lines);
void write_summary(Page *page, const Analysis *analysis, unsigned max_lines);  /* its first part */
void write_cautions(Page *page, const Analysis *analysis, unsigned max_lines); /* its last */
/* Idle threads, missed samples and cut stacks. */
void write_uncounted(Page *page, const Analysis *analysis, unsigned max_lines);
/* One line for each finding, with its strip of pauses. */
void write_overview(Page *page, const Analysis *analysis);
/* Of the pauses from `first` on. */
void write_strip(Page *page, const Analysis *analysis, const Finding *finding, unsigned first,
                 unsigned cells);
/* What a finding's line is doing, in a few words. */
char *description_within(const Analysis *analysis, const Finding *finding, unsigned columns);
/* Each program's share, if several worked. */
void write_programs(Page *page, const Analysis *analysis);
/* `rows` is the most lines for each part of it. Returns whether it showed a late value. */
bool write_finding(Page *page, const Analysis *analysis, unsigned index, unsigned rows);
/* The rows of a finding: a title, then text from this column on. */
enum { ROW_TEXT_AT = 14 };
void start_row(Page *page, const char *title);
void write_clues(Page *page, const Finding *finding, unsigned rows);
void write_doing(Page *page, const Finding *finding, unsigned rows);
void write_loops(Page *page, const Analysis *analysis, const Finding *finding, unsigned rows);
void write_locks(Page *page, const Analysis *analysis, const Finding *finding, unsigned rows);
void write_waits(Page *page, const Analysis *analysis, const Finding *finding, unsigned rows);
void write_questions(Page *page, const Finding *finding, unsigned rows);
/* Each writes nothing if there is nothing to say. */
void write_deadlocks(Page *page, const Analysis *analysis, unsigned max_threads);
void write_busy_children(Page *page, const Analysis *analysis);
void write_progress(Page *page, const Analysis *analysis, unsigned max_lines);
void write_counts(Page *page, const Analysis *analysis, unsigned max_lines);
/* Of the first pause. Returns whether it showed a late value. */
bool write_thread_groups(Page *page, const Analysis *analysis, unsigned max_groups);
/* One thread's stack, with source lines. Returns whether it showed a late value. */
bool write_sample(Page *page, const Analysis *analysis, unsigned pause, unsigned sample);
/* As a debugger would print it. */
char *frame_label(const Frame *frame, bool with_values, bool *late);
/* The repeated branches of the prefix tree. */
void write_shared_stacks(Page *page, const Analysis *analysis, unsigned max_lines);
void write_source(Page *page, const Recording *recording, const Location *location,
                  unsigned indent);
void put_clues(Page *page, const Location *location); /* as far as they fit on the line */
void write_late_legend(Page *page);
