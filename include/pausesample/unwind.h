/* From copied registers and stack to a list of machine frames. */
#pragma once

#include "pausesample/symbols.h"

/* One real activation; the calls inlined into it share it. */
typedef struct {
    Registers registers; /* as they were in this frame; pc and sp are always known */
    uint64_t cfa;        /* the caller's stack pointer; 0 if unknown */
    bool exact_pc;       /* it was interrupted at pc; otherwise pc is a return address */
    bool guessed;
} NativeFrame;

/* The address that symbols, lines and locations are looked up at. */
static inline uint64_t native_frame_address(const NativeFrame *frame)
{
    return frame->registers.value[ARCH_PC] - !frame->exact_pc;
}
