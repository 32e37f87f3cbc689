/* What is learnt about a process before each pause: where its interpreters and threads are. */
#include "state.h"

enum { MAX_RUNNERS = 100000, MAX_INTERPRETERS = 1000, MAX_RUNTIMES = 32 };

static CPython *runtime_new(const RuntimeFile *file, FetchMany *fetch)
{
    const Interpreter *interpreter = file->detected;
    CPython *runtime = g_new(CPython, 1);
    *runtime = (CPython){
        .interpreter = interpreter,
        .layout = interpreter->layout ? *interpreter->layout : (PythonLayout){0},
        .module = g_strdup(file->first->path),
        .base = file->first->start,
        .fetch = fetch,
        .sights = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .fetcher = fetcher_new(fetch),
        .builtin_types = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .type_names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .lock_users = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .progress = g_array_new(FALSE, FALSE, sizeof(Progress)),
        .runners = g_array_new(FALSE, FALSE, sizeof(Runner)),
        .frames = g_array_new(FALSE, FALSE, sizeof(CopiedFrame)),
        .values = g_array_new(FALSE, FALSE, sizeof(CopiedValue)),
    };
    runtime->codes = codes_new(&runtime->layout);
    return runtime;
}

static void runtime_free(CPython *runtime)
{
    g_clear_pointer(&runtime->mappings, g_array_unref);
    g_clear_pointer(&runtime->lock_holders, g_hash_table_unref);
    g_hash_table_unref(runtime->lock_users);
    g_hash_table_unref(runtime->sights);
    g_hash_table_unref(runtime->type_names);
    g_array_unref(runtime->progress);
    g_array_unref(runtime->values);
    g_array_unref(runtime->frames);
    g_array_unref(runtime->runners);
    g_hash_table_unref(runtime->builtin_types);
    codes_free(runtime->codes);
    fetcher_free(runtime->fetcher);
    g_free(runtime->module);
    g_free(runtime);
}

static void add_runners(CPython *runtime, uint64_t interpreter)
{
    const PythonLayout *layout = &runtime->layout;
    Runner runner = {
        .address = fetcher_word(runtime->fetcher, interpreter + layout->interpreter.threads),
        .interpreter = interpreter,
        .gil = layout->minor <= 11
                   ? runtime->address + layout->runtime.gil
                   : fetcher_word(runtime->fetcher, interpreter + layout->interpreter.gil),
    };
    while (runner.address && runtime->runners->len < MAX_RUNNERS) {
        runner.thread = fetcher_word(runtime->fetcher, runner.address + layout->thread.id);
        g_array_append_val(runtime->runners, runner);
        runner.address = fetcher_word(runtime->fetcher, runner.address + layout->thread.next);
    }
}

/* The threads run meanwhile, so this may be out of date. The pause checks what it uses. */
static void list_runners(CPython *runtime)
{
    PythonLayout *layout = &runtime->layout;
    uint64_t address = runtime->address;
    runtime->main_thread = fetcher_word(runtime->fetcher, address + layout->runtime.main_thread);
    if (layout->runtime.offset_of_threads) {
        layout->interpreter.gil =
            fetcher_word(runtime->fetcher, address + layout->runtime.offset_of_gil);
        layout->interpreter.modules =
            fetcher_word(runtime->fetcher, address + layout->runtime.offset_of_modules);
        layout->interpreter.next =
            fetcher_word(runtime->fetcher, address + layout->runtime.offset_of_next);
        layout->interpreter.threads =
            fetcher_word(runtime->fetcher, address + layout->runtime.offset_of_threads);
    }
    uint64_t interpreter = fetcher_word(runtime->fetcher, address + layout->runtime.interpreters);
    for (int i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
        unsigned before = runtime->runners->len;
        add_runners(runtime, interpreter);
        interpreter = fetcher_word(runtime->fetcher, interpreter + layout->interpreter.next);
        /* Before 3.13, whoever runs code in a subinterpreter borrows its oldest thread state. Both
         * lists have the oldest last. */
        if (interpreter && layout->minor <= 12 && runtime->runners->len > before)
            g_array_index(runtime->runners, Runner, runtime->runners->len - 1).lent = true;
    }
}

/* A copy relocation moves a library's _PyRuntime into the program. */
static uint64_t locate(CPython *runtime)
{
    const Interpreter *interpreter = runtime->interpreter;
    if (!interpreter->layout)
        return 0;
    return interpreter->runtime_slot
               ? fetcher_word(runtime->fetcher, runtime->base + interpreter->runtime_slot)
               : runtime->base + interpreter->runtime;
}

/* The loader may bind a second libpython to the variables of the first, whose layout differs. */
static bool belongs_to_another(const GPtrArray *all, const CPython *runtime)
{
    for (unsigned i = 0; i < all->len; i++) {
        const CPython *other = all->pdata[i];
        if (other != runtime && other->base + other->interpreter->runtime == runtime->address)
            return true;
    }
    return false;
}

static CPython *take_runtime(GPtrArray *old, const RuntimeFile *file)
{
    for (unsigned i = 0; old && i < old->len; i++) {
        const CPython *runtime = old->pdata[i];
        if (runtime->interpreter == file->detected && runtime->base == file->first->start)
            return g_ptr_array_steal_index(old, i);
    }
    return NULL;
}

void *python_prepare(void *old, const GArray *files, const ProcessView *process)
{
    g_autoptr(GPtrArray) before = old;
    GPtrArray *all = g_ptr_array_new_with_free_func((GDestroyNotify)runtime_free);
    for (unsigned i = 0; i < MIN(files->len, MAX_RUNTIMES); i++) {
        const RuntimeFile *file = &g_array_index(files, RuntimeFile, i);
        g_ptr_array_add(all, take_runtime(before, file) ?: runtime_new(file, process->fetch));
    }
    for (unsigned i = 0; i < all->len; i++) {
        CPython *runtime = all->pdata[i];
        g_clear_pointer(&runtime->mappings, g_array_unref);
        runtime->mappings = g_array_ref((GArray *)process->mappings);
        fetcher_reset(runtime->fetcher, process->tid, NULL);
        g_array_set_size(runtime->runners, 0);
        g_hash_table_remove_all(runtime->lock_users);
        g_hash_table_remove_all(runtime->sights);
        runtime->uvloop_seen = false;
        g_clear_pointer(&runtime->lock_holders, g_hash_table_unref);
        runtime->address = locate(runtime);
        if (runtime->address && !belongs_to_another(all, runtime))
            list_runners(runtime);
    }
    return all;
}
