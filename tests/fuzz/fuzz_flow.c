/* Machine code: its graph, its loops and their counters. fuzz_stripped.c has the rest. */
#include "../unit/flat_code.h"
#include "arch/aarch64/aarch64.h"
#include "fuzz.h"

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    static const char counter[] = "\x1a\0\0\0\0\x55\x48\x89\xe5\xc7\x45\xfc\0\0\0\0\xeb\x04\x83\x45"
                                  "\xfc\x01\x83\x7d\xfc\x13\x7e\xf6\x5d\xc3\x90";
    static const char table[] = "\x15\0\0\0\0\x48\x8d\x15\x0e\0\0\0\x48\x63\x04\x82\x48\x01\xd0\xff"
                                "\xe0\xff\xc1\xeb\xf3\xc3\xfb\xff\xff\xff\xff\xff\xff\xff";
    fuzz_seed(counter, sizeof counter - 1);
    fuzz_seed(table, sizeof table - 1);
    return 0;
}

static size_t read_ones(G_GNUC_UNUSED const Reader *reader, G_GNUC_UNUSED uint64_t address,
                        void *out, size_t size, G_GNUC_UNUSED bool *late)
{
    memset(out, 1, size);
    return size;
}

static void check_loop(const FlowGraph *graph, const CodeLoop *loop)
{
    g_assert_true(loop->header->loop == loop && loop->depth <= MAX_LOOP_DEPTH);
    g_assert_true(!loop->outer || loop_holds(loop->outer, loop->header));
    g_autofree LoopCounters *counters = counters_new(graph, loop, loop->header->last, false);
    loop_is_rolled(graph, loop, counters);
    Registers registers = {.known = UINT64_MAX};
    if (counters)
        counters_read(counters, &(LoopFrame){&registers, .memory = &(Reader){read_ones}}, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cursor input = cursor_over(data, size);
    FlatCode flat = {.cold = 0};
    for (size_t i = 0, end = 0; i < FLAT_PIECES; i++)
        flat.ends[i] = end += fuzz_number(&input, 1);
    flat.cold = flat.ends[0];
    size_t offset = fuzz_number(&input, 1);
    flat.code.arch = (const Arch *[]){&X86_64, &I386, &AARCH64}[offset % 3];
    flat.bytes = input.next;
    flat.size = input.left;
    g_autoptr(FlowGraph) graph = flat_graph(&flat, offset);
    for (unsigned i = 0; graph && i < graph->loops->len; i++)
        check_loop(graph, graph->loops->pdata[i]);
    return 0;
}
