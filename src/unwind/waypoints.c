#include "waypoints.h"

static int compare_pcs(gconstpointer left, gconstpointer right)
{
    const Waypoint *a = *(const Waypoint *const *)left, *b = *(const Waypoint *const *)right;
    return (a->pc > b->pc) - (a->pc < b->pc) ?: (a > b) - (a < b);
}

Waypoints waypoints_of(const ThreadSnapshot *thread)
{
    Waypoints waypoints = {0};
    waypoints.all = thread_waypoints(thread, &waypoints.count);
    if (waypoints.count == 0)
        return waypoints;
    waypoints.by_pc = g_array_new(FALSE, FALSE, sizeof(Waypoint *));
    for (const Waypoint *at = waypoints.all; at < waypoints.all + waypoints.count; at++)
        g_array_append_val(waypoints.by_pc, at);
    g_array_sort(waypoints.by_pc, compare_pcs);
    return waypoints;
}

void waypoints_clear(Waypoints *waypoints)
{
    g_clear_pointer(&waypoints->by_pc, g_array_unref);
}

/* The position of the first with that pc, or of what would follow it. */
static unsigned position_of(const Waypoints *waypoints, uint64_t pc)
{
    unsigned position = 0;
    for (unsigned step = waypoints->count; step > 0; step /= 2)
        while (position + step <= waypoints->count &&
               g_array_index(waypoints->by_pc, const Waypoint *, position + step - 1)->pc < pc)
            position += step;
    return position;
}

static const Waypoint *with_pc(const Waypoints *waypoints, unsigned position, uint64_t pc)
{
    const Waypoint *at = position < waypoints->count
                             ? g_array_index(waypoints->by_pc, const Waypoint *, position)
                             : NULL;
    return at && at->pc == pc ? at : NULL;
}

bool waypoints_have_pc(const Waypoints *waypoints, uint64_t pc)
{
    return with_pc(waypoints, position_of(waypoints, pc), pc);
}

static bool is_at(const Waypoint *waypoint, const Registers *registers)
{
    uint64_t fp;
    return waypoint->fp && registers_get(registers, REGISTER_FP, &fp)
               ? waypoint->fp == fp
               : waypoint->sp == registers->sp;
}

static const Waypoint *next_anchor(const Waypoints *waypoints)
{
    unsigned next = waypoints->passed;
    return next < waypoints->count && waypoints->all[next].anchor ? &waypoints->all[next] : NULL;
}

static Registers registers_at(uint64_t pc, uint64_t sp, uint64_t fp)
{
    return (Registers){
        .pc = pc, .sp = sp, .fp = fp, .known = PC_AND_SP | (fp ? REGISTER_BIT(REGISTER_FP) : 0)};
}

/* A runtime lists a frame's caller right after it, which spares a deep recursion the search. */
static const Waypoint *find(const Waypoints *waypoints, const Registers *registers)
{
    const Waypoint *at = waypoints->all + waypoints->passed;
    if (waypoints->passed < waypoints->count && at->pc == registers->pc && is_at(at, registers))
        return at;
    for (unsigned i = position_of(waypoints, registers->pc);
         (at = with_pc(waypoints, i, registers->pc)); i++)
        if (is_at(at, registers))
            return at;
    return NULL;
}

void waypoints_identify(Waypoints *waypoints, NativeFrame *frame)
{
    if (waypoints->count == 0)
        return;
    const Waypoint *found = frame->waypoint ?: find(waypoints, &frame->registers);
    const Waypoint *anchor = found ? NULL : next_anchor(waypoints);
    if (anchor && anchor->pc == frame->registers.pc) {
        found = anchor;
        frame->registers = registers_at(anchor->pc, anchor->sp, anchor->fp);
    }
    frame->waypoint = found;
    if (found)
        waypoints->passed = found - waypoints->all + 1;
}

void waypoint_step(NativeFrame *frame, NativeFrame *caller)
{
    const Waypoint *at = frame->waypoint;
    caller->registers = registers_at(at->caller_pc, at->caller_sp, at->caller_fp);
    caller->exact_pc = at->way == WAY_INTERRUPTS;
    caller->reached_by = STEP_WAYPOINT;
    caller->guessed = at->guesses_call;
    frame->cfa = at->way == WAY_SWITCHES ? 0 : at->caller_sp;
}

bool waypoints_rejoin(Waypoints *waypoints, NativeFrame *caller)
{
    const Waypoint *anchor = next_anchor(waypoints);
    if (anchor)
        *caller = (NativeFrame){registers_at(anchor->pc, anchor->sp, anchor->fp),
                                .reached_by = STEP_WAYPOINT, .waypoint = anchor};
    return anchor;
}
