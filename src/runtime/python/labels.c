/* What the names in a raw Python stack mean. */
#include "state.h"

#include <string.h>

static const char *const LIBRARY_FOLDERS[] = {"/site-packages/", "/dist-packages/", "/lib/python3",
                                              "/lib64/python3", NULL};

/* Code that has no file, and that the user typed. */
static const char *const TYPED[] = {"<string>",      "<script>",       "<stdin>",
                                    "<python-input", "<ipython-input", NULL};

/* Before 3.11, a method's name comes without its class. */
static const char *plain_name(const Location *location)
{
    const char *function = location->function ? location->function : "";
    const char *dot = strrchr(function, '.');
    return dot ? dot + 1 : function;
}

static bool is_python(const Location *location)
{
    return language_of(location) == &PYTHON_LANGUAGE;
}

static const Frame *innermost(const Stack *stack)
{
    for (unsigned i = 0; i < stack->depth; i++)
        if (is_python(stack->frames[i]->location))
            return stack->frames[i];
    return NULL;
}

static bool is_importlib(const Location *location)
{
    static const char *const FILES[] = {"<frozen importlib._bootstrap", "<frozen zipimport>",
                                        "/importlib/_bootstrap", "/importlib/__init__.py", NULL};
    /* importlib's own module-level code is imported like any other. */
    return is_python(location) && contains_any(location->file, FILES) &&
           !g_str_equal(plain_name(location), "<module>");
}

static CodeRole role_of(const char *file)
{
    if (!file || file[0] == '<')
        return starts_with_any(file, TYPED) ? CODE_USERS : CODE_PLUMBING;
    return contains_any(file, LIBRARY_FOLDERS) || python_is_shortened_standard(file) ? CODE_LIBRARY
                                                                                     : CODE_USERS;
}

/* ".../site-packages/yaml" of ".../site-packages/yaml/parser.py". */
static size_t package_length(const char *file)
{
    const char *root = g_strrstr(file, "-packages/") ?: g_strrstr(file, "/python3");
    const char *name = root ? strchr(root + 1, '/') : NULL;
    return name ? name + 1 - file + strcspn(name + 1, "/") : 0;
}

static CodeLabels label_code(const Location *location)
{
    static const char *const WRAPPERS[] = {"wrapper", "_wrapper", "wrapped", "inner", NULL};
    static const char *const EXPRESSIONS[] = {"<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>",
                                              NULL};
    CodeRole role = role_of(location->file);
    return (CodeLabels){.role = role,
                        .expression = g_strv_contains(EXPRESSIONS, plain_name(location)),
                        .standard = role == CODE_LIBRARY && !strstr(location->file, "-packages/"),
                        .package_length = role == CODE_LIBRARY ? package_length(location->file) : 0,
                        .import_machinery = is_importlib(location),
                        .wrapper = g_strv_contains(WRAPPERS, plain_name(location)),
                        .top_level = g_strcmp0(location->function, "<module>") == 0};
}

/* A package's headers are compiled into the user's extensions, like the system's. */
static CodeRole native_role(const Location *location)
{
    if (contains_any(location->file, LIBRARY_FOLDERS))
        return CODE_PLUMBING;
    return contains_any(location->module, LIBRARY_FOLDERS) ? CODE_LIBRARY : CODE_USERS;
}

/* The start of each function: "def f(def g(". */
static void list_definitions(const char *command, GString *out)
{
    for (const char *start = command; (start = strstr(start, "def ")); start++) {
        const char *end = start + strlen("def ");
        while (g_ascii_isalnum(*end) || *end == '_' || *end & 0x80)
            end++;
        if (*end == '(')
            g_string_append_len(out, start, end + 1 - start);
    }
}

/* Code that a library made with exec() has the same file name as that of `python -c`. */
static bool is_generated(const Location *location, const Process *process, bool by_library)
{
    if (g_strcmp0(location->file, "<string>") != 0)
        return false;
    const char *name = plain_name(location);
    g_autofree char *definition = g_strconcat("def ", name, "(", NULL);
    if (strstr(process->definitions ?: process->command ?: "", definition))
        return false;
    return by_library || g_str_has_prefix(name, "__");
}

static bool has_interpreter_frame(const Stack *stack, const char *const *prefixes)
{
    for (unsigned i = 0; i < stack->depth; i++) {
        const Location *at = stack->frames[i]->location;
        if (at->interpreter && (!prefixes || starts_with_any(at->function, prefixes)))
            return true;
    }
    return false;
}

static const char *phase_of(const Sample *sample, bool present)
{
    static const char *const START[] = {"Py_Initialize", "Py_PreInitialize", "_Py_PreInitialize",
                                        "pymain_init", NULL};
    static const char *const END[] = {"Py_Finalize", "_Py_Finalize", NULL};
    const Stack *stack = sample->stack;
    if (has_interpreter_frame(stack, START))
        return "Python start-up";
    if (has_interpreter_frame(stack, END))
        return "Python shutdown";
    bool outside_code = present && sample->tid == sample->process->pid && !stack->cut &&
                        !innermost(stack) && has_interpreter_frame(stack, NULL);
    return outside_code ? "Python, outside any code" : NULL;
}

/* Queues, events and joins are built on the same locks, so only the line can tell. Libraries other
 * than logging mostly use them to wait for work. */
static bool takes_lock(const Location *at, const char *source)
{
    if (role_of(at->file) != CODE_USERS && !strstr(at->file, "/logging/"))
        return false;
    return strstr(source, ".acquire(") ||
           (g_str_has_prefix(source + strspn(source, " \t"), "with ") && !strchr(source, '('));
}

static bool is_extension_loader(const Frame *frame)
{
    static const char *const LOADERS[] = {"ExtensionFileLoader", "BuiltinImporter", NULL};
    return contains_any(frame->location->function, LOADERS) ||
           (g_str_equal(plain_name(frame->location), "create_module") &&
            strstr(frame->location->file, "_external"));
}

/* What is known once importlib has called `frame`, if `so_far` was known before. */
static Activity activity_in(const Frame *frame, Activity so_far)
{
    static const char *const SEARCH[] = {"_find_spec", "find_spec", NULL};
    static const char *const COMPILE[] = {"source_to_code",         "_compile_source",
                                          "_code_to_timestamp_pyc", "_code_to_hash_pyc",
                                          "_cache_bytecode",        NULL};
    static const char *const READ[] = {"get_code", "_get_module_code", NULL};
    const char *name = plain_name(frame->location);
    if (g_strv_contains(COMPILE, name))
        return ACTIVITY_COMPILING;
    if (so_far != ACTIVITY_OTHER)
        return so_far;
    if (g_strv_contains(SEARCH, name))
        return ACTIVITY_SEARCHING;
    if (g_strv_contains(READ, name))
        return ACTIVITY_READING;
    return is_extension_loader(frame) ? ACTIVITY_EXTENSION : ACTIVITY_OTHER;
}

/* False if the sample is in no import. */
static bool import_activity(const Sample *sample, Activity *activity)
{
    static const char *const EXTENSIONS[] = {".cpython-", ".abi3.", NULL};
    const Stack *stack = sample->stack;
    unsigned i = 0;
    while (i < stack->depth &&
           !(stack->frames[i]->location->import && is_python(stack->frames[i]->location)))
        i++;
    if (i == stack->depth)
        return false;
    *activity = ACTIVITY_OTHER;
    while (i-- > 0) {
        const Location *at = stack->frames[i]->location;
        if (is_importlib(at))
            *activity = activity_in(stack->frames[i], *activity);
        else if (*activity != ACTIVITY_OTHER)
            continue;
        else if (!is_python(at) && contains_any(at->module, EXTENSIONS))
            *activity = ACTIVITY_EXTENSION;
        else if (g_str_equal(plain_name(at), "<module>"))
            *activity = ACTIVITY_RUNNING;
        if (*activity == ACTIVITY_RUNNING)
            break;
    }
    return true;
}

static void label_pool(const Sample *sample, StackLabels *out)
{
    static const char *const POOLS[] = {"/multiprocessing/pool.py",
                                        "/concurrent/futures/process.py", NULL};
    static const char *const RESULTS[] = {"/multiprocessing/pool.py", "/concurrent/futures/", NULL};
    const Stack *stack = sample->stack;
    bool serves = false, awaits = false;
    for (unsigned i = 0; i < stack->depth; i++) {
        const Location *at = stack->frames[i]->location;
        if (!is_python(at))
            continue;
        if (role_of(at->file) == CODE_USERS) {
            out->awaits_pool = awaits && sample->state == THREAD_WAITING;
            return;
        }
        awaits |= contains_any(at->file, RESULTS);
        serves |= contains_any(at->file, POOLS) ||
                  (g_str_equal(plain_name(at), "_feed") && strstr(at->file, "/multiprocessing/"));
        if (serves && g_str_equal(plain_name(at), "_bootstrap")) {
            out->pool_frames = i + 1;
            return;
        }
    }
}

static void label_stack(const Recording *raw, const Sample *sample, bool present, StackLabels *out)
{
    static const char *const SLEEP[] = {"time_sleep", "pysleep", NULL};
    const Frame *top = innermost(sample->stack);
    const char *source =
        top ? recording_source(raw, top->location->file, top->location->line) : NULL;
    /* Before 3.11, time.sleep is a select() on no descriptors. */
    if (has_interpreter_frame(sample->stack, SLEEP) || (source && strstr(source, "time.sleep(")))
        out->in_poll = WAIT_SLEEP;
    if (source && takes_lock(top->location, source))
        out->in_futex = WAIT_LOCK;
    label_pool(sample, out);
    out->imports |= import_activity(sample, &out->activity);
    out->phase = out->phase ?: phase_of(sample, present);
}

/* A line that calls the function by name, and neither iterates nor awaits, starts a new call. */
static bool may_resume(const Location *function, const char *line)
{
    static const char *const RESUMING[] = {"for ", "await ", "yield ", "with ", NULL};
    g_autofree char *call = g_strconcat(plain_name(function), "(", NULL);
    return !line || !strstr(line, call) || contains_any(line, RESUMING);
}

static bool owns_file(const char *file)
{
    return g_str_has_suffix(file, ".py") || file[0] == '<';
}

/* "a.<locals>.b.<locals>.c" is b.c. */
static char *short_name(const char *function)
{
    g_auto(GStrv) scopes = g_strsplit(function, ".<locals>.", -1);
    return g_strjoinv(".", scopes + (MAX(g_strv_length(scopes), 2) - 2));
}

/* It ends as programmers spell it: "json.decoder.py_scanstring". */
static char *qualified_name(const char *file, const char *function)
{
    if (!g_str_has_suffix(file, ".py"))
        return NULL;
    GString *dotted = g_string_new_len(file, (gssize)(strlen(file) - strlen(".py")));
    g_strdelimit(dotted->str, "/", '.');
    g_string_replace(dotted, ".__init__", "", 0);
    g_string_append_printf(dotted, ".%s", function);
    return g_string_free(dotted, FALSE);
}

static const LanguageHint HINTS[] = {
    {"starting a process", .functions = "*Popen._execute_child _execute_child"},
    {"compiling a regex",
     .functions = "*/re/_compiler.py */re/_parser.py */sre_compile.py */sre_parse.py"},
    {"matching a regex", .functions = "sre_ucs?_* sre_search sre_match"},
    {"logging", .functions = "*/logging/__init__.py"},
    {"reading or writing JSON", .functions = "*/json/*.py"},
    {"sorting", .functions = "list_sort* builtin_sorted PyList_Sort"},
    {"converting dates and times", .functions = "*/_strptime.py"},
    {"formatting text",
     .functions = "PyUnicode_Format PyObject_Format do_string_format float_repr"},
    {"copying a container", .functions = "*/python3*/copy.py PyDict_Copy list_slice"},
    {"shifting the elements of an array", .functions = "ins1"},
    {"searching a list one by one", .functions = "list_contains list_index*"},
    {"pickling for another process",
     .functions = "*/multiprocessing/reduction.py */multiprocessing/queues.py "
                  "*/multiprocessing/connection.py",
     .above = "making tiny reads", .running = true,
     .question = "Every task's arguments and results are pickled and copied. Could the workers get "
                 "the data once, or be sent less?"},
    {"pickling", .functions = "*/python3*/pickle.py */_pickle.*", .above = "making tiny reads",
     .running = true, .question = "Is the same data pickled or loaded more than once?"},
    {"collecting garbage", .functions = "gc_collect* PyGC_Collect* Py_RunGC",
     .above = "creating and destroying",
     .question = "Are many objects made and kept? Would fewer, or gc.freeze(), do?"},
    {0},
};

const Language PYTHON_LANGUAGE = {
    .name = "python",
    .title = "Python",
    .label_code = label_code,
    .native_role = native_role,
    .label_stack = label_stack,
    .is_generated = is_generated,
    .list_definitions = list_definitions,
    .may_resume = may_resume,
    .owns_file = owns_file,
    .wait_shown_by = python_wait_shown_by,
    .short_name = short_name,
    .qualified_name = qualified_name,
    .find_packages = python_find_packages,
    .activities = {[ACTIVITY_COMPILING] = "compiling (no usable .pyc)",
                   [ACTIVITY_OTHER] = "importlib's bookkeeping"},
    .package_file = "__init__.py",
    /* Handing the GIL over takes two more mutexes and a condition, which lie beside it. The
     * interpreter's other locks are on the heap. */
    .gil_symbol = "_PyRuntime+",
    .indents_blocks = true,
    .immutable_values = true,
    .hints = HINTS,
};
