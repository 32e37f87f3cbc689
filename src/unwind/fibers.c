#include "fibers.h"

#include "steps.h"

#include <string.h>

enum { MAX_FRAME_SIZE = 8192, MAX_THREAD_DATA = 8192, SHORT_COPY = 60 << 10 };

/* The main thread's stack lies above all files. Another thread's lies just below its control
 * block, which begins with its own address. */
static bool is_threads_own(const Arch *arch, const ThreadSnapshot *thread, uint64_t sp,
                           uint64_t top)
{
    const GArray *mappings = thread->image->mappings;
    bool below_a_file = false;
    for (unsigned i = 0; i < mappings->len; i++) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        below_a_file |= mapping->inode && mapping->start > sp;
    }
    if (!below_a_file || thread->facts.thread_pointer)
        return !below_a_file || thread->facts.thread_pointer == top;
    uint64_t word, size = arch->word_size;
    for (uint64_t at = MAX(sp, top - MAX_THREAD_DATA) & -size; at < top; at += size)
        if (read_word(arch, &thread->memory, at, &word) && word == at)
            return true;
    return false;
}

/* Any address of code, other than a pointer to a function. */
static bool may_be_caller(Space *space, uint64_t word)
{
    uint64_t start, end;
    word = without_signature(space, word);
    if (!is_code(space, word))
        return false;
    return code_at(space, word) & (CODE_FOLLOWS_CALL | CODE_ENDS_FIBER) ||
           !space_function_bounds(space, word, &start, &end) || start != word;
}

/* Damage leaves signs of callers above it: their return addresses, or a frame pointer that leads
 * there. A thread's own stack always has a proper end. */
bool fiber_stack_ends(Space *space, const ThreadSnapshot *thread, const Registers *frame)
{
    const Arch *arch = space_arch(space);
    uint64_t sp = frame->sp, fp;
    if (thread->memory.ranges->len == 0 ||
        (registers_get(frame, REGISTER_FP, &fp) && fp - sp < MAX_FRAME_SIZE))
        return false;
    const MemoryRange *stack = &g_array_index(thread->memory.ranges, MemoryRange, 0);
    uint64_t top = stack->address + stack->size, word;
    /* A short copy is by perf, which stops at the first page that was never touched. */
    bool ran_out =
        thread->facts.stack_cut && stack->size >= SHORT_COPY && top - sp < MAX_FRAME_SIZE;
    if (sp < stack->address || sp > top || ran_out || is_threads_own(arch, thread, sp, top))
        return false;
    for (uint64_t at = sp; at < sp + MAX_FRAME_SIZE && read_word(arch, &thread->memory, at, &word);
         at += arch->word_size)
        if (may_be_caller(space, word))
            return false;
    return true;
}

static const Mapping *mapping_of(Space *space, const GArray *frames, unsigned index)
{
    return maps_find(space_image(space)->mappings,
                     native_frame_address(&g_array_index(frames, NativeFrame, index)));
}

static bool is_in_greenlet(Space *space, const GArray *frames, unsigned index)
{
    const Mapping *mapping = mapping_of(space, frames, index);
    const char *name = mapping ? strrchr(mapping->path, '/') : NULL;
    return name && (g_str_has_prefix(name, "/_greenlet.") || g_str_has_prefix(name, "/greenlet."));
}

static bool is_named(Space *space, const GArray *frames, unsigned index, const char *part)
{
    uint64_t offset;
    const char *name = space_symbol(
        space, native_frame_address(&g_array_index(frames, NativeFrame, index)), &offset);
    return name && strstr(name, part);
}

/* Whoever starts a greenlet passes through g_initialstub too, but runs none of its code there. */
static bool runs_greenlet(Space *space, const GArray *frames, unsigned stub)
{
    if (is_in_greenlet(space, frames, stub - 1))
        return is_named(space, frames, stub - 1, "inner_bootstrap");
    for (unsigned i = 0; i < stub; i++)
        if (is_named(space, frames, i, "_PyEval_EvalFrame"))
            return true;
    return false;
}

/* Greenlets take turns on the thread's stack. What lies beyond g_initialstub was left there by
 * others, even if it still looks like callers. A stripped module does not show that function. */
unsigned greenlet_depth(Space *space, const GArray *frames, bool lost)
{
    for (unsigned i = 1; i < frames->len; i++)
        if (is_in_greenlet(space, frames, i) && is_named(space, frames, i, "g_initialstub") &&
            runs_greenlet(space, frames, i))
            return i + 1;
    for (unsigned i = 1; lost && i < frames->len; i++)
        if (is_in_greenlet(space, frames, i) && !is_in_greenlet(space, frames, i - 1) &&
            runs_greenlet(space, frames, i))
            return i + 1;
    return 0;
}
