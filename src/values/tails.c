/* Tail calls. `return f(x)` may jump to f instead of calling it, which takes the jumping function
 * off the stack. Its frame can be put back if the call sites allow just one way from the function
 * that was called to the one that is running. */
#include "functions.h"

enum { MAX_STEPS = 200 };

static bool lists_tail_calls(Dwarf_Die *function)
{
    return dwarf_hasattr(function, DW_AT_call_all_calls) ||
           dwarf_hasattr(function, DW_AT_call_all_tail_calls) ||
           dwarf_hasattr(function, DW_AT_GNU_all_call_sites) ||
           dwarf_hasattr(function, DW_AT_GNU_all_tail_call_sites);
}

typedef struct {
    DebugCache *cache;
    Space *space;
    uint64_t goal;
    unsigned steps, ways, depth;
    uint64_t path[MAX_STEPS + 1]; /* the addresses just past each jump */
    GArray *found;                /* gets the first path to the goal; may be NULL */
    bool unsure;                  /* a tail call that cannot be followed may lead anywhere */
} TailSearch;

static void follow_jumps(TailSearch *search, uint64_t entry)
{
    Routine routine = routine_at(search->cache, search->space, entry);
    if (!routine.function || routine.function->entry + routine.bias != entry ||
        !lists_tail_calls(&routine.function->die)) {
        search->unsure = true;
        return;
    }
    const GArray *calls = routine.function->calls;
    for (unsigned i = 0; i < calls->len && !search->unsure; i++) {
        const CallSite *site = &g_array_index(calls, CallSite, i);
        if (!site->tail)
            continue;
        uint64_t next = call_destination(search->cache, search->space, routine, site);
        uint64_t pc = site->after_jump ? site->after_jump + routine.bias : 0;
        search->unsure = !next || !pc || ++search->steps > MAX_STEPS; /* this also ends cycles */
        search->path[search->depth++] = pc;
        if (next == search->goal && search->ways++ == 0 && search->found)
            g_array_append_vals(search->found, search->path, search->depth);
        else if (next != search->goal && !search->unsure)
            follow_jumps(search, next);
        search->depth--;
    }
}

bool function_may_reenter(DebugCache *cache, Space *space, Routine routine)
{
    Subprogram *function = routine.function;
    if (function->reenters == UNDECIDED) {
        uint64_t entry = function->entry + routine.bias;
        TailSearch search = {cache, space, .goal = entry};
        follow_jumps(&search, entry);
        function->reenters = search.unsure || search.ways > 0 ? DECIDED_YES : DECIDED_NO;
    }
    return function->reenters == DECIDED_YES;
}

static uint64_t entry_of(DebugCache *cache, Space *space, uint64_t address)
{
    Routine routine = routine_at(cache, space, address);
    uint64_t offset;
    if (routine.function)
        return routine.function->entry + routine.bias;
    return space_symbol(space, address, &offset) ? address - offset : 0;
}

void tails_find(DebugCache *cache, Space *space, uint64_t return_pc, uint64_t callee_address,
                GArray *pcs)
{
    g_array_set_size(pcs, 0);
    Routine caller = routine_at(cache, space, return_pc - 1);
    const CallSite *site =
        caller.function ? calls_find(caller.function, return_pc - caller.bias) : NULL;
    uint64_t called = site ? call_destination(cache, space, caller, site) : 0;
    uint64_t running = called ? entry_of(cache, space, callee_address) : 0;
    if (!running || running == called)
        return;
    TailSearch search = {cache, space, .goal = running, .found = pcs};
    follow_jumps(&search, called);
    if (search.unsure || search.ways != 1)
        g_array_set_size(pcs, 0);
}
