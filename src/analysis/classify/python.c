/* What the names in a raw Python stack mean. */
#include "python.h"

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

const Location *python_innermost(const Stack *stack)
{
    for (unsigned i = 0; i < stack->depth; i++)
        if (stack->frames[i]->location->language == LANGUAGE_PYTHON)
            return stack->frames[i]->location;
    return NULL;
}

bool python_is_importlib(const Location *location)
{
    static const char *const FILES[] = {"<frozen importlib._bootstrap", "<frozen zipimport>",
                                        "/importlib/_bootstrap", "/importlib/__init__.py", NULL};
    /* importlib's own module-level code is imported like any other. */
    return location->language == LANGUAGE_PYTHON && contains_any(location->file, FILES) &&
           !g_str_equal(plain_name(location), "<module>");
}

bool python_is_wrapper(const Location *location)
{
    static const char *const NAMES[] = {"wrapper", "_wrapper", "wrapped", "inner", NULL};
    return location->language == LANGUAGE_PYTHON && g_strv_contains(NAMES, plain_name(location));
}

bool python_is_library(const Location *location)
{
    if (location->language != LANGUAGE_PYTHON)
        return contains_any(location->module, LIBRARY_FOLDERS);
    const char *file = location->file;
    return !file || contains_any(file, LIBRARY_FOLDERS) ||
           (file[0] == '<' && !starts_with_any(file, TYPED));
}

bool python_is_generated(const Location *location, const Process *process, bool by_library)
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

const char *python_phase(const Sample *sample, bool is_python)
{
    static const char *const START[] = {"Py_Initialize", "Py_PreInitialize", "_Py_PreInitialize",
                                        "pymain_init", NULL};
    static const char *const END[] = {"Py_Finalize", "_Py_Finalize", NULL};
    const Stack *stack = sample->stack;
    if (has_interpreter_frame(stack, START))
        return "Python start-up";
    if (has_interpreter_frame(stack, END))
        return "Python shutdown";
    bool outside_code = is_python && sample->tid == sample->process->pid && !stack->cut &&
                        !python_innermost(stack) && has_interpreter_frame(stack, NULL);
    return outside_code ? "Python, outside any code" : NULL;
}

/* Handing the GIL over takes two more mutexes and a condition, which lie beside it. The
 * interpreter's other locks are on the heap. */
bool python_waits_for_gil(const Sample *sample)
{
    const Call *call = sample->call;
    return call && (call->for_gil ||
                    (sample->state == THREAD_WAITING && g_strcmp0(call->name, "futex") == 0 &&
                     call->on && g_str_has_prefix(call->on, "_PyRuntime+")));
}

/* Before 3.11, time.sleep is a select() on no descriptors. */
bool python_sleeps(const Recording *recording, const Stack *stack)
{
    static const char *const SLEEP[] = {"time_sleep", "pysleep", NULL};
    const Location *at = python_innermost(stack);
    const char *source = at ? recording_source(recording, at->file, at->line) : NULL;
    return has_interpreter_frame(stack, SLEEP) || (source && strstr(source, "time.sleep("));
}

/* Queues, events and joins are built on the same locks, so only the line can tell. Libraries other
 * than logging mostly use them to wait for work. */
bool python_locks(const Recording *recording, const Stack *stack)
{
    const Location *at = python_innermost(stack);
    const char *source = at ? recording_source(recording, at->file, at->line) : NULL;
    if (!source || (python_is_library(at) && !strstr(at->file, "/logging/")))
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

bool python_import_activity(const Sample *sample, Activity *activity)
{
    static const char *const EXTENSIONS[] = {".cpython-", ".abi3.", NULL};
    const Stack *stack = sample->stack;
    unsigned i = 0;
    while (i < stack->depth && !stack->frames[i]->location->import)
        i++;
    if (i == stack->depth)
        return false;
    *activity = ACTIVITY_OTHER;
    while (i-- > 0) {
        const Location *at = stack->frames[i]->location;
        if (python_is_importlib(at))
            *activity = activity_in(stack->frames[i], *activity);
        else if (*activity != ACTIVITY_OTHER)
            continue;
        else if (at->language != LANGUAGE_PYTHON && contains_any(at->module, EXTENSIONS))
            *activity = ACTIVITY_EXTENSION;
        else if (g_str_equal(plain_name(at), "<module>"))
            *activity = ACTIVITY_RUNNING;
        if (*activity == ACTIVITY_RUNNING)
            break;
    }
    return true;
}
