#include "disassembler.h"

#include <dlfcn.h>

#define CAPSTONE(function) ((typeof(function) *)dlsym(library, #function))

static typeof(cs_disasm_iter) *decode_next;
static bool missing;

static void open_handle(Disassembler *disassembler)
{
    void *library = dlopen("libcapstone.so." G_STRINGIFY(CS_API_MAJOR), RTLD_LAZY);
    missing = !library ||
              CAPSTONE(cs_open)(disassembler->arch, disassembler->mode, &disassembler->handle);
    if (missing)
        return;
    CAPSTONE(cs_option)(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON);
    decode_next = CAPSTONE(cs_disasm_iter);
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
