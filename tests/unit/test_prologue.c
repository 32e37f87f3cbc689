#include "arch/x86_64/x86_64.h"

#include <string.h>

#define FRAME "55 48 89 e5 " /* push %rbp; mov %rsp,%rbp */
#define CALL "e8 00 00 00 00 "

enum { UNKNOWN = -1 };

/* Hexadecimal bytes, with a bar at the address in question. */
static GByteArray *assemble(const char *text, size_t *pc)
{
    GByteArray *code = g_byte_array_new();
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    for (char **word = words; *word; word++) {
        uint8_t byte = g_ascii_strtoull(*word, NULL, 16);
        if (**word == '|')
            *pc = code->len;
        else if (**word)
            g_byte_array_append(code, &byte, 1);
    }
    return code;
}

static int64_t frame_size(const char *text)
{
    size_t pc = 0;
    uint64_t size;
    g_autoptr(GByteArray) code = assemble(text, &pc);
    return arch_frame_size(&X86_64, code->data, code->len, pc, &size) ? (int64_t)size : UNKNOWN;
}

static CodeWindow window(const char *text)
{
    size_t pc = 0;
    CodeWindow result = {0};
    g_autoptr(GByteArray) code = assemble(text, &pc);
    memcpy(result.bytes + CODE_WINDOW_REACH - pc, code->data, code->len);
    return result;
}

static void test_fixed_frames(void)
{
    g_assert_cmpint(frame_size(FRAME CALL "| 5d c3"), ==, 0);
    g_assert_cmpint(frame_size(FRAME "41 57 53 48 83 ec 20 " CALL "| c9 c3"), ==, 48);
    /* add $-128,%rsp */
    g_assert_cmpint(frame_size(FRAME "48 83 c4 80 " CALL "| c9 c3"), ==, 128);
    /* Two arguments are pushed for the first call only. */
    g_assert_cmpint(frame_size(FRAME "6a 01 50 " CALL "| 48 83 c4 10 " CALL "5d c3"), ==, 16);
    g_assert_cmpint(frame_size(FRAME "6a 01 50 " CALL "48 83 c4 10 " CALL "| 5d c3"), ==, 0);
    /* An early return comes before the prologue. */
    g_assert_cmpint(frame_size("85 ff 75 01 c3 " FRAME "53 " CALL "| c9 c3"), ==, 8);
    /* A case of a switch. */
    g_assert_cmpint(frame_size(FRAME "53 ff e0 90 " CALL "| c9 c3"), ==, 8);
    /* An immediate that looks like `sub %rax,%rsp`, and a write to r12. */
    g_assert_cmpint(frame_size(FRAME "b8 48 29 c4 00 49 29 c4 " CALL "| c9 c3"), ==, 0);
    /* gcc's loop against stack clash. */
    g_assert_cmpint(frame_size(FRAME "4c 8d 9c 24 00 00 ff ff 48 81 ec 00 10 00 00 48 83 0c 24 00 "
                                     "4c 39 dc 75 ef " CALL "| c9 c3"),
                    ==, 65536);
}

static void test_gives_up(void)
{
    static const char *const cases[] = {
        "53 " CALL "| 5b c3",                      /* no frame pointer */
        FRAME "48 29 c4 " CALL "| c9 c3",          /* gcc's alloca */
        FRAME "48 89 dc " CALL "| c9 c3",          /* clang's alloca */
        FRAME CALL "| 48 29 c4 eb f6",             /* alloca later in a loop */
        FRAME "48 83 e4 c0 " CALL "| c9 c3",       /* realigned */
        FRAME "74 04 48 83 ec 10 " CALL "| c9 c3", /* a fixed alloca on one path */
        FRAME "48 83 ec 10 " CALL "| 75 f5 c9 c3", /* a fixed alloca in a loop */
        FRAME "c5 fb 93 e8 " CALL "| c9 c3",       /* kmovd %k0,%ebp */
        FRAME "06 " CALL "| c9 c3",                /* not an instruction */
        FRAME "c9 c3 " CALL "| c3",                /* no known way leads here */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(frame_size(cases[i]), ==, UNKNOWN);
}

/* Whatever follows an early return must not change the answer for the code before it. */
static void test_arbitrary_bytes(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        size_t pc = 0;
        g_autoptr(GByteArray) code = assemble(FRAME "53 | 74 02 c9 c3", &pc);
        for (int i = g_rand_int_range(random, 0, 40); i > 0; i--)
            g_byte_array_append(code, &(uint8_t){g_rand_int(random)}, 1);
        uint64_t size;
        if (arch_frame_size(&X86_64, code->data, code->len, pc, &size))
            g_assert_cmpuint(size, ==, 8);
    }
}

static bool follows_call(const char *text)
{
    CodeWindow code = window(text);
    return X86_64.recognize(&code) & CODE_FOLLOWS_CALL;
}

static void test_calls(void)
{
    g_assert_true(follows_call(CALL "|"));
    g_assert_true(follows_call("41 ff d4 |"));
    g_assert_true(follows_call("ff 94 24 00 01 00 00 |"));
    g_assert_false(follows_call("ff e0 |"));
    g_assert_false(follows_call(CALL "90 |"));
}

static void test_stubs(void)
{
    CodeWindow clone = window("0f 05 | 48 85 c0 7c 18 74 01 c3");
    CodeWindow other = window("0f 05 | 48 85 c0 c3");
    g_assert_cmpint(X86_64.recognize(&clone), ==, CODE_LEAVES_CLONE);
    g_assert_cmpint(X86_64.recognize(&other), ==, 0);
}

static void test_instructions(void)
{
    static const struct {
        const char *code;
        ControlFlow flow;
        uint64_t target, reference;
    } cases[] = {
        {"e8 10 00 00 00", FLOW_CALL, 0x1015, 0},
        {"75 fe", FLOW_BRANCH, 0x1000, 0},
        {"e2 02", FLOW_BRANCH, 0x1004, 0},                          /* loop */
        {"3e ff e0", FLOW_JUMP, 0, 0},                              /* notrack jmp *%rax */
        {"f2 ff 25 10 00 00 00", FLOW_JUMP, 0, 0x1017},             /* a PLT entry */
        {"ff 24 c5 00 20 40 00", FLOW_JUMP, 0, 0x402000},           /* a jump table */
        {"48 8d 3d 10 00 00 00", FLOW_NEXT, 0, 0x1017},             /* a string's address */
        {"64 48 8b 04 25 28 00 00 00", FLOW_NEXT, 0, 0},            /* thread-local */
        {"62 f3 7d 20 3f 05 10 00 00 00 00", FLOW_NEXT, 0, 0x101b}, /* vpcmpeqb */
        {"f3 c3", FLOW_RETURN, 0, 0},
        {"0f 0b", FLOW_TRAP, 0, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        size_t pc;
        Instruction found;
        g_autoptr(GByteArray) code = assemble(cases[i].code, &pc);
        g_assert_false(arch_decode(&X86_64, code->data, code->len - 1, 0x1000, &found));
        g_assert_true(arch_decode(&X86_64, code->data, code->len, 0x1000, &found));
        g_assert_cmpuint(found.size, ==, code->len);
        g_assert_cmpint(found.flow, ==, cases[i].flow);
        g_assert_cmphex(found.target, ==, cases[i].target);
        g_assert_cmphex(found.reference, ==, cases[i].reference);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/prologue/fixed-frames", test_fixed_frames);
    g_test_add_func("/prologue/gives-up", test_gives_up);
    g_test_add_func("/prologue/arbitrary-bytes", test_arbitrary_bytes);
    g_test_add_func("/prologue/calls", test_calls);
    g_test_add_func("/prologue/stubs", test_stubs);
    g_test_add_func("/prologue/instructions", test_instructions);
    return g_test_run();
}
