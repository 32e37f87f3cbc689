/* A unit's line table, sequence by sequence. libdw sorts the rows of all sequences together, which
 * mixes those of dropped and folded code with the live ones beyond telling apart. */
#pragma once

#include "symbols/module.h"

typedef struct {
    uint64_t address;
    unsigned file;
    int line; /* 0: the compiler names none */
    bool prologue_end;
} LineRow;

/* The rows for one contiguous piece of code, by address. There is at least one. */
typedef struct {
    unsigned first, count;
} Sequence;

typedef struct {
    GArray *rows, *sequences;
    GArray *ranges; /* items index `sequences` */
} Lines;

/* Leaves out the sequences of dropped code, and all from where the table is damaged. */
Lines *lines_read(Module *module, Dwarf_Die *unit);
void lines_free(Lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_free)

typedef struct {
    const LineRow *all;
    unsigned count;
} Rows;

Rows lines_rows(const Lines *lines, const AddressRange *sequence);
/* How many of the rows start below `address`. */
unsigned rows_below(Rows rows, uint64_t address);

/* ---- units.c ---- */

/* The sequence that holds `address` and belongs to what encloses it; no rows if there is none. */
Rows module_rows(Module *module, Enclosing *enclosing, uint64_t address);
const char *module_row_file(Module *module, Enclosing *enclosing, const LineRow *row);
/* Where the unit's next function after `line` starts, lambdas apart; INT_MAX if there is none. */
int module_next_function_line(Module *module, const Enclosing *enclosing, const char *file,
                              int line);
