/* eu-stack's output, with any of its options:
 *
 *   TID 41:
 *   #0  0x00007f66 - 1 name - /path/of/module
 *       [build id]@0x7f00+0x66
 *       file.c:48:7 */
#include "dump.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    char *text; /* after the address */
    char *file;
    int line;
    uint64_t address;
} Pending;

static bool is_title(const char *line)
{
    return g_str_has_prefix(line, "TID ") && g_ascii_isdigit(line[4]) &&
           g_str_has_suffix(line, ":");
}

bool eu_stack_recognize(const char *start)
{
    return any_line(start, is_title);
}

static void end_frame(Dump *dump, Pending *frame)
{
    if (!frame->text)
        return;
    char *name = frame->text + (g_str_has_prefix(frame->text, " - 1") ? strlen(" - 1") : 0);
    char *module = strstr(name, " - ");
    if (module)
        *module = '\0';
    trim_function(name);
    dump_add_frame(dump,
                   (Location){.function = name,
                              .file = frame->file,
                              .line = frame->line,
                              .module = module ? module + strlen(" - ") : NULL},
                   NULL);
    g_clear_pointer(&frame->text, g_free);
    g_clear_pointer(&frame->file, g_free);
}

static void start_frame(Dump *dump, Pending *frame, const char *line)
{
    char *rest;
    strtol(line + 1, &rest, 10);
    uint64_t address = strtoull(rest, &rest, 16);
    /* An inlined call has its caller's address, and so has a recursive one, but not another name.
     */
    const Frame *last = dump->frames->len ? dump->frames->pdata[dump->frames->len - 1] : NULL;
    if (last && address == frame->address && last->location->function &&
        !strstr(rest, last->location->function))
        dump_mark_last_inlined(dump);
    *frame = (Pending){.text = g_strdup(rest), .address = address};
}

bool eu_stack_read(Input *input, Recording *recording, GError **error)
{
    g_auto(Dump) dump = dump_begin(input, recording);
    g_autoptr(GString) buffer = g_string_new(NULL);
    Pending frame = {0};
    for (Cursor text = cursor_over(input->text, input->size);
         dump_check(&dump, NULL) && next_line(&text, buffer);) {
        bool indented = g_ascii_isspace(buffer->str[0]);
        char *line = g_strstrip(buffer->str);
        if (line[0] == '#' && g_ascii_isdigit(line[1])) {
            end_frame(&dump, &frame);
            start_frame(&dump, &frame, line);
        } else if (is_title(line) || g_str_has_prefix(line, "PID ")) {
            end_frame(&dump, &frame);
            dump_end_thread(&dump);
            if (line[0] == 'P')
                dump_end_pause(&dump, 1);
            else
                dump.thread.tid = (int)MIN(strtol(line + strlen("TID "), NULL, 10), INT_MAX);
        } else if (g_str_has_prefix(line, "eu-stack: ")) {
            dump.cut = "eu-stack did not print the rest";
        } else if (indented && line[0] != '[' && frame.text && !frame.file) {
            frame.line = take_line_number(line);
            frame.file = g_strdup(line);
        }
    }
    end_frame(&dump, &frame);
    return dump_finish(&dump, error);
}
