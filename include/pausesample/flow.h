/* What native functions show in their machine code: loops, clues to what they are, and arguments.
 */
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
    const Reader *memory; /* NULL if no sizes are wanted */
    uint64_t address;     /* as for flows_site */
} LoopFrame;

/* Fills `loops` with those of one of the site's Locations, outermost first, and returns their
 * number. `outer` is not set. */
unsigned loop_site_read(const LoopSite *site, unsigned scope, const LoopFrame *frame,
                        Loop loops[static MAX_LOOP_DEPTH]);

/* A loop's instructions in a few bytes each, from which loop_outline_lines gets its lines once
 * there is debug info. `id` is one of the site's loops. The caller frees it. */
char *loop_site_outline(const LoopSite *site, uint64_t id);
/* Sets the lines of a loop around `address`, and returns which of the Locations there it is in. */
unsigned loop_outline_lines(Space *space, uint64_t address, const char *outline, Loop *loop);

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

/* ---- Without debug info ---- */

/* A Location's `clues` for the function at `address`, or NULL. They live as long as the Flows. */
const char *flows_clues(Flows *flows, Space *space, uint64_t address);

/* Where the value that a call was given still is: in a register of some frame, plus `offset`. */
typedef struct {
    int8_t base;  /* REGISTER_NONE for a constant; REGISTER_PC for an address in the module */
    uint8_t size; /* how many of its bytes hold; 0 if it is nowhere */
    int64_t offset;
} ArgumentPlace;

typedef struct {
    const char *callee;                      /* its linkage name */
    uint64_t target;                         /* at run time; 0 for a call through a slot */
    ArgumentPlace places[SYSCALL_ARG_COUNT]; /* in the caller's frame; addresses are at run time */
} NamedCall;

/* Fails unless the call that returns to `return_address` is one for whose name `wanted` holds. */
bool flows_named_call(Flows *flows, Space *space, uint64_t return_address,
                      bool (*wanted)(const char *callee), NamedCall *call);
/* Where the function that runs at `address` still has the arguments that it was entered with. */
void flows_kept_arguments(Flows *flows, Space *space, uint64_t address,
                          ArgumentPlace places[static SYSCALL_ARG_COUNT]);
