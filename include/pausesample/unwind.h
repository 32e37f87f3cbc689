/* From a thread's copied registers and stack to its machine frames. A step follows a runtime's
 * Waypoint, or the unwind table, through libunwind or else libdw; without one it follows the code,
 * or a frame pointer. */
#pragma once

#include "pausesample/symbols.h"

typedef enum {
    STEP_NONE,
    STEP_LIBUNWIND,
    STEP_LIBDW,
    STEP_WITHOUT_TABLE,
    STEP_WAYPOINT,
    STEP_TAIL_CALL, /* not walked, but put back from the debug info: only its pc is known */
} StepMethod;

/* One real activation; the calls inlined into it share it. */
typedef struct {
    Registers registers; /* as they were in this frame; pc and sp always have values */
    uint64_t cfa;        /* the caller's stack pointer; 0 if unknown */
    bool exact_pc;       /* it was interrupted at pc; otherwise pc is a return address */
    bool guessed;        /* reached by a frame pointer or read late, so only pc is to be trusted */
    StepMethod reached_by;
    const Waypoint *waypoint; /* the thread's, if a runtime knows this frame */
} NativeFrame;

/* The address that symbols, lines and locations are looked up at. */
static inline uint64_t native_frame_address(const NativeFrame *frame)
{
    return frame->registers.pc - !frame->exact_pc;
}

/* Walks the stacks of one Space, which must outlive it. */
typedef struct Unwinder Unwinder;

typedef enum { UNWIND_WITH_ALL, UNWIND_WITHOUT_LIBUNWIND } UnwindEngines;

Unwinder *unwinder_new(Space *space, UnwindEngines engines);
void unwinder_free(Unwinder *unwinder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unwinder, unwinder_free)

/* Fills an array of NativeFrame, innermost first. It reads no memory but the snapshot's and the
 * modules' files, though libunwind finds those through /proc while the process lives. Returns NULL
 * if it reached the start of the thread or fiber, and otherwise a constant that says why not. */
const char *unwinder_walk(Unwinder *unwinder, const ThreadSnapshot *thread, GArray *frames);
