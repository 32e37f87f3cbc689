/* Works out rbp for a thread that was read asleep, when only its pc and sp are known.
 *
 * The prologue alone would give wrong answers: arguments are pushed later, and alloca can be
 * anywhere. So this follows every path through the function and tracks rbp minus rsp. It gives up
 * if any path moves rsp by an amount that is not in the code, or if the paths to pc disagree. */
#include "x86_64.h"

#include <string.h>

enum { MAX_FRAME_SIZE = 1 << 30 };

/* Where the code is taken to be, so that no jump leads to address 0. */
#define BASE (UINT64_C(1) << 40)

/* The state before an instruction is rbp minus rsp, or one of these. */
enum { UNREACHED = -1, NO_FRAME = -2, AMBIGUOUS = -3, UNTRACKABLE = -4 };

typedef struct {
    const uint8_t *code;
    size_t size;
    int32_t *states; /* by offset */
    GArray *pending; /* of size_t: offsets whose state has changed */
    int32_t at_switch;
} Flow;

static int32_t grown(int32_t state, int64_t bytes)
{
    if (state < 0)
        return state;
    return state + bytes >= 0 && state + bytes <= MAX_FRAME_SIZE ? state + bytes : AMBIGUOUS;
}

static int32_t merged(int32_t old, int32_t new)
{
    return old == UNREACHED || old == new ? new : AMBIGUOUS;
}

static int32_t after(const Effect *effect, int32_t state)
{
    int to = effect->destination,
        from = effect->kind == EFFECT_ADD ? effect->source : REGISTER_NONE;
    if (effect->kind == EFFECT_PUSH)
        return grown(state, WORD);
    if (effect->kind == EFFECT_LEAVE)
        return NO_FRAME;
    if (effect->kind == EFFECT_POP && to != RSP)
        return to == RBP ? NO_FRAME : grown(state, -WORD);
    if (to == RSP && (from == RSP || (from == RBP && state != NO_FRAME)))
        return grown(from == RSP ? state : 0, -effect->amount);
    if (to == RBP && from == RSP)
        return grown(0, effect->amount);
    if (register_in(effect->written, RSP))
        return UNTRACKABLE;
    return register_in(effect->written, RBP) ? NO_FRAME : state;
}

/* Against stack clash, compilers make a large frame in a loop, page by page, down to a limit
 * in r11. Returns the length of such a loop, or 0. */
static size_t probe_loop(const uint8_t *code, size_t size, int64_t *bytes)
{
    static const struct {
        const char *head, *tail; /* around the 32-bit size */
        size_t head_size, tail_size;
        int sign;
    } loops[] = {
        {"\x4c\x8d\x9c\x24", "\x48\x81\xec\0\x10\0\0\x48\x83\x0c\x24\0\x4c\x39\xdc\x75\xef", 4, 17,
         -1}, /* gcc */
        {"\x49\x89\xe3\x49\x81\xeb",
         "\x48\x81\xec\0\x10\0\0\x48\xc7\x04\x24\0\0\0\0\x4c\x39\xdc\x75\xec", 6, 20, 1}, /* LLVM */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++) {
        int32_t amount;
        size_t head = loops[i].head_size, length = head + sizeof amount + loops[i].tail_size;
        if (length <= size && memcmp(code, loops[i].head, head) == 0 &&
            memcmp(code + head + sizeof amount, loops[i].tail, loops[i].tail_size) == 0) {
            memcpy(&amount, code + head, sizeof amount);
            *bytes = (int64_t)amount * loops[i].sign;
            return length;
        }
    }
    return 0;
}

static void reach(Flow *flow, size_t offset, int32_t state)
{
    if (offset > flow->size || merged(flow->states[offset], state) == flow->states[offset])
        return;
    flow->states[offset] = merged(flow->states[offset], state);
    if (offset < flow->size)
        g_array_append_val(flow->pending, offset);
}

static bool follow_instruction(Flow *flow, size_t offset)
{
    const uint8_t *code = flow->code + offset;
    int64_t probed;
    size_t loop = probe_loop(code, flow->size - offset, &probed);
    if (loop) {
        reach(flow, offset + loop, grown(flow->states[offset], probed));
        return true;
    }
    Effect effect;
    if (!x86_64_effect(code, flow->size - offset, BASE + offset, &effect))
        return false;
    int32_t state = after(&effect, flow->states[offset]);
    if (state == UNTRACKABLE)
        return false;
    Instruction done = effect.instruction;
    if (done.flow == FLOW_NEXT || done.flow == FLOW_CALL || done.flow == FLOW_BRANCH)
        reach(flow, offset + done.size, state);
    if (done.target && done.flow != FLOW_CALL)
        reach(flow, done.target - BASE, state);
    else if (done.flow == FLOW_JUMP && state != NO_FRAME) /* without a frame it is a tail call */
        flow->at_switch = merged(flow->at_switch, state);
    return true;
}

static bool follow_from(Flow *flow, size_t start, int32_t state)
{
    for (reach(flow, start, state); flow->pending->len > 0;) {
        size_t offset = g_array_index(flow->pending, size_t, flow->pending->len - 1);
        g_array_set_size(flow->pending, flow->pending->len - 1);
        if (!follow_instruction(flow, offset))
            return false;
    }
    return true;
}

/* The cases of a switch are reached through a table, so they are the code that is left over. */
static bool follow_cases(Flow *flow)
{
    int32_t state = flow->at_switch;
    for (size_t offset = 0; state != UNREACHED && offset < flow->size;) {
        int64_t probed;
        size_t loop = probe_loop(flow->code + offset, flow->size - offset, &probed);
        Instruction instruction;
        if (!x86_64_decode(flow->code + offset, flow->size - offset, BASE + offset, &instruction))
            return false;
        if (flow->states[offset] == UNREACHED && !instruction.padding &&
            !follow_from(flow, offset, state))
            return false;
        offset += loop ?: instruction.size;
    }
    return flow->at_switch == state;
}

bool x86_64_frame_size(const uint8_t *code, size_t size, size_t pc, uint64_t *frame_size)
{
    if (pc > size)
        return false;
    g_autofree int32_t *states = g_new(int32_t, size + 1);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 0; i <= size; i++)
        states[i] = UNREACHED;
    Flow flow = {code, size, states, pending, UNREACHED};
    if (!follow_from(&flow, 0, NO_FRAME) || !follow_cases(&flow) || states[pc] < 0)
        return false;
    *frame_size = states[pc];
    return true;
}
