/* The kinds of input. A new one is a file, two lines here and a row in load.c. */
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

/* `start` is the text's first 64 KiB. */
bool saved_recognize(const char *start);
bool saved_read(Input *input, Recording *recording, GError **error);
bool eu_stack_recognize(const char *start);
bool eu_stack_read(Input *input, Recording *recording, GError **error);
bool gdb_recognize(const char *start);
bool gdb_read(Input *input, Recording *recording, GError **error);
bool folded_recognize(const char *start);
bool folded_read(Input *input, Recording *recording, GError **error);
