/* What x86-64 machine code says about the stack, for frames that the unwind tables leave open.
 * The code is untrusted, and every answer may be "unknown". */
#pragma once

#include "pausesample/arch.h"

/* How far the frame pointer lies above the stack pointer when the function in `code` is about to
 * run the instruction at offset `pc`. Fails unless that is the same on every path: with alloca,
 * a realigned stack or no frame pointer, for example. */
bool prologue_frame_size(const uint8_t *code, size_t size, size_t pc, uint64_t *frame_size);

enum { CODE_WINDOW_REACH = 24 };

/* The code around an address, which is at bytes[CODE_WINDOW_REACH]. Zeros where there is none. */
typedef struct {
    uint8_t bytes[2 * CODE_WINDOW_REACH];
} CodeWindow;

/* Whether a call instruction ends at the address. */
bool code_follows_call(const CodeWindow *window);

typedef enum {
    STUB_NONE,
    STUB_FRAMELESS,  /* the return address is on top of the stack */
    STUB_NEW_THREAD, /* a thread that has just left clone, and has no caller */
} Stub;

/* Knows the stubs that come with no unwind table: clone, clone3 and lld's PLT. */
Stub code_stub(const CodeWindow *window, const Registers *registers);

/* Which GOT slot the PLT entry in `code`, loaded at `address`, jumps through. */
bool code_plt_slot(const uint8_t *code, size_t size, uint64_t address, uint64_t *slot);
