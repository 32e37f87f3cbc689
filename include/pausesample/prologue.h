/* What x86-64 machine code says about the stack, for frames that the unwind tables leave open.
 * The code is untrusted, and every answer may be "unknown". */
#pragma once

#include "pausesample/arch.h"

/* How far the frame pointer lies above the stack pointer when the function in `code` is about to
 * run the instruction at offset `pc`. Fails unless that is the same on every path: with alloca,
 * a realigned stack or no frame pointer, for example. */
bool prologue_frame_size(const uint8_t *code, size_t size, size_t pc, uint64_t *frame_size);

/* Works like memory_read. */
typedef size_t ReadBytes(void *context, uint64_t address, void *out, size_t size);

/* Follows the code from a frame's pc to a return, which needs neither a table nor the function's
 * start, and gives the registers after that return. */
bool code_follow_to_return(const Registers *frame, bool after_call, ReadBytes *read_code,
                           ReadBytes *read_stack, void *context, Registers *caller);

/* The registers that the kernel saved in the signal frame that a trampoline's sp points at. */
enum { SIGNAL_CONTEXT_SIZE = 176 };
Registers signal_context_registers(const uint8_t context[static SIGNAL_CONTEXT_SIZE]);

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
    STUB_SIGNAL_RETURN,
} Stub;

/* Knows the stubs that come with no unwind table: clone, clone3, lld's PLT and musl's signal
 * trampoline. */
Stub code_stub(const CodeWindow *window, const Registers *registers);

/* Whether the address is where a musl thread's first function returns to. */
bool code_starts_thread(const CodeWindow *window);

/* Whether the address is where the first function of a makecontext or Boost.Context stack returns
 * to. It was planted there, and follows no call. */
bool code_ends_fiber(const CodeWindow *window);

/* Which GOT slot the PLT entry in `code`, loaded at `address`, jumps through. */
bool code_plt_slot(const uint8_t *code, size_t size, uint64_t address, uint64_t *slot);
