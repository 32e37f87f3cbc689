/* CPython's bytecode, in every version, with its tables. */
#include "fuzz.h"
#include "runtime/python/bytecode/bytecode.h"

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    return 0;
}

static Cursor take_part(Cursor *input)
{
    size_t size = fuzz_number(input, 1) % 32;
    size = MIN(size, input->left);
    return cursor_over(cursor_take(input, size), input->failed ? 0 : size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Cursor input = cursor_over(data, size);
    BytecodeParts parts = {.minor = 8 + fuzz_number(&input, 1) % 8, .first_line = 1};
    parts.lines = take_part(&input);
    parts.handlers = take_part(&input);
    parts.hidden = take_part(&input);
    parts.code = input;
    Bytecode *bytecode = bytecode_read(&parts);
    for (int i = 0; i < (int)bytecode->loops->len; i++) {
        g_assert_cmpint(bytecode_loop(bytecode, i)->outer, <, i);
        g_assert_cmpint(bytecode_loop(bytecode, i)->header, <, bytecode->count);
    }
    bytecode_free(bytecode);
    return 0;
}
