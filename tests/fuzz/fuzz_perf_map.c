/* Perf maps, arriving in two pieces as they do while a JIT compiler writes them. */
#include "fuzz.h"
#include "resolve/perf_map.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(PerfMap) map = perf_map_new();
    g_autofree char *text = g_strndup((const char *)data, size);
    size_t taken = size > 0 ? perf_map_add(map, (const char *)data, size / 2) : 0;
    taken += size > 0 ? perf_map_add(map, (const char *)data + taken, size - taken) : 0;
    g_assert_cmpuint(taken, <=, size);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        Location location;
        line += *line == '\n';
        if (perf_map_find(map, strtoull(line, NULL, 16), &location)) {
            g_free(text_printable(location.function));
            g_free(text_printable(location.file ?: ""));
        }
    }
    return 0;
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    static const char seed[] = "1000 20 JS:*parse /app/x.js:12:3\n0x1010 40 Builtin:Add\n"
                               "2000 8 LazyCompile:~ file:///a b.mjs:1\n";
    fuzz_seed(seed, sizeof seed - 1);
    return 0;
}
