/* The lines above and below a text view: what was sampled, and what was not counted. */
#include "report/text/views.h"
#include "report/words/cpu_wait.h"
#include "report/words/waiting.h"
#include "report/words/wording.h"

#include <string.h>

enum { PROCESSES_NAMED = 3, NAME_COLUMNS = 32 };

static void append_processes(GString *out, const GPtrArray *processes)
{
    unsigned named = processes->len > PROCESSES_NAMED ? 1 : processes->len;
    for (unsigned i = 0; i < named; i++) {
        const Process *process = processes->pdata[i];
        if (process->pid == 0) /* another tool's dump */
            continue;
        g_autofree char *name = text_shortened(process->name ? process->name : "?", NAME_COLUMNS);
        append_separator(out, ", ");
        g_string_append_printf(out, "%s (pid %d)", name, process->pid);
    }
    if (processes->len > named)
        g_string_append_printf(out, " and %u more processes", processes->len - named);
    append_separator(out, ": ");
}

static void write_notes(Page *page, const GPtrArray *notes, unsigned max_lines)
{
    unsigned shown = notes->len > max_lines ? max_lines - 1 : notes->len;
    for (unsigned i = 0; i < shown; i++)
        page_flow(page, WARNING, MAX(max_lines / shown, 2), "%s", (const char *)notes->pdata[i]);
    if (shown < notes->len)
        page_flow(page, WARNING, 2, "--view tree shows %u more note%s.", notes->len - shown,
                  plural(notes->len - shown));
}

static void write_event(Page *page, const Recording *recording, unsigned max_lines)
{
    g_autofree char *thing = shared_thing(recording);
    if (recording->event)
        page_flow(page, PLAIN, MAX(max_lines, 3),
                  "The pauses are at random ones of %s, of which there were %" G_GUINT64_FORMAT
                  ". Shares are of those, not of time, and promise no speedup.",
                  thing, recording->events);
}

static void write_unread(Page *page, const Analysis *analysis, unsigned max_lines)
{
    if (analysis->unread)
        page_flow(
            page, WARNING, MAX(max_lines, 3),
            "This is %s, whose script frames pausesample cannot read: the frames below are the "
            "interpreter's own. To see the script's lines, use %s.",
            analysis->unread->title, analysis->unread->tools);
    else if (analysis->in_jit && analysis->samples.with_lines * 2 < analysis->samples.counted)
        page_flow(page, WARNING, MAX(max_lines, 3),
                  "This code was generated at run time, so it has no debug info. Its runtime can "
                  "name it by writing /tmp/perf-PID.map.");
}

void write_summary(Page *page, const Analysis *analysis, unsigned max_lines)
{
    const Recording *recording = analysis->recording;
    unsigned pauses = recording->pauses->len, working = analysis->working_threads;
    g_autofree char *lasted = text_duration(recording->seconds);
    g_autofree char *stopped = text_duration(recording->stopped_us / 1e6);
    g_autoptr(GString) text = g_string_new(NULL);
    append_processes(text, analysis->processes);
    g_string_append_printf(text, "%u pause%s", pauses, plural(pauses));
    if (recording->seconds > 0)
        g_string_append_printf(text, " in %s", lasted);
    g_string_append_printf(text, ", %u working thread%s", working, plural(working));
    if (analysis->idle_threads > 0)
        g_string_append_printf(text, ", %u idle", analysis->idle_threads);
    if (recording->stopped_us > 0)
        g_string_append_printf(text, ". Stopped for %s in all.", stopped);
    else
        g_string_append(text, recording->seconds > 0 ? ". Never stopped." : ".");
    page_flow(page, STRONG, max_lines, "%s", text->str);
}

void write_heading(Page *page, const Analysis *analysis, unsigned max_lines)
{
    write_summary(page, analysis, MAX(max_lines, 3));
    const Process *only = analysis->processes->len == 1 ? analysis->processes->pdata[0] : NULL;
    if (only && only->command && strchr(only->command, ' '))
        page_flow(page, FAINT, 1, "%s", only->command);
    write_cautions(page, analysis, max_lines);
}

void write_cautions(Page *page, const Analysis *analysis, unsigned max_lines)
{
    const Recording *recording = analysis->recording;
    unsigned pauses = recording->pauses->len;
    if (recording->event && pauses < recording->pauses_wanted)
        page_flow(page, WARNING, max_lines, "Too few events could be caught for %u pause%s.",
                  recording->pauses_wanted, plural(recording->pauses_wanted));
    else if (recording->whole_command && pauses < recording->pauses_wanted)
        page_flow(page, WARNING, max_lines, "The run was too short for %u pause%s: it gave %u.",
                  recording->pauses_wanted, plural(recording->pauses_wanted), pauses);
    else if (recording->ending != ENDED_ON_SCHEDULE && pauses < recording->pauses_wanted)
        page_flow(page, WARNING, max_lines, "%s after %u of %u pauses.",
                  recording->ending == ENDED_BY_USER   ? "Interrupted"
                  : recording->ending == ENDED_BY_EXIT ? "The program exited"
                  : recording->ending == ENDED_SOMEHOW ? "Sampling ended"
                                                       : "Sampling failed",
                  pauses, recording->pauses_wanted);
    if (analysis->samples.stopped > 0)
        page_flow(page, WARNING, max_lines,
                  "The program was stopped by a signal in %u sample%s; those show where it stood.",
                  analysis->samples.stopped, plural(analysis->samples.stopped));
    write_event(page, recording, max_lines);
    write_unread(page, analysis, max_lines);
    write_busy_children(page, analysis);
    write_cpu_wait(page, analysis, 0, max_lines);
    write_notes(page, recording->notes, max_lines);
}

void write_source(Page *page, const Recording *recording, const Location *location, unsigned indent)
{
    const char *source = recording_source(recording, location->file, location->line);
    if (!source)
        return;
    while (*source == ' ')
        source++;
    page_move_to(page, indent);
    page_put(page, FAINT, "%5d | ", location->line);
    page_put(page, STRONG, "%s", source);
    page_end_line(page);
}

void put_clues(Page *page, const Location *location)
{
    enum { LEAST_ROOM = 16 };
    if (location->clues && page_room(page) >= LEAST_ROOM)
        page_put(page, FAINT, " (%s)", location->clues);
}

void write_late_legend(Page *page)
{
    page_flow(page, FAINT, 2, "* late: read after the thread went on, so it may have changed.");
}

static void append_idle_place(GString *out, const Analysis *analysis, const IdlePlace *place)
{
    g_autofree char *function = short_function(place->location);
    g_autofree char *line = short_place(place->location);
    append_separator(out, "; ");
    if (place->tasks > 0)
        g_string_append_printf(out, "%u task%s", place->tasks, plural(place->tasks));
    else if (place->threads > 0)
        g_string_append_printf(out, "%u thread%s", place->threads, plural(place->threads));
    else
        g_string_append_printf(out, "%u of %u pauses", place->seen, analysis->usable);
    if (analysis->processes->len > 1 && place->process->name)
        g_string_append_printf(out, " of %s", place->process->name);
    if (!place->mine && place->thread_name && !language_of(place->location))
        g_string_append_printf(out, ", %s", place->thread_name);
    else if (!place->mine || !code_labels(place->location).top_level)
        g_string_append_printf(out, " in %s", function);
    if (place->mine && place->location->line)
        g_string_append_printf(out, ", %s", line);
    if (place->call.name && !place->tasks) {
        g_autofree char *call = calls_label(&place->call);
        g_string_append_printf(out, " (%s)", call);
    } else if (place->call.object_count == 1 && !place->call.more_objects) {
        g_string_append_printf(out, " (on %s)", place->call.objects[0]);
    }
}

static void write_idle(Page *page, const Analysis *analysis, unsigned max_lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < analysis->idle->len; i++)
        append_idle_place(text, analysis, &g_array_index(analysis->idle, IdlePlace, i));
    if (text->len == 0)
        return;
    page_put(page, PLAIN, "Idle, not counted: ");
    page_flow(page, PLAIN, max_lines, "%s.", text->str);
}

static void write_shortfalls(Page *page, const char *title, const GArray *list, unsigned max_lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < list->len; i++) {
        const ReasonCount *entry = &g_array_index(list, ReasonCount, i);
        append_separator(text, "; ");
        g_string_append_printf(text, "%u sample%s (%s)", entry->samples, plural(entry->samples),
                               entry->reason ? entry->reason : "reason unknown");
    }
    if (text->len > 0)
        page_flow(page, WARNING, max_lines, "%s: %s.", title, text->str);
}

void write_uncounted(Page *page, const Analysis *analysis, unsigned max_lines)
{
    write_idle(page, analysis, max_lines);
    if (analysis->gil.seen > 0)
        page_flow(page, PLAIN, max_lines,
                  "Waiting for the GIL, not counted: %u thread%s, on %u of %u pauses.",
                  analysis->gil.threads, plural(analysis->gil.threads), analysis->gil.seen,
                  analysis->recording->pauses->len);
    write_shortfalls(page, "Missed", analysis->missed, max_lines);
    write_shortfalls(page, "Stack cut short", analysis->cut, max_lines);
}
