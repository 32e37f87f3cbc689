/* The walker of Python frames, on a CPython that is built by hand in an array of pages. Each test
 * runs with the layout of every version. */
#include "runtime/python/state.h"

#include <string.h>

extern const Runtime PYTHON;

static const PythonLayout LAYOUTS[] = {
#include "runtime/python/layouts.inc"
};

enum { PAGE = 4096, PAGES = 128, BASE = 0x100000, THREAD = 0x7000, CO_OPTIMIZED = 1 };
enum { OUTER, MIDDLE, INNER, DEPTH };

#define WHOLE "inner:31(n=3) middle:21(n=2) outer:11(n=1)"
#define CUT " [cut]"

/* A FetchMany has no argument to pass it in. */
static struct {
    const PythonLayout *layout;
    uint8_t bytes[PAGES * PAGE];
    bool unreadable[PAGES];
    unsigned used;
    uint64_t metatype, code_type, int_type, thread_state;
    uint64_t frames[DEPTH], codes[DEPTH], names[DEPTH], values[DEPTH];
    void *state;
} fake;
static Interpreter interpreter_file; /* its _PyRuntime is the first page */

static void fetch(pid_t tid G_GNUC_UNUSED, Fetch *const *items, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        uint64_t start = items[i]->address - BASE, end = start;
        while (end - start < items[i]->size && end < sizeof fake.bytes &&
               !fake.unreadable[end / PAGE])
            end++;
        items[i]->size = end - start;
        if (end > start)
            memcpy(items[i]->bytes, fake.bytes + start, end - start);
    }
}

static uint64_t new_page(void)
{
    g_assert_cmpuint(fake.used, <, PAGES);
    return BASE + (uint64_t)PAGE * fake.used++;
}

static void unmap(uint64_t address)
{
    fake.unreadable[(address - BASE) / PAGE] = true;
}

static void put(uint64_t address, const void *bytes, size_t size)
{
    memcpy(fake.bytes + (address - BASE), bytes, size);
}

static void put_word(uint64_t address, uint64_t word)
{
    put(address, &word, sizeof word);
}

static void put_int(uint64_t address, uint32_t number)
{
    put(address, &number, sizeof number);
}

/* ---- Objects ---- */

static uint64_t new_object(uint64_t type, uint64_t size)
{
    uint64_t object = new_page();
    put_word(object + fake.layout->object.type, type);
    put_word(object + fake.layout->object.size, size);
    return object;
}

static uint64_t new_type(const char *name)
{
    uint64_t type = new_object(fake.metatype, 0);
    put(type + PAGE / 2, name, strlen(name));
    put_word(type + fake.layout->object.type_name, type + PAGE / 2);
    return type;
}

static uint64_t set_text(uint64_t object, const char *text)
{
    const PythonLayout *layout = fake.layout;
    put_word(object + layout->text.length, strlen(text));
    put_int(object + layout->text.state,
            layout->text.kind_unit | layout->text.is_compact | layout->text.is_ascii);
    put(object + layout->text.ascii_data, text, strlen(text));
    return object;
}

static uint64_t new_text(const char *text)
{
    return set_text(new_page(), text);
}

static uint64_t new_int(uint32_t digit)
{
    uint64_t object = new_object(fake.int_type, fake.layout->minor >= 12 ? 1 << 3 : 1);
    put_int(object + fake.layout->object.digits, digit);
    return object;
}

/* It puts eight instructions on the line after the function's first. */
static uint64_t new_line_table(void)
{
    unsigned minor = fake.layout->minor;
    uint64_t table = new_object(0, 2);
    put(table + fake.layout->object.bytes,
        minor <= 9    ? "\x00\x01"
        : minor == 10 ? "\x10\x01"
                      : "\xdf\x00",
        2);
    return table;
}

/* def NAME(n), in app.py. */
static uint64_t new_code(uint64_t name, int first_line)
{
    const PythonLayout *layout = fake.layout;
    uint64_t code = new_object(fake.code_type, layout->minor >= 11 ? 8 : 0);
    uint64_t names = new_object(0, 1);
    put_word(names + layout->object.tuple_items, new_text("n"));
    put_int(code + layout->code.argument_count, 1);
    put_int(code + layout->code.flags, CO_OPTIMIZED);
    put_int(code + layout->code.first_line, first_line);
    put_word(code + layout->code.name, name);
    put_word(code + layout->code.file, new_text("app.py"));
    put_word(code + layout->code.lines, new_line_table());
    put_word(code + layout->code.local_names, names);
    put_word(code + layout->code.cells, new_object(0, 0));
    if (layout->minor >= 11)
        put_int(code + layout->code.first_traceable, 1);
    return code;
}

/* ---- The process ---- */

static void set_instruction(unsigned level, unsigned index)
{
    const PythonLayout *layout = fake.layout;
    uint64_t position = fake.frames[level] + layout->frame.position;
    if (layout->minor >= 11)
        put_word(position, fake.codes[level] + layout->code.size + 2 * (uint64_t)index);
    else
        put_int(position, layout->minor == 10 ? index : 2 * index);
}

/* Returns the innermost. All run in one evaluation loop, where a version can do that. */
static uint64_t new_frames(void)
{
    static const char *const NAMES[DEPTH] = {"outer", "middle", "inner"};
    const PythonLayout *layout = fake.layout;
    uint64_t caller = 0;
    if (layout->minor >= 12) {
        caller = new_page();
        put(caller + layout->frame.owner, &(uint8_t){layout->frame.last_real_owner + 1}, 1);
    }
    for (unsigned level = 0; level < DEPTH; caller = fake.frames[level++]) {
        uint64_t frame = fake.frames[level] = new_page();
        fake.names[level] = new_text(NAMES[level]);
        fake.codes[level] = new_code(fake.names[level], 10 * ((int)level + 1));
        fake.values[level] = new_int(level + 1);
        put_word(frame + layout->frame.previous, caller);
        put_word(frame + layout->frame.code, fake.codes[level]);
        put_word(frame + layout->frame.locals, fake.values[level]);
        set_instruction(level, 2);
    }
    if (layout->minor == 11)
        put(fake.frames[OUTER] + layout->frame.is_entry, &(bool){true}, 1);
    return caller;
}

static uint64_t new_thread_state(uint64_t innermost)
{
    const PythonLayout *layout = fake.layout;
    uint64_t state = new_page(), cframe = new_page();
    put_word(state + layout->thread.id, THREAD);
    if (layout->thread.cframe) {
        put_word(state + layout->thread.cframe, cframe);
        put_word(cframe + layout->cframe.frame, innermost);
    } else {
        put_word(state + layout->thread.frame, innermost);
    }
    return state;
}

static void build(const PythonLayout *layout)
{
    memset(&fake, 0, sizeof fake);
    fake.layout = interpreter_file.layout = layout;
    uint64_t runtime = new_page(), interpreter = new_page();
    fake.metatype = new_page();
    put_word(fake.metatype + layout->object.type, fake.metatype);
    fake.code_type = new_type("code");
    fake.int_type = new_type("int");
    fake.thread_state = new_thread_state(new_frames());
    unsigned threads = layout->interpreter.threads;
    if (layout->runtime.offset_of_threads) /* the runtime says where they are */
        put_word(runtime + layout->runtime.offset_of_threads, threads = 200);
    put_word(runtime + layout->runtime.interpreters, interpreter);
    put_word(interpreter + threads, fake.thread_state);
}

static void prepare(void)
{
    static const Mapping FIRST = {.start = BASE, .path = "/bin/python"};
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(RuntimeFile));
    g_array_append_vals(files, &(RuntimeFile){&FIRST, &interpreter_file}, 1);
    g_autoptr(GArray) mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    fake.state =
        PYTHON.prepare(fake.state, files, &(ProcessView){.mappings = mappings, .fetch = fetch});
}

static void want_source(const Weave *weave G_GNUC_UNUSED, const Location *location G_GNUC_UNUSED,
                        const char *path)
{
    g_assert_cmpstr(path, ==, "app.py");
}

static void append_frame(GString *out, const Frame *frame)
{
    g_assert_cmpuint(frame->arg_count, ==, 1);
    g_autofree char *value = value_text(frame->args);
    g_string_append_printf(out, "%s%s:%d(%s=%s%s)%s", out->len ? " " : "",
                           frame->location->function, frame->location->line, frame->args->name,
                           value ?: "?", frame->args->late ? " late" : "",
                           frame->guessed ? "?" : "");
}

/* The frames of a prepared process, innermost first. */
static char *walk_prepared(uint64_t thread_pointer, bool exact)
{
    g_autoptr(GString) description = g_string_new(NULL);
    PYTHON.copy(fake.state, &(ThreadFacts){.thread_pointer = thread_pointer}, NULL);
    PYTHON.describe(fake.state, exact, description);

    g_autoptr(Recording) recording = recording_new();
    g_autoptr(ThreadSnapshot) thread = thread_snapshot_new();
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    Weave weave = {recording, thread, .beyond = frames, .want_source = want_source};
    PYTHON.weave(&weave, cursor_over(description->str, description->len));
    GString *out = g_string_new(NULL);
    for (unsigned i = 0; i < frames->len; i++)
        append_frame(out, frames->pdata[i]);
    return g_string_free(g_string_append(out, weave.cut ? CUT : ""), FALSE);
}

static char *walk(bool exact)
{
    prepare();
    return walk_prepared(THREAD, exact);
}

#define EXPECT(walked, expected)                                                                   \
    do {                                                                                           \
        g_autofree char *seen = (walked);                                                          \
        g_assert_cmpstr(seen, ==, (expected));                                                     \
    } while (0)

/* ---- Tests ---- */

static void test_whole_chain(void)
{
    EXPECT(walk(true), WHOLE);
    EXPECT(walk(true), WHOLE);
}

static void test_thread_ran_on(void)
{
    EXPECT(walk(false), "inner:31(n=3 late)? middle:21(n=2 late)? outer:11(n=1 late)?");
}

static void test_other_thread(void)
{
    prepare();
    EXPECT(walk_prepared(THREAD + PAGE, true), "");
}

static void test_thread_state_passed_on(void)
{
    prepare();
    put_word(fake.thread_state + fake.layout->thread.id, THREAD + PAGE);
    EXPECT(walk_prepared(THREAD, true), "");
}

static void test_frame_without_code(void)
{
    put_word(fake.frames[MIDDLE] + fake.layout->frame.code, 0);
    EXPECT(walk(true), "inner:31(n=3)" CUT);
}

static void test_code_of_another_type(void)
{
    put_word(fake.codes[MIDDLE] + fake.layout->object.type, fake.int_type);
    EXPECT(walk(true), "inner:31(n=3)" CUT);
}

static void test_class_named_code(void)
{
    put_word(fake.code_type + fake.layout->object.type_flags, IS_HEAP_TYPE);
    EXPECT(walk(true), CUT);
}

/* From 3.11 a frame is linked before its arguments are in place. */
static void test_frame_not_started(void)
{
    set_instruction(INNER, 0);
    EXPECT(walk(true), fake.layout->minor >= 11 ? "middle:21(n=2) outer:11(n=1)" : WHOLE);
}

/* From 3.11 a frame points into its code, so one that has half of an earlier frame's is found. */
static void test_position_in_other_code(void)
{
    put_word(fake.frames[MIDDLE] + fake.layout->frame.code, fake.codes[OUTER]);
    EXPECT(walk(true), fake.layout->minor >= 11 ? "inner:31(n=3)" CUT
                                                : "inner:31(n=3) outer:11(n=2) outer:11(n=1)");
}

static void test_cycle(void)
{
    put_word(fake.frames[MIDDLE] + fake.layout->frame.previous, fake.frames[INNER]);
    EXPECT(walk(true), "inner:31(n=3) middle:21(n=2)" CUT);
}

static void test_frame_is_its_own_caller(void)
{
    put_word(fake.frames[OUTER] + fake.layout->frame.previous, fake.frames[OUTER]);
    EXPECT(walk(true), WHOLE CUT);
}

static void test_unreadable_frame(void)
{
    unmap(fake.frames[OUTER]);
    EXPECT(walk(true), "inner:31(n=3) middle:21(n=2)" CUT);
}

static void test_unreadable_name(void)
{
    unmap(fake.names[MIDDLE]);
    EXPECT(walk(true), "inner:31(n=3)" CUT);
}

static void test_unreadable_value(void)
{
    unmap(fake.values[MIDDLE]);
    put_word(fake.frames[OUTER] + fake.layout->frame.locals, 0);
    EXPECT(walk(true), "inner:31(n=3) middle:21(n=?) outer:11(n=?)");
}

static void test_unreadable_runtime(void)
{
    unmap(BASE);
    EXPECT(walk(true), "");
}

static void test_code_is_read_once(void)
{
    EXPECT(walk(true), WHOLE);
    unmap(fake.names[MIDDLE]);
    EXPECT(walk(true), WHOLE);
}

static void test_code_replaced_at_its_address(void)
{
    EXPECT(walk(true), WHOLE);
    put_word(fake.codes[MIDDLE] + fake.layout->code.name, new_text("other"));
    EXPECT(walk(true), "inner:31(n=3) other:21(n=2) outer:11(n=1)");
}

/* A module's code is freed once it has run, and the next one's parts may get the same addresses. */
static void test_module_code_is_not_kept(void)
{
    put_int(fake.codes[OUTER] + fake.layout->code.flags, 0);
    EXPECT(walk(true), WHOLE);
    set_text(fake.names[OUTER], "other");
    EXPECT(walk(true), "inner:31(n=3) middle:21(n=2) other:11(n=1)");
}

static void test_doubtful_code_is_not_kept(void)
{
    set_text(fake.names[MIDDLE], "freed");
    g_free(walk(false));
    set_text(fake.names[MIDDLE], "middle");
    EXPECT(walk(true), WHOLE);
}

typedef struct {
    const char *path;
    void (*run)(void);
} WalkerTest;

static void run_on_all_versions(gconstpointer data)
{
    for (size_t i = 0; i < G_N_ELEMENTS(LAYOUTS); i++) {
        g_test_message("3.%u%s", LAYOUTS[i].minor, LAYOUTS[i].free_threaded ? "t" : "");
        build(&LAYOUTS[i]);
        ((const WalkerTest *)data)->run();
        PYTHON.free(fake.state);
    }
}

int main(int argc, char **argv)
{
    static const WalkerTest TESTS[] = {
        {"/python-walker/whole-chain", test_whole_chain},
        {"/python-walker/thread-ran-on", test_thread_ran_on},
        {"/python-walker/other-thread", test_other_thread},
        {"/python-walker/thread-state-passed-on", test_thread_state_passed_on},
        {"/python-walker/frame-without-code", test_frame_without_code},
        {"/python-walker/code-of-another-type", test_code_of_another_type},
        {"/python-walker/class-named-code", test_class_named_code},
        {"/python-walker/frame-not-started", test_frame_not_started},
        {"/python-walker/position-in-other-code", test_position_in_other_code},
        {"/python-walker/cycle", test_cycle},
        {"/python-walker/frame-is-its-own-caller", test_frame_is_its_own_caller},
        {"/python-walker/unreadable-frame", test_unreadable_frame},
        {"/python-walker/unreadable-name", test_unreadable_name},
        {"/python-walker/unreadable-value", test_unreadable_value},
        {"/python-walker/unreadable-runtime", test_unreadable_runtime},
        {"/python-walker/code-is-read-once", test_code_is_read_once},
        {"/python-walker/code-replaced-at-its-address", test_code_replaced_at_its_address},
        {"/python-walker/module-code-is-not-kept", test_module_code_is_not_kept},
        {"/python-walker/doubtful-code-is-not-kept", test_doubtful_code_is_not_kept},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(TESTS); i++)
        g_test_add_data_func(TESTS[i].path, &TESTS[i], run_on_all_versions);
    return g_test_run();
}
