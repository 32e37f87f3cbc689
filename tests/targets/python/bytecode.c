/* Lets bytecode.py call the reader of bytecode. */
#include "runtime/python/bytecode/bytecode.h"

/* Returns how many there are, or -1 if the code could not be read. */
int list_loops(unsigned minor, int first_line, const char *code, const char *lines,
               const char *handlers, int code_size, int lines_size, int handlers_size, int out[][4])
{
    Bytecode *bytecode = bytecode_read(
        &(BytecodeParts){minor, first_line, cursor_over(code, code_size),
                         cursor_over(lines, lines_size), cursor_over(handlers, handlers_size)});
    int count = bytecode->count > 0 ? (int)bytecode->loops->len : -1;
    for (int i = 0; i < count; i++) {
        const PythonLoop *loop = bytecode_loop(bytecode, i);
        out[i][0] = loop->line;
        out[i][1] = loop->last_line;
        out[i][2] = loop->endless;
        out[i][3] = bytecode->instructions[loop->header].role == OP_FOR;
    }
    bytecode_free(bytecode);
    return count;
}
