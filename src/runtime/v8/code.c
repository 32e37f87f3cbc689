/* Generated code, and the tables that lead from it to positions in a script. */
#include "state.h"

enum { KIND_MASK = 15, CODE_ALIGNMENT = 32, MAX_CODE_PAGES = 1024, MAX_INLINING = 64 };

static bool starts_stream(V8Process *v8, uint64_t word)
{
    uint16_t type;
    if (word != v8->stream_map && v8_is_object(word) &&
        peek_now(v8->peeker, word - 1 + v8->layout->map_type, &type, sizeof type) &&
        type == v8->layout->stream_type)
        v8->stream_map = word;
    return word && word == v8->stream_map;
}

/* Nothing leads from an instruction to its object, but no other starts in between. */
static uint64_t stream_before(V8Process *v8, uint64_t pc)
{
    uint64_t words[SMALLEST_PAGE / V8_WORD], page = 0;
    uint64_t at = pc / CODE_ALIGNMENT * CODE_ALIGNMENT - v8->layout->stream_header;
    for (; pc - at < (uint64_t)MAX_CODE_PAGES * SMALLEST_PAGE; at -= CODE_ALIGNMENT) {
        if (at - page >= SMALLEST_PAGE) {
            page = at / SMALLEST_PAGE * SMALLEST_PAGE;
            if (!peek_now(v8->peeker, page, words, sizeof words))
                return 0;
        }
        if (starts_stream(v8, words[(at - page) / V8_WORD]))
            return at + 1;
    }
    return 0;
}

static uint64_t element(const V8Process *v8, uint64_t array, int64_t index)
{
    bool has_it =
        v8_is_object(array) && index >= 0 && index < v8_small_number(v8_field(v8, array, V8_WORD));
    return has_it
               ? v8_field(v8, array, V8_FIRST_ELEMENT + index * V8_WORD) & ~UINT64_C(2) /* weak */
               : 0;
}

/* 0 unless it is a function's shared part, or leads to one. */
static uint64_t as_shared(const V8Process *v8, uint64_t object)
{
    if (v8_is_object(object) && v8_type(v8, object) == v8->layout->wrapper_type)
        object = v8_field(v8, object, V8_WORD);
    return v8_type(v8, object) == v8->layout->shared_type ? object : 0;
}

bool v8_find_code(V8Process *v8, uint64_t pc, JsCode *code)
{
    const V8Layout *layout = v8->layout;
    uint64_t stream = stream_before(v8, pc);
    if (v8_type(v8, stream) != layout->stream_type)
        return false;
    *code = (JsCode){layout->code_start ? v8_field(v8, stream, V8_WORD) : stream,
                     stream - 1 + layout->stream_header, .shared = 0};
    if (v8_type(v8, code->object) != layout->code_type ||
        (layout->code_start && v8_field(v8, code->object, layout->code_start) != code->start) ||
        pc - code->start > (uint32_t)peek_int(v8->peeker, code->object - 1 + layout->code_size))
        return false;
    uint64_t data = v8_field(v8, code->object, layout->code_deopt);
    int kind = (int)(peek_number(v8->peeker, code->object - 1 + layout->code_flags, 1) & KIND_MASK);
    code->by_maglev = kind == layout->baseline_kind + 1;
    if (kind == layout->baseline_kind)
        code->bytecode = data;
    else
        code->shared = as_shared(v8, element(v8, data, layout->deopt_shared));
    return true;
}

/* Once there is baseline code, that has the bytecode. */
uint64_t v8_bytecode_of(const V8Process *v8, uint64_t shared)
{
    uint64_t data = v8_field(v8, shared, V8_WORD);
    if (v8_type(v8, data) == v8->layout->code_type)
        data = v8_field(v8, data, v8->layout->code_deopt);
    return v8_type(v8, data) == v8->layout->bytecode_type ? data : 0;
}

static uint64_t take_unsigned(Cursor *bytes)
{
    uint64_t number = 0;
    uint8_t byte = UINT8_MAX;
    for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        cursor_copy(bytes, &byte, 1);
        number |= (uint64_t)(byte & 0x7f) << shift;
    }
    return number;
}

static Cursor cursor_of(GBytes *bytes)
{
    return cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* Pairs of steps, in the code and in the source. The lowest bits of the first are flags. Returns
 * what holds at `offset`, or 0. */
static uint64_t look_up(const V8Process *v8, uint64_t table, int64_t offset, bool *is_last)
{
    g_autoptr(GBytes) bytes = v8_bytes(v8, table, V8_FIRST_ELEMENT);
    uint64_t source = 0, code = 0;
    *is_last = true;
    for (Cursor steps = cursor_of(bytes); steps.left > 0;) {
        code += take_unsigned(&steps) >> v8->layout->step_flags;
        uint64_t step = take_unsigned(&steps);
        *is_last = (int64_t)code - 1 <= offset;
        if (!*is_last || steps.failed)
            break;
        source += step >> 1 ^ -(step & 1);
    }
    return source;
}

/* A bit for "not in a script", 30 for the position and 16 for the inlined call, both from 1. */
static int position_of(uint64_t source)
{
    return source & 1 ? -1 : (int)(source >> 1 & ((1 << 30) - 1)) - 1;
}

int v8_bytecode_position(const V8Process *v8, uint64_t bytecode, int64_t offset)
{
    return position_of(look_up(v8, v8_field(v8, bytecode, v8->layout->bytecode_positions), offset,
                               &(bool){false}));
}

/* Its table has the size of the prologue, and then of each bytecode's machine code. */
static int baseline_position(const V8Process *v8, const JsCode *code, uint64_t offset)
{
    enum { PREFIXES = 2 };
    const V8Layout *layout = v8->layout;
    g_autoptr(GBytes) table =
        v8_bytes(v8, v8_field(v8, code->object, layout->code_table), V8_FIRST_ELEMENT);
    g_autoptr(GBytes) bytecode = v8_bytes(v8, code->bytecode, layout->bytecode_data);
    gsize size;
    const uint8_t *ops = g_bytes_get_data(bytecode, &size);
    Cursor sizes = cursor_of(table);
    uint64_t end = take_unsigned(&sizes);
    for (size_t at = 0; at < size && sizes.left > 0 && end <= offset;) {
        end += take_unsigned(&sizes);
        if (end > offset)
            return v8_bytecode_position(v8, code->bytecode, (int64_t)at);
        unsigned scale = ops[at] < PREFIXES ? ops[at++] + 1 : 0;
        if (at == size || ops[at] >= layout->opcode_count)
            break;
        at += layout->opcode_sizes[scale * layout->opcode_count + ops[at]];
    }
    return -1;
}

void v8_code_spots(const V8Process *v8, const JsCode *code, uint64_t shared, uint64_t pc,
                   GArray *spots)
{
    const V8Layout *layout = v8->layout;
    if (code->bytecode) {
        g_array_append_vals(
            spots, &(JsSpot){shared, baseline_position(v8, code, pc - code->start), false}, 1);
        return;
    }
    uint64_t data = v8_field(v8, code->object, layout->code_deopt);
    uint64_t calls = element(v8, data, layout->deopt_inlining);
    bool is_last;
    uint64_t source = look_up(v8, v8_field(v8, code->object, layout->code_table),
                              (int64_t)(pc - code->start), &is_last);
    /* Maglev's positions lag in some loops. It notes none for its code's very end, to which calls
     * return once the code has been given up. */
    source = is_last && code->by_maglev ? 0 : source;
    /* Each inlined call is its position, and the number of its function among the literals. */
    for (int64_t call; (call = (int64_t)(source >> 31 & UINT16_MAX) - 1) >= 0;) {
        int64_t entry = V8_FIRST_ELEMENT + call * 2 * V8_WORD;
        int32_t function = peek_int(v8->peeker, calls - 1 + entry + V8_WORD);
        uint64_t callee =
            function < 0
                ? shared
                : as_shared(v8, element(v8, element(v8, data, layout->deopt_literals), function));
        if (!callee || spots->len == MAX_INLINING ||
            entry > V8_WORD + v8_small_number(v8_field(v8, calls, V8_WORD))) {
            g_array_set_size(spots, 0);
            source = 0;
            break;
        }
        g_array_append_vals(spots, &(JsSpot){callee, position_of(source), code->by_maglev}, 1);
        source = v8_field(v8, calls, entry);
    }
    g_array_append_vals(spots, &(JsSpot){shared, position_of(source), code->by_maglev}, 1);
}
