/* Austin's text. A line is one sample of one thread, and its number is in microseconds or bytes:
 *
 *   P41;T0:41;app.py:main:3;app.py:load:12 10090
 *   Thread 7f3a;main (app.py);L3;load (app.py);L12 10090      before version 3 */
#include "profilers.h"

#include <string.h>

/* What follows the process and the thread, or NULL. */
static const char *after_thread(const char *line)
{
    const char *process = after_digits(after_prefix(line, "P"));
    const char *id = process ? after_prefix(process, ";Thread ") ?: after_prefix(process, ";T")
                             : after_prefix(line, "Thread ");
    size_t length = id ? strspn(id, "0123456789abcdefx:") : 0;
    return length > 0 && (id[length] == ';' || id[length] == ' ') ? id + length : NULL;
}

bool austin_marks(const char *line)
{
    line = after_spaces(line);
    return after_thread(line) && (*line == 'P' || strstr(line, ");L"));
}

/* One number, or in full mode three. Takes them off the line and gives the first; or NULL. */
static char *take_metrics(char *line)
{
    char *metrics = NULL;
    for (char *c = line + strlen(line); c > line && strchr("0123456789,- ", c[-1]); c--)
        metrics = c[-1] == ' ' ? c : metrics;
    if (metrics)
        metrics[-1] = '\0';
    return metrics;
}

static void add_frame(Dump *dump, char *text, int line)
{
    Location location = {.function = text, .line = line};
    char *mark;
    if (take_suffix(text, ")") && (mark = strstr(text, " ("))) {
        *mark = '\0';
        location.line = take_line_number(mark + 2) ?: line;
        location.file = mark + 2;
    } else if ((location.line = take_line_number(text)) > 0 && (mark = strrchr(text, ':'))) {
        *mark = '\0';
        location.file = text;
        location.function = mark + 1;
    }
    dump_add_script_frame(dump, location, NULL);
}

/* Each has a ";" before it. */
static void add_frames(Dump *dump, char *frames)
{
    uint64_t line = 0;
    for (char *c = frames + strlen(frames); c-- > frames;) {
        if (*c != ';')
            continue;
        if (c[1] != 'L' || !g_ascii_string_to_unsigned(c + 2, 10, 0, INT_MAX, &line, NULL)) {
            add_frame(dump, c + 1, (int)line);
            line = 0;
        }
        *c = '\0';
    }
}

/* NULL if the lines are samples at even intervals. */
static const char *why_weighted(const Input *input)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    for (Cursor text = cursor_over(input->text, input->size); next_line(&text, line);) {
        if (g_str_equal(g_strstrip(line->str), "# mode: memory"))
            return "Austin measured memory";
        if (after_thread(line->str) && take_metrics(line->str) &&
            !g_hash_table_add(seen, g_strdup(line->str)))
            return NULL;
    }
    return "Austin's are microseconds, and with no stack twice they may be sums";
}

bool austin_read(Input *input, Recording *recording, GError **error)
{
    g_auto(Dump) dump = dump_begin(input, recording);
    g_auto(Weights) weights = weights_begin();
    weights.reason = why_weighted(input);
    bool on_cpu = false;
    for (char *line; (line = dump_next_line(&dump));) {
        char *frames = (char *)after_thread(line), *metrics = frames ? take_metrics(frames) : NULL;
        if (after_prefix(line, "# mode: "))
            on_cpu = g_str_has_suffix(line, "cpu");
        if (frames && !metrics)
            dump_pass_over(&dump);
        if (!metrics)
            continue;
        const char *idle = strchr(metrics, ',');
        if (idle || on_cpu)
            dump.thread.state = idle && idle[1] == '1' ? THREAD_WAITING : THREAD_RUNNING;
        add_frames(&dump, frames);
        dump.thread.tid = dump_thread_number(&dump, line);
        dump.thread.name = recording_text(recording, line);
        metrics[strcspn(metrics, ", ")] = '\0';
        double weight;
        if (!weight_parse(metrics, &weight)) /* memory that was freed is negative */
            weight = 0;
        if (weights.reason)
            weights_add(&weights, &dump, weight);
        else
            dump_end_thread(&dump);
    }
    if (weights.reason)
        weights_settle(&weights, &dump);
    else
        recording_add_note(recording, "Each of Austin's lines is one sample. Its microseconds are "
                                      "not counted.");
    return dump_finish(&dump, error);
}
