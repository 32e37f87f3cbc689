/* What the report states apart from the findings: deadlocks, file progress and real counts. */
#include "report/text/views.h"
#include "report/words/waiting.h"
#include "report/words/wording.h"

#include <inttypes.h>

enum { INDENT = 3, FILES_SHOWN = 2 };

static void write_stuck(Page *page, const Analysis *analysis, const BlockedThread *stuck,
                        bool with_source)
{
    const Sample *sample = stuck->sample;
    g_autofree char *thread = thread_label(sample), *line = line_label(stuck->location);
    g_autofree char *holder = !sample->holder ? g_strdup("")
                              : sample->holder == sample->tid
                                  ? g_strdup(", held by itself")
                                  : g_strdup_printf(", held by thread %d", sample->holder);
    g_autofree char *caller = stuck->caller ? step_label(&(Step){.location = stuck->caller}) : NULL;
    page_move_to(page, INDENT);
    page_flow(page, PLAIN, 3, "%s waits for %s%s, at %s%s%s", thread,
              sample->call->on
                  ?: sample->holder ? "a mutex"
                                    : "a lock",
              holder, line, caller ? ", called by " : "", caller ?: "");
    if (with_source)
        write_source(page, analysis->recording, stuck->location, INDENT + 3);
}

static void write_verdict(Page *page, const Analysis *analysis, const Deadlock *deadlock)
{
    unsigned count = deadlock->threads->len, all = deadlock->stuck_threads;
    double seconds = recording_pause(analysis->recording, deadlock->last_pause)->time -
                     recording_pause(analysis->recording, deadlock->first_pause)->time;
    g_autofree char *lasted = text_duration(seconds);
    g_autofree char *who = all == 1     ? g_strdup("its only thread")
                           : all        ? g_strdup_printf("each of its %u threads", all)
                           : count == 1 ? g_strdup("a thread waits for a lock that it holds itself")
                                        : g_strdup_printf("%u threads wait for each other", count);
    if (all && seconds == 0) /* cores have no times */
        page_flow(
            page, HOT, 6,
            "This looks like a deadlock, though no cycle of owners is recorded: %s waits with "
            "no timeout. Nobody is left who could release a lock.",
            who);
    else if (deadlock->first_pause == deadlock->last_pause)
        page_flow(page, HOT, 3, "Deadlock: %s.", who);
    else if (all)
        page_flow(
            page, HOT, 6,
            "This looks like a deadlock, though no cycle of owners is recorded: from pause %u to "
            "pause %u (%s), %s waited with no timeout, no wake-ups and no CPU time. Nobody "
            "is left who could release a lock.",
            deadlock->first_pause + 1, deadlock->last_pause + 1, lasted, who);
    else
        page_flow(page, HOT, 3, "Deadlock: %s, from pause %u to pause %u.", who,
                  deadlock->first_pause + 1, deadlock->last_pause + 1);
}

void write_deadlocks(Page *page, const Analysis *analysis, unsigned max_threads)
{
    unsigned shown = 0, all = 0;
    for (unsigned d = 0; d < analysis->deadlocks->len; d++) {
        const Deadlock *deadlock = &g_array_index(analysis->deadlocks, Deadlock, d);
        unsigned count = deadlock->threads->len;
        all += count;
        if (shown >= max_threads)
            continue;
        write_verdict(page, analysis, deadlock);
        for (unsigned i = 0; i < count && shown < max_threads; i++, shown++)
            write_stuck(page, analysis, &g_array_index(deadlock->threads, BlockedThread, i),
                        max_threads > 2);
    }
    if (shown < all)
        page_flow(page, HOT, 2, "%u more deadlocked thread%s: see --view pauses.", all - shown,
                  plural(all - shown));
    if (all > 0)
        page_end_line(page);
}

/* GLib puts a no-break space before the unit. */
static char *size_label(double bytes)
{
    g_autofree char *size = g_format_size((guint64)bytes);
    GString *out = g_string_new(size);
    g_string_replace(out, "\xc2\xa0", " ", 0);
    return g_string_free(out, FALSE);
}

double progress_rate(const FileProgress *file)
{
    double seconds = file->last_time - file->first_time;
    return seconds > 0 ? (double)(file->last_position - file->first_position) / seconds : 0;
}

void write_busy_children(Page *page, const Analysis *analysis)
{
    g_autofree char *text = busy_children_label(analysis);
    if (text)
        page_flow(page, WARNING, 4, "%s", text);
}

void write_progress(Page *page, const Analysis *analysis, unsigned max_lines)
{
    const GArray *files = analysis->recording->progress;
    for (unsigned i = 0; i < MIN(files->len, max_lines > 2 ? FILES_SHOWN : 1); i++) {
        const FileProgress *file = &g_array_index(files, FileProgress, i);
        double rate = progress_rate(file), size = (double)file->size;
        if (rate <= 0 || file->last_position > file->size)
            continue;
        g_autofree char *whole = size_label(size), *speed = size_label(rate);
        g_autofree char *took = text_duration(file->last_time - file->first_time);
        g_autofree char *left = text_duration((size - (double)file->last_position) / rate);
        g_autoptr(GString) text = g_string_new(NULL);
        g_string_printf(text, "Reading %s: from %.1f%% to %.1f%% of %s in %s, %s/s.", file->path,
                        100 * (double)file->first_position / size,
                        100 * (double)file->last_position / size, whole, took, speed);
        if (file->last_position < file->size && !analysis->recording->command_seconds)
            g_string_append_printf(text, " At that rate the rest takes %s.", left);
        page_flow(page, PLAIN, 3, "%s", text->str);
    }
}

static char *brief_duration(double seconds)
{
    return seconds < 1e-5 ? g_strdup_printf("%.2g us", seconds * 1e6) : text_duration(seconds);
}

static void append_call_time(GString *out, const Analysis *analysis, const CallCount *count)
{
    CallTime time = analysis_call_time(analysis, count);
    if (time.seconds.high <= 0)
        return;
    g_autofree char *low = brief_duration(time.seconds.low);
    g_autofree char *high = brief_duration(time.seconds.high);
    g_string_append_printf(out, " On %u of %u pauses, so ", time.seen, analysis->usable);
    if (time.seconds.low > 0)
        g_string_append_printf(out, "about %s to %s a call.", low, high);
    else
        g_string_append_printf(out, "at most %s a call.", high);
}

static void write_count(Page *page, const Analysis *analysis, const CallCount *count,
                        unsigned max_lines)
{
    g_autofree char *window = text_duration(count->seconds);
    g_autofree char *cost = text_duration(count->cost_seconds);
    g_autofree char *function = text_shortened(count->function, page->width / 2);
    g_autoptr(GString) text = g_string_new(function);
    if (count->process && analysis->processes->len > 1)
        g_string_append_printf(text, " in %s", count->process);
    g_string_append_printf(text, ": %" PRIu64 " call%s in %s %s.", count->count,
                           count->count == 1 ? "" : "s",
                           count->whole_run ? "the whole run of" : "a window of", window);
    append_call_time(text, analysis, count);
    if (count->count > 0)
        g_string_append_printf(text, " Counting cost the program about %s%s.", cost,
                               count->during_pauses
                                   ? ", which skews the pauses toward this function"
                                   : ", apart from the pauses");
    if (count->caveat)
        g_string_append_printf(text, " %s", count->caveat);
    page_move_to(page, INDENT);
    page_flow(page, PLAIN, MAX(max_lines, 4), "%s", text->str);
}

void write_counts(Page *page, const Analysis *analysis, unsigned max_lines)
{
    const GArray *counts = analysis->recording->counts;
    if (counts->len == 0)
        return;
    page_end_line(page);
    page_put(page, STRONG, "Real calls");
    page_put(page, FAINT, ", in all threads");
    page_end_line(page);
    for (unsigned i = 0; i < MIN(counts->len, MAX(max_lines, 4)); i++)
        write_count(page, analysis, &g_array_index(counts, CallCount, i), max_lines);
    if (counts->len > MAX(max_lines, 4))
        page_flow(page, FAINT, 1, "%u more: see --format json.", counts->len - MAX(max_lines, 4));
}
