/* What happens inside the pause. The thread may stand anywhere in the interpreter, with a frame
 * half pushed, so every pointer is checked before what it leads to is believed. */
#include "state.h"

#include <string.h>

enum { MAX_FRAMES = 50000, WORD = 8, TYPE_NAME_BYTES = 96, TAG_BITS = 3 };

/* From 3.14 a reference keeps flags in its low bits, and with both set it is no pointer. */
static uint64_t untagged(uint64_t reference)
{
    return (reference & TAG_BITS) == TAG_BITS ? 0 : reference & ~(uint64_t)TAG_BITS;
}

/* A pthread_t is the thread pointer. If that is unknown: it lies at the top of its thread's stack.
 */
static uint64_t thread_of(const Python *python, const ThreadFacts *facts)
{
    if (facts->thread_pointer)
        return facts->thread_pointer;
    uint64_t sp = facts->registers.value[ARCH_SP], nearest = 0;
    const Mapping *stack = maps_find(python->mappings, sp);
    if (!stack || strcmp(stack->path, "[stack]") == 0)
        return python->main_thread;
    for (unsigned i = 0; i < python->runners->len; i++) {
        uint64_t thread = g_array_index(python->runners, Runner, i).thread;
        if (thread > sp && thread < stack->end && (!nearest || thread < nearest))
            nearest = thread;
    }
    return nearest;
}

/* Gives the frames that have no anchor yet to the evaluation loop at `anchor`. */
static void close_group(Python *python, unsigned *first, uint64_t anchor)
{
    for (; *first < python->frames->len; ++*first)
        g_array_index(python->frames, CopiedFrame, *first).anchor = anchor;
}

static void walk_frames(Python *python, uint64_t address, uint64_t cframe)
{
    const PythonLayout *layout = &python->layout;
    unsigned group = python->frames->len;
    for (unsigned steps = 0; address; steps++) {
        CopiedFrame frame = {.bytes = fetcher_peek(python->fetcher, address, layout->frame.locals)};
        if (frame.bytes.size < layout->frame.locals || steps == MAX_FRAMES) {
            python->half_built = true;
            return;
        }
        if (layout->minor >= 12 &&
            fetched_number(&frame.bytes, layout->frame.owner, 1) > layout->frame.last_real_owner) {
            close_group(python, &group, address); /* no real frame, but one on the loop's C stack */
        } else {
            frame.code_header = fetcher_want(
                python->fetcher, untagged(fetched_word(&frame.bytes, layout->frame.code)),
                layout->code.size);
            g_array_append_val(python->frames, frame);
        }
        if (layout->minor == 11 && fetched_number(&frame.bytes, layout->frame.is_entry, 1)) {
            close_group(python, &group, cframe);
            cframe = fetcher_word(python->fetcher, cframe + layout->cframe.previous);
        }
        address = fetched_word(&frame.bytes, layout->frame.previous);
    }
    python->half_built |= layout->minor >= 11 && group < python->frames->len;
}

static bool place_in_code(const PythonLayout *layout, CopiedFrame *frame)
{
    if (layout->minor <= 10) {
        frame->position = (int64_t)fetched_int(&frame->bytes, layout->frame.position) *
                          (layout->minor == 10 ? 2 : 1);
        frame->started = true;
        return true;
    }
    const Code *code = frame->code;
    frame->position = (int64_t)(fetched_word(&frame->bytes, layout->frame.position) -
                                code->address - layout->code.size);
    frame->started =
        frame->position >= code->first_traceable ||
        fetched_number(&frame->bytes, layout->frame.owner, 1) == layout->frame.owned_by_generator;
    return frame->position >= -2 && frame->position <= code->length;
}

/* Keeps the frames up to the first that makes no sense. */
static void identify_frames(Python *python)
{
    fetcher_run(python->fetcher);
    for (unsigned i = 0; i < python->frames->len; i++) {
        CopiedFrame *frame = &g_array_index(python->frames, CopiedFrame, i);
        frame->code = codes_find(python->codes, frame->code_header);
        if (!frame->code || !place_in_code(&python->layout, frame)) {
            g_array_set_size(python->frames, i);
            python->half_built = true;
        }
    }
}

static void copy_frames(Python *python, const Runner *runner)
{
    const PythonLayout *layout = &python->layout;
    unsigned size = MAX(layout->thread.id, MAX(layout->thread.frame, layout->thread.cframe)) + WORD;
    Fetch state = fetcher_peek(python->fetcher, runner->address, size);
    if (fetched_word(&state, layout->thread.id) != runner->thread)
        return;
    uint64_t cframe = layout->thread.cframe ? fetched_word(&state, layout->thread.cframe) : 0;
    walk_frames(python,
                cframe ? fetcher_word(python->fetcher, cframe + layout->cframe.frame)
                       : fetched_word(&state, layout->thread.frame),
                cframe);
    identify_frames(python);
    if (cframe && python->half_built && python->frames->len == 0) { /* a loop is just starting */
        cframe = fetcher_word(python->fetcher, cframe + layout->cframe.previous);
        walk_frames(python, fetcher_word(python->fetcher, cframe + layout->cframe.frame), cframe);
        identify_frames(python);
    }
}

bool code_is_import(const Code *code)
{
    return g_strcmp0(code->name, "_find_and_load") == 0 && strstr(code->file, "importlib") &&
           code->parameter_count > 0;
}

/* Reports fold importlib's frames away, and need values only from the innermost import's. */
static unsigned values_wanted(const Python *python, const Code *code, bool outside_an_import)
{
    bool folded =
        outside_an_import && code->name && g_str_has_prefix(code->file, "<frozen importlib");
    return python->arguments && !folded ? code->parameter_count : code_is_import(code);
}

static void find_slots(Python *python, CopiedFrame *frame, bool outside_an_import)
{
    const Code *code = frame->code;
    frame->first_value = python->values->len;
    frame->value_count = frame->started ? values_wanted(python, code, outside_an_import) : 0;
    for (unsigned i = 0; i < frame->value_count; i++) {
        const Parameter *parameter = &code->parameters[i];
        uint64_t slot =
            frame->bytes.address + python->layout.frame.locals + (uint64_t)WORD * parameter->slot;
        CopiedValue value = {.address = untagged(fetcher_word(python->fetcher, slot))};
        if (parameter->in_cell)
            value.cell = fetcher_want(python->fetcher, value.address,
                                      python->layout.object.cell_value + WORD);
        g_array_append_val(python->values, value);
    }
}

static void copy_values(Python *python)
{
    const PythonLayout *layout = &python->layout;
    Fetcher *fetcher = python->fetcher;
    bool outside_an_import = false;
    for (unsigned i = 0; i < python->frames->len; i++) {
        CopiedFrame *frame = &g_array_index(python->frames, CopiedFrame, i);
        find_slots(python, frame, outside_an_import);
        outside_an_import |= frame->started && code_is_import(frame->code);
    }
    if (python->values->len == 0)
        return;
    CopiedValue *first = (CopiedValue *)python->values->data, *end = first + python->values->len;
    fetcher_run(fetcher);
    for (CopiedValue *value = first; value < end; value++)
        value->object = fetcher_want(
            fetcher,
            value->cell ? fetched_word(value->cell, layout->object.cell_value) : value->address,
            OBJECT_BYTES);
    fetcher_run(fetcher);
    for (CopiedValue *value = first; value < end; value++) {
        uint64_t type = fetched_word(value->object, layout->object.type);
        value->builtin = g_hash_table_lookup(python->builtin_types, GSIZE_TO_POINTER(type));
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

void python_copy(Python *python, const ThreadFacts *facts, const Fetch *stack)
{
    g_array_set_size(python->frames, 0);
    g_array_set_size(python->values, 0);
    python->half_built = python->waits_for_gil = false;
    if (!python->interpreter->layout)
        return;
    fetcher_reset(python->fetcher, facts->tid, stack);
    codes_settle(python->codes, false);
    uint64_t thread = thread_of(python, facts);
    /* A thread that is being started has its parent's id for a moment, and no frames. */
    for (unsigned i = 0; i < python->runners->len && python->frames->len == 0; i++) {
        const Runner *runner = &g_array_index(python->runners, Runner, i);
        python->waits_for_gil |=
            g_strcmp0(arch_syscall_name(facts->syscall.number), "futex") == 0 &&
            facts->state != SEEN_RUNNING &&
            facts->syscall.args[0] - runner->gil < python->layout.gil_size;
        if (runner->thread == thread)
            copy_frames(python, runner);
    }
    codes_fill(python->codes, python->fetcher);
    copy_values(python);
}
