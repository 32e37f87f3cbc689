/* eu-stack's output, with any of its options, and systemd-coredump's, which is much like it:
 *
 *   TID 41:
 *   #0  0x00007f66 - 1 name - /path/of/module [eh_frame]
 *       [build id]@0x7f00+0x66
 *       file.c:48:7 */
#include "store/dumps/dump.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    char *text;  /* after the address */
    char *place; /* from a line of its own */
    uint64_t address;
    bool shares_address; /* with the frame before */
} Pending;

/* Where the thread's id starts, or NULL. */
static const char *id_in_title(const char *line)
{
    const char *id = after_prefix(line, "TID ") ?: after_prefix(line, "Stack trace of thread ");
    return g_strcmp0(after_digits(id), ":") == 0 ? id : NULL;
}

bool eu_stack_marks(const char *line)
{
    return id_in_title(after_spaces(line));
}

static bool is_place(const char *text)
{
    g_autofree char *path = g_strdup(text);
    return take_line_number(path) > 0;
}

/* Where lines were joined, the place follows the frame. */
static char *take_place(char *text)
{
    char *space = strrchr(text, ' ');
    if (!space || !is_place(space))
        return NULL;
    *space = '\0';
    if (!take_suffix(g_strchomp(text), " at"))
        take_suffix(text, " -");
    return space + 1;
}

static char *take_module(char *text)
{
    char *dash = strstr(text, " - "), *offset = g_strrstr(text, " + 0x");
    char *open = offset ? g_strrstr_len(text, offset - text, " (") : NULL;
    if (open) {
        *open = *offset = '\0';
        return g_str_equal(open + strlen(" ("), "n/a") ? NULL : open + strlen(" (");
    }
    if (dash)
        *dash = '\0';
    return dash ? dash + strlen(" - ") : NULL;
}

static void end_frame(Dump *dump, Pending *frame)
{
    static const char *const METHODS[] = {" [initial]", " [eh_frame]", " [dwarf]", " [ebl]",
                                          " [unknown]"};
    g_autofree char *text = g_steal_pointer(&frame->text), *own = g_steal_pointer(&frame->place);
    if (!text)
        return;
    char *name = (char *)after_prefix(text, " - 1") ?: text;
    Location location = {.function = name};
    char *place = own ?: take_place(name);
    for (size_t i = 0; i < G_N_ELEMENTS(METHODS); i++)
        take_suffix(name, METHODS[i]);
    location.module = take_module(name);
    location.line = place ? take_line_number(place) : 0;
    location.file = place;
    trim_function(name);
    if (g_str_equal(name, "n/a"))
        *name = '\0';
    /* An inlined call has its caller's address. So has a recursive one, but not another name. */
    const Frame *last = dump->frames->len ? dump->frames->pdata[dump->frames->len - 1] : NULL;
    if (last && frame->shares_address && last->location->function &&
        !g_str_equal(name, last->location->function))
        dump_mark_last_inlined(dump);
    dump_add_frame(dump, location, NULL);
}

static void start_frame(Pending *frame, const char *after_number)
{
    char *rest;
    uint64_t address = strtoull(after_number, &rest, 16);
    *frame = (Pending){g_strdup(rest), NULL, address, address == frame->address};
}

/* Pasting may lose the indentation, and then a line of a log can end in ":12" too. */
static bool continues_frame(const Dump *dump, const char *line)
{
    if (line[0] == '[' || (line == dump->line->str && strchr(line, ' ')))
        return false;
    return is_place(line) || (line != dump->line->str && !strchr(line, ' '));
}

bool eu_stack_read(Input *input, Recording *recording, GError **error)
{
    g_auto(Dump) dump = dump_begin(input, recording);
    Pending frame = {0};
    for (const char *line, *rest; (line = dump_next_line(&dump));) {
        if ((rest = after_digits(after_prefix(line, "#")))) {
            end_frame(&dump, &frame);
            start_frame(&frame, rest);
        } else if ((rest = id_in_title(line))) {
            end_frame(&dump, &frame);
            dump_end_thread(&dump);
            dump.thread.tid = (int)MIN(strtol(rest, NULL, 10), INT_MAX);
        } else if (after_prefix(line, "PID ") || strstr(line, " dumped core.")) {
            end_frame(&dump, &frame);
            dump_end_pause(&dump, 1);
        } else if (strstr(line, "eu-stack: ")) {
            dump.cut = "eu-stack did not print the rest";
        } else if (frame.text && !frame.place && continues_frame(&dump, line)) {
            frame.place = g_strdup(after_prefix(line, "at ") ?: line);
        }
    }
    end_frame(&dump, &frame);
    return dump_finish(&dump, error);
}
