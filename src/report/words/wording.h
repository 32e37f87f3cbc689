/* Names, places and arguments as the text views spell them. The results are to be freed. */
#pragma once

#include "pausesample/analysis.h"

static inline const char *plural(unsigned count)
{
    return count == 1 ? "" : "s";
}

/* Without long template arguments, and for the C library's functions as a program calls them. */
char *plain_function(const Location *location);
/* The same, cut to fit a line. */
char *short_function(const Location *location);

/* The same, and for a function with no name its clues: "sort+0x146b0 (calls strcoll)". */
char *described_function(const Location *location);

/* "db.c:88", or the function where there is no line. */
char *short_place(const Location *location);

/* "store_record:88", and its large loops. */
char *step_label(const Step *step);

/* "db.c:88 in store_record". */
char *line_label(const Location *location);

/* "thread 41 (importer)". */
char *thread_label(const Sample *sample);

/* "read on /data/shop.db, 4096 bytes". */
char *call_detail(const Call *call); /* "4096 bytes", "for 2.0 ms" or NULL */
char *call_label(const Call *call);
char *calls_label(const CallSummary *calls);

/* "/data/shop.db, shop.db-journal and the folder"; empty if the calls name nothing. */
char *objects_label(const CallSummary *calls, bool with_folders);

/* "creating and destroying a Buffer"; NULL if it is not known. */
char *activity_label(const Hint *hint);

/* What an expert would ask about the finding, or NULL. */
char *question_label(const Finding *finding);

/* To two digits, and that as "2,500" or "1.2 million". */
double round_estimate(double count);
char *count_label(double count);
/* "about 2,000" or "at least 200". This and the next three may be NULL. */
char *passes_label(Passes passes);
/* "For each of about 2,000 items (a.c:10), it goes through ...". */
char *loops_label(const Finding *finding);
/* With the `share` of one thread's time that the line takes, or 0, also how long a call takes. */
char *often_label(const Finding *finding, double share);
char *loops_question(const Finding *finding);
/* "loop at line 12: pass 1,412 of 2,000". The figures are exact. */
char *position_label(const Loop *loop);
/* Whether that is worth showing: it has a figure or, `in_full`, at least a loop's line. */
static inline bool position_tells(const Loop *loop, bool in_full)
{
    return loop->size || loop->pass || (in_full && loop->line && !loop->scan);
}
/* "~2,000" or "200+". */
char *brief_count(Passes passes);
/* "loop of ~2,000", "scan of ~300 to 2,000", "loop of 200+", or just "loop". */
char *sizes_label(const LoopSizes *sizes);
void append_sizes(GString *out, const LoopSizes *sizes);
/* Appends to a list the step's large loops around `line`; or for 0, the largest of all. */
void append_large_loops(GString *out, const Step *step, int line);
/* Appends " [marks]", unless there are none. */
void append_marks(GString *out, const char *marks);

/* In bytes a second. */
double progress_rate(const FileProgress *file);

/* "3x running, 1x reading", largest first; or `in_full`, "3x running module code, ...". */
/* With an `import`, in full and in its language's words. */
char *activities_label(const unsigned counts[ACTIVITY_COUNT], const Location *import);

/* "a > b > c" for Steps, outermost first, with names left out of the middle until it fits. */
char *chain_label(const GPtrArray *steps, unsigned columns);

typedef enum {
    ARGS_SAME = 1,
    ARGS_ALIKE = 2, /* they read the same, but are late or known only in part */
    ARGS_VARIED = 4,
    ARGS_STRUCTURES = 8,
    ARGS_ALL = 15
} ArgFilter;

/* "(a=1, b=?)", or "". Sets *late, unless that is NULL, if it marked a value. */
char *arguments_label(const Frame *frame, bool *late);

/* Appends "(table="orders", id=1|2|3|...)", or nothing. Sets *late if it marked a value. */
void append_arguments(GString *out, const Step *step, ArgFilter filter, bool *late);

/* Ends a part of a list: appends `separator` unless `out` is empty. */
void append_separator(GString *out, const char *separator);
