/* CPython's three formats of line table. */
#pragma once

#include "pausesample/base.h"

/* Stands on a stretch of bytecode that has one line. */
typedef struct {
    unsigned minor;
    Cursor rest;
    int64_t line, end, next_change;
    bool no_line;
} LineTable;

static inline LineTable line_table(unsigned minor, Cursor bytes, int first_line)
{
    return (LineTable){.minor = minor, .rest = bytes, .line = first_line};
}

/* As python_line, for offsets that never go down. */
int line_table_seek(LineTable *table, int64_t offset);
int line_table_last(LineTable table);

/* The line of the instruction `offset` bytes into the bytecode; 0 if it has none. */
int python_line(unsigned minor, const uint8_t *table, size_t size, int first_line, int64_t offset);
