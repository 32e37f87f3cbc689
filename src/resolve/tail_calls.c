#include "tail_calls.h"

struct TailCalls {
    Values *values;
    Space *space;
    GHashTable *gaps; /* set of Gap */
    GArray *walked;
};

/* What lies between a call and the function that is running. */
typedef struct {
    uint64_t return_pc, callee_address;
    GArray *pcs;
} Gap;

static guint gap_hash(gconstpointer key)
{
    const Gap *gap = key;
    return gap->return_pc * 31 + gap->callee_address;
}

static gboolean gap_equal(gconstpointer left, gconstpointer right)
{
    const Gap *a = left, *b = right;
    return a->return_pc == b->return_pc && a->callee_address == b->callee_address;
}

static void gap_free(gpointer gap)
{
    g_array_unref(((Gap *)gap)->pcs);
    g_free(gap);
}

TailCalls *tail_calls_new(Values *values, Space *space)
{
    TailCalls *calls = g_new(TailCalls, 1);
    *calls = (TailCalls){values, space, g_hash_table_new_full(gap_hash, gap_equal, gap_free, NULL),
                         g_array_new(FALSE, FALSE, sizeof(NativeFrame))};
    return calls;
}

void tail_calls_free(TailCalls *calls)
{
    g_hash_table_unref(calls->gaps);
    g_array_unref(calls->walked);
    g_free(calls);
}

static const GArray *jumps_between(TailCalls *calls, const NativeFrame *callee,
                                   const NativeFrame *caller)
{
    Gap key = {caller->registers.pc, native_frame_address(callee), NULL};
    const Gap *known = g_hash_table_lookup(calls->gaps, &key);
    if (known)
        return known->pcs;
    key.pcs = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    values_tail_calls(calls->values, calls->space, key.return_pc, key.callee_address, key.pcs);
    g_hash_table_add(calls->gaps, g_memdup2(&key, sizeof key));
    return key.pcs;
}

void tail_calls_insert(TailCalls *calls, GArray *frames)
{
    g_array_set_size(calls->walked, 0);
    g_array_append_vals(calls->walked, frames->data, frames->len);
    g_array_set_size(frames, MIN(frames->len, 1));
    for (unsigned i = 1; i < calls->walked->len; i++) {
        const NativeFrame *caller = &g_array_index(calls->walked, NativeFrame, i);
        const GArray *pcs =
            caller->exact_pc || caller->guessed ? NULL : jumps_between(calls, caller - 1, caller);
        for (unsigned j = pcs ? pcs->len : 0; j-- > 0;) {
            NativeFrame gone = {.reached_by = STEP_TAIL_CALL};
            registers_set(&gone.registers, REGISTER_PC, g_array_index(pcs, uint64_t, j));
            gone.registers.sp = caller->registers.sp;
            g_array_append_val(frames, gone);
        }
        g_array_append_vals(frames, caller, 1);
    }
}
