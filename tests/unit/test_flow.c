/* Loops and counters in x86-64 code. In each text a bar marks the instruction in question, and a
 * slash starts another function, a cold part or data. */
#include "arch/x86_64/x86_64.h"
#include "flat_code.h"

enum { UNKNOWN = -1, IN_SLOT = 6 };

static FlowGraph *graph_of(const char *text, const Decoded **marked)
{
    uint8_t bytes[128];
    FlatCode flat = {.bytes = bytes};
    size_t mark = 0, piece = 0;
    g_auto(GStrv) words = g_strsplit(text, " ", 0);
    for (char **word = words; *word; word++) {
        if (**word == '|')
            mark = flat.size;
        else if (**word == '/')
            flat.ends[piece++] = flat.size;
        else
            bytes[flat.size++] = g_ascii_strtoull(*word, NULL, 16);
        flat.cold = g_str_equal(*word, "/cold") ? flat.size : flat.cold;
    }
    flat.ends[piece] = strstr(text, "/data") ? 0 : flat.size;
    FlowGraph *graph = flat_graph(&flat, mark);
    *marked = graph ? graph_find(graph, FLAT_START + mark) : NULL;
    return graph;
}

/* `expected` has the offsets of the headers, outermost first. */
static void check_nest(const char *text, const char *expected)
{
    const Decoded *at;
    g_autoptr(FlowGraph) graph = graph_of(text, &at);
    g_autoptr(GString) found = g_string_new(graph ? "" : "unknown");
    for (const CodeLoop *loop = graph ? at->block->loop : NULL; loop; loop = loop->outer) {
        g_autofree char *words = g_strdup_printf(
            "%d%s%s ", (int)loop->header->first->address - FLAT_START,
            loop->irreducible ? " irreducible" : "", loop->exit_count ? "" : " endless");
        g_string_prepend(found, words);
    }
    g_assert_cmpstr(g_strchomp(found->str), ==, expected);
}

static size_t read_slot(G_GNUC_UNUSED const Reader *reader, uint64_t address, void *out,
                        size_t size, G_GNUC_UNUSED bool *late)
{
    g_assert_cmpuint(address, ==, SMALLEST_PAGE + 8);
    memcpy(out, &(uint64_t){IN_SLOT}, size);
    return size;
}

static void check_counts(const char *text, uint64_t rbx, uint64_t rbp, int done, int left)
{
    const Decoded *at;
    g_autoptr(FlowGraph) graph = graph_of(text, &at);
    g_assert(at);
    g_autofree LoopCounters *counters = counters_new(graph, at->block->loop, at, false);
    Registers registers = {.known = 0};
    registers_set(&registers, RBX, rbx);
    registers_set(&registers, RBP, rbp);
    registers_set(&registers, RSP, SMALLEST_PAGE);
    LoopFrame frame = {&registers, .memory = &(Reader){read_slot}};
    PassCounts counts = counters ? counters_read(counters, &frame, 0) : (PassCounts){0};
    g_assert_cmpint(counts.has_done ? (int)counts.done : UNKNOWN, ==, done);
    g_assert_cmpint(counts.has_left ? (int)counts.left : UNKNOWN, ==, left);
}

static void test_nesting(void)
{
    /* 1: nop; jne 1b; |; ret */
    check_nest("90 75 fd | c3", "");
    /* 1: nop; 2: nop; |; jne 2b; jl 1b; ret */
    check_nest("90 90 | 75 fd 7c fa c3", "0 1");
    /* 1: nop; 2: nop; jne 2b; |; jl 1b; ret */
    check_nest("90 90 75 fd | 7c fa c3", "0");
    /* jmp 2f; 1: nop; |; nop; 2: jne 1b; ret */
    check_nest("eb 02 90 | 90 75 fc c3", "4");
    /* 1: nop; |; jne 1b; jl 1b; ret */
    check_nest("90 | 75 fd 7c fb c3", "0");
    /* je 2f; 1: nop; 2: nop; |; jne 1b; ret */
    check_nest("74 01 90 90 | 75 fc c3", "2 irreducible");
}

static void test_endless(void)
{
    /* 1: nop; |; jmp 1b */
    check_nest("90 | eb fd", "0 endless");
    /* 1: je 2f; 2: jl 3f; |; cld; jmp 1b; 3: ud2 */
    check_nest("74 00 7c 03 | fc eb f9 0f 0b", "0 endless");
    /* 1: je 2f; 2: jl 3f; |; cld; jmp 1b; 3: ret */
    check_nest("74 00 7c 03 | fc eb f9 c3", "0");
    /* 1: nop; |; jne 1b; ud2 */
    check_nest("90 | 75 fd 0f 0b", "0");
}

static void test_calls(void)
{
    /* je 2f; 1: nop; |; call 3f; 2: jmp 1b; /; 3: ud2 */
    check_nest("74 06 90 | e8 02 00 00 00 eb f8 / 0f 0b", "");
    /* je 2f; 1: nop; |; call 3f; 2: jmp 1b; /; 3: ret */
    check_nest("74 06 90 | e8 02 00 00 00 eb f8 / c3", "2 irreducible endless");
    /* 1: je 2f; |; call *1(%rip); 2: jl 1b; ret */
    check_nest("74 06 | ff 15 01 00 00 00 7c f6 c3", "");
    /* 1: je 2f; |; call *2(%rip); 2: jl 1b; ret */
    check_nest("74 06 | ff 15 02 00 00 00 7c f6 c3", "0");
    /* je 3f; 1: nop; |; jne 2f; 2: jl 1b; ret; 3: call *%rax; 4: nop; jmp 2b; jmp 4b */
    check_nest("74 06 90 | 75 00 7c fb c3 ff d0 90 eb f8 eb fb", "2");
}

static void test_pieces(void)
{
    /* 1: jne 3f; 2: jl 1b; ret; /cold; 3: nop; |; jmp 2b */
    check_nest("75 03 7c fc c3 /cold 90 | eb fa", "0");
    /* 1: nop; |; jmp 2f; /; 2: jmp 1b */
    check_nest("90 | eb 00 / eb fb", "");
    /* 1: je 2f; 2: jl 1b; ret; |; cld; jmp 2b */
    check_nest("74 00 7c fc c3 | fc eb fa", "0");
    /* 1: nop; |; jne 1b; ret; .byte 6 */
    check_nest("90 | 75 fd c3 06", "unknown");
}

static void test_jump_tables(void)
{
    /* 1: jmp *4f(,%rax,8); 2: nop; |; jmp 1b; 3: ret; /data; 4: .quad 3b, 2b */
    check_nest(
        "ff 24 c5 0b 10 00 00 90 | eb f6 c3 /data 0a 10 00 00 00 00 00 00 07 10 00 00 00 00 00 00",
        "0");
    /* lea 4f(%rip),%rdx; 1: movslq (%rdx,%rax,4),%rax; add %rdx,%rax; jmp *%rax; 3: ret; /cold; 2:
     * nop; |; jmp 1b; /data; 4: .long 3b-4b, 2b-4b */
    check_nest("48 8d 15 0d 00 00 00 48 63 04 82 48 01 d0 ff e0 c3 /cold 90 | eb f3 /data fc ff ff "
               "ff fd ff ff ff",
               "7");
    /* 1: cmp $0,%eax; ja 3f; jmp *4f(,%rax,8); 2: nop; |; jmp 1b; 3: ret; /data; 4: .quad 3b, 2b */
    check_nest("83 f8 00 77 0a ff 24 c5 10 10 00 00 90 | eb f1 c3 /data 0f 10 00 00 00 00 00 00 0c "
               "10 00 00 00 00 00 00",
               "");
}

static void test_counters(void)
{
    /* xor %ebx,%ebx; 1:; |; inc %ebx; cmp %ebp,%ebx; jne 1b; ret */
    check_counts("31 db | ff c3 39 eb 75 fa c3", 3, 10, 3, 7);
    /* xor %ebx,%ebx; 1: inc %ebx; |; cmp %ebp,%ebx; jne 1b; ret */
    check_counts("31 db ff c3 | 39 eb 75 fa c3", 3, 10, 2, 8);
    /* mov $9,%ebx; 1: nop; |; dec %ebx; jne 1b; ret */
    check_counts("bb 09 00 00 00 90 | ff cb 75 fb c3", 4, 0, 5, 4);
    /* xor %ebx,%ebx; jmp 2f; 1: nop; |; add $4,%ebx; 2: cmp %ebx,%ebp; jge 1b; ret */
    check_counts("31 db eb 04 90 | 83 c3 04 39 dd 7d f8 c3", 8, 21, 2, 4);
    /* lea -80(%rbp),%rbx; 1: nop; |; add $8,%rbx; cmp %rbp,%rbx; jb 1b; ret */
    check_counts("48 8d 5d b0 90 | 48 83 c3 08 48 39 eb 72 f6 c3", 1024, 1080, 3, 7);
    /* 1: nop; |; inc %rbx; cmp %rbp,%rbx; jne 1b; ret */
    check_counts("90 | 48 ff c3 48 39 eb 75 f7 c3", 3, 10, UNKNOWN, 7);
}

static void test_unknown_counts(void)
{
    /* xor %ebx,%ebx; 1: nop; |; inc %ebx; cmp (%rbp),%ebx; jne 1b; ret */
    check_counts("31 db 90 | ff c3 3b 5d 00 75 f8 c3", 3, 10, 3, UNKNOWN);
    /* xor %ebx,%ebx; 1: nop; |; inc %ebx; shr %ebp; cmp %ebp,%ebx; jl 1b; ret */
    check_counts("31 db 90 | ff c3 d1 ed 39 eb 7c f7 c3", 3, 10, 3, UNKNOWN);
    /* xor %ebx,%ebx; 1: je 2f; inc %ebx; 2: nop; |; cmp %ebp,%ebx; jne 1b; ret */
    check_counts("31 db 74 02 ff c3 90 | 39 eb 75 f7 c3", 3, 10, UNKNOWN, UNKNOWN);
    /* xor %ebx,%ebx; 1: nop; |; add $2,%ebx; cmp %ebp,%ebx; jne 1b; ret */
    check_counts("31 db 90 | 83 c3 02 39 eb 75 f8 c3", 4, 9, 2, UNKNOWN);
    /* xor %ebx,%ebx; 1: nop; |; inc %ebx; cmp $0x7fffffff,%ebx; jne 1b; ret */
    check_counts("31 db 90 | ff c3 81 fb ff ff ff 7f 75 f5 c3", 3, 0, 3, UNKNOWN);
    /* xor %ebx,%ebx; 1: nop; |; inc %ebx; cmp %ebp,%ebx; jne 1b; ret; inc %ebx; jmp 1b */
    check_counts("31 db 90 | ff c3 39 eb 75 f9 c3 ff c3 eb f4", 3, 10, UNKNOWN, UNKNOWN);
}

static void test_stack_slots(void)
{
    /* movl $0,8(%rsp); 1: call *%rax; |; incl 8(%rsp); cmp %ebp,8(%rsp); jl 1b; ret */
    check_counts("c7 44 24 08 00 00 00 00 ff d0 | ff 44 24 08 39 6c 24 08 7c f4 c3", 0, 10, IN_SLOT,
                 10 - IN_SLOT);
    /* movl $0,8(%rsp); lea 4(%rsp),%rdi; 1: call *%rax; |; incl 8(%rsp); cmp %ebp,8(%rsp); jl 1b;
     * ret */
    check_counts("c7 44 24 08 00 00 00 00 48 8d 7c 24 04 ff d0 | ff 44 24 08 39 6c 24 08 7c f4 c3",
                 0, 10, UNKNOWN, UNKNOWN);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/flow/nesting", test_nesting);
    g_test_add_func("/flow/endless", test_endless);
    g_test_add_func("/flow/calls", test_calls);
    g_test_add_func("/flow/pieces", test_pieces);
    g_test_add_func("/flow/jump-tables", test_jump_tables);
    g_test_add_func("/flow/counters", test_counters);
    g_test_add_func("/flow/unknown-counts", test_unknown_counts);
    g_test_add_func("/flow/stack-slots", test_stack_slots);
    return g_test_run();
}
