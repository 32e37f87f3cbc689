/* Go's goroutine dumps: on SIGQUIT or a panic, from runtime.Stack, and pprof's with debug=2.
 *
 *   goroutine 19 [chan receive, 2 minutes]:
 *   main.receive(0xc000012345)
 *       /src/main.go:55 +0x1b
 *   created by main.start in goroutine 1
 *       /src/main.go:80 +0x8f
 *
 * The numbers in parentheses are raw words, not arguments. */
#include "pausesample/language.h"
#include "store/dumps/dump.h"

#include <stdlib.h>
#include <string.h>

enum { TELLING_DEPTH = 12 };

typedef struct {
    Dump *dump;
    char *status;   /* NULL outside a goroutine */
    char *function; /* its line, until the next gives its place */
    bool is_first;  /* this goroutine starts its dump */
    bool crashed;   /* a signal or a panic made this dump, and no call by a goroutine */
    bool continued; /* GOTRACEBACK=crash is adding another thread's goroutine */
} GoroutineDump;

/* What follows the "[", or NULL. */
static const char *status_in_title(const char *line)
{
    const char *rest = after_digits(after_prefix(line, "goroutine "));
    const char *open = rest && g_str_has_suffix(rest, ":") ? strstr(rest, " [") : NULL;
    return open ? open + strlen(" [") : NULL;
}

static bool is_summary(const char *line)
{
    return after_prefix(line, "goroutine profile: total ");
}

bool goroutines_marks(const char *line)
{
    return status_in_title(after_spaces(line)) || is_summary(after_spaces(line));
}

static bool has_users_code(const Dump *dump)
{
    for (unsigned i = 0; i < dump->frames->len; i++)
        if (code_labels(((const Frame *)dump->frames->pdata[i])->location).role == CODE_USERS)
            return true;
    return false;
}

static const char *system_call_of(const Dump *dump)
{
    static const char *const READING[] = {"syscall.Read", "syscall.read", NULL};
    static const char *const REAPING[] = {"Waitable", "syscall.Wait4", "pidfdWait", NULL};
    static const char *const OF_RUNTIME[] = {"signal_recv", "runtime.notetsleepg", NULL};
    return dump_passes_through(dump, TELLING_DEPTH, READING)      ? "read"
           : dump_passes_through(dump, TELLING_DEPTH, REAPING)    ? "waitid"
           : dump_passes_through(dump, TELLING_DEPTH, OF_RUNTIME) ? CALL_WAIT
                                                                  : NULL;
}

/* It has no name if the goroutine is at work. */
static Call wait_of_goroutine(const Dump *dump, const char *status)
{
    static const char *const AT_WORK[] = {"running", "runnable", "preempted", "copystack", NULL};
    static const char *const LOCKING[] = {"Mutex).Lock", "Mutex).RLock", "Mutex).lockSlow", NULL};
    static const char *const ACCEPTING[] = {"poll.(*FD).Accept", NULL};
    static const char *const WRITING[] = {"poll.(*pollDesc).waitWrite", NULL};
    static const char *const CLIENTS[] = {"net/http.(*Client).",       "database/sql.(*DB).query",
                                          "database/sql.(*DB).exec",   "database/sql.(*Tx).",
                                          "grpc.(*ClientConn).Invoke", NULL};
    if (starts_with_any(status, AT_WORK))
        return (Call){0};
    if (after_prefix(status, "syscall"))
        return (Call){.name = system_call_of(dump)};
    if (dump_passes_through(dump, TELLING_DEPTH, LOCKING))
        return (Call){.name = CALL_LOCK, .on = "a mutex", .on_vague = true};
    if (dump_passes_through(dump, TELLING_DEPTH, ACCEPTING))
        return (Call){.name = "accept"};
    Call call = {.name = CALL_WAIT, .on = status, .on_vague = true};
    if (!has_users_code(dump))
        return call;
    if (after_prefix(status, "GC ") || strstr(status, "garbage collection"))
        return (Call){.name = CALL_AWAIT, .on = "the garbage collector", .on_vague = true};
    if (after_prefix(status, "sleep"))
        return (Call){.name = CALL_SLEEP};
    if (dump_passes_through(dump, UINT_MAX, CLIENTS))
        return (Call){.name = "read", .end.need = NEED_ANSWER};
    if (after_prefix(status, "IO wait"))
        return (Call){.name = dump_passes_through(dump, TELLING_DEPTH, WRITING) ? "write" : "read"};
    return call;
}

/* `has_others`: another goroutine of the same dump follows. */
static void end_goroutine(GoroutineDump *go, bool has_others)
{
    Dump *dump = go->dump;
    g_autofree char *status = g_steal_pointer(&go->status);
    g_clear_pointer(&go->function, g_free);
    if (!status)
        return;
    Call call = wait_of_goroutine(dump, status);
    /* The goroutine that writes a dump is always found doing so, which is no cost of the program.
     */
    if (go->is_first && has_others && !go->crashed && g_str_equal(status, "running"))
        call = (Call){.name = CALL_WAIT, .on = "this dump", .on_vague = true};
    dump->thread.state = THREAD_RUNNING;
    if (call.name)
        dump_set_wait(dump, call);
    dump_end_thread(dump);
}

static void end_dump(GoroutineDump *go)
{
    end_goroutine(go, false);
    dump_end_pause(go->dump, 1);
    go->crashed = false;
}

static bool lacks_stack(const Dump *dump)
{
    g_autoptr(GString) line = g_string_new(NULL);
    Cursor ahead = dump->text;
    return next_line(&ahead, line) && strstr(line->str, "stack unavailable");
}

static void start_goroutine(GoroutineDump *go, const char *title, const char *status)
{
    Dump *dump = go->dump;
    uint64_t id = strtoull(title + strlen("goroutine "), NULL, 10);
    int tid = (int)(id % INT_MAX);
    bool runs = after_prefix(status, "running"), is_hidden = lacks_stack(dump);
    bool has_begun = dump->samples->len > 0 || dump->frames->len > 0;
    bool is_again = id != 0 && (dump_has_thread(dump, tid) || dump->thread.tid == tid);
    /* With the world stopped, only the first of a dump is running. */
    if (has_begun && !go->continued && (is_again || (runs && !is_hidden && !go->crashed)))
        end_dump(go);
    end_goroutine(go, true);
    if (id == 0) /* a thread's own stack, on which it schedules */
        return;
    dump->one_instant = true;
    go->is_first = dump->samples->len == 0;
    go->continued = false;
    if (is_hidden) {
        recording_add_note(dump->recording,
                           "Go printed no stack for goroutines that ran on other threads, so their "
                           "work is missing. pprof's goroutine?debug=2 shows all of them.");
        return;
    }
    go->status = g_strndup(status, strcspn(status, ",]"));
    dump->thread.tid = tid;
    dump->thread.name = recording_text(dump->recording, "goroutine");
}

/* "/src/main.go:55 +0x1b fp=0xc0 sp=0xc0 pc=0x46" */
static bool add_frame(GoroutineDump *go, const char *line)
{
    g_autofree char *file = g_strdup(line);
    char *rest = strstr(file, " +0x") ?: strstr(file, " fp=0x") ?: strstr(file, " pc=0x");
    if (rest)
        *rest = '\0';
    Location location = {go->function, file, .language = "go", .line = take_line_number(file)};
    if (location.line == 0 || !strpbrk(file, "./<?"))
        return false;
    location.inlined = g_str_has_suffix(go->function, "(...)");
    *strrchr(go->function, '(') = '\0';
    dump_add_frame(go->dump, location, NULL);
    g_clear_pointer(&go->function, g_free);
    return true;
}

static bool is_function(const char *line)
{
    const char *open = strrchr(line, '(');
    return open && open > line && g_str_has_suffix(open, ")") && open[-1] != ' ' &&
           !after_prefix(line, "created by ");
}

static bool starts_crash(const char *line)
{
    static const char *const CAUSES[] = {"panic: ", "fatal error: ", NULL};
    const char *name = after_prefix(line, "SIG");
    return starts_with_any(line, CAUSES) || strstr(line, "SIGQUIT: quit") ||
           (name && after_prefix(name + strspn(name, G_CSET_A_2_Z), ": "));
}

static void read_line(GoroutineDump *go, const char *line)
{
    const char *status = status_in_title(line);
    if (status) {
        start_goroutine(go, line, status);
    } else if (g_str_equal(line, "-----")) {
        go->continued = go->crashed;
    } else if (starts_crash(line)) {
        if (!go->continued)
            end_dump(go);
        go->crashed = true;
    } else if (!go->status) {
        return;
    } else if (after_prefix(line, "...") && strstr(line, "elided")) {
        go->dump->cut = "Go did not print all frames";
    } else if (after_prefix(line, "[originating from") || after_prefix(line, "runtime stack:")) {
        end_goroutine(go, true);
    } else if (is_function(line) || after_prefix(line, "created by ")) {
        g_free(go->function);
        go->function = is_function(line) ? g_strdup(line) : NULL;
    } else if (go->function && !add_frame(go, line) && go->dump->text.left == 0) {
        dump_pass_over(go->dump);
        go->dump->cut = "a frame could not be read";
    }
}

bool goroutines_read(Input *input, Recording *recording, GError **error)
{
    g_auto(Dump) dump = dump_begin(input, recording);
    GoroutineDump go = {.dump = &dump};
    bool has_summary = false;
    for (const char *line; (line = dump_next_line(&dump));) {
        has_summary |= is_summary(line);
        read_line(&go, line);
    }
    end_dump(&go);
    if (has_summary && recording->pauses->len == 0)
        return fail(error,
                    "%s is a goroutine profile with debug=1, which does not say which goroutines "
                    "wait. Fetch it with debug=2.",
                    input->name);
    return dump_finish(&dump, error);
}
