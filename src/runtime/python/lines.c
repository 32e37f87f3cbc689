#include "lines.h"

static uint8_t take_byte(Cursor *table)
{
    uint8_t byte;
    cursor_copy(table, &byte, 1);
    return byte;
}

/* Pairs: bytes to advance, then lines to advance. */
static int64_t line_until_3_9(Cursor table, int64_t line, int64_t offset)
{
    for (int64_t at = 0; table.left >= 2 && (at += take_byte(&table)) <= offset;)
        line += (int8_t)take_byte(&table);
    return line;
}

/* Pairs: the length of a stretch, then its line's distance from the last. */
static int64_t line_in_3_10(Cursor table, int64_t line, int64_t offset)
{
    for (int64_t end = 0; table.left >= 2;) {
        end += take_byte(&table);
        int8_t change = (int8_t)take_byte(&table);
        line += change == INT8_MIN ? 0 : change;
        if (offset < end)
            return change == INT8_MIN ? 0 : line;
    }
    return 0;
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
static int64_t line_since_3_11(Cursor table, int64_t line, int64_t offset)
{
    enum { NEXT_LINES = 10, WITHOUT_COLUMNS = 13, LONG = 14, NO_PLACE = 15 };
    for (int64_t end = 0; table.left > 0 && !table.failed;) {
        uint8_t head = take_byte(&table), form = head >> 3 & 15;
        if (!(head & 0x80)) /* columns */
            continue;
        if (form == WITHOUT_COLUMNS || form == LONG)
            line += take_signed(&table);
        else if (form >= NEXT_LINES && form != NO_PLACE)
            line += form - NEXT_LINES;
        end += 2 * ((head & 7) + 1);
        if (offset < end)
            return form == NO_PLACE ? 0 : line;
    }
    return 0;
}

int python_line(unsigned minor, const uint8_t *table, size_t size, int first_line, int64_t offset)
{
    Cursor cursor = cursor_over(table, size);
    int64_t line = offset < 0    ? first_line
                   : minor <= 9  ? line_until_3_9(cursor, first_line, offset)
                   : minor == 10 ? line_in_3_10(cursor, first_line, offset)
                                 : line_since_3_11(cursor, first_line, offset);
    return line > 0 && line <= INT_MAX ? (int)line : 0;
}
