/* What happens inside the pause. The thread may stand anywhere in the interpreter, with a frame
 * half pushed, so every pointer is checked before what it leads to is believed. */
#include "state.h"

#include <string.h>

enum { MAX_FRAMES = 50000, WORD = 8, TYPE_NAME_BYTES = 96 };
enum { SEARCH_STEP = 16 << 10, MAX_SEARCH = 8 << 20, MAX_THREAD_RECORD = 4096 };

/* A pthread_t is the thread pointer, or on some CPUs the record that ends there. If that is
 * unknown: it lies at the top of its thread's stack. */
static uint64_t thread_of(const CPython *runtime, const ThreadFacts *facts)
{
    for (unsigned i = 0; facts->thread_pointer && i < runtime->runners->len; i++) {
        uint64_t thread = g_array_index(runtime->runners, Runner, i).thread;
        if (facts->thread_pointer - thread < MAX_THREAD_RECORD)
            return thread;
    }
    if (facts->thread_pointer)
        return facts->thread_pointer;
    uint64_t sp = facts->registers.sp, nearest = 0;
    const Mapping *stack = maps_find(runtime->mappings, sp);
    if (!stack || strcmp(stack->path, "[stack]") == 0)
        return runtime->main_thread;
    for (unsigned i = 0; i < runtime->runners->len; i++) {
        uint64_t thread = g_array_index(runtime->runners, Runner, i).thread;
        if (thread > sp && thread < stack->end && (!nearest || thread < nearest))
            nearest = thread;
    }
    return nearest;
}

/* Gives the frames that have no anchor yet to the evaluation loop at `anchor`. */
static void close_group(CPython *runtime, unsigned *first, uint64_t anchor)
{
    for (; *first < runtime->frames->len; ++*first)
        g_array_index(runtime->frames, CopiedFrame, *first).anchor = anchor;
}

/* A chain that does not end may run in a circle. */
static void drop_repeats(GArray *frames, unsigned first)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (unsigned i = first; i < frames->len; i++)
        if (!g_hash_table_add(
                seen, GSIZE_TO_POINTER(g_array_index(frames, CopiedFrame, i).bytes.address)))
            g_array_set_size(frames, i);
}

static void walk_frames(CPython *runtime, uint64_t address, uint64_t cframe)
{
    const PythonLayout *layout = &runtime->layout;
    unsigned group = runtime->frames->len, chain = group;
    for (unsigned steps = 0; address; steps++) {
        CopiedFrame frame = {.bytes = fetcher_peek(runtime->fetcher, address, layout->frame.locals),
                             .chain = chain};
        if (frame.bytes.size < layout->frame.locals || steps == MAX_FRAMES) {
            drop_repeats(runtime->frames, chain);
            runtime->half_built = true;
            return;
        }
        if (layout->minor >= 12 &&
            fetched_number(&frame.bytes, layout->frame.owner, 1) > layout->frame.last_real_owner) {
            close_group(runtime, &group,
                        address); /* no real frame, but one on the loop's C stack */
        } else {
            frame.code_header = fetcher_want(
                runtime->fetcher, untagged(fetched_word(&frame.bytes, layout->frame.code)),
                layout->code.size);
            g_array_append_val(runtime->frames, frame);
        }
        if (layout->minor == 11 && fetched_number(&frame.bytes, layout->frame.is_entry, 1)) {
            close_group(runtime, &group, cframe);
            cframe = fetcher_word(runtime->fetcher, cframe + layout->cframe.previous);
        }
        address = fetched_word(&frame.bytes, layout->frame.previous);
    }
    runtime->half_built |= layout->minor >= 11 && group < runtime->frames->len;
}

static bool place_in_code(const PythonLayout *layout, CopiedFrame *frame)
{
    if (layout->minor <= 10) {
        frame->position = (int64_t)fetched_int(&frame->bytes, layout->frame.position) *
                          (layout->minor == 10 ? 2 : 1);
        frame->started = true;
        return true;
    }
    const CodeObject *code = frame->code;
    uint64_t bytecode = frame->bytecode_pointer ? fetched_word(frame->bytecode_pointer, 0)
                                                : code->address + layout->code.size;
    frame->position = (int64_t)(fetched_word(&frame->bytes, layout->frame.position) - bytecode);
    frame->started =
        frame->position >= code->first_traceable ||
        fetched_number(&frame->bytes, layout->frame.owner, 1) == layout->frame.owned_by_generator;
    return frame->position >= -2 && frame->position <= code->length;
}

static void find_bytecode_copies(CPython *runtime, unsigned first)
{
    const PythonLayout *layout = &runtime->layout;
    for (unsigned i = first; i < runtime->frames->len; i++) {
        CopiedFrame *frame = &g_array_index(runtime->frames, CopiedFrame, i);
        uint64_t index = (uint32_t)fetched_int(&frame->bytes, layout->frame.copy_index);
        uint64_t copies = fetched_word(frame->code_header, layout->code.copies);
        if (index > 0)
            frame->bytecode_pointer = fetcher_want(
                runtime->fetcher, copies + layout->code.copies_items + WORD * index, WORD);
    }
    fetcher_run(runtime->fetcher);
}

/* Keeps the frames up to the first that makes no sense. */
static void identify_frames(CPython *runtime, unsigned first)
{
    fetcher_run(runtime->fetcher);
    if (runtime->layout.code.copies)
        find_bytecode_copies(runtime, first);
    for (unsigned i = first; i < runtime->frames->len; i++) {
        CopiedFrame *frame = &g_array_index(runtime->frames, CopiedFrame, i);
        frame->code = codes_find(runtime->codes, runtime->fetcher, frame->code_header);
        if (!frame->code || !place_in_code(&runtime->layout, frame)) {
            g_array_set_size(runtime->frames, i);
            runtime->half_built = true;
        }
    }
}

static bool stack_holds(CPython *runtime, uint64_t sp, uint64_t end, uint64_t word)
{
    for (uint64_t at = sp / WORD * WORD; at < MIN(end, sp + MAX_SEARCH); at += SEARCH_STEP) {
        Fetch part = fetcher_peek(runtime->fetcher, at, MIN(SEARCH_STEP, end - at));
        if (part.size > 0 && memmem(part.bytes, part.size, &word, sizeof word))
            return true;
    }
    return false;
}

/* Whether the frames from `first` on run on the C stack at `sp`. Before 3.11 nothing of theirs
 * lies on it, but whoever called the outermost keeps its address there. */
static bool runs_on(CPython *runtime, unsigned first, uint64_t cframe, uint64_t sp)
{
    /* Only the first thread's stack can have outgrown its mapping. */
    const Mapping *stack = maps_find(runtime->mappings, sp);
    for (unsigned i = 0; !stack && i < runtime->mappings->len; i++)
        if (strcmp(g_array_index(runtime->mappings, Mapping, i).path, "[stack]") == 0)
            stack = &g_array_index(runtime->mappings, Mapping, i);
    if (!stack || first == runtime->frames->len)
        return stack && cframe >= MIN(sp, stack->start) && cframe < stack->end;
    const CopiedFrame *last =
        &g_array_index(runtime->frames, CopiedFrame, runtime->frames->len - 1);
    if (runtime->layout.minor <= 10)
        return stack_holds(runtime, sp, stack->end, last->bytes.address);
    uint64_t anchor = cframe ?: g_array_index(runtime->frames, CopiedFrame, first).anchor;
    return anchor >= MIN(sp, stack->start) && anchor < stack->end;
}

/* Adds a thread state's chain. With an `sp`, only if it runs on that stack. */
static void copy_chain(CPython *runtime, const Runner *runner, uint64_t sp)
{
    const PythonLayout *layout = &runtime->layout;
    unsigned size = MAX(layout->thread.id, MAX(layout->thread.frame, layout->thread.cframe)) + WORD;
    Fetch state = fetcher_peek(runtime->fetcher, runner->address, size);
    if (fetched_word(&state, layout->thread.id) != runner->thread)
        return;
    unsigned first = runtime->frames->len;
    bool was_half_built = runtime->half_built;
    uint64_t cframe = layout->thread.cframe ? fetched_word(&state, layout->thread.cframe) : 0;
    walk_frames(runtime,
                cframe ? fetcher_word(runtime->fetcher, cframe + layout->cframe.frame)
                       : fetched_word(&state, layout->thread.frame),
                cframe);
    if (sp && !runs_on(runtime, first, cframe, sp)) {
        g_array_set_size(runtime->frames, first);
        runtime->half_built = was_half_built;
        return;
    }
    identify_frames(runtime, first);
    if (cframe && runtime->half_built && runtime->frames->len == first) { /* a loop is starting */
        cframe = fetcher_word(runtime->fetcher, cframe + layout->cframe.previous);
        walk_frames(runtime, fetcher_word(runtime->fetcher, cframe + layout->cframe.frame), cframe);
        identify_frames(runtime, first);
    }
}

bool code_is_import(const CodeObject *code)
{
    return g_strcmp0(code->name, "_find_and_load") == 0 && strstr(code->file, "importlib") &&
           code->parameter_count > 0;
}

/* Reports fold importlib's frames away, and need values only from the innermost import's. */
static unsigned values_wanted(const CodeObject *code, bool outside_an_import)
{
    bool folded =
        outside_an_import && code->name && g_str_has_prefix(code->file, "<frozen importlib");
    return folded ? code_is_import(code) : code->parameter_count;
}

static void find_slots(CPython *runtime, CopiedFrame *frame, bool outside_an_import)
{
    const CodeObject *code = frame->code;
    frame->first_value = runtime->values->len;
    frame->value_count = frame->started ? values_wanted(code, outside_an_import) : 0;
    for (unsigned i = 0; i < frame->value_count; i++) {
        const CodeParameter *parameter = &code->parameters[i];
        uint64_t slot =
            frame->bytes.address + runtime->layout.frame.locals + (uint64_t)WORD * parameter->slot;
        CopiedValue value = {.address = untagged(fetcher_word(runtime->fetcher, slot))};
        if (parameter->in_cell)
            value.cell = fetcher_want(runtime->fetcher, value.address,
                                      runtime->layout.object.cell_value + WORD);
        g_array_append_val(runtime->values, value);
    }
}

static void copy_values(CPython *runtime)
{
    const PythonLayout *layout = &runtime->layout;
    Fetcher *fetcher = runtime->fetcher;
    bool outside_an_import = false;
    for (unsigned i = 0; i < runtime->frames->len; i++) {
        CopiedFrame *frame = &g_array_index(runtime->frames, CopiedFrame, i);
        find_slots(runtime, frame, outside_an_import);
        outside_an_import |= frame->started && code_is_import(frame->code);
    }
    if (runtime->values->len == 0)
        return;
    CopiedValue *first = (CopiedValue *)runtime->values->data, *end = first + runtime->values->len;
    fetcher_run(fetcher);
    for (CopiedValue *value = first; value < end; value++)
        value->object = fetcher_want(
            fetcher,
            value->cell ? fetched_word(value->cell, layout->object.cell_value) : value->address,
            OBJECT_BYTES);
    fetcher_run(fetcher);
    for (CopiedValue *value = first; value < end; value++) {
        uint64_t type = fetched_word(value->object, layout->object.type);
        value->builtin = g_hash_table_lookup(runtime->builtin_types, GSIZE_TO_POINTER(type));
        if (!value->builtin)
            value->type = fetcher_want(fetcher, type, layout->object.type_flags + WORD);
    }
    fetcher_run(fetcher);
    for (CopiedValue *value = first; value < end; value++)
        if (value->type)
            value->type_name = fetcher_want(
                fetcher, fetched_word(value->type, layout->object.type_name), TYPE_NAME_BYTES);
    fetcher_run(fetcher);
}

void copy_forget(CPython *runtime)
{
    g_array_set_size(runtime->frames, 0);
    g_array_set_size(runtime->values, 0);
    g_array_set_size(runtime->progress, 0);
    runtime->half_built = runtime->waits_for_gil = runtime->suspended = false;
    runtime->lock_user.thread = 0;
    runtime->sight = (ThreadSight){0};
}

bool copy_suspended(CPython *runtime, pid_t tid, const uint64_t *frames, unsigned count,
                    bool with_values)
{
    const PythonLayout *layout = &runtime->layout;
    copy_forget(runtime);
    runtime->suspended = true;
    fetcher_reset(runtime->fetcher, tid, NULL);
    codes_settle(runtime->codes, false);
    for (unsigned i = 0; i < count; i++) {
        CopiedFrame frame = {.bytes =
                                 fetcher_peek(runtime->fetcher, frames[i], layout->frame.locals)};
        frame.code_header =
            fetcher_want(runtime->fetcher, untagged(fetched_word(&frame.bytes, layout->frame.code)),
                         layout->code.size);
        g_array_append_val(runtime->frames, frame);
    }
    identify_frames(runtime, 0);
    codes_fill(runtime->codes, runtime->fetcher);
    if (with_values && !runtime->half_built) {
        copy_values(runtime);
        operands_copy(runtime, false);
    }
    return count > 0 && !runtime->half_built;
}

/* `gil` is the start of the GIL's state, and `runner` is the thread's. */
static void note_gil(CPython *runtime, const ThreadFacts *facts, const Runner *runner,
                     const Fetch *gil)
{
    const PythonLayout *layout = &runtime->layout;
    fetcher_run(runtime->fetcher);
    bool holds = fetched_int(gil, layout->gil.locked) > 0 &&
                 fetched_word(gil, layout->gil.holder) == runner->address;
    runtime->sight =
        (ThreadSight){facts->tid, runner->address, runner->interpreter, .holds_gil = holds};
    /* A thread that was just woken, or wakes the next, runs too. */
    runtime->waits_for_gil |= !holds && facts->syscall.id == SYSCALL_FUTEX &&
                              facts->syscall.args[0] - runner->gil < layout->gil_size;
}

static void copy_runtime(CPython *runtime, const ThreadFacts *facts, const Fetch *stack)
{
    copy_forget(runtime);
    if (runtime->runners->len == 0)
        return;
    fetcher_reset(runtime->fetcher, facts->tid, stack);
    codes_settle(runtime->codes, false);
    uint64_t thread = thread_of(runtime, facts);
    /* Python's main thread is the one that started it, which need not be the process's first. */
    bool presumed = !facts->thread_pointer && thread == runtime->main_thread;
    bool in_futex = facts->state != SEEN_RUNNING && facts->syscall.id == SYSCALL_FUTEX;
    const Runner *own = NULL;
    const Fetch *gil = NULL;
    for (unsigned i = 0; i < runtime->runners->len; i++) {
        const Runner *runner = &g_array_index(runtime->runners, Runner, i);
        runtime->waits_for_gil |=
            in_futex && facts->syscall.args[0] - runner->gil < runtime->layout.gil_size;
        /* A further state with this id is a subinterpreter's, or was left by a dead thread. */
        bool doubtful = presumed || runner->lent || runtime->frames->len > 0;
        if (runner->thread != thread && !runner->lent)
            continue;
        unsigned before = runtime->frames->len;
        const Fetch *its_gil =
            fetcher_want(runtime->fetcher, runner->gil, runtime->layout.gil.locked + sizeof(int));
        copy_chain(runtime, runner, doubtful ? facts->registers.sp : 0);
        if (!own && runtime->frames->len > before) {
            own = runner;
            gil = its_gil;
        }
    }
    codes_fill(runtime->codes, runtime->fetcher);
    if (own)
        note_gil(runtime, facts, own, gil);
    copy_values(runtime);
    runtime->lock_user = (LockUser){.tid = facts->tid,
                                    .timed = in_futex && facts->syscall.args[3],
                                    .thread = runtime->frames->len ? thread : 0};
    operands_copy(runtime, in_futex);
}

void python_copy(void *state, const ThreadFacts *facts, const Fetch *stack)
{
    const GPtrArray *all = state;
    for (unsigned i = 0; i < all->len; i++)
        copy_runtime(all->pdata[i], facts, stack);
}
