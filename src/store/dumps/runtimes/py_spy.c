/* `py-spy dump`, also with --locals, --native and --subprocesses:
 *
 *   Process 41: app.py
 *   Thread 41 (active+gil): "MainThread"
 *       load (app.py:12)
 *           Arguments:
 *               path: "a.csv" */
#include "store/dumps/dump.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ARGUMENTS = 64, MAX_ARGUMENT_COLUMNS = 200 };

typedef struct {
    Dump *dump;
    char *frame; /* its line, until its arguments have been read */
    GArray *args;
    bool in_thread, in_arguments, new_pause;
} SpyDump;

/* The "(" before the state, or NULL. */
static const char *state_in_title(const char *line)
{
    static const char *const STATES[] = {"(idle)", "(active", "(gil)", NULL};
    const char *id = after_prefix(line, "Thread "), *space = id ? strchr(id, ' ') : NULL;
    return after_digits(id) && space && starts_with_any(space + 1, STATES) ? space + 1 : NULL;
}

bool py_spy_marks(const char *line)
{
    return state_in_title(after_spaces(line));
}

/* `place` is a file and line, a file, or with --native a library. */
static void add_frame(SpyDump *spy, char *name, char *place)
{
    Location location = {.function = after_prefix(name, "0x") ? NULL : name,
                         .line = take_line_number(place)};
    if (location.line > 0 || *place == '<' || g_str_has_suffix(place, ".py"))
        location.file = place;
    else
        location.module = g_str_equal(place, "?") ? NULL : place;
    trim_function(name);
    dump_add_script_frame(spy->dump, location, spy->args);
}

static void end_frame(SpyDump *spy)
{
    g_autofree char *text = g_steal_pointer(&spy->frame);
    if (text) {
        char *open = g_strrstr(text, " (");
        take_suffix(text, ")");
        *open = '\0';
        add_frame(spy, text, open + strlen(" ("));
    }
    g_array_set_size(spy->args, 0);
    spy->in_arguments = false;
}

static void start_thread(SpyDump *spy, const char *title, const char *state)
{
    Dump *dump = spy->dump;
    end_frame(spy);
    dump_end_thread(dump);
    if (spy->new_pause)
        dump_end_pause(dump, 1);
    g_autofree char *id = g_strndup(title, state - title);
    uint64_t tid = strtoull(title + strlen("Thread "), NULL, 0);
    const char *open = strchr(state, '"'), *close = strrchr(state, '"');
    g_autofree char *name = open != close ? g_strndup(open + 1, close - open - 1) : NULL;
    dump->thread.tid = tid <= INT_MAX ? (int)tid : dump_thread_number(dump, id);
    dump->thread.name = recording_text(dump->recording, name);
    dump->thread.state = after_prefix(state, "(active") ? THREAD_RUNNING : THREAD_WAITING;
    dump->thread.holds_gil = after_prefix(state, "(active+gil)") || after_prefix(state, "(gil)");
    spy->in_thread = true;
    spy->new_pause = false;
}

static void clear_argument(gpointer data)
{
    Value *value = data;
    g_free((char *)value->name);
    g_free((char *)value->text);
}

static void add_argument(SpyDump *spy, char *line, size_t name_length)
{
    char *value = line + name_length + strlen(": ");
    if (g_str_has_suffix(value, "...\"")) /* we put the dots of a cut string after its quote */
        memcpy(value + strlen(value) - strlen("...\""), "\"...", sizeof "\"...");
    g_autofree char *printable = text_printable(value);
    Value argument = {.name = g_strndup(line, name_length),
                      .text = text_shortened(printable, MAX_ARGUMENT_COLUMNS),
                      .spelled = true};
    g_array_append_val(spy->args, argument);
}

/* Pasting may lose the indentation. Then only a plain name tells a frame from a line of a log. */
static bool looks_like_frame(const Dump *dump, const char *line)
{
    const char *open = strstr(line, " (");
    return open && (line != dump->line->str || open == strchr(line, ' '));
}

static void read_line(SpyDump *spy, char *line)
{
    const char *state = state_in_title(line);
    size_t name_length = strcspn(line, ": ");
    if (state) {
        start_thread(spy, line, state);
    } else if (after_digits(after_prefix(line, "Process "))) {
        spy->new_pause = true;
        spy->in_thread = false;
    } else if (after_prefix(line, "Parent Process ")) {
        spy->new_pause = false;
    } else if (g_str_equal(line, "Arguments:") || g_str_equal(line, "Locals:")) {
        spy->in_arguments = *line == 'A';
    } else if (after_prefix(line + name_length, ": ")) {
        if (spy->in_arguments && spy->args->len < MAX_ARGUMENTS)
            add_argument(spy, line, name_length);
    } else if (spy->in_thread && looks_like_frame(spy->dump, line)) {
        end_frame(spy);
        if (g_str_has_suffix(line, ")")) {
            spy->frame = g_strdup(line);
        } else {
            dump_pass_over(spy->dump);
            spy->dump->cut = "a frame could not be read";
        }
    }
}

bool py_spy_read(Input *input, Recording *recording, GError **error)
{
    g_auto(Dump) dump = dump_begin(input, recording);
    g_autoptr(GArray) args = g_array_new(FALSE, FALSE, sizeof(Value));
    g_array_set_clear_func(args, clear_argument);
    SpyDump spy = {&dump, .args = args};
    for (char *line; (line = dump_next_line(&dump));)
        read_line(&spy, line);
    end_frame(&spy);
    return dump_finish(&dump, error);
}
