/* Go's table of functions, the pclntab, as Go 1.18 to 1.26 write it. Its bytes are untrusted. */
#pragma once

#include "pausesample/base.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    uint64_t text; /* the address that functions count from */
    uint64_t count, names, units, files, values, functions; /* all but the first are offsets */
    unsigned quantum;                                       /* instructions are multiples of it */
    bool has_start_lines;                                   /* from Go 1.20 */
} GoTable;

enum { GO_POINTER_MAP_INDEX = 1, GO_INLINE_INDEX, GO_STORED_INDEX, GO_RUN_KINDS };
enum { GO_POINTER_MAPS, GO_INLINE_TREE = 3, GO_SLOTS = 5, GO_STORED_MAPS, GO_DATA_KINDS };
#define GO_NO_DATA UINT32_MAX

enum { GO_OUTERMOST = 1, GO_MOVES_STACK = 2 };

typedef struct {
    uint64_t start, end;
    const char *name;
    uint32_t frame_sizes, files, lines; /* where these runs of values start; 0 for none */
    uint32_t runs[GO_RUN_KINDS];        /* likewise */
    uint32_t data[GO_DATA_KINDS];       /* offsets into the module's function data, or GO_NO_DATA */
    uint32_t unit, argument_size;
    int start_line;
    unsigned flags;
} GoFunction;

/* A value holds for the code up to `end`, from where the one before it ends. */
typedef struct {
    uint64_t end;
    int32_t value;
} GoRun;

bool go_table_open(GoTable *table, const uint8_t *bytes, size_t size, uint64_t text);
bool go_function_at(const GoTable *table, uint64_t address, GoFunction *function);
bool go_function_named(const GoTable *table, const char *name, GoFunction *function);

/* Of GoRun. `values` is one of the function's. */
GArray *go_runs(const GoTable *table, const GoFunction *function, uint32_t values);
int32_t go_run_value(const GArray *runs, uint64_t address); /* -1 if there is none */

/* NULL if there is none. */
const char *go_name(const GoTable *table, uint32_t offset);
const char *go_file(const GoTable *table, const GoFunction *function, int32_t index);
