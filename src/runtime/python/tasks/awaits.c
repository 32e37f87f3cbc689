/* A task's chain of awaits, and what stands at its end. */
#include "tasks.h"

#include <string.h>

enum { WORD = 8, MAX_NESTED_FUTURES = 4, FRAMES_WITH_TRANSPORT = 4, ARGUMENTS_TRIED = 3 };
enum { PARKING_SECONDS = 10 }; /* a longer sleep only keeps a task, or the program, alive */

SuspendedFrame suspended_frame(Heap *heap, uint64_t address)
{
    const PythonLayout *layout = heap_layout(heap);
    return (SuspendedFrame){address, untagged(heap_word(heap, address + layout->frame.code)),
                            heap_number(heap, address + layout->frame.position,
                                        layout->minor <= 10 ? sizeof(int) : WORD)};
}

static TaskPhase phase_of(Heap *heap, uint64_t generator, uint64_t *frame)
{
    const PythonLayout *layout = heap_layout(heap);
    *frame = generator + layout->generator.frame;
    *frame = layout->minor <= 10 ? heap_word(heap, *frame) : *frame;
    if (!*frame)
        return TASK_IS_OVER;
    if (layout->minor <= 9)
        return !heap_word(heap, *frame + layout->frame.top)          ? TASK_IS_RUNNING
               : (int32_t)suspended_frame(heap, *frame).position < 0 ? TASK_IS_READY
                                                                     : TASK_IS_SUSPENDED;
    uint8_t state =
        heap_number(heap, (layout->minor == 10 ? *frame : generator) + layout->generator.state, 1);
    uint8_t since = state - layout->generator.created,
            running = layout->generator.executing - layout->generator.created;
    return since == 0         ? TASK_IS_READY
           : since < running  ? TASK_IS_SUSPENDED
           : since == running ? TASK_IS_RUNNING
                              : TASK_IS_OVER;
}

/* What a suspended frame awaits is on top of its value stack; from 3.15, under a slot for an index.
 */
static uint64_t top_of_stack(Heap *heap, uint64_t frame)
{
    const PythonLayout *layout = heap_layout(heap);
    uint64_t top = heap_word(heap, frame + layout->frame.top), depth = (uint32_t)top;
    if (layout->minor == 10)
        top = heap_word(heap, frame + layout->frame.stack) + WORD * depth;
    else if (layout->minor >= 11 && layout->minor <= 13)
        top = frame + layout->frame.locals + WORD * depth;
    uint64_t object = untagged(heap_word(heap, top - WORD));
    return object || layout->minor < 15 ? object
                                        : untagged(heap_word(heap, top - 2 * (uint64_t)WORD));
}

void task_follow(Heap *heap, PythonTask *task, GArray *frames)
{
    static const char *const WRAPPERS[] = {"coroutine_wrapper", "async_generator_asend",
                                           "async_generator_athrow", "anext_awaitable", NULL};
    static const char *const WITH_FRAMES[] = {"coroutine", "async_generator", "generator", NULL};
    SuspendedFrame chain[MAX_AWAIT_DEPTH];
    uint64_t object = task->coroutine, frame;
    task->phase = TASK_IS_OVER;
    task->first_frame = frames->len;
    for (unsigned steps = 0; steps < MAX_AWAIT_DEPTH; steps++) {
        const char *type = heap_type(heap, object);
        if (g_strv_contains(WRAPPERS, type)) {
            object = heap_member(heap, object, 0);
            continue;
        }
        if (!g_strv_contains(WITH_FRAMES, type))
            break;
        task->phase = phase_of(heap, object, &frame);
        if (task->phase != TASK_IS_SUSPENDED)
            return;
        chain[task->frame_count++] = suspended_frame(heap, frame);
        object = top_of_stack(heap, frame);
        /* A generator may stand at a plain yield, with anything on its stack. */
        if (g_str_equal(type, "generator") &&
            !g_str_has_prefix(heap_type(heap, object), "coroutine"))
            break;
    }
    for (unsigned i = task->frame_count; i-- > 0;)
        g_array_append_val(frames, chain[i]);
    if (task->frame_count > 0 && !(task->waiter && future_is_pending(heap, task->waiter)))
        task->phase = TASK_IS_READY;
}

static const char *file_of(Heap *heap, const SuspendedFrame *frame)
{
    return heap_text(heap, heap_word(heap, frame->code + heap_layout(heap)->code.file));
}

/* Whether it is of that function, in that file of asyncio. */
static bool is_in(Heap *heap, const SuspendedFrame *frame, const char *file, const char *function)
{
    const char *folder = strstr(file_of(heap, frame), "/asyncio/");
    const char *name =
        folder ? heap_text(heap, heap_word(heap, frame->code + heap_layout(heap)->code.name)) : "";
    return folder && g_str_equal(folder + strlen("/asyncio/"), file) &&
           g_pattern_match_simple(function, strchr(name, '.') ? strrchr(name, '.') + 1 : name);
}

static bool is_users(Heap *heap, const SuspendedFrame *frame)
{
    return PYTHON_LANGUAGE.label_code(&(Location){.file = file_of(heap, frame)}).role == CODE_USERS;
}

static uint64_t local(Heap *heap, const SuspendedFrame *frame, unsigned slot)
{
    const PythonLayout *layout = heap_layout(heap);
    uint64_t count = heap_number(
        heap, frame->code + (layout->code.slot_count ?: layout->code.local_count), sizeof(int));
    uint64_t object = slot < count
                          ? untagged(heap_word(heap, frame->address + layout->frame.locals +
                                                         (uint64_t)WORD * slot))
                          : 0;
    return heap_is(heap, object, "cell") ? heap_word(heap, object + layout->object.cell_value)
                                         : object;
}

void task_list_awaited(Heap *heap, const PythonTask *task, const SuspendedFrame *frames,
                       GArray *futures)
{
    uint64_t first = local(heap, frames, 0);
    g_array_append_val(futures, task->waiter);
    if (is_in(heap, frames, "tasks.py", "wait_for"))
        g_array_append_val(futures, first);
    else if (is_in(heap, frames, "tasks.py", "_wait"))
        heap_items(heap, first, futures);
    else if (is_in(heap, frames, "taskgroups.py", "*aexit*"))
        heap_items(heap, heap_attribute(heap, first, "_tasks"), futures);
    for (unsigned i = 0, nested = 0; i < futures->len && nested < MAX_NESTED_FUTURES; i++) {
        uint64_t future = g_array_index(futures, uint64_t, i);
        if (heap_is(heap, future, "_GatheringFuture")) {
            heap_items(heap, heap_attribute(heap, future, "_children"), futures);
            nested++;
        }
    }
}

/* A stream, or a protocol, keeps its transport; that keeps its descriptor. -1 if none is found. */
static int socket_behind(Heap *heap, uint64_t object)
{
    for (unsigned level = 0; object && level < 2; level++) {
        uint64_t transport =
            heap_attribute(heap, object, "_transport") ?: heap_attribute(heap, object, "transport");
        if (heap_is(heap, transport, "_SSLProtocolTransport"))
            transport = heap_attribute(heap, heap_attribute(heap, transport, "_ssl_protocol"),
                                       "_transport");
        double fd;
        if (heap_real(heap, heap_attribute(heap, transport, "_sock_fd"), &fd))
            return (int)fd;
        object = heap_attribute(heap, object, "_protocol");
    }
    return -1;
}

static int socket_of(Heap *heap, const PythonTask *task, const SuspendedFrame *frames)
{
    if (is_in(heap, frames, "selector_events.py", "sock_*") &&
        heap_inherits(heap, local(heap, frames, 1), "_socket.socket"))
        return (int)heap_member(heap, local(heap, frames, 1), 0);
    int fd = -1;
    for (unsigned i = 0; fd < 0 && i < MIN(task->frame_count, FRAMES_WITH_TRANSPORT); i++)
        fd = socket_behind(heap, local(heap, &frames[i], 0));
    return fd;
}

TaskWait task_wait_of(Heap *heap, const PythonTask *task, const SuspendedFrame *frames, int *socket)
{
    double delay;
    if (is_in(heap, frames, "tasks.py", "sleep"))
        return heap_real(heap, local(heap, frames, 0), &delay) && delay < PARKING_SECONDS
                   ? TASK_SLEEPS
                   : TASK_IDLE;
    unsigned first_own = 0;
    while (first_own < task->frame_count && !is_users(heap, &frames[first_own]))
        first_own++;
    bool in_lock = is_in(heap, frames, "locks.py", "*");
    /* Libraries build their reads on events and queues. */
    if (is_in(heap, frames, "base_events.py", "serve_forever") ||
        is_in(heap, frames, "locks.py", "acquire") ||
        (first_own <= 2 && (in_lock || is_in(heap, frames, "queues.py", "*")) &&
         (first_own < 2 || strstr(file_of(heap, &frames[1]), "/asyncio/"))))
        return TASK_IDLE;
    *socket = socket_of(heap, task, frames);
    if (*socket >= 0)
        return TASK_SOCKET;
    return first_own < task->frame_count || task->parent ? TASK_FUTURE : TASK_IDLE;
}

/* The loop has not looked at its timers since. */
bool task_sleep_is_over(Heap *heap, const SuspendedFrame *innermost)
{
    enum { HANDLE_SLOT = 4 };
    double when;
    return is_in(heap, innermost, "tasks.py", "sleep") &&
           heap_real(heap, heap_attribute(heap, local(heap, innermost, HANDLE_SLOT), "_when"),
                     &when) &&
           when * NS_PER_S < (double)clock_ns();
}

bool task_answers_client(Heap *heap, const PythonTask *task, const SuspendedFrame *frames)
{
    for (unsigned i = 0; i < task->frame_count; i++)
        for (unsigned slot = 0; slot < ARGUMENTS_TRIED; slot++)
            if (heap_is(heap, local(heap, &frames[i], slot), "StreamWriter") ||
                heap_is(heap, local(heap, &frames[i], slot), "Request"))
                return true;
    return false;
}
