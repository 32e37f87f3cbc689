/* What Go, V8 and HotSpot keep about their code: a table of functions, a script's text, a source
 * map, and bytecode. */
#include "fuzz.h"
#include "runtime/go/table.h"
#include "runtime/hotspot/state.h"
#include "runtime/v8/script.h"
#include "runtime/v8/source_map.h"

#include <string.h>

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    static const char SCRIPT[] =
        "\1(a, {b}, c = 1) => { for (const x of `${a}{`) if (/[/]/.test(x)) "
        "do { b++ } while (true); else while (1) c()\n // }\n }";
    static const char MAP[] = "\2{\"sources\": [\"a.ts\"], \"names\": [\"f\"], \"mappings\": "
                              "\"AAAA,IAAIA;;gBACA\"}";
    static const char BYTECODE[] = "\3\x03\x3c\x1b\x9a\x00\x09\x84\x01\x01\xa7\xff\xf9\xb1";
    static const uint32_t TABLE[] = {
        0xfffffff1, 0x08010000, 1, 0,  1,  0, 0, 0, 72, 0, 72, 0, 72, 0, 72, 0, 80, 0,
        0x02040066, 0x1002,     0, 16, 18, 0, 0, 0, 0,  0, 2,  2, 2,  0, 0,  1, 0};
    uint8_t table[1 + sizeof TABLE] = {0};
    memcpy(table + 1, TABLE, sizeof TABLE);
    fuzz_seed(table, sizeof table);
    fuzz_seed(SCRIPT, sizeof SCRIPT - 1);
    fuzz_seed(MAP, sizeof MAP - 1);
    fuzz_seed(BYTECODE, sizeof BYTECODE - 1);
    return 0;
}

static void read_table(Cursor input)
{
    GoTable table;
    GoFunction function;
    if (!go_table_open(&table, input.next, input.left, 0) || !go_function_at(&table, 1, &function))
        return;
    g_assert_cmpuint(function.start, <=, 1);
    g_autoptr(GArray) files = go_runs(&table, &function, function.files);
    const char *file = go_file(&table, &function, go_run_value(files, 1));
    g_assert_cmpuint(strlen(file ?: "") + 1, <=, input.left);
}

static void read_script(Cursor input)
{
    g_autoptr(GArray) units = g_array_new(FALSE, FALSE, sizeof(gunichar2));
    for (size_t i = 0; i < input.left; i++)
        g_array_append_vals(units, &(gunichar2){input.next[i]}, 1);
    JsScript *script = js_script_new(units);
    const GArray *loops = js_loops(script, 0, INT_MAX);
    for (unsigned i = 0; i < loops->len; i++)
        g_assert_cmpint(js_place(script, g_array_index(loops, JsLoop, i).end).line, >, 0);
    g_ptr_array_unref(js_parameters(script, 0, 8));
    js_script_free(script);
}

static void read_map(Cursor input)
{
    g_autofree char *json = g_strndup((const char *)input.next, input.left);
    SourceMap *map = source_map_parse(json, "/");
    for (int line = 0; map && line < 5; line++) {
        MappedPlace place = source_map_find(map, line, 4);
        g_assert_true(!place.file || place.line > 0);
    }
    source_map_free(map);
}

static void read_bytecode(Cursor input)
{
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(JavaLine));
    TrailFrame frame = {0};
    java_find_loops(input.next, input.left, lines, 6, &frame);
    for (unsigned i = 1; i < frame.loop_count; i++)
        g_assert_cmpuint(frame.loops[i].id, >, frame.loops[i - 1].id);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const READERS[])(Cursor) = {read_table, read_script, read_map, read_bytecode};
    Cursor input = cursor_over(data, size);
    size_t reader = fuzz_number(&input, 1) % G_N_ELEMENTS(READERS);
    if (input.left > 0)
        READERS[reader](input);
    return 0;
}
