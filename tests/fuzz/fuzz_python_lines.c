/* CPython's line tables, in all three formats. */
#include "fuzz.h"
#include "runtime/python/lines.h"

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cursor input = cursor_over(data, size);
    unsigned minor = 9 + fuzz_number(&input, 1) % 3;
    int first_line = (int)fuzz_number(&input, 4), offset = (int16_t)fuzz_number(&input, 2);
    g_assert_cmpint(python_line(minor, input.next, input.left, first_line, offset), >=, 0);
    return 0;
}
