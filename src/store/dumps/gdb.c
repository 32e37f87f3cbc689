/* A gdb session, or many one after the other: `bt` and `thread apply all bt`, with or without
 * `full`. Whatever is not a thread's title or a frame is passed over. */
#include "dump.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WRAPS = 200 };

typedef struct {
    Dump dump;
    GString *frame; /* its text so far, after "#N" */
    unsigned wraps;
    bool in_frame;
    bool titled;      /* this stack came under "Thread N" */
    bool opened_core; /* gdb then prints one frame unasked */
    long thread_number, frame_number;
} Session;

static const char *without_prompts(const char *line)
{
    static const char *const prompts[] = {
        "(gdb) ", "(gdb)", "--Type <RET> for more, q to quit, c to continue without paging--c",
        "--Type <RET> for more, q to quit, c to continue without paging--",
        "---Type <return> to continue, or q <return> to quit---"};
    for (size_t i = 0; i < G_N_ELEMENTS(prompts); i++)
        while (g_str_has_prefix(line, prompts[i]))
            line += strlen(prompts[i]);
    return line;
}

/* The text after a number that follows `word`, and before a space; or NULL. */
static const char *after_number(const char *line, const char *word, long *number)
{
    char *end;
    line += strspn(line, " \t");
    if (!g_str_has_prefix(line, word) || !g_ascii_isdigit(line[strlen(word)]))
        return NULL;
    *number = strtol(line + strlen(word), &end, 10);
    return *end == ' ' ? end : NULL;
}

static bool is_gdb_line(const char *line)
{
    long number;
    const char *frame = after_number(without_prompts(line), "#", &number);
    return (frame && number == 0 && (strstr(frame, " (") || strstr(frame, " in "))) ||
           g_str_has_prefix(line, "[New LWP ") || g_str_has_prefix(line, "[New Thread ");
}

bool gdb_recognize(const char *start)
{
    return any_line(start, is_gdb_line);
}

static void end_frame(Session *session)
{
    if (session->in_frame)
        gdb_frame_add(&session->dump, session->frame->str);
    session->in_frame = false;
}

static void end_pause(Session *session)
{
    end_frame(session);
    dump_end_pause(&session->dump, 1);
    session->titled = false;
}

/* `Thread 2 (Thread 0x7f.. (LWP 41) "name"):` or `Thread 1 (process 41):` */
static void start_thread(Session *session, long number, const char *title)
{
    Dump *dump = &session->dump;
    end_frame(session);
    dump_end_thread(dump);
    /* Threads count down to 1, unless asked to count up from it. */
    if (!session->titled || (session->thread_number == 1 && dump->samples->len > 1))
        dump_end_pause(dump, 1);
    const char *id = strstr(title, "LWP ") ?: strstr(title, "process ");
    const char *open = strchr(title, '"'), *close = strrchr(title, '"');
    g_autofree char *name = open != close ? g_strndup(open + 1, close - open - 1) : NULL;
    long tid = id ? strtol(strchr(id, ' '), NULL, 10) : number;
    dump->thread.tid = (int)CLAMP(tid, 0, INT_MAX);
    dump->thread.name = recording_text(dump->recording, name);
    session->titled = true;
    session->opened_core = false;
    session->thread_number = number;
}

static void start_frame(Session *session, long number, const char *text)
{
    end_frame(session);
    if (number == 0 && (session->dump.frames->len > 0 || !session->titled))
        end_pause(session);
    /* Frames out of turn come from commands such as `up`. Gaps come from people. */
    bool in_turn = session->dump.frames->len > 0 ? number > session->frame_number
                                                 : number == 0 || session->titled;
    session->in_frame = in_turn && !session->opened_core;
    session->frame_number = session->in_frame ? number : session->frame_number;
    session->opened_core = false;
    session->wraps = 0;
    g_string_assign(session->frame, text);
}

/* gdb wraps between words and indents; a terminal wraps anywhere and does not. The locals of
 * `bt full` are indented too, but come after a whole frame. */
static bool continue_frame(Session *session, const char *line)
{
    const char *word = line + strspn(line, " \t");
    if (!session->in_frame || session->wraps++ > MAX_WRAPS || session->frame->len > MAX_LINE_BYTES)
        return false;
    bool is_place = (g_str_has_prefix(word, "at ") || g_str_has_prefix(word, "from ")) &&
                    word[strcspn(word, " ") + 1] != '=';
    bool ends_number = strspn(line, "0123456789") == strlen(line) &&
                       g_ascii_isdigit(session->frame->str[session->frame->len - 1]);
    bool ends_library = !strchr(line, ' ') && strstr(line, ".so");
    if (!is_place && !ends_number && !ends_library && gdb_frame_is_whole(session->frame->str))
        return false;
    if (word != line && !g_str_has_suffix(session->frame->str, " "))
        g_string_append_c(session->frame, ' ');
    g_string_append(session->frame, word);
    return true;
}

static void read_line(Session *session, const char *line)
{
    static const char *const new_pause[] = {"[Inferior ", "[Thread debugging", "Program received",
                                            "Continuing.", NULL};
    static const char *const cut_short[] = {"Backtrace stopped", "(More stack frames follow", NULL};
    long number;
    const char *rest;
    if ((rest = after_number(line, "#", &number))) {
        start_frame(session, number, rest);
    } else if ((rest = after_number(line, "Thread ", &number)) && rest[1] == '(') {
        start_thread(session, number, rest);
    } else if (starts_with_any(line, new_pause)) {
        end_pause(session);
    } else if (starts_with_any(line, cut_short)) {
        session->dump.cut = "gdb did not print the rest";
    } else if (*line && !continue_frame(session, line)) {
        end_frame(session);
        session->opened_core |= g_str_has_prefix(line, "Program terminated with");
    }
}

bool gdb_read(Input *input, Recording *recording, GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL), frame = g_string_new(NULL);
    Session session = {dump_begin(input, recording), .frame = frame};
    for (Cursor text = cursor_over(input->text, input->size);
         dump_check(&session.dump, NULL) && next_line(&text, line);)
        read_line(&session, without_prompts(line->str));
    end_frame(&session);
    bool ok = dump_finish(&session.dump, error);
    dump_clear(&session.dump);
    return ok;
}
