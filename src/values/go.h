/* Go's debug info has the names and types of arguments right, but names registers and slots that do
 * not hold them. So their places come from the calling convention, the CodeTable and the code. */
#pragma once

#include "functions.h"
#include "pausesample/unwind.h"

/* What holds on every path from a function's entry to one instruction. */
typedef struct {
    struct {
        uint8_t argument; /* from 1: the register still has what that one of Go's had on entry */
        uint8_t size;     /* of which so many bytes */
    } registers[MAX_REGISTERS];
    uint64_t safe_pointers; /* as in an ArgumentRoom: live in all calls so far */
    uint32_t stored;        /* by Go's registers: the value was written to the stack */
    bool has_called, reached;
} SinceEntry;

/* `reached` is false if the code cannot be followed. */
SinceEntry go_follow_entry(Space *space, uint64_t address);

/* The arguments of a real function at one address. */
typedef struct GoArguments GoArguments;

GoArguments *go_arguments_new(DebugCache *cache, Space *space, Dwarf_Die function,
                              const NativeFrame *frame);
void go_arguments_free(GoArguments *arguments);

/* Of Parameter, without sources. */
const GArray *go_parameters(const GoArguments *arguments);
void go_locate(const GoArguments *arguments, unsigned parameter, const NativeFrame *frame,
               Storage *storage);
