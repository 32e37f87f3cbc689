/* `perf script`. A sample is a pause, whatever its period. -F may leave out any field:
 *
 *   app 41/42 [001] 13381.790547:   10101010 cpu-clock:ppp:
 *               1179 spin+0x7 (/bin/app)
 *     app.c:6
 *
 * Without -g, the one frame is on the first line. */
#include "profilers.h"

#include <stdlib.h>
#include <string.h>

enum { ADDRESS_COLUMNS = 16, LEAST_DECIMALS = 6 };

/* Pointers into a line; NULL for a field that it lacks. */
typedef struct {
    const char *end_of_task; /* of the name, the ids and the CPU */
    const char *time, *period, *event, *rest;
} PerfHeading;

typedef struct {
    Dump *dump;
    char *symbol, *place; /* of a frame that is not yet added */
    const char *event;    /* the first */
    unsigned without_frames;
    bool has_headings, in_sample, in_kernel, skipping, has_other_events;
} PerfScript;

static const char *end_of_word(const char *word)
{
    return word + strcspn(word, " \t");
}

static bool is_time(const char *word)
{
    const char *dot = after_digits(word), *end = dot && *dot == '.' ? after_digits(dot + 1) : NULL;
    return end && end - dot > LEAST_DECIMALS && *end == ':';
}

static bool measures_time(const char *event)
{
    static const char *const CLOCKS[] = {"cpu-clock",  "task-clock", "cycles",
                                         "cpu-cycles", "ref-cycles", NULL};
    const char *slash = memchr(event, '/', end_of_word(event) - event);
    return starts_with_any(event, CLOCKS) || (slash && starts_with_any(slash + 1, CLOCKS));
}

/* The symbol after an address that starts the text, or NULL. It may be empty. */
static const char *after_address(const char *text)
{
    const char *word = after_spaces(text), *end = word + strspn(word, "0123456789abcdef");
    return end > word && (*end == ' ' || !*end) ? after_spaces(end) : NULL;
}

/* The first address that is padded to its columns, with the space before it; or NULL. */
static const char *padded_address(const char *line)
{
    for (const char *gap = line; *gap; gap = end_of_word(after_spaces(gap))) {
        const char *end = end_of_word(after_spaces(gap));
        if (end - gap > ADDRESS_COLUMNS && after_address(gap) && *end && !after_digits(end + 1))
            return gap;
    }
    return NULL;
}

static bool find_heading(const char *line, PerfHeading *heading)
{
    *heading = (PerfHeading){0};
    const char *last = NULL;
    for (const char *word = after_spaces(line); *word; word = after_spaces(end_of_word(word))) {
        const char *end = end_of_word(word);
        if (!heading->time && is_time(word)) {
            heading->time = heading->end_of_task = word;
            heading->rest = end;
        } else if (end[-1] == ':' && (heading->time || measures_time(word))) {
            heading->event = word;
            heading->period = heading->time && last != heading->time ? last : NULL;
            heading->end_of_task = heading->end_of_task ?: word;
            heading->rest = end;
            return true;
        } else if (heading->time && (last != heading->time || after_digits(word) != end)) {
            break;
        }
        last = word;
    }
    return heading->time;
}

static bool is_caller(const char *line)
{
    return line[0] == '\t' && after_address(line) &&
           end_of_word(after_spaces(line)) == line + 1 + ADDRESS_COLUMNS;
}

bool perf_script_marks(const char *line)
{
    PerfHeading heading;
    if (is_caller(line))
        return true;
    if (*after_spaces(line) == '#' || !find_heading(line, &heading))
        return false;
    return heading.event && (measures_time(heading.event) || !*heading.rest)
               ? heading.time || after_address(heading.rest)
               : padded_address(heading.rest) != NULL;
}

bool perf_script_recognize(const char *start)
{
    g_autoptr(GString) line = g_string_new(NULL);
    Cursor text = cursor_over(start, strlen(start));
    return next_line(&text, line) && !strchr(line->str, ';') && padded_address(line->str);
}

static void end_frame(PerfScript *script)
{
    g_autofree char *symbol = g_steal_pointer(&script->symbol);
    g_autofree char *place = g_steal_pointer(&script->place);
    if (!symbol)
        return;
    Location location = symbol_parse(symbol);
    location.inlined |= place && take_suffix(place, " (inlined)");
    int line = place ? take_line_number(place) : 0;
    if (line > 0 && !after_prefix(place, "??")) {
        location.file = place;
        location.line = line;
    }
    if (script->in_kernel)
        location.module = MODULE_KERNEL;
    dump_add_frame(script->dump, location, NULL);
}

static void start_frame(PerfScript *script, const char *text)
{
    end_frame(script);
    const char *address = after_spaces(text), *symbol = after_address(text);
    bool in_kernel =
        after_prefix(address, "ffff") && end_of_word(address) - address == ADDRESS_COLUMNS;
    if (script->in_kernel && !in_kernel)
        dump_take_kernel_frames(script->dump, 0);
    script->in_kernel = in_kernel;
    /* Without a symbol, its module has no space before it. */
    script->symbol = g_strconcat(*symbol == '(' ? " " : "", symbol, NULL);
}

static void end_sample(PerfScript *script)
{
    Dump *dump = script->dump;
    end_frame(script);
    if (dump->thread.tid == 0 && g_strcmp0(dump->thread.name, "swapper") == 0)
        dump_set_wait(dump, (Call){.name = CALL_WAIT, .on = "work for the CPU"});
    else
        dump->thread.state = THREAD_RUNNING;
    script->without_frames += script->in_sample && !script->skipping && dump->frames->len == 0;
    if (script->skipping)
        dump_take_thread(dump, &(Sample){0});
    dump_end_pause(dump, 1);
    script->in_sample = script->in_kernel = script->skipping = false;
}

/* "name 41/42 [001]". The name may hold spaces. */
static void set_task(Dump *dump, const char *start, const char *end)
{
    g_autofree char *task = g_strstrip(g_strndup(start, end - start));
    char *cpu = strrchr(task, '[');
    if (cpu && g_strcmp0(after_digits(cpu + 1), "]") == 0)
        *cpu = '\0';
    char *space = strrchr(g_strchomp(task), ' '), *ids = space ? space + 1 : task;
    if (*ids && !ids[strspn(ids, "0123456789/-")]) {
        long tid = strtol(strchr(ids, '/') ? strchr(ids, '/') + 1 : ids, NULL, 10);
        dump->thread.tid = (int)CLAMP(tid, 0, INT_MAX);
        *ids = '\0';
    }
    dump->thread.name = *g_strchomp(task) ? recording_text(dump->recording, task) : NULL;
}

/* All clocks are one event, since each kind of core in a hybrid CPU has its own. */
static void set_event(PerfScript *script, const PerfHeading *heading)
{
    Recording *recording = script->dump->recording;
    g_autofree char *name = g_strndup(heading->event, heading->rest - 1 - heading->event);
    char *modifiers = strrchr(name, ':');
    if (modifiers && !modifiers[1 + strspn(modifiers + 1, "ukhpPGHS")])
        *modifiers = '\0';
    bool is_clock = measures_time(name);
    const char *event = recording_text(recording, is_clock ? "CPU time" : name);
    script->event = script->event ?: event;
    script->skipping = event != script->event;
    script->has_other_events |= script->skipping;
    if (!is_clock && !script->skipping) {
        recording->event = event;
        recording->events +=
            heading->period ? MIN(strtoull(heading->period, NULL, 10), UINT_MAX) : 1;
    }
}

static void start_sample(PerfScript *script, const char *line, const PerfHeading *heading)
{
    end_sample(script);
    script->has_headings = script->in_sample = true;
    set_task(script->dump, line, heading->end_of_task);
    if (heading->event)
        set_event(script, heading);
    const char *frame = padded_address(heading->rest);
    if (!frame && heading->event && after_address(heading->rest) && strchr(heading->rest, '('))
        frame = heading->rest;
    if (frame) {
        start_frame(script, frame);
        script->dump->cut = "perf recorded no callers; use `perf record -g`";
    }
}

static bool is_place(const char *line)
{
    g_autofree char *path = g_strdup(line);
    take_suffix(path, " (inlined)");
    return !strchr(path, ' ') &&
           (take_line_number(path) > 0 || strpbrk(line, "[?:") || g_str_has_suffix(line, ")"));
}

/* Samples without a heading have only blank lines between them. */
static bool precedes_blank_line(const Dump *dump)
{
    const char *next = (const char *)dump->text.next;
    next += next[-1] == '\r' && *next == '\n';
    next += strspn(next, " \t");
    return *next == '\n' || *next == '\r';
}

static void read_line(PerfScript *script, const char *line)
{
    const char *whole = script->dump->line->str, *address;
    PerfHeading heading;
    if (*line == '#' || strstr(line, "PERF_RECORD_"))
        return;
    if (!is_caller(whole) && find_heading(whole, &heading)) {
        start_sample(script, whole, &heading);
    } else if (is_caller(whole) || (script->has_headings && !script->dump->cut &&
                                    after_address(line) && strpbrk(line, "(+"))) {
        start_frame(script, line);
    } else if (script->symbol && !script->place && is_place(line)) {
        script->place = g_strdup(line);
    } else if ((address = padded_address(whole))) {
        start_sample(script, whole, &(PerfHeading){address, .rest = address});
    } else if (!script->has_headings) {
        end_sample(script);
        set_task(script->dump, line, line + strlen(line));
    }
    if (!script->has_headings && script->symbol && precedes_blank_line(script->dump))
        end_sample(script);
}

bool perf_script_read(Input *input, Recording *recording, GError **error)
{
    g_auto(Dump) dump = dump_begin(input, recording);
    PerfScript script = {.dump = &dump};
    for (const char *line; (line = dump_next_line(&dump));)
        read_line(&script, line);
    end_sample(&script);
    if (script.has_other_events)
        recording_add_note(recording, "perf recorded several events. Only the first is read, %s.",
                           script.event);
    if (script.without_frames > 0)
        recording_add_note(recording, "Samples for which perf printed no frame are left out: %u.",
                           script.without_frames);
    if (!recording->event)
        recording_add_note(recording,
                           "Each of perf's samples is a pause of one thread. It sees no waiting, "
                           "so shares and speedups are of CPU time.");
    return dump_finish(&dump, error);
}
