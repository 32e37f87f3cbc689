/* A64 code and the arm64 kernel's layouts, on any host. The words are from an assembler. */
#include "arch/aarch64/aarch64.h"
#include "flat_code.h"
#include "pausesample/snapshot.h"

#include <errno.h>

#define CODE(...) (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__})
#define BIT(number) REGISTER_BIT(X(number))

enum { STACK = 0x8000, LINK = 0x4444, SAVED_LINK = 0x5554 };

static const uint32_t SIGN = 0xd503233f, PUSH_FRAME = 0xa9be7bfd, SET_FP = 0x910003fd,
                      CALL = 0x94000400, POP_FRAME = 0xa8c27bfd, CHECK = 0xd50323bf,
                      RETURN = 0xd65f03c0;

typedef struct {
    const uint32_t *code;
    size_t size;
} TestCode;

static size_t read_code(void *context, uint64_t address, void *out, size_t size)
{
    const TestCode *own = context;
    FlatCode flat = {.bytes = (const uint8_t *)own->code, .size = own->size};
    return flat_read(&flat.code, address, out, size);
}

static size_t read_stack(G_GNUC_UNUSED void *context, uint64_t address, void *out, size_t size)
{
    memcpy(out, &(uint64_t){address == STACK - 24 ? SAVED_LINK : 0}, size);
    return size;
}

static void test_written_registers(void)
{
    static const struct {
        uint64_t word; /* little-endian, so its first bytes are the instruction */
        RegisterSet written;
        bool sets_flags;
    } cases[] = {
        {0xa9415013, BIT(19) | BIT(20), false},         /* ldp x19, x20, [x0, #16] */
        {0xa9015013, 0, false},                         /* stp */
        {0x3dc00001, 0, false},                         /* ldr q1, [x0] */
        {0xf9800001, 0, false},                         /* prfm */
        {0xb8e10062, BIT(2), false},                    /* ldaddal w1, w2, [x3] */
        {0x88e1fc62, BIT(1) | BIT(2), false},           /* casal w1, w2, [x3] */
        {0x4cdf7020, BIT(1), false},                    /* ld1 {v0.16b}, [x1], #16 */
        {0x9e660003, BIT(3), false},                    /* fmov x3, d0 */
        {0x9e670003, 0, false},                         /* fmov d3, x0 */
        {0x0e013c05, BIT(5), false},                    /* umov w5, v0.b[0] */
        {0x1e612000, 0, true},                          /* fcmp d0, d1 */
        {0x7a411804, 0, true},                          /* ccmp w0, #1, #4, ne */
        {0xeb01001f, 0, true},                          /* cmp x0, x1 */
        {0x6b090108, BIT(8), true},                     /* subs w8, w8, w9 */
        {0xd53bd041, BIT(1), false},                    /* mrs x1, tpidr_el0 */
        {0xcb2063ff, REGISTER_BIT(REGISTER_SP), false}, /* sub sp, sp, x0 */
        {0x043f57df, REGISTER_BIT(REGISTER_SP), true},  /* addvl sp, sp, #-2 */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Instruction instruction;
        Operation operation;
        g_assert_true(AARCH64.decode_operation((const uint8_t *)&cases[i].word, A64_SIZE, 0,
                                               &instruction, &operation));
        g_assert_cmphex(operation.written, ==, cases[i].written);
        g_assert_cmpint(operation.sets_flags, ==, cases[i].sets_flags);
    }
}

/* The link register holds the return address up to the call, and again after the pop. */
static void test_returns_from_every_instruction(void)
{
    TestCode function = {CODE(SIGN, PUSH_FRAME, SET_FP, CALL, POP_FRAME, CHECK, RETURN)};
    for (uint64_t at = 0; at < function.size / A64_SIZE; at++) {
        bool has_frame = at >= 2 && at <= 4;
        Registers frame = {.pc = FLAT_START + at * A64_SIZE,
                           .sp = STACK - (has_frame ? 32 : 0),
                           .known = PC_AND_SP},
                  caller;
        registers_set(&frame, X(A64_LR), LINK);
        g_assert_true(arch_follow_to_return(
            &AARCH64, &(FrameReader){read_code, read_stack, &function}, &frame, false, &caller));
        g_assert_cmphex(caller.sp, ==, STACK);
        g_assert_cmphex(caller.pc, ==, has_frame ? SAVED_LINK : LINK);
    }
}

static void test_no_return_past_a_call_that_ends_a_function(void)
{
    TestCode function = {CODE(CALL, PUSH_FRAME, POP_FRAME, RETURN)};
    Registers frame = {.pc = FLAT_START, .sp = STACK, .known = UINT64_MAX}, caller;
    g_assert_false(arch_follow_to_return(&AARCH64, &(FrameReader){read_code, read_stack, &function},
                                         &frame, false, &caller));
}

static int64_t frame_size_at(size_t instruction, const uint32_t *code, size_t size)
{
    uint64_t found;
    return arch_frame_size(&AARCH64, (const uint8_t *)code, size, instruction * A64_SIZE, &found)
               ? (int64_t)found
               : -1;
}

static void test_frame_sizes(void)
{
    const uint32_t room = 0xd10103ff, record_on_top = 0x9100c3fd, alloca_x0 = 0xcb2063ff;
    g_assert_cmpint(frame_size_at(3, CODE(PUSH_FRAME, SET_FP, CALL, POP_FRAME, RETURN)), ==, 0);
    g_assert_cmpint(frame_size_at(3, CODE(room, record_on_top, CALL, RETURN)), ==, 48);
    g_assert_cmpint(frame_size_at(4, CODE(PUSH_FRAME, SET_FP, room, CALL, RETURN)), ==, 64);
    g_assert_cmpint(frame_size_at(4, CODE(PUSH_FRAME, SET_FP, alloca_x0, CALL, RETURN)), ==, -1);
}

static ThreadStatus status_at(uint64_t instruction, uint64_t first)
{
    enum { NUMBER = 8, PC = 32, EPOLL_PWAIT = 22 };
    TestCode code = {CODE(A64_NOP, A64_SVC, A64_NOP, RETURN)};
    uint64_t set[PC + 2] = {
        first, [NUMBER] = EPOLL_PWAIT, [PC] = FLAT_START + instruction * A64_SIZE};
    ThreadStatus status;
    g_assert_true(AARCH64.read_status(cursor_over(set, sizeof set),
                                      &(FrameReader){read_code, read_stack, &code}, &status));
    return status;
}

static void test_calls_are_known_by_the_code(void)
{
    ThreadStatus rewound = status_at(1, 5), failed = status_at(2, -EINTR), done = status_at(2, 1);
    g_assert_cmpstr(rewound.call.name, ==, "epoll_pwait");
    g_assert_cmpuint(rewound.call.args[0], ==, 5);
    g_assert_cmphex(rewound.registers.pc, ==, failed.registers.pc);
    g_assert_true(status_is_interrupted(&rewound) && status_is_interrupted(&failed));
    g_assert_true(!status_is_interrupted(&done) && done.call.args[0] == ARGUMENT_UNKNOWN);
    g_assert_cmpint(status_at(3, 0).call.id, ==, SYSCALL_NONE);
}

static void test_idle_instructions(void)
{
    const uint32_t load_115 = 0xd2800e68, copy_x7_to_x6 = 0xaa0703e6, add_one = 0x91000508;
    Registers registers = {.known = UINT64_MAX};
    registers.value[X(8)] = 115;
    g_assert_true(a64_is_idle((const uint8_t *)&load_115, &registers));
    g_assert_true(a64_is_idle((const uint8_t *)&copy_x7_to_x6, &registers));
    g_assert_false(a64_is_idle((const uint8_t *)&add_one, &registers));
    registers.value[X(7)] = registers.value[X(8)] = 1;
    g_assert_false(a64_is_idle((const uint8_t *)&load_115, &registers));
    g_assert_false(a64_is_idle((const uint8_t *)&copy_x7_to_x6, &registers));
}

static uint64_t slot_of(const uint32_t *code, size_t size)
{
    return AARCH64.stub_slot((const uint8_t *)code, size, 0x1ff0, 0);
}

static void test_stubs(void)
{
    const uint32_t page = 0x90000110, load = 0xf9400e11, add = 0x91006210, jump = 0xd61f0220;
    g_assert_cmphex(slot_of(CODE(page, load, add, jump)), ==, 0x21018);
    g_assert_cmphex(slot_of(CODE(0xd503245f, page, load, add, 0xd503219f, jump)), ==, 0x21018);
    g_assert_cmphex(slot_of(CODE(0xd2800000, page, load, add, jump)), ==, 0);
    g_assert_cmphex(slot_of(CODE(page, load)), ==, 0);
}

/* Only its second case leads back to the top. */
static void test_a_loop_through_a_table_of_bytes(void)
{
    static const uint32_t code[] = {
        0x7100041f, /* top: cmp w0, #1 */
        0x540000e8, /* b.hi out */
        0x90000001, /* adrp x1, table */
        0x9100b021, /* add x1, x1, :lo12:table */
        0x38604821, /* ldrb w1, [x1, w0, uxtw] */
        0x10000062, /* adr x2, out */
        0x8b218841, /* add x1, x2, w1, sxtb #2 */
        0xd61f0020, /* br x1 */
        0xd65f03c0, /* out: ret */
        0x51000400, /* sub w0, w0, #1 */
        0x17fffff6, /* b top */
        0x00000100, /* table */
    };
    FlatCode flat = {.code.arch = &AARCH64,
                     .bytes = (const uint8_t *)code,
                     .size = sizeof code,
                     .ends = {sizeof code - A64_SIZE}};
    g_autoptr(FlowGraph) graph = flat_graph(&flat, 0);
    g_assert_cmpuint(graph->loops->len, ==, 1);
    g_assert_cmpuint(graph_find(graph, FLAT_START + 7 * A64_SIZE)->block->edge_count, ==, 2);
}

static void test_signatures_are_dropped(void)
{
    g_autoptr(GStringChunk) paths = g_string_chunk_new(64);
    g_autoptr(GArray) small =
        maps_parse("7f80000000-7f80010000 r-xp 00000000 00:00 0 [vdso]\n", paths);
    g_autoptr(GArray) usual =
        maps_parse("ffff80000000-ffff80010000 r-xp 00000000 00:00 0 [vdso]\n", paths);
    g_assert_cmphex(0x002a5aff80000004 & return_address_mask(&AARCH64, small), ==, 0x7f80000004);
    g_assert_cmphex(0x002affff80000004 & return_address_mask(&AARCH64, usual), ==, 0xffff80000004);
    g_assert_cmphex(return_address_mask(&X86_64, small), ==, UINT64_MAX);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/aarch64/written-registers", test_written_registers);
    g_test_add_func("/aarch64/returns", test_returns_from_every_instruction);
    g_test_add_func("/aarch64/no-return", test_no_return_past_a_call_that_ends_a_function);
    g_test_add_func("/aarch64/frame-sizes", test_frame_sizes);
    g_test_add_func("/aarch64/calls", test_calls_are_known_by_the_code);
    g_test_add_func("/aarch64/idle", test_idle_instructions);
    g_test_add_func("/aarch64/stubs", test_stubs);
    g_test_add_func("/aarch64/table", test_a_loop_through_a_table_of_bytes);
    g_test_add_func("/aarch64/signatures", test_signatures_are_dropped);
    return g_test_run();
}
