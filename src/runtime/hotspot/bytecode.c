/* Lines and loops of a method's bytecode, which the JVM has rewritten in part. */
#include "state.h"

enum {
    IINC = 132,
    FIRST_BRANCH = 153,
    GOTO = 167,
    TABLE_SWITCH = 170,
    LOOKUP_SWITCH = 171,
    WIDE = 196,
    IF_NULL = 198,
    IF_NOT_NULL = 199,
    GOTO_WIDE = 200,
    LINEAR_SWITCH = 228, /* these two are HotSpot's own */
    BINARY_SWITCH = 229,
};

/* By opcode, in rows of 16; 0 where the size varies or the code is unknown. */
static const char SIZES[] = "1111111111111111"
                            "2323322222111111"
                            "1111111111111111"
                            "1111112222211111"
                            "1111111111111111"
                            "1111111111111111"
                            "1111111111111111"
                            "1111111111111111"
                            "1111311111111111"
                            "1111111113333333"
                            "3333333332001111"
                            "1133333335532311"
                            "3311043355033333"
                            "3333333333331444"
                            "2433002313331200"
                            "0000000000000000";

typedef struct {
    int from, to;
    bool conditional;
} JavaBranch;

int java_line_at(const GArray *lines, int bytecode)
{
    JavaLine best = {-1, 0};
    for (unsigned i = 0; i < lines->len; i++) {
        JavaLine line = g_array_index(lines, JavaLine, i);
        if (line.bytecode == MAX(bytecode, 0))
            return line.line;
        if (line.bytecode < bytecode && line.bytecode >= best.bytecode)
            best = line;
    }
    return best.line;
}

static int64_t number_at(const uint8_t *code, size_t size, size_t at, size_t length)
{
    int64_t number = at + length <= size ? (int8_t)code[at] : 0;
    for (size_t i = 1; i < length && at + length <= size; i++)
        number = number * 256 + code[at + i];
    return number;
}

static int64_t size_at(const uint8_t *code, size_t size, size_t at)
{
    size_t table = (at + 4) / 4 * 4;
    int64_t head = (int64_t)(table - at), second = number_at(code, size, table + 4, 4);
    switch (code[at]) {
    case TABLE_SWITCH:
        return head + 12 + 4 * (number_at(code, size, table + 8, 4) - second + 1);
    case LOOKUP_SWITCH:
    case LINEAR_SWITCH:
    case BINARY_SWITCH:
        return head + 8 + 8 * second;
    case WIDE:
        return at + 1 < size && code[at + 1] == IINC ? 6 : 4;
    default:
        return SIZES[code[at]] - '0';
    }
}

static bool list_branches(const uint8_t *code, size_t size, GArray *branches)
{
    for (size_t at = 0; at < size;) {
        uint8_t op = code[at];
        int64_t length = size_at(code, size, at);
        if (length <= 0 || (size_t)length > size - at)
            return false;
        bool conditional = (op >= FIRST_BRANCH && op < GOTO) || op == IF_NULL || op == IF_NOT_NULL;
        int64_t to = (int64_t)at + number_at(code, size, at + 1, op == GOTO_WIDE ? 4 : 2);
        if ((conditional || op == GOTO || op == GOTO_WIDE) && to >= 0 && (size_t)to < size)
            g_array_append_vals(branches, &(JavaBranch){(int)at, (int)to, conditional}, 1);
        at += length;
    }
    return true;
}

static Loop describe_loop(const GArray *branches, const GArray *lines, JavaBranch back)
{
    Loop loop = {
        .id = back.to + 1, .line = java_line_at(lines, back.to), .endless = !back.conditional};
    loop.last_line = loop.line;
    for (unsigned i = 0; i < lines->len; i++) {
        JavaLine line = g_array_index(lines, JavaLine, i);
        if (line.bytecode >= back.to && line.bytecode <= back.from) {
            loop.line = MIN(loop.line, line.line);
            loop.last_line = MAX(loop.last_line, line.line);
        }
    }
    for (unsigned i = 0; i < branches->len; i++) {
        JavaBranch exit = g_array_index(branches, JavaBranch, i);
        loop.endless &= !(exit.conditional && exit.from >= back.to && exit.from <= back.from &&
                          exit.to > back.from);
    }
    return loop;
}

/* Compilers keep a loop's code together, from its head to the last branch back to it. */
void java_find_loops(const uint8_t *code, size_t size, const GArray *lines, int bytecode,
                     TrailFrame *frame)
{
    g_autoptr(GArray) branches = g_array_new(FALSE, FALSE, sizeof(JavaBranch));
    if (!list_branches(code, size, branches))
        return;
    int head = -1;
    for (unsigned i = branches->len; i-- > 0 && frame->loop_count < MAX_LOOP_DEPTH;) {
        JavaBranch back = g_array_index(branches, JavaBranch, i);
        if (back.to <= head || back.to > bytecode || back.from < bytecode)
            continue;
        frame->loops[frame->loop_count++] = describe_loop(branches, lines, back);
        head = back.to;
    }
}
