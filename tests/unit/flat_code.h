/* A module that is an array of bytes, cut into a few pieces: functions, cold parts and data. */
#pragma once

#include "arch/x86_64/x86_64.h"
#include "flow/counters.h"

#include <string.h>

enum { FLAT_START = 0x1000, FLAT_PIECES = 4 };

typedef struct {
    ModuleCode code;
    const uint8_t *bytes;
    size_t size;
    size_t ends[FLAT_PIECES]; /* what follows the last is data */
    size_t cold;              /* where a cold part starts, or 0 */
} FlatCode;

static size_t flat_read(const ModuleCode *code, uint64_t address, void *out, size_t size)
{
    const FlatCode *flat = (const FlatCode *)code;
    if (address - FLAT_START >= flat->size)
        return 0;
    size = MIN(size, flat->size - (address - FLAT_START));
    memcpy(out, flat->bytes + (address - FLAT_START), size);
    return size;
}

static bool flat_bounds(const ModuleCode *code, uint64_t address, uint64_t *start, uint64_t *end)
{
    const FlatCode *flat = (const FlatCode *)code;
    for (unsigned i = 0; i < FLAT_PIECES; i++) {
        *start = FLAT_START + (i ? flat->ends[i - 1] : 0);
        *end = FLAT_START + flat->ends[i];
        if (*start <= address && address < *end)
            return true;
    }
    return false;
}

static bool flat_starts_function(const ModuleCode *code, uint64_t address)
{
    size_t cold = ((const FlatCode *)code)->cold;
    uint64_t start, end;
    return flat_bounds(code, address, &start, &end) && start == address &&
           !(cold && address == FLAT_START + cold);
}

/* Odd slots hold abort. */
static uint64_t flat_slot_target(G_GNUC_UNUSED const ModuleCode *code, uint64_t slot,
                                 const char **name)
{
    *name = slot % 2 ? "abort" : "puts";
    return 0;
}

static uint64_t flat_stub_slot(const ModuleCode *code, uint64_t address)
{
    uint8_t bytes[32];
    return code->arch->stub_slot(bytes, flat_read(code, address, bytes, sizeof bytes), address, 0);
}

static FlowGraph *flat_graph(FlatCode *flat, size_t offset)
{
    g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL);
    flat->code = (ModuleCode){flat->code.arch ?: &X86_64, flat_read,        flat_bounds,
                              flat_starts_function,       flat_slot_target, flat_stub_slot,
                              .callees = callees};
    return graph_new(&flat->code, code_function_entry(&flat->code, FLAT_START + offset));
}
