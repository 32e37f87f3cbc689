/* No header describes the objects of the _asyncio module. A future starts with its loop, its first
 * callback, that one's context and its other callbacks. Further on, a task has the future that it
 * awaits, its coroutine, its name, its context, and from 3.14 the node of a list. */
#include "tasks.h"

enum { WORD = 8, LOOP = 0, FIRST_CALLBACK = 1, OTHER_CALLBACKS = 3, MOST_MEMBERS = 32 };
enum { CONTEXT_AFTER_COROUTINE = 2, MOST_WORDS_AFTER_STATE = 32 };

static bool is_native_task(Heap *heap, uint64_t object)
{
    return heap_inherits(heap, object, "_asyncio.Task");
}

bool future_is_pending(Heap *heap, uint64_t future)
{
    if (!is_native_task(heap, future) && !heap_inherits(heap, future, "_asyncio.Future"))
        return true;
    return heap_member(heap, future, FIRST_CALLBACK) || heap_member(heap, future, OTHER_CALLBACKS);
}

static unsigned find_coroutine_member(Heap *heap, uint64_t task)
{
    for (unsigned i = OTHER_CALLBACKS + 1; i < MOST_MEMBERS; i++)
        if (g_str_has_suffix(heap_type(heap, heap_member(heap, task, i + CONTEXT_AFTER_COROUTINE)),
                             "Context"))
            return heap_is(heap, heap_member(heap, task, i), "coroutine") ? i : 0;
    return 0;
}

static void add_task(CPython *runtime, Heap *heap, const ThreadSight *thread, uint64_t address,
                     GArray *tasks)
{
    PythonTask task = {.address = address};
    uint64_t loop;
    if (is_native_task(heap, address)) {
        runtime->coroutine_member =
            runtime->coroutine_member ?: find_coroutine_member(heap, address);
        if (!runtime->coroutine_member)
            return;
        loop = heap_member(heap, address, LOOP);
        task.coroutine = heap_member(heap, address, runtime->coroutine_member);
        task.waiter = heap_member(heap, address, runtime->coroutine_member - 1);
    } else {
        loop = heap_attribute(heap, address, "_loop");
        task.coroutine = heap_attribute(heap, address, "_coro");
        task.waiter = heap_attribute(heap, address, "_fut_waiter");
    }
    task.waiter = heap_is(heap, task.waiter, "NoneType") ? 0 : task.waiter;
    /* A loop that is written in C has no frame that names it. */
    if (task.coroutine && tasks->len < MAX_TASKS &&
        (thread->loop ? loop == thread->loop : !heap_inherits(heap, loop, "BaseEventLoop")))
        g_array_append_val(tasks, task);
}

/* The set of weak references behind asyncio.all_tasks(). It lasts as long as its interpreter. */
static uint64_t find_registry(CPython *runtime, Heap *heap, uint64_t interpreter)
{
    if (runtime->registry.interpreter == interpreter && heap_is(heap, runtime->registry.set, "set"))
        return runtime->registry.set;
    uint64_t modules = heap_word(heap, interpreter + runtime->layout.interpreter.modules);
    uint64_t globals = heap_member(heap, heap_lookup(heap, modules, "asyncio.tasks"), 0);
    uint64_t weak =
        heap_lookup(heap, globals, runtime->layout.minor >= 12 ? "_scheduled_tasks" : "_all_tasks");
    runtime->registry.interpreter = interpreter;
    return runtime->registry.set = heap_attribute(heap, weak, "data");
}

/* How far into its task a node lies; 0 if it is in none. */
static uint64_t node_offset(Heap *heap, uint64_t node)
{
    for (uint64_t offset = WORD; offset < (uint64_t)WORD * MOST_MEMBERS; offset += WORD)
        if (is_native_task(heap, node - offset))
            return offset;
    return 0;
}

/* The head of the thread's list lies among the private members after its state. */
static void add_listed(CPython *runtime, Heap *heap, const ThreadSight *thread, GArray *tasks)
{
    uint64_t head = thread->state + runtime->layout.thread.size, offset = 0;
    for (unsigned i = 0; !offset && i < MOST_WORDS_AFTER_STATE; i++) {
        head += WORD;
        uint64_t first = heap_word(heap, head);
        if (first != head && heap_word(heap, first + WORD) == head)
            offset = node_offset(heap, first);
    }
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (uint64_t node = heap_word(heap, head);
         offset && node != head && is_native_task(heap, node - offset) &&
         g_hash_table_add(seen, GSIZE_TO_POINTER(node));
         node = heap_word(heap, node))
        add_task(runtime, heap, thread, node - offset, tasks);
}

GArray *tasks_list(CPython *runtime, Heap *heap, const ThreadSight *thread)
{
    GArray *tasks = g_array_new(FALSE, FALSE, sizeof(PythonTask));
    g_autoptr(GArray) references = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    heap_items(heap, find_registry(runtime, heap, thread->interpreter), references);
    for (unsigned i = 0; i < references->len; i++) {
        uint64_t reference = g_array_index(references, uint64_t, i);
        if (g_str_has_prefix(heap_type(heap, reference), "weakref"))
            add_task(runtime, heap, thread, heap_member(heap, reference, 0), tasks);
    }
    if (runtime->layout.minor >= 14)
        add_listed(runtime, heap, thread, tasks);
    return tasks;
}
