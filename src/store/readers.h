/* The kinds of input. A new one is a file, two lines here and a row in kinds.c. */
#pragma once

#include "store/recording/budget.h"

/* A whole file, decompressed. */
typedef struct {
    const char *name; /* printable, for messages */
    const char *text; /* a NUL follows it, and it may hold others */
    size_t size;
    bool cut_off; /* a reader may set this too */
    Spent *spent; /* a reader adds all but the bytes, and calls budget_check */
} Input;

typedef bool InputReader(Input *input, Recording *recording, GError **error);

/* The reader for a text that starts so, or NULL. */
InputReader *reader_for(const char *start, size_t size);

InputReader saved_read, gdb_read, eu_stack_read, jstack_read, goroutines_read, py_spy_read,
    faulthandler_read, austin_read, perf_script_read, stack_counts_read, folded_read;

/* Whether only this tool prints such a line. It comes with its indentation. */
bool gdb_marks(const char *line);
bool eu_stack_marks(const char *line);
bool jstack_marks(const char *line);
bool goroutines_marks(const char *line);
bool py_spy_marks(const char *line);
bool faulthandler_marks(const char *line);
bool austin_marks(const char *line);
bool perf_script_marks(const char *line);
bool stack_counts_marks(const char *line);

/* For the kinds that no single line gives away. */
bool saved_recognize(const char *start);
bool perf_script_recognize(const char *start);
bool folded_recognize(const char *start);
