/* From bytes to a Value: bounded in size, and safe whatever the memory holds. */
#pragma once

#include "pausesample/expression.h"
#include "pausesample/model.h"
#include "types.h"

typedef struct Formatter Formatter;
struct Formatter {
    GPtrArray *owned; /* gets what the Values lead to, for g_free */
    const Reader *memory;
    /* The function that starts at `address`, or NULL. */
    const char *(*function_at)(const Formatter *self, uint64_t address);
    /* Finds the target of a PIECE_POINTER. */
    void (*locate)(const Formatter *self, Dwarf_Attribute target, Storage *storage);
    bool late; /* the value so far rests on a byte that came late */
};

Value format_value(Formatter *formatter, Type *type, const Storage *storage);
