/* Machine code without debug info: its clues, and where it keeps arguments. */
#include "../unit/flat_code.h"
#include "flow/clues.h"
#include "flow/passing.h"
#include "fuzz.h"

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    static const char code[] =
        "\x1b\0\0\0\x48\x89\xfb\x48\x8d\x35\x12\0\0\0\x48\x89\xdf\xff\x15\x11\0\0\0"
        "\xb8\x22\0\0\0\x0f\x05\xc3\0some words\0";
    fuzz_seed(code, sizeof code - 1);
    return 0;
}

static void check_places(const ArgumentPlace *places)
{
    for (unsigned i = 0; i < SYSCALL_ARG_COUNT; i++)
        g_assert_true(places[i].base >= REGISTER_NONE &&
                      places[i].base < arch_native()->register_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cursor input = cursor_over(data, size);
    FlatCode flat = {.cold = 0};
    for (size_t i = 0, end = 0; i < FLAT_PIECES; i++)
        flat.ends[i] = end += fuzz_number(&input, 1);
    flat.cold = flat.ends[0];
    flat.bytes = input.next;
    flat.size = input.left;
    g_autoptr(FlowGraph) graph = flat_graph(&flat, 0);
    g_autoptr(GHashTable) references =
        clues_count_references(&flat.code, FLAT_START, FLAT_START + flat.size);
    g_autofree char *clues = clues_describe(&flat.code, FLAT_START, references, true);
    g_autofree char *printable = text_printable(clues ?: "");
    g_assert_cmpstr(printable, ==, clues ?: "");
    for (unsigned i = 0; graph && i < graph->code_count; i++) {
        ArgumentPlace places[SYSCALL_ARG_COUNT];
        passing_before_call(graph, &graph->code[i], places);
        check_places(places);
        passing_since_entry(graph, &graph->code[i], places);
        check_places(places);
    }
    return 0;
}
