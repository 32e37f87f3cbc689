/* Works out the frame pointer of a thread that was read asleep, when only its pc and sp are known.
 *
 * The prologue alone would give wrong answers: arguments are pushed later, and alloca can be
 * anywhere. So this follows every path through the function and tracks fp minus sp. It gives up
 * if any path moves sp by an amount that is not in the code, or if the paths to pc disagree. */
#include "effect.h"

enum { MAX_FRAME_SIZE = 1 << 30 };

/* Where the code is taken to be, so that no jump leads to address 0. */
#define BASE (UINT64_C(1) << 30)

/* The state before an instruction is fp minus sp, or one of these. */
enum { UNREACHED = -1, NO_FRAME = -2, AMBIGUOUS = -3, UNTRACKABLE = -4 };

typedef struct {
    const Arch *arch;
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

static int32_t after_transfer(const RegisterTransfer *step, int32_t state)
{
    int to = step->kind == TRANSFER_STORE ? REGISTER_NONE : step->target;
    int from = step->kind == TRANSFER_ADD ? step->base : REGISTER_NONE;
    if (to == REGISTER_SP && (from == REGISTER_SP || (from == REGISTER_FP && state != NO_FRAME)))
        return grown(from == REGISTER_SP ? state : 0, -step->amount);
    if (to == REGISTER_FP)
        return from == REGISTER_SP ? grown(0, step->amount) : NO_FRAME;
    return to == REGISTER_SP ? UNTRACKABLE : state;
}

static int32_t after(const InstructionEffect *effect, int32_t state)
{
    for (unsigned i = 0; i < effect->transfer_count && state != UNTRACKABLE; i++)
        state = after_transfer(&effect->transfers[i], state);
    if (state == UNTRACKABLE || register_in(effect->lost, REGISTER_SP))
        return UNTRACKABLE;
    return register_in(effect->lost, REGISTER_FP) ? NO_FRAME : state;
}

static bool decode_at(const Flow *flow, size_t offset, InstructionEffect *effect)
{
    return flow->arch->effect(flow->code + offset, flow->size - offset, BASE + offset, effect);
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
    InstructionEffect effect;
    if (!decode_at(flow, offset, &effect))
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
        InstructionEffect effect;
        if (!decode_at(flow, offset, &effect) ||
            (flow->states[offset] == UNREACHED && !effect.instruction.padding &&
             !follow_from(flow, offset, state)))
            return false;
        offset += effect.instruction.size;
    }
    return flow->at_switch == state;
}

bool arch_frame_size(const Arch *arch, const uint8_t *code, size_t size, size_t pc,
                     uint64_t *frame_size)
{
    if (pc > size)
        return false;
    g_autofree int32_t *states = g_new(int32_t, size + 1);
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 0; i <= size; i++)
        states[i] = UNREACHED;
    Flow flow = {arch, code, size, states, pending, UNREACHED};
    if (!follow_from(&flow, 0, NO_FRAME) || !follow_cases(&flow) || states[pc] < 0)
        return false;
    *frame_size = states[pc];
    return true;
}
