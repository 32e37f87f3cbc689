/* A gdb session, or many one after the other: `bt` and `thread apply all bt`, with or without
 * `full`. Whatever is not a thread's title or a frame is passed over. */
#include "gdb_frame.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WRAPS = 200, WIDEST_TERMINAL = 1000 };

typedef struct {
    Dump dump;
    GString *frame; /* its text so far, after "#N" */
    unsigned wraps;
    bool in_frame;
    bool titled;      /* this stack came under "Thread N" */
    bool announced;   /* gdb has said something after which it prints one frame unasked */
    GString *top;     /* the first line of the last frame 0 */
    unsigned repeats; /* how often that has stood alone, just before this stack */
    int current_tid;  /* in a core: the thread that a plain `bt` is of */
    long thread_number, frame_number;
} Session;

static const char *without_prompts(const char *line)
{
    static const char *const prompts[] = {
        "(gdb) ", "(gdb)", "--Type <RET> for more, q to quit, c to continue without paging--c",
        "--Type <RET> for more, q to quit, c to continue without paging--",
        "---Type <return> to continue, or q <return> to quit---"};
    for (size_t i = 0; i < G_N_ELEMENTS(prompts); i++)
        while (after_prefix(line, prompts[i]))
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

bool gdb_marks(const char *line)
{
    long number;
    line = after_spaces(line);
    const char *frame = after_number(without_prompts(line), "#", &number);
    return frame && number == 0 && (strstr(frame, " (") || strstr(frame, " in "));
}

static void end_frame(Session *session)
{
    if (session->in_frame)
        gdb_frame_add(&session->dump, session->frame->str);
    session->in_frame = false;
}

/* The current frame, as gdb shows it on opening a core or after `thread` and `frame`, looks like a
 * stack of one frame. */
static bool has_lone_frame(const Session *session)
{
    return !session->titled && session->frame_number == 0 && session->dump.frames->len > 0;
}

static void drop_lone_frame(Session *session)
{
    end_frame(session);
    if (has_lone_frame(session)) {
        g_ptr_array_set_size(session->dump.frames, 0);
        session->repeats = 0;
    }
    session->announced = false;
}

static void end_pause(Session *session)
{
    end_frame(session);
    dump_end_pause(&session->dump, has_lone_frame(session) ? 1 + session->repeats : 1);
    session->titled = session->announced = session->dump.one_instant = false;
    session->repeats = session->current_tid = 0;
}

static int tid_in(const char *title, long otherwise)
{
    const char *id = strstr(title, "LWP ") ?: strstr(title, "process ");
    long tid = id ? strtol(strchr(id, ' '), NULL, 10) : otherwise;
    return (int)CLAMP(tid, 0, INT_MAX);
}

/* `Thread 2 (Thread 0x7f.. (LWP 41) "name"):` or `Thread 1 (process 41):` */
static void start_thread(Session *session, long number, const char *title)
{
    Dump *dump = &session->dump;
    drop_lone_frame(session);
    if (dump->one_instant && !session->titled && dump->thread.tid == 0)
        g_ptr_array_set_size(dump->frames, 0); /* it will come again, with its id */
    dump_end_thread(dump);
    /* Threads count down to 1, unless asked to count up from it. */
    if (!dump->one_instant &&
        (!session->titled || (session->thread_number == 1 && dump->samples->len > 1)))
        end_pause(session);
    const char *open = strchr(title, '"'), *close = strrchr(title, '"');
    g_autofree char *name = open != close ? g_strndup(open + 1, close - open - 1) : NULL;
    dump->thread.tid = tid_in(title, number);
    dump->thread.name = recording_text(dump->recording, name);
    session->current_tid = session->current_tid ?: dump->thread.tid;
    session->titled = true;
    session->thread_number = number;
}

/* One that comes under no title. */
static void start_stack(Session *session, const char *text)
{
    Dump *dump = &session->dump;
    bool announced = session->announced && dump->frames->len == 0;
    if (session->announced && has_lone_frame(session)) {
        drop_lone_frame(session);
    } else if (has_lone_frame(session) && g_str_equal(text, session->top->str)) {
        g_ptr_array_set_size(dump->frames, 0);
        session->repeats++;
    } else if (dump->one_instant) {
        dump_end_thread(dump);
    } else {
        end_pause(session);
    }
    session->announced = announced;
    session->titled = false;
    dump->thread.tid = dump->one_instant ? session->current_tid : 0;
    g_string_assign(session->top, text);
}

static void start_frame(Session *session, long number, const char *text)
{
    end_frame(session);
    if (number == 0 && (session->dump.frames->len > 0 || !session->titled))
        start_stack(session, text);
    /* Frames out of turn come from commands such as `up`. Gaps come from people. */
    session->in_frame = session->dump.frames->len > 0 ? number > session->frame_number
                                                      : number == 0 || session->titled;
    session->frame_number = session->in_frame ? number : session->frame_number;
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
    bool was_wrapped = session->frame->len <= (size_t)session->wraps * WIDEST_TERMINAL;
    if (!is_place && !ends_number && !ends_library &&
        (!was_wrapped || gdb_frame_is_whole(session->frame->str)))
        return false;
    if (word != line && !g_str_has_suffix(session->frame->str, " "))
        g_string_append_c(session->frame, ' ');
    g_string_append(session->frame, word);
    return true;
}

/* "12\tcode", which follows the current frame and no frame of a backtrace. */
static bool is_source_line(const char *line)
{
    const char *rest = after_digits(after_prefix(line, "warning: ") ?: line);
    return rest && (*rest == '\t' || after_prefix(rest, "  "));
}

static void read_line(Session *session, const char *line)
{
    static const char *const new_pause[] = {"[Inferior ",  "[Thread debugging", "Program received",
                                            "Continuing.", "Attaching to",      NULL};
    static const char *const new_core[] = {"Core was generated", "Program terminated with", NULL};
    static const char *const new_thread[] = {"[Current thread is", "[Switching to thread", NULL};
    static const char *const cut_short[] = {"Backtrace stopped", "(More stack frames follow", NULL};
    long number;
    const char *rest, *words = after_spaces(line);
    if ((rest = after_number(line, "#", &number))) {
        start_frame(session, number, rest);
    } else if ((rest = after_number(line, "Thread ", &number)) && rest[1] == '(') {
        start_thread(session, number, rest);
    } else if (starts_with_any(words, new_pause)) {
        end_pause(session);
    } else if (starts_with_any(words, new_core)) {
        end_pause(session);
        session->announced = session->dump.one_instant = true;
    } else if (starts_with_any(words, new_thread)) {
        drop_lone_frame(session);
        session->current_tid = tid_in(line, 0);
    } else if (starts_with_any(words, cut_short)) {
        session->dump.cut = "gdb did not print the rest";
    } else if (*words && !continue_frame(session, line)) {
        if (session->in_frame && is_source_line(words))
            drop_lone_frame(session);
        end_frame(session);
    }
}

bool gdb_read(Input *input, Recording *recording, GError **error)
{
    g_autoptr(GString) frame = g_string_new(NULL), top = g_string_new(NULL);
    Session session = {dump_begin(input, recording), .frame = frame, .top = top};
    Dump *dump = &session.dump;
    /* With the spaces at their ends, at which a terminal may have wrapped them. */
    while (dump_check(dump, NULL) && next_line(&dump->text, dump->line))
        read_line(&session, without_prompts(dump->line->str));
    end_pause(&session);
    bool ok = dump_finish(dump, error);
    dump_clear(dump);
    return ok;
}
