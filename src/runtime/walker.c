#include "walker.h"

/* Less than it takes to collect all garbage, load other code and have it in the same place. */
#define FRESH_NS NS_PER_MS

enum { MAX_TRIES = 5 };

bool walker_visit(Walker *walker, const Waypoint *frame)
{
    return g_hash_table_add(walker->visited,
                            GSIZE_TO_POINTER(frame->pc * 31 + (frame->fp ?: frame->sp) * 1000003));
}

bool walker_is_late(const Walker *walker, uint64_t slot)
{
    return peeker_take_newest(walker->peeker) - walker->trail->taken_ns > FRESH_NS &&
           (!slot || peek_word_now(walker->peeker, slot) != walker_word(walker, slot));
}

void walker_run(Peeker *peeker, const ThreadSnapshot *thread, Trail *trail,
                void (*walk)(Walker *walker, void *state), void *state, WalkedProcess process)
{
    TrailMark start = trail_mark(trail);
    g_autoptr(GBytes) earlier = NULL;
    for (int i = 0; i < MAX_TRIES; i++) {
        g_autoptr(GHashTable) visited = g_hash_table_new(NULL, NULL);
        peeker_begin(peeker, process.reader);
        walk(&(Walker){process, thread, first_stack(thread), peeker, trail, visited}, state);
        if (peeker_check(peeker))
            return;
        /* Leftovers on the stack may point at memory that never keeps still. */
        g_autoptr(GBytes) frames = trail_since(trail, start);
        if (earlier && g_bytes_equal(earlier, frames))
            return;
        g_bytes_unref(earlier);
        earlier = g_steal_pointer(&frames);
        trail_rewind(trail, start);
    }
}
