/* What the walkers of JIT code share. Their targets run on while they read, and may move or free
 * what a copied stack points at. */
#pragma once

#include "fetcher.h"
#include "interface.h"
#include "peeker.h"

/* What a walk needs of its process. */
typedef struct {
    const Arch *arch;
    uint64_t return_mask; /* see return_address_mask */
    pid_t reader;
} WalkedProcess;

static inline WalkedProcess walked_process(const ProcessView *view)
{
    const Arch *arch = view->image->arch;
    return (WalkedProcess){arch, return_address_mask(arch, view->mappings), view->tid};
}

typedef struct {
    WalkedProcess process;
    const ThreadSnapshot *thread;
    Fetch stack;
    Peeker *peeker;
    Trail *trail;
    GHashTable *visited;
} Walker;

static inline uint64_t walker_word(const Walker *walker, uint64_t address)
{
    return fetched_word(&walker->stack, address - walker->stack.address);
}

static inline uint64_t walker_return_address(const Walker *walker, uint64_t slot)
{
    return walker_word(walker, slot) & walker->process.return_mask;
}

/* The return address in the thread's link register, which may be stale; 0 without one. */
static inline uint64_t walker_link(const Walker *walker)
{
    uint64_t link = 0;
    registers_get(&walker->thread->facts.registers, walker->process.arch->link_register, &link);
    return link & walker->process.return_mask;
}

/* Whether this could be the address of one of the stack's words. */
static inline bool walker_holds(const Walker *walker, uint64_t address)
{
    return address % sizeof address == 0 && address - walker->stack.address < walker->stack.size;
}

/* False if this frame has been walked already. */
bool walker_visit(Walker *walker, const Waypoint *frame);

/* Whether what a frame's slot points at may have been freed and replaced before it was read, which
 * was since the last call. `slot` is 0 for the pc. */
bool walker_is_late(const Walker *walker, uint64_t slot);

/* Says that what has been read so far has no bearing on the next frame. */
static inline void walker_start_frame(const Walker *walker)
{
    peeker_take_newest(walker->peeker);
}

/* Runs `walk` until all that it has read still holds, or gives the same frames twice. If neither
 * happens, there is no trail. */
void walker_run(Peeker *peeker, const ThreadSnapshot *thread, Trail *trail,
                void (*walk)(Walker *walker, void *state), void *state, WalkedProcess process);
