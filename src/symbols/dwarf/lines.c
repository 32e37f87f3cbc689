#include "lines.h"

#include <dwarf.h>

enum { LAST_OPCODE = 255, LEB_MORE = 0x80, LEB_SIGN = 0x40, LEB_BITS = 7 };

typedef struct {
    Module *module;
    Lines *lines;
    Cursor code;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts;
    LineRow row;
    uint32_t line;  /* it may wrap between rows */
    unsigned first; /* the first row of the current sequence */
    bool dropped;
} Decoder;

static uint64_t take_number(Cursor *cursor, size_t size)
{
    uint64_t number = 0;
    cursor_copy(cursor, &number, MIN(size, sizeof number));
    return number;
}

static uint64_t take_leb(Cursor *cursor, bool is_signed)
{
    uint64_t number = 0, byte = LEB_MORE;
    unsigned shift = 0;
    for (; byte & LEB_MORE && shift < 64; shift += LEB_BITS) {
        byte = take_number(cursor, 1);
        number |= (byte & (LEB_MORE - 1)) << shift;
    }
    return is_signed && byte & LEB_SIGN && shift < 64 ? number | UINT64_MAX << shift : number;
}

static Cursor take_part(Cursor *cursor, uint64_t size)
{
    const void *bytes = cursor_take(cursor, size);
    return cursor_over(bytes, bytes ? size : 0);
}

/* The names of files are left to libdw. */
static bool read_header(Decoder *decoder, Cursor section)
{
    uint64_t length = take_number(&section, sizeof(uint32_t));
    size_t offset_size = length == DWARF3_LENGTH_64_BIT ? sizeof(uint64_t) : sizeof(uint32_t);
    if (length == DWARF3_LENGTH_64_BIT)
        length = take_number(&section, offset_size);
    decoder->code = take_part(&section, length);
    uint64_t version = take_number(&decoder->code, sizeof(uint16_t));
    cursor_take(&decoder->code, version >= 5 ? 2 : 0); /* sizes of an address and a segment */
    Cursor header = take_part(&decoder->code, take_number(&decoder->code, offset_size));
    decoder->instruction_size = take_number(&header, 1);
    cursor_take(&header, version >= 4 ? 2 : 1); /* operations per instruction, is_stmt */
    cursor_copy(&header, &decoder->line_base, 1);
    decoder->line_range = take_number(&header, 1);
    decoder->opcode_base = take_number(&header, 1);
    decoder->operand_counts = cursor_take(&header, decoder->opcode_base - 1);
    return version >= 2 && version <= 5 && !header.failed && decoder->line_range > 0;
}

static void start_sequence(Decoder *decoder)
{
    decoder->row = (LineRow){.file = 1};
    decoder->line = 1;
    decoder->first = decoder->lines->rows->len;
    decoder->dropped = false;
}

static void add_row(Decoder *decoder)
{
    GArray *rows = decoder->lines->rows;
    decoder->row.line = decoder->line <= INT_MAX ? (int)decoder->line : 0;
    decoder->dropped |= rows->len > decoder->first &&
                        decoder->row.address < g_array_index(rows, LineRow, rows->len - 1).address;
    if (!decoder->dropped)
        g_array_append_val(rows, decoder->row);
    decoder->row.prologue_end = false;
}

static void end_sequence(Decoder *decoder)
{
    Lines *lines = decoder->lines;
    Sequence sequence = {decoder->first, lines->rows->len - decoder->first};
    if (sequence.count > 0 && !decoder->dropped) {
        ranges_add(lines->ranges, g_array_index(lines->rows, LineRow, sequence.first).address,
                   decoder->row.address, lines->sequences->len);
        g_array_append_val(lines->sequences, sequence);
    }
    start_sequence(decoder);
}

static void run_extended(Decoder *decoder)
{
    Cursor operands = take_part(&decoder->code, take_leb(&decoder->code, false));
    uint64_t opcode = take_number(&operands, 1);
    if (opcode == DW_LNE_end_sequence) {
        end_sequence(decoder);
    } else if (opcode == DW_LNE_set_address) {
        decoder->row.address = take_number(&operands, operands.left);
        /* Only the first: a later one may be the end of the code. */
        if (decoder->lines->rows->len == decoder->first)
            decoder->dropped |= !module_has_code_at(decoder->module, decoder->row.address);
    }
}

static void advance(Decoder *decoder, uint64_t instructions)
{
    decoder->row.address += instructions * decoder->instruction_size;
}

static void run_standard(Decoder *decoder, unsigned opcode)
{
    Cursor *code = &decoder->code;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(decoder);
        break;
    case DW_LNS_advance_pc:
        advance(decoder, take_leb(code, false));
        break;
    case DW_LNS_advance_line:
        decoder->line += take_leb(code, true);
        break;
    case DW_LNS_set_file:
        decoder->row.file = take_leb(code, false);
        break;
    case DW_LNS_const_add_pc:
        advance(decoder, (LAST_OPCODE - decoder->opcode_base) / decoder->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        decoder->row.address += take_number(code, sizeof(uint16_t));
        break;
    case DW_LNS_set_prologue_end:
        decoder->row.prologue_end = true;
        break;
    default:
        for (unsigned i = 0; i < decoder->operand_counts[opcode - 1]; i++)
            take_leb(code, false);
    }
}

static void run_program(Decoder *decoder)
{
    start_sequence(decoder);
    while (decoder->code.left > 0 && !decoder->code.failed) {
        unsigned opcode = take_number(&decoder->code, 1);
        if (opcode >= decoder->opcode_base) {
            unsigned step = opcode - decoder->opcode_base;
            advance(decoder, step / decoder->line_range);
            decoder->line += decoder->line_base + step % decoder->line_range;
            add_row(decoder);
        } else if (opcode == 0) {
            run_extended(decoder);
        } else {
            run_standard(decoder, opcode);
        }
    }
}

Lines *lines_read(Module *module, Dwarf_Die *unit)
{
    Lines *lines = g_new(Lines, 1);
    *lines = (Lines){g_array_new(FALSE, FALSE, sizeof(LineRow)),
                     g_array_new(FALSE, FALSE, sizeof(Sequence)), ranges_new()};
    Decoder decoder = {.module = module, .lines = lines};
    Elf_Data *data = module_debug_section(module, "debug_line");
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (data && dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) == 0 &&
        offset < data->d_size &&
        read_header(&decoder, cursor_over((char *)data->d_buf + offset, data->d_size - offset)))
        run_program(&decoder);
    ranges_sort(lines->ranges);
    return lines;
}

void lines_free(Lines *lines)
{
    g_array_unref(lines->rows);
    g_array_unref(lines->sequences);
    g_array_unref(lines->ranges);
    g_free(lines);
}

Rows lines_rows(const Lines *lines, const AddressRange *sequence)
{
    const Sequence *found = &g_array_index(lines->sequences, Sequence, sequence->item);
    return (Rows){&g_array_index(lines->rows, LineRow, found->first), found->count};
}

unsigned rows_below(Rows rows, uint64_t address)
{
    unsigned low = 0, high = rows.count;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (rows.all[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
