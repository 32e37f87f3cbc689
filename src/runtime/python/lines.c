#include "lines.h"

static uint8_t take_byte(Cursor *table)
{
    uint8_t byte;
    cursor_copy(table, &byte, 1);
    return byte;
}

static int take_signed_byte(Cursor *table)
{
    int byte = take_byte(table);
    return byte > INT8_MAX ? byte - (UINT8_MAX + 1) : byte;
}

/* Pairs: bytes to advance, then lines to advance. The last line reaches to the end. */
static void step_until_3_9(LineTable *table)
{
    table->line += table->next_change;
    table->end = table->rest.left >= 2 ? table->end + take_byte(&table->rest) : INT64_MAX;
    table->next_change = take_signed_byte(&table->rest);
}

/* Pairs: the length of a stretch, then its line's distance from the last. */
static void step_in_3_10(LineTable *table)
{
    table->end += take_byte(&table->rest);
    int8_t change = (int8_t)take_byte(&table->rest);
    table->no_line = change == INT8_MIN;
    table->line += table->no_line ? 0 : change;
}

/* Six bits a byte, least first; the lowest bit of the whole is the sign. */
static int64_t take_signed(Cursor *table)
{
    uint64_t number = 0;
    uint8_t byte = 0x40;
    for (unsigned shift = 0; byte & 0x40 && shift < 36; shift += 6) {
        byte = take_byte(table);
        number |= (uint64_t)(byte & 0x3f) << shift;
    }
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* An entry starts with a byte that has its top bit set, a form, and a count of instructions. */
static void step_since_3_11(LineTable *table)
{
    enum { NEXT_LINES = 10, WITHOUT_COLUMNS = 13, LONG = 14, NO_PLACE = 15 };
    uint8_t head = take_byte(&table->rest), form = head >> 3 & 15;
    if (!(head & 0x80)) /* columns */
        return;
    if (form == WITHOUT_COLUMNS || form == LONG)
        table->line += take_signed(&table->rest);
    else if (form >= NEXT_LINES && form != NO_PLACE)
        table->line += form - NEXT_LINES;
    table->end += 2 * ((head & 7) + 1);
    table->no_line = form == NO_PLACE;
}

int line_table_seek(LineTable *table, int64_t offset)
{
    while (offset >= table->end) {
        if (table->minor <= 9)
            step_until_3_9(table);
        else if (table->rest.left == 0 || table->rest.failed)
            return 0;
        else if (table->minor == 10)
            step_in_3_10(table);
        else
            step_since_3_11(table);
    }
    return !table->no_line && table->line > 0 && table->line <= INT_MAX ? (int)table->line : 0;
}

int line_table_last(LineTable table)
{
    int last = 0;
    for (int64_t offset = 0; offset < INT64_MAX; offset = table.end) {
        int line = line_table_seek(&table, offset);
        last = MAX(last, line);
        if (offset >= table.end)
            break;
    }
    return last;
}

int python_line(unsigned minor, const uint8_t *table, size_t size, int first_line, int64_t offset)
{
    LineTable lines = line_table(minor, cursor_over(table, size), first_line);
    return line_table_seek(&lines, offset);
}
