/* Walks Go's frames by their sizes, and from stack to stack as the runtime switches. */
#include "state.h"

#include <string.h>

enum { WORD = sizeof(uint64_t), MAX_FRAMES = 250000, COPYING_STACK = 8 };

typedef struct {
    GoProcess *go;
    ThreadSnapshot *thread;
    GoSight sight;
    Waypoint resume; /* where the goroutine goes on, if the walk is not on its stack; or zeros */
    uint64_t link;   /* the link register in the frame that is being left, or 0 */
    bool scheduled;  /* the stack has been through the scheduler, and is no goroutine's */
    bool may_catch_up, late;
    bool ran_out; /* of the copy */
} GoWalk;

const GoSite *go_site(GoProcess *go, uint64_t address)
{
    enum { MAX_SITES = 1 << 18 };
    static const GoSite NONE = {.frame_size = -1};
    const GoTable *table = &go->file->table;
    const GoSite *known = g_hash_table_lookup(go->sites, GSIZE_TO_POINTER(address));
    GoFunction function;
    if (known || g_hash_table_size(go->sites) == MAX_SITES ||
        !go_function_at(table, address - go->bias, &function))
        return known ?: &NONE;
    g_autoptr(GArray) sizes = go_runs(table, &function, function.frame_sizes);
    g_autoptr(GArray) files = go_runs(table, &function, function.files);
    GoSite *site = g_new(GoSite, 1);
    *site =
        (GoSite){function.name, go_file(table, &function, go_run_value(files, address - go->bias)),
                 go_file(table, &function, go_run_value(files, function.start)),
                 go_run_value(sizes, address - go->bias), function.flags};
    g_hash_table_insert(go->sites, GSIZE_TO_POINTER(address), site);
    return site;
}

static uint64_t stack_word(GoWalk *walk, uint64_t address)
{
    uint64_t word;
    walk->ran_out = memory_read(&walk->thread->memory, address, &word, WORD) < WORD;
    return walk->ran_out ? 0 : word;
}

/* Before 1.21, a goroutine that has switched stacks pretends to return to this function's entry. */
static uint64_t as_return_address(GoProcess *go, uint64_t pc)
{
    const char *name = go_site(go, pc)->name;
    return pc + (g_strcmp0(name, "runtime.systemstack_switch") == 0 &&
                 go_site(go, pc - 1)->name != name);
}

static Waypoint resumption(GoProcess *go, const Goroutine *current)
{
    if (current->status == COPYING_STACK)
        return (Waypoint){0};
    if (stack_holds(current->stack, current->call_sp))
        return (Waypoint){current->call_pc, current->call_sp, .way = WAY_LOST};
    return stack_holds(current->stack, current->sp)
               ? (Waypoint){as_return_address(go, current->pc), current->sp, .way = WAY_LOST}
               : (Waypoint){0};
}

static void catch_up(GoWalk *walk, uint64_t switch_sp)
{
    if (walk->may_catch_up && go_catch_up(walk->go, walk->thread, switch_sp)) {
        walk->sight = walk->go->sight;
        walk->resume = switch_sp ? (Waypoint){0} : resumption(walk->go, &walk->sight.current);
        walk->late = true;
    }
    walk->may_catch_up = false;
}

static Waypoint caller_of(const Waypoint *at)
{
    return (Waypoint){at->caller_pc, at->caller_sp, .way = WAY_LOST};
}

static Instruction instruction_at(GoWalk *walk, uint64_t address)
{
    uint8_t code[sizeof(uint32_t)];
    Instruction instruction = {0};
    if (peek(walk->go->peeker, address, code, sizeof code))
        arch_decode(walk->go->arch, code, sizeof code, address, &instruction);
    return instruction;
}

/* The kernel does not give a sleeper's link register. But the caller's frame starts with its own
 * return address, and the call before that tells which function it is. */
static uint64_t find_link(GoWalk *walk, Waypoint *at)
{
    GoProcess *go = walk->go;
    uint64_t entry = instruction_at(walk, stack_word(walk, at->sp) - sizeof(uint32_t)).target,
             link = 0;
    GoFunction caller, leaf;
    if (!go_function_at(&go->file->table, entry - go->bias, &caller) ||
        !go_function_at(&go->file->table, at->pc - go->bias, &leaf))
        return 0;
    for (uint64_t next = entry; next < caller.end + go->bias; next += sizeof(uint32_t)) {
        Instruction call = instruction_at(walk, next);
        if (call.flow == FLOW_CALL && call.target == leaf.start + go->bias) {
            at->guesses_call = link;
            link = next + call.size;
        }
    }
    return link;
}

/* C calls Go through a function that saves the link register as C would, at its frame's end. */
static void return_by_link(GoWalk *walk, Waypoint *at, const GoSite *site, uint64_t sp, WayOut way)
{
    enum { PUSHED_BY_INTERRUPTION = 2 * WORD };
    bool from_c = g_str_equal(site->name, "crosscall2") && site->frame_size > 0;
    at->caller_sp = sp + site->frame_size;
    at->caller_pc = site->frame_size == 0 ? walk->link ?: find_link(walk, at)
                                          : stack_word(walk, from_c ? at->caller_sp - WORD : sp);
    at->caller_pc &= walk->go->return_mask;
    at->caller_fp = from_c ? stack_word(walk, at->caller_sp - 2 * (uint64_t)WORD) : 0;
    at->way = at->caller_pc ? way : WAY_LOST;
    walk->link = way == WAY_INTERRUPTS ? stack_word(walk, at->caller_sp) : 0;
    at->caller_sp += way == WAY_INTERRUPTS ? PUSHED_BY_INTERRUPTION : 0;
}

/* A frame ends with its caller's frame pointer, which C code further out may need. */
static void return_from(GoWalk *walk, Waypoint *at, const GoSite *site, uint64_t sp, WayOut way)
{
    if (site->frame_size < 0)
        return;
    if (arch_has_link(walk->go->arch)) {
        return_by_link(walk, at, site, sp, way);
        return;
    }
    uint64_t slot = sp + site->frame_size;
    at->caller_pc = as_return_address(walk->go, stack_word(walk, slot));
    at->caller_sp = slot + WORD;
    if (at->caller_pc && !go_site(walk->go, at->caller_pc - 1)->name && site->frame_size >= WORD)
        at->caller_fp = stack_word(walk, slot - WORD);
    at->way = at->caller_pc ? way : WAY_LOST;
}

static void switch_to(Waypoint *at, Waypoint *next)
{
    at->caller_pc = next->pc;
    at->caller_sp = next->sp;
    at->way = next->pc ? WAY_SWITCHES : WAY_LOST;
    *next = (Waypoint){0};
}

/* It has a frame on each stack. The one among the C frames has the place of the last. */
static void leave_callback(GoWalk *walk, Waypoint *at, const GoSite *site)
{
    catch_up(walk, at->sp);
    uint64_t twin = walk->sight.callback_sp;
    if (!stack_holds(walk->sight.current.stack, at->sp))
        return;
    return_from(walk, at, site, at->sp, WAY_RETURNS);
    Waypoint in_c = *at;
    return_from(walk, &in_c, site, twin, WAY_SWITCHES);
    if (!twin || in_c.way == WAY_LOST || at->way == WAY_LOST)
        return;
    bool began_in_c = go_site(walk->go, at->caller_pc - 1)->flags & GO_OUTERMOST;
    walk->resume = began_in_c ? (Waypoint){0} : caller_of(at);
    walk->sight.callback_sp =
        stack_word(walk, twin + (arch_has_link(walk->go->arch) ? 2 * WORD : 0));
    *at = in_c;
}

/* Its size tells where its caller is only while it is on the stack that it was called on. */
static void leave_switch(GoWalk *walk, Waypoint *at, const GoSite *site)
{
    static const char *const SWITCHES[] = {"runtime.systemstack", "runtime.asmcgocall",
                                           "runtime.morestack", "runtime.mcall", NULL};
    GoSight *sight = &walk->sight;
    bool switches = g_strv_contains(SWITCHES, site->name);
    if (g_str_equal(site->name, "runtime.cgocallback")) {
        leave_callback(walk, at, site);
        return;
    }
    bool is_bottom = walk->scheduled || g_str_equal(site->name, "runtime.mcall");
    if (!is_bottom)
        catch_up(walk, 0);
    if (sight->vdso_sp) {
        switch_to(at, &(Waypoint){sight->vdso_pc, sight->vdso_sp, .fp = 0});
        sight->vdso_sp = 0;
    } else if (switches && stack_holds(sight->current.stack, at->sp)) {
        return_from(walk, at, site, at->sp, WAY_RETURNS);
    } else if (switches && (is_bottom || (sight->tid && !sight->current.stack.high))) {
        at->way = WAY_ENDS;
    } else if (switches) {
        switch_to(at, &walk->resume);
    }
}

static void leave(GoWalk *walk, Waypoint *at, const GoSite *site)
{
    static const char *const INJECTED[] = {"runtime.asyncPreempt", "runtime.sigpanic",
                                           "runtime.sigpanic0", "runtime.debugCallV2", NULL};
    walk->scheduled |= g_str_equal(site->name, "runtime.schedule");
    if (site->flags & GO_OUTERMOST) /* what a signal has interrupted is on a stack that we lack */
        at->way = g_str_equal(site->name, "runtime.sigtramp") ? WAY_LOST : WAY_ENDS;
    else if (site->flags & GO_MOVES_STACK || g_str_equal(site->name, "runtime.cgocallback"))
        leave_switch(walk, at, site);
    else
        return_from(walk, at, site, at->sp,
                    g_strv_contains(INJECTED, site->name) ? WAY_INTERRUPTS : WAY_RETURNS);
}

/* The unwinder takes native code as far as it can, and then goes on at the anchor. */
static Waypoint anchor_beyond_native(GoWalk *walk)
{
    catch_up(walk, 0);
    Waypoint anchor = walk->resume;
    if (walk->sight.vdso_sp)
        anchor = (Waypoint){walk->sight.vdso_pc, walk->sight.vdso_sp, .way = WAY_LOST};
    else
        walk->resume = (Waypoint){0};
    walk->sight.vdso_sp = 0;
    anchor.anchor = true;
    return anchor;
}

void go_walk(void *state, ThreadSnapshot *thread, Trail *trail)
{
    GoProcess *go = state;
    ThreadFacts *facts = &thread->facts;
    trail_add_module(trail, go->path, *go->file->problem ? go->file->problem : NULL);
    if (*go->file->problem)
        return;
    GoWalk walk = {go, thread, .may_catch_up = facts->method == CAPTURED_BY_PERF};
    peeker_begin(go->peeker, go->reader);
    if (!walk.may_catch_up && facts->method != CAPTURED_TASKS && go->sight.tid == facts->tid)
        walk.sight = go->sight;
    if (facts->method == CAPTURED_TASKS) {
        Fetch stack = first_stack(thread);
        walk.sight.current.stack = (GoStack){stack.address, stack.address + stack.size};
    }
    if (!stack_holds(walk.sight.current.stack, facts->registers.sp))
        walk.resume = resumption(go, &walk.sight.current);
    Waypoint at = {facts->registers.pc, facts->registers.sp, .way = WAY_LOST};
    bool exact_pc = facts->method != CAPTURED_TASKS;
    registers_get(&facts->registers, go->arch->link_register, &walk.link);
    for (unsigned depth = 0; at.pc && depth < MAX_FRAMES; depth++) {
        const GoSite *site = go_site(go, at.pc - !exact_pc);
        if (!site->name) {
            at = anchor_beyond_native(&walk);
            exact_pc = false;
            walk.link = walk.sight.current.link;
            continue;
        }
        if (stack_holds(walk.sight.current.stack, at.sp))
            walk.resume = (Waypoint){0};
        leave(&walk, &at, site);
        at.late = walk.late;
        trail_add_waypoint(trail, at);
        if (at.way == WAY_LOST) /* the end of a stack in the heap is not that of its mapping */
            facts->stack_cut = walk.ran_out;
        if (at.way == WAY_ENDS || at.way == WAY_LOST)
            return;
        exact_pc = at.way == WAY_INTERRUPTS;
        walk.link = at.way == WAY_SWITCHES ? walk.sight.current.link : walk.link;
        at = caller_of(&at);
    }
}
