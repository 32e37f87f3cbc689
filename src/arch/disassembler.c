#include "disassembler.h"

#ifdef PORTABLE
#define CAPSTONE(function) function
#else
#define CAPSTONE(function)                                                                         \
    ((typeof(function) *)library_function("libcapstone.so." G_STRINGIFY(CS_API_MAJOR), #function,  \
                                          false))
#endif

static typeof(cs_disasm_iter) *decode_next;
static bool missing;

static void open_handle(Disassembler *disassembler)
{
    decode_next = CAPSTONE(cs_disasm_iter);
    missing = !decode_next ||
              CAPSTONE(cs_open)(disassembler->arch, disassembler->mode, &disassembler->handle);
    if (missing)
        return;
    CAPSTONE(cs_option)(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON);
    disassembler->last = CAPSTONE(cs_malloc)(disassembler->handle);
}

const cs_insn *disassemble(Disassembler *disassembler, const uint8_t *code, size_t size,
                           uint64_t address)
{
    if (!disassembler->last && !missing)
        open_handle(disassembler);
    cs_insn *last = disassembler->last;
    return last && decode_next(disassembler->handle, &code, &size, &address, last) ? last : NULL;
}

bool decoder_is_missing(void)
{
    return missing;
}
