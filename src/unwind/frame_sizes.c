/* A thread that was read asleep has no frame pointer until some frame has saved it. Searching the
 * stack would invent callers out of old frames, so it comes from the code or not at all. */
#include "steps.h"

enum { MAX_FUNCTION_SIZE = 1 << 20 };

static bool measure_frame(Space *space, const NativeFrame *frame, uint64_t *frame_size)
{
    uint64_t start, end;
    if (!space_function_bounds(space, native_frame_address(frame), &start, &end) ||
        end - start > MAX_FUNCTION_SIZE)
        return false;
    size_t size = end - start;
    g_autofree uint8_t *code = g_malloc(size);
    return space_read_constant(space, start, code, size) == size &&
           arch_frame_size(space_arch(space), code, size, frame->registers.pc - start, frame_size);
}

/* The table maps a pc to the frame's size plus one, or to 0 if that cannot be known. */
bool frame_pointer_recover(GHashTable *sizes, Space *space, NativeFrame *frame)
{
    gpointer pc = GSIZE_TO_POINTER(frame->registers.pc), known;
    if (!g_hash_table_lookup_extended(sizes, pc, NULL, &known)) {
        uint64_t size;
        known = measure_frame(space, frame, &size) ? GSIZE_TO_POINTER(size + 1) : NULL;
        g_hash_table_insert(sizes, pc, known);
    }
    if (known)
        registers_set(&frame->registers, REGISTER_FP,
                      frame->registers.sp + GPOINTER_TO_SIZE(known) - 1);
    return known;
}
