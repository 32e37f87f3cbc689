/* What is learnt about a process before each pause: where its interpreter and threads are. */
#include "state.h"

enum { MAX_RUNNERS = 100000, MAX_INTERPRETERS = 1000 };

static Python *python_new(const Interpreter *interpreter, const Mapping *first, FetchMany *fetch,
                          bool arguments)
{
    Python *python = g_new(Python, 1);
    *python = (Python){
        .interpreter = interpreter,
        .layout = interpreter->layout ? *interpreter->layout : (PythonLayout){0},
        .module = g_strdup(first->path),
        .base = first->start,
        .arguments = arguments,
        .fetcher = fetcher_new(fetch),
        .builtin_types = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .runners = g_array_new(FALSE, FALSE, sizeof(Runner)),
        .frames = g_array_new(FALSE, FALSE, sizeof(CopiedFrame)),
        .values = g_array_new(FALSE, FALSE, sizeof(CopiedValue)),
    };
    python->codes = codes_new(&python->layout, first->start + interpreter->code_type);
    return python;
}

void python_free(Python *python)
{
    g_array_unref(python->values);
    g_array_unref(python->frames);
    g_array_unref(python->runners);
    g_hash_table_unref(python->builtin_types);
    codes_free(python->codes);
    fetcher_free(python->fetcher);
    g_free(python->module);
    g_free(python);
}

static void add_runners(Python *python, uint64_t runtime, uint64_t interpreter)
{
    const PythonLayout *layout = &python->layout;
    Runner runner = {
        .address = fetcher_word(python->fetcher, interpreter + layout->interpreter.threads),
        .gil = layout->minor <= 11
                   ? runtime + layout->runtime.gil
                   : fetcher_word(python->fetcher, interpreter + layout->interpreter.gil),
    };
    while (runner.address && python->runners->len < MAX_RUNNERS) {
        runner.thread = fetcher_word(python->fetcher, runner.address + layout->thread.id);
        g_array_append_val(python->runners, runner);
        runner.address = fetcher_word(python->fetcher, runner.address + layout->thread.next);
    }
}

/* The threads run meanwhile, so this may be out of date. The pause checks what it uses. */
static void list_runners(Python *python, pid_t tid)
{
    PythonLayout *layout = &python->layout;
    uint64_t runtime = python->base + python->interpreter->runtime;
    fetcher_reset(python->fetcher, tid, NULL);
    g_array_set_size(python->runners, 0);
    python->main_thread = fetcher_word(python->fetcher, runtime + layout->runtime.main_thread);
    if (layout->runtime.offset_of_threads) {
        layout->interpreter.gil =
            fetcher_word(python->fetcher, runtime + layout->runtime.offset_of_gil);
        layout->interpreter.next =
            fetcher_word(python->fetcher, runtime + layout->runtime.offset_of_next);
        layout->interpreter.threads =
            fetcher_word(python->fetcher, runtime + layout->runtime.offset_of_threads);
    }
    uint64_t interpreter = fetcher_word(python->fetcher, runtime + layout->runtime.interpreters);
    for (int i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
        add_runners(python, runtime, interpreter);
        interpreter = fetcher_word(python->fetcher, interpreter + layout->interpreter.next);
    }
}

Python *python_prepare(Python *python, PythonFinder *finder, const Image *image,
                       const GArray *mappings, pid_t tid, FetchMany *fetch, bool arguments)
{
    const Mapping *first = NULL;
    const Interpreter *interpreter = image ? detect_interpreter(finder, image, &first) : NULL;
    if (python &&
        (!interpreter || python->interpreter != interpreter || python->base != first->start))
        g_clear_pointer(&python, python_free);
    if (!interpreter)
        return NULL;
    if (!python)
        python = python_new(interpreter, first, fetch, arguments);
    python->mappings = mappings;
    if (interpreter->layout)
        list_runners(python, tid);
    return python;
}
