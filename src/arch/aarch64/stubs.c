/* Short, fixed sequences of code. */
#include "aarch64.h"

#define MOV_X8(number) (UINT32_C(0xd2800008) | (number) << 5)

enum { EXIT = 93, RT_SIGRETURN = 139, CLONE = 220, CLONE3 = 435 };

/* The instruction so many after `pc`. */
static uint32_t word_at(const uint8_t *pc, ptrdiff_t count)
{
    return a64_word(pc + count * A64_SIZE);
}

static bool is_call(uint32_t word)
{
    return word >> 26 == 0x25 || (word & 0xfefff000) == 0xd63f0000;
}

static bool is_return(uint32_t word)
{
    return (word & 0xfffff000) == 0xd65f0000;
}

static bool tests_x0(uint32_t word)
{
    return word == 0xf100001f || (word & 0xff00001f) == 0xb4000000; /* cmp x0,#0 or cbz x0 */
}

/* A new thread starts in its parent's code, and branches away within two instructions. */
static bool leaves_clone(const uint8_t *pc)
{
    for (ptrdiff_t after = 0; after >= -1; after--)
        if (word_at(pc, after - 1) == A64_SVC && tests_x0(word_at(pc, after)) &&
            (word_at(pc, after - 2) == MOV_X8(CLONE) || word_at(pc, after - 2) == MOV_X8(CLONE3)))
            return true;
    return false;
}

/* glibc: mov x0,x19; cbz x0; bl. Linked statically: nop; mov x0,x19; cbnz x0; b.
 * Boost: ret; and then mov x0,#0; bl _exit. */
static bool ends_fiber(const uint8_t *pc)
{
    if (is_call(word_at(pc, -1)))
        return false;
    ptrdiff_t at = word_at(pc, 0) == 0xd503201f;
    return (word_at(pc, at) == 0xaa1303e0 && (word_at(pc, at + 1) & 0xfe00001f) == 0xb4000000 &&
            (word_at(pc, at + 2) >> 26 & 0x1f) == 5) ||
           (is_return(word_at(pc, -1)) && word_at(pc, 0) == 0xd2800000 && is_call(word_at(pc, 1)));
}

/* HotSpot polls for a safepoint on its way out: ldr x8,[x28,#N]; cmp sp,x8; b.hi. Before 16 the
 * load was followed by ldr wzr,[x8]. */
static bool only_returns(const uint8_t *pc)
{
    ptrdiff_t at = (word_at(pc, 0) & 0xffc003ff) == 0xf9400388;
    at += word_at(pc, at) == 0xeb2863ff || word_at(pc, at) == 0xb940011f;
    at += (word_at(pc, at) & 0xff00001f) == 0x54000008;
    return is_return(word_at(pc, at));
}

CodeTraits a64_recognize(const CodeWindow *window)
{
    const uint8_t *pc = window->bytes + CODE_WINDOW_REACH;
    uint32_t before = word_at(pc, -1), here = word_at(pc, 0), next = word_at(pc, 1);
    bool ends_signal = (here == MOV_X8(RT_SIGRETURN) && next == A64_SVC) ||
                       (before == MOV_X8(RT_SIGRETURN) && here == A64_SVC);
    bool frees_frame = (here & 0xff8003ff) == 0x910003ff; /* add sp,sp,#N */
    return (is_call(before) ? CODE_FOLLOWS_CALL : 0) | (ends_signal ? CODE_ENDS_SIGNAL : 0) |
           (before == 0xd63f0020 && here == MOV_X8(EXIT) ? CODE_ENDS_THREAD : 0) | /* blr x1 */
           (only_returns(pc) ? CODE_HAS_LEFT_FRAME : 0) |
           (frees_frame && only_returns(pc + A64_SIZE) ? CODE_LEAVES_FRAME : 0) |
           (ends_fiber(pc) ? CODE_ENDS_FIBER : 0) | (leaves_clone(pc) ? CODE_LEAVES_CLONE : 0);
}

void a64_skim(const uint8_t *code, size_t size, uint64_t address, GArray *targets)
{
    uint64_t pages[A64_SP_OR_ZERO + 1] = {0};
    for (size_t at = -address % A64_SIZE; at + A64_SIZE <= size; at += A64_SIZE) {
        uint32_t word = a64_word(code + at);
        uint64_t target = 0, *page = &pages[a64_bits(word, 9, 5)];
        if (word >> 26 == 0x25) {
            target = address + at + a64_signed_bits(word, 25, 0) * A64_SIZE;
        } else if ((word & 0x9f000000) == 0x90000000) { /* adrp */
            A64Decoded decoded = {word, .address = address + at};
            a64_decode_immediate(&decoded);
            pages[a64_bits(word, 4, 0)] = decoded.operation.from.offset + 1; /* 0 is for none */
        } else if (word >> 22 == 0x244 && *page) {                           /* add */
            target = *page - 1 + a64_bits(word, 21, 10);
            pages[a64_bits(word, 4, 0)] = 0;
        }
        if (target)
            g_array_append_val(targets, target);
    }
}

/* adrp x16; ldr x17,[x16,#N]; add x16; br x17. Hints for BTI and signatures may lie between. */
uint64_t a64_stub_slot(const uint8_t *code, size_t size, uint64_t address,
                       G_GNUC_UNUSED uint64_t got)
{
    enum { MAX_STEPS = 6 };
    uint64_t page = 0, slot = 0;
    Instruction instruction = {0};
    Operation operation;
    for (size_t at = 0; instruction.flow == FLOW_NEXT; at += A64_SIZE) {
        if (at / A64_SIZE == MAX_STEPS ||
            !a64_decode_operation(code + at, size - at, address + at, &instruction, &operation) ||
            operation.written & ~(REGISTER_BIT(X(16)) | REGISTER_BIT(X(17))))
            return 0;
        if (instruction.takes_page)
            page = operation.from.offset;
        else if (operation.from.in_memory && operation.from.base == X(16) && page)
            slot = page + operation.from.offset;
    }
    return instruction.flow == FLOW_JUMP && operation.from.base == X(17) ? slot : 0;
}
