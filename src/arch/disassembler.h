/* Capstone. Linking it would cost every run 77,000 relocations, and most runs decode nothing. */
#pragma once

#include "pausesample/arch.h"

#include <capstone/capstone.h>

typedef struct {
    cs_arch arch;
    cs_mode mode;
    csh handle; /* opened at the first use */
    cs_insn *last;
} Disassembler;

/* With its details, and valid until the next call. NULL if Capstone does not know it. */
const cs_insn *disassemble(Disassembler *disassembler, const uint8_t *code, size_t size,
                           uint64_t address);
