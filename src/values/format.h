/* A value as text: bounded in length, and safe whatever the memory holds. */
#pragma once

#include "pausesample/expression.h"
#include "types.h"

typedef struct Formatter Formatter;
struct Formatter {
    GString *out;
    const Reader *memory;
    /* The function that starts at `address`, or NULL. */
    const char *(*function_at)(const Formatter *self, uint64_t address);
    /* Finds the target of a PIECE_POINTER. */
    void (*locate)(const Formatter *self, Dwarf_Attribute target, Storage *storage);
    bool late; /* set if the text rests on a byte that came late */
};

/* Appends the value; if nothing of it is known, appends nothing and returns false. */
bool format_value(Formatter *formatter, Type *type, const Storage *storage);
