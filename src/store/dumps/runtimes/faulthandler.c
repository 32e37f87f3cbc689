/* What the faulthandler module prints, on request, on a timer or at a fatal error:
 *
 *   Thread 0x00007fae04e596c0 [name] (most recent call first):
 *     File "/srv/app.py", line 12 in load */
#include "store/dumps/dump.h"

#include <stdlib.h>
#include <string.h>

static const char ORDER[] = " (most recent call first):";

/* A thread's address, "" if it has none, or NULL for another line. The program's own output may
 * stand before a title. */
static const char *id_in_title(const char *line)
{
    if (!g_str_has_suffix(line, ORDER))
        return NULL;
    const char *thread = strstr(line, "hread 0x");
    return thread ? thread + strlen("hread ") : strstr(line, "Stack (most") ? "" : NULL;
}

bool faulthandler_marks(const char *line)
{
    return id_in_title(line);
}

/* Nothing need stand between two dumps, but the main thread is the last in each. */
static void end_thread(Dump *dump)
{
    static const char *const MAIN[] = {"<module>", "_run_module_as_main", NULL};
    const Frame *outermost = dump->frames->len ? dump->frames->pdata[dump->frames->len - 1] : NULL;
    if (outermost && !dump->cut && starts_with_any(outermost->location->function, MAIN))
        dump_end_pause(dump, 1);
    else
        dump_end_thread(dump);
}

static void start_thread(Dump *dump, const char *id)
{
    end_thread(dump);
    g_autofree char *address = g_strndup(id, strcspn(id, " "));
    const char *open = strchr(id, '['), *close = strrchr(id, ']');
    g_autofree char *name = open && close > open ? g_strndup(open + 1, close - open - 1) : NULL;
    dump->thread.tid = dump_thread_number(dump, address);
    dump->thread.name = recording_text(dump->recording, name);
}

/* It writes all that is not ASCII as \xe9, \u4e2d or \U0001f40d. */
static char *unescaped(const char *text)
{
    GString *out = g_string_new(NULL);
    while (*text) {
        size_t digits = *text != '\\'    ? 0
                        : text[1] == 'x' ? 2
                        : text[1] == 'u' ? 4
                        : text[1] == 'U' ? 8
                                         : 0;
        g_autofree char *hex = digits ? g_strndup(text + 2, digits) : NULL;
        uint64_t code;
        if (hex && strlen(hex) == digits &&
            g_ascii_string_to_unsigned(hex, 16, 0x80, 0x10ffff, &code, NULL)) {
            g_string_append_unichar(out, (gunichar)code);
            text += 2 + digits;
        } else {
            g_string_append_c(out, *text++);
        }
    }
    return g_string_free(out, FALSE);
}

/* `"file", line 12 in name`. A traceback's frames have a comma before the "in". */
static bool add_frame(Dump *dump, const char *escaped)
{
    g_autofree char *text = unescaped(escaped);
    char *close = g_strrstr(text, "\", line ");
    if (!close)
        return false;
    const char *number = close + strlen("\", line ");
    const char *name = after_prefix(number + strspn(number, "0123456789?-"), " in ");
    if (!name)
        return false;
    *close = '\0';
    long line = strtol(number, NULL, 10);
    Location location = {name, text, .line = (int)CLAMP(line, 0, INT_MAX)};
    dump_add_script_frame(dump, location, NULL);
    return true;
}

bool faulthandler_read(Input *input, Recording *recording, GError **error)
{
    static const char *const NEW_DUMP[] = {"Timeout (", "Fatal ", NULL};
    g_auto(Dump) dump = dump_begin(input, recording);
    bool in_thread = false;
    for (const char *line, *rest; (line = dump_next_line(&dump));) {
        if ((rest = id_in_title(line))) {
            start_thread(&dump, rest);
            in_thread = true;
        } else if (starts_with_any(line, NEW_DUMP)) {
            dump_end_pause(&dump, 1);
            in_thread = false;
        } else if (strstr(line, "(most recent call ")) { /* a traceback, or the C stack */
            in_thread = false;
        } else if (in_thread && g_str_equal(line, "...")) {
            dump.cut = "faulthandler did not print the rest";
        } else if (in_thread && (rest = after_prefix(line, "File \"")) && !add_frame(&dump, rest)) {
            dump_pass_over(&dump);
            dump.cut = "a frame could not be read";
        }
    }
    recording_add_note(recording,
                       "faulthandler does not say whether a thread runs. One that sleeps "
                       "or waits in a built-in function counts as running.");
    return dump_finish(&dump, error);
}
