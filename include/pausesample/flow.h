/* The loops of native functions, from the control flow of their machine code. */
#pragma once

#include "pausesample/symbols.h"

/* Caches what it learns about functions. Free it before the modules it has seen. */
typedef struct Flows Flows;

Flows *flows_new(void);
void flows_free(Flows *flows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Flows, flows_free)

/* The loops around one instruction. */
typedef struct LoopSite LoopSite;

/* NULL if there are none, or they cannot be known. For a caller, `address` is the return address
 * minus 1. The answer lives as long as the Flows. */
const LoopSite *flows_site(Flows *flows, Space *space, uint64_t address);

/* What is known of the machine frame that stands at a LoopSite. */
typedef struct {
    const Registers *registers;
    const Reader *memory;
    uint64_t address; /* as for flows_site */
} LoopFrame;

/* Fills `loops` with those of one of the site's Locations, outermost first, and returns their
 * number. `outer` is not set. */
unsigned loop_site_read(const LoopSite *site, unsigned scope, const LoopFrame *frame,
                        Loop loops[static MAX_LOOP_DEPTH]);

enum { MAX_LOOP_ENTRIES = 3 };

/* Where breakpoints count a loop's passes, as run-time addresses. */
typedef struct {
    uint64_t header; /* runs once in each pass of the machine code */
    /* Just before the loop is entered, one of these runs. None if they are too many or unknown. */
    uint64_t entries[MAX_LOOP_ENTRIES];
    unsigned entry_count;
    bool entries_may_skip; /* one is a branch that may go past the loop, as when it has no pass */
    bool one_iteration; /* a pass is known to be one of the source; otherwise it may be several */
} LoopProbes;

/* `header` is a Loop's id plus the module's bias. Fails if no loop has it as its only way in. */
bool flows_probes(Flows *flows, Space *space, uint64_t header, LoopProbes *probes);
