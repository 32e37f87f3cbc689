/* Walks a stack: chooses how to take each step, checks it, and says why the walk ended. */
#include "fibers.h"
#include "steps.h"
#include "waypoints.h"

enum {
    MAX_FRAMES = 250000,
    MAX_STACK_SWITCHES = 8,
    ENTRY_CODE_SIZE = 96, /* the loader's entry code, which has no unwind table, is shorter */
};

static const char NO_REGISTERS[] = "the thread's registers are not known";
static const char NOT_COPIED[] = "the rest of the stack was not copied";
static const char OTHER_STACK[] = "the callers are on another stack, which was not copied";
static const char NO_TABLE[] = "this code has no unwind table and no usable frame pointer";
static const char NO_FRAME_POINTER[] =
    "the thread was read without a stop, and this frame's size is not fixed";
static const char NO_LINK[] =
    "the thread was read without a stop, and this function's caller is only in a register";
static const char NO_DECODER[] = "this frame needs Capstone (libcapstone), which cannot be loaded";
static const char DAMAGED[] = "the stack is damaged, or its unwind table is wrong";
static const char CYCLE[] = "the stack leads back into itself";
static const char LOST[] = "the runtime was between frames, or its stack could not be read";
static const char TOO_DEEP[] = "the stack is more than 250,000 calls deep";

struct Unwinder {
    Space *space;
    Remote *remote; /* NULL without libunwind */
    GHashTable *frame_sizes;
    LinkFinder *links;
};

typedef struct {
    Unwinder *unwinder;
    Space *space;
    const Arch *arch;
    const ThreadSnapshot *thread;
    Waypoints *waypoints;
    unsigned stack_switches;
    bool recovered;  /* the last step rests on a frame pointer that was worked out from the code */
    const char *cut; /* once a step has failed: why, or NULL at the outermost frame */
} StackWalk;

Unwinder *unwinder_new(Space *space, UnwindEngines engines)
{
    Unwinder *unwinder = g_new(Unwinder, 1);
    unwinder->space = space;
    unwinder->remote = engines == UNWIND_WITH_ALL ? remote_new(space) : NULL;
    unwinder->frame_sizes = g_hash_table_new(NULL, NULL);
    unwinder->links = link_finder_new(space, unwinder->frame_sizes);
    return unwinder;
}

void unwinder_free(Unwinder *unwinder)
{
    g_clear_pointer(&unwinder->remote, remote_free);
    link_finder_free(unwinder->links);
    g_hash_table_unref(unwinder->frame_sizes);
    g_free(unwinder);
}

static bool end_walk(StackWalk *walk, const char *cut)
{
    walk->cut = cut;
    return false;
}

static bool stack_word(const StackWalk *walk, uint64_t address, uint64_t *word)
{
    return read_word(walk->arch, &walk->thread->memory, address, word);
}

static bool knows_frame_pointer(const NativeFrame *frame)
{
    return register_in(frame->registers.known, REGISTER_FP);
}

static bool recover_frame_pointer(StackWalk *walk, NativeFrame *frame)
{
    if (knows_frame_pointer(frame))
        return false;
    walk->recovered = frame_pointer_recover(walk->unwinder->frame_sizes, walk->space, frame);
    return walk->recovered;
}

static bool is_return_address(Space *space, uint64_t address)
{
    return code_at(space, address) & (CODE_FOLLOWS_CALL | CODE_ENDS_FIBER | CODE_ENDS_SIGNAL) ||
           row_is_signal_return(space_unwind_row(space, address - 1));
}

/* Why a frame could not be left, if the copy of the stack is to blame. Otherwise `otherwise`. */
static const char *blame_copy(const StackWalk *walk, const NativeFrame *frame,
                              const char *otherwise)
{
    uint64_t word;
    if (walk->stack_switches > 0 && !stack_word(walk, frame->registers.sp, &word))
        return OTHER_STACK;
    return walk->thread->facts.stack_cut ? NOT_COPIED : otherwise;
}

static bool step_by_row(StackWalk *walk, Dwarf_Frame *row, NativeFrame *frame, NativeFrame *caller)
{
    const Memory *memory = &walk->thread->memory;
    Remote *remote = walk->unwinder->remote;
    if (row_is_outermost(row))
        return end_walk(walk, NULL);
    /* The trampoline is returned to without having called anything, and its caller is whatever
     * the signal interrupted. libunwind cannot say which registers it has restored there. */
    if (row_is_signal_return(row))
        frame->exact_pc = caller->exact_pc = true;
    caller->reached_by = STEP_LIBUNWIND;
    if (remote && !caller->exact_pc && remote_step(remote, memory, frame, &caller->registers))
        return true;
    caller->reached_by = STEP_LIBDW;
    if (row_step(walk->arch, row, memory, &frame->registers, &caller->registers) ||
        (row_needs_frame_pointer(walk->arch, row) && recover_frame_pointer(walk, frame) &&
         row_step(walk->arch, row, memory, &frame->registers, &caller->registers)))
        return true;
    bool stuck = row_needs_frame_pointer(walk->arch, row) && !knows_frame_pointer(frame);
    return end_walk(walk, stuck ? NO_FRAME_POINTER : blame_copy(walk, frame, DAMAGED));
}

/* With a link register, a frame pointer does not tell where its frame ends. The caller's own does
 * tell where that begins, together with its table. */
static void place_by_frame_pointer(const StackWalk *walk, NativeFrame *caller)
{
    Registers *registers = &caller->registers;
    Dwarf_Frame *row = arch_has_link(walk->arch) && knows_frame_pointer(caller)
                           ? space_unwind_row(walk->space, native_frame_address(caller))
                           : NULL;
    uint64_t offset;
    if (row && row_frame_record(walk->arch, row, &offset) && registers->fp - offset > registers->sp)
        registers->sp = registers->fp - offset;
}

/* It points at the caller's frame pointer, and the return address comes next. */
static bool step_by_frame_pointer(StackWalk *walk, NativeFrame *frame, NativeFrame *caller)
{
    uint64_t fp = 0, saved_fp, pc, word = walk->arch->word_size;
    recover_frame_pointer(walk, frame);
    if (!registers_get(&frame->registers, REGISTER_FP, &fp) || fp % word != 0 ||
        fp < frame->registers.sp)
        return end_walk(walk, NO_TABLE);
    if (!stack_word(walk, fp, &saved_fp) || !stack_word(walk, fp + word, &pc))
        return end_walk(walk, blame_copy(walk, frame, NO_TABLE));
    /* With a link register, musl's entry code clears that and jumps, so it leaves no frame. */
    if (arch_has_link(walk->arch) && !saved_fp && !pc && !frame->guessed)
        return end_walk(walk, NULL);
    pc = without_signature(walk->space, pc);
    Space *space = walk->space;
    uint8_t byte;
    bool in_file = space_read_constant(space, pc, &byte, 1) > 0; /* JIT code cannot be checked */
    if (!is_code(space, pc) || (in_file && !is_return_address(space, pc)))
        return end_walk(walk, NO_TABLE);
    registers_set(&caller->registers, REGISTER_FP, saved_fp);
    registers_set(&caller->registers, REGISTER_PC, pc);
    registers_set(&caller->registers, REGISTER_SP, fp + 2 * word);
    caller->guessed = true;
    place_by_frame_pointer(walk, caller);
    return true;
}

static bool is_entry_code(Space *space, uint64_t address)
{
    uint64_t entry = space_entry_point(space, address), start, end;
    return entry && address - entry < ENTRY_CODE_SIZE && !space_unwind_row(space, entry) &&
           !(space_function_bounds(space, address, &start, &end) && start > entry);
}

static bool follow_code(StackWalk *walk, const NativeFrame *frame, Registers *returned)
{
    FrameReader reader = frame_reader(&(FrameSources){walk->space, &walk->thread->memory});
    if (!arch_follow_to_return(walk->arch, &reader, &frame->registers, !frame->exact_pc, returned))
        return false;
    returned->pc = without_signature(walk->space, returned->pc);
    return true;
}

static bool step_by_code(StackWalk *walk, const NativeFrame *frame, Registers *caller)
{
    Registers returned;
    if (!follow_code(walk, frame, &returned) || !(is_return_address(walk->space, returned.pc) ||
                                                  waypoints_have_pc(walk->waypoints, returned.pc)))
        return false;
    *caller = returned;
    return true;
}

static bool lacks_link(const StackWalk *walk, const NativeFrame *frame)
{
    return arch_has_link(walk->arch) && frame->exact_pc &&
           !register_in(frame->registers.known, walk->arch->link_register);
}

/* Whether the frame would return to whatever its link register holds, and with which sp. */
static bool needs_link(StackWalk *walk, Dwarf_Frame *row, const NativeFrame *frame, uint64_t *sp)
{
    NativeFrame trial = *frame;
    Registers returned = {0};
    registers_set(&trial.registers, walk->arch->link_register, 0);
    bool needs =
        row ? row_uses_link(walk->arch, row) &&
                  row_step(walk->arch, row, &walk->thread->memory, &trial.registers, &returned)
            : follow_code(walk, &trial, &returned) && returned.pc == 0;
    *sp = returned.sp;
    return needs;
}

/* The second way leaves out the caller, as a frame pointer may. */
static bool step_without_link(StackWalk *walk, const NativeFrame *frame, uint64_t sp,
                              NativeFrame *caller)
{
    const Memory *memory = &walk->thread->memory;
    uint64_t link = link_find(walk->unwinder->links, memory, frame->registers.pc, sp);
    *caller = (NativeFrame){{.pc = link, .sp = sp, .known = PC_AND_SP},
                            .guessed = true,
                            .reached_by = STEP_WITHOUT_TABLE};
    if (link)
        return true;
    NativeFrame hidden = *caller;
    registers_set(&hidden.registers, REGISTER_FP, link_find_record(walk->space, memory, sp));
    return step_by_frame_pointer(walk, &hidden, caller) || end_walk(walk, NO_LINK);
}

static bool step_out_of_signal(StackWalk *walk, NativeFrame *frame, NativeFrame *caller)
{
    FrameReader reader = frame_reader(&(FrameSources){walk->space, &walk->thread->memory});
    if (!walk->arch->read_signal_frame(&reader, frame->registers.sp, &caller->registers))
        return end_walk(walk, blame_copy(walk, frame, DAMAGED));
    frame->exact_pc = caller->exact_pc = true;
    return true;
}

static bool starts_a_stack(Space *space, uint64_t return_address)
{
    CodeTraits code = code_at(space, return_address);
    return code & CODE_ENDS_THREAD ||
           (code & CODE_FOLLOWS_CALL && is_entry_code(space, return_address - 1));
}

/* The function that calls main, or a thread's own function, never returns. Its return address can
 * be looked for all the same: there is only one such on a stack, so it cannot be an old one. */
static bool step_to_start(StackWalk *walk, const NativeFrame *frame, NativeFrame *caller)
{
    enum { MAX_WORDS = 12 };
    uint64_t sp = frame->registers.sp, pc;
    for (int i = 0; i < MAX_WORDS && stack_word(walk, sp, &pc); i++) {
        sp += walk->arch->word_size;
        pc = without_signature(walk->space, pc);
        if (starts_a_stack(walk->space, pc)) {
            registers_set(&caller->registers, REGISTER_PC, pc);
            registers_set(&caller->registers, REGISTER_SP, sp);
            return true;
        }
    }
    return false;
}

static bool step_without_row(StackWalk *walk, NativeFrame *frame, NativeFrame *caller)
{
    CodeTraits code = code_at(walk->space, frame->registers.pc);
    caller->reached_by = STEP_WITHOUT_TABLE;
    if (code & CODE_ENDS_SIGNAL)
        return step_out_of_signal(walk, frame, caller);
    if (code & CODE_ENDS_THREAD || is_entry_code(walk->space, native_frame_address(frame)))
        return end_walk(walk, NULL);
    if (step_by_code(walk, frame, &caller->registers))
        return true;
    if (frame->exact_pc && code & CODE_LEAVES_CLONE) /* the parent has a return address there */
        return end_walk(walk, NULL);
    return step_to_start(walk, frame, caller) || step_by_frame_pointer(walk, frame, caller);
}

/* Callers lie higher on the stack, except that a signal handler may have a stack of its own and
 * that an interrupted function may hold its return address in a register. */
static bool moves_outward(StackWalk *walk, const NativeFrame *frame, const NativeFrame *caller)
{
    uint64_t sp = frame->registers.sp, caller_sp = caller->registers.sp;
    uint64_t word;
    if (caller->exact_pc && (caller_sp <= sp || !stack_word(walk, caller_sp, &word)))
        return ++walk->stack_switches <= MAX_STACK_SWITCHES;
    return caller_sp > sp || (caller_sp == sp && frame->exact_pc);
}

/* Compilers do not say that an epilogue has popped a register, so the table still points at its
 * slot below sp, which only a stop copies. Where there is a link register, older LLVM describes
 * neither prologues nor epilogues, and the code has the last word. Returns whether there is a step.
 */
static bool check_by_code(StackWalk *walk, const NativeFrame *frame, Registers *caller,
                          bool stepped)
{
    RegisterSet missing = walk->arch->callee_saved & frame->registers.known & ~caller->known;
    bool overrules = arch_has_link(walk->arch);
    Registers returned;
    if (!(overrules || (stepped && missing)) || !step_by_code(walk, frame, &returned))
        return stepped;
    if (overrules && (!stepped || returned.sp != caller->sp ||
                      returned.pc != without_signature(walk->space, caller->pc)))
        *caller = returned;
    for (int index = 0; returned.sp == caller->sp && index < walk->arch->register_count; index++)
        if (register_in((overrules ? walk->arch->callee_saved : missing) & returned.known, index))
            registers_set(caller, index, returned.value[index]);
    return true;
}

/* A fiber's first function was never called. Its return address is 0, or that of some code that
 * ends the fiber. */
static bool begins_fiber(const StackWalk *walk, const NativeFrame *caller)
{
    Space *space = walk->space;
    uint64_t pc = caller->registers.pc;
    if (caller->exact_pc || (pc && !is_code(space, pc)))
        return false;
    uint8_t byte;
    bool planted =
        !pc || (space_read_constant(space, pc, &byte, 1) && !is_return_address(space, pc));
    return code_at(space, pc) & CODE_ENDS_FIBER ||
           (planted && fiber_stack_ends(space, walk->thread, &caller->registers));
}

/* Without a result the thread was read asleep in clone, and is most likely the parent. */
static bool is_new_thread(const StackWalk *walk, const NativeFrame *frame)
{
    uint64_t result;
    return frame->exact_pc &&
           registers_get(&frame->registers, walk->arch->syscall_result, &result) && result == 0 &&
           code_at(walk->space, frame->registers.pc) & CODE_LEAVES_CLONE;
}

static bool step_natively(StackWalk *walk, NativeFrame *frame, NativeFrame *caller)
{
    Space *space = walk->space;
    Dwarf_Frame *row = space_unwind_row(space, native_frame_address(frame));
    if (is_new_thread(walk, frame))
        return end_walk(walk, NULL);
    uint64_t sp;
    if (lacks_link(walk, frame) && needs_link(walk, row, frame, &sp))
        return step_without_link(walk, frame, sp, caller);
    bool stepped =
        row ? step_by_row(walk, row, frame, caller) : step_without_row(walk, frame, caller);
    if (row && frame->exact_pc && !caller->exact_pc && (stepped || walk->cut))
        stepped = check_by_code(walk, frame, &caller->registers, stepped);
    if (!stepped)
        return false;
    caller->registers.pc = without_signature(space, caller->registers.pc);
    bool expected = waypoints_have_pc(walk->waypoints, caller->registers.pc);
    if (!expected && begins_fiber(walk, caller)) {
        frame->cfa = caller->guessed ? 0 : caller->registers.sp;
        return end_walk(walk, NULL);
    }
    if (walk->recovered && !expected && !is_return_address(space, caller->registers.pc))
        return end_walk(walk, NO_FRAME_POINTER);
    if (!caller->exact_pc && !is_code(space, native_frame_address(caller)))
        return end_walk(walk, DAMAGED);
    if (!moves_outward(walk, frame, caller))
        return end_walk(walk, CYCLE);
    if (!caller->guessed)
        frame->cfa = caller->registers.sp;
    return true;
}

/* Code that only a runtime can walk. */
static bool is_runtimes_code(const StackWalk *walk, const NativeFrame *frame)
{
    uint64_t address = native_frame_address(frame);
    const Mapping *mapping = maps_find(space_image(walk->space)->mappings, address);
    return (mapping && !*mapping->path) || space_in_code_table(walk->space, address);
}

static bool is_near_end_of_copy(const StackWalk *walk, const NativeFrame *frame)
{
    uint64_t word;
    return walk->thread->facts.stack_cut &&
           !stack_word(walk, frame->registers.sp + SMALLEST_PAGE, &word);
}

static bool step(StackWalk *walk, NativeFrame *frame, NativeFrame *caller)
{
    walk->recovered = false;
    waypoints_identify(walk->waypoints, frame);
    WayOut way = frame->waypoint ? frame->waypoint->way : WAY_NATIVE;
    if (way == WAY_ENDS)
        return end_walk(walk, NULL);
    if (way == WAY_LOST)
        return waypoints_rejoin(walk->waypoints, caller) ||
               end_walk(walk, is_near_end_of_copy(walk, frame) ? NOT_COPIED : LOST);
    if (way != WAY_NATIVE) {
        waypoint_step(frame, caller);
        if (frame->waypoint->fp && !waypoints_have_pc(walk->waypoints, caller->registers.pc))
            place_by_frame_pointer(walk, caller);
        return true;
    }
    if (walk->waypoints->count > 0 && !frame->waypoint && is_runtimes_code(walk, frame) &&
        waypoints_rejoin(walk->waypoints, caller))
        return true;
    return step_natively(walk, frame, caller) || waypoints_rejoin(walk->waypoints, caller);
}

/* What follows a recovered frame pointer is kept unless the walk runs into nonsense. */
static void drop_unconfirmed(GArray *frames, unsigned recovered_at, const char *cut)
{
    if (recovered_at >= frames->len || (cut != DAMAGED && cut != CYCLE && cut != NO_FRAME_POINTER))
        return;
    g_array_set_size(frames, recovered_at + 1);
    NativeFrame *last = &g_array_index(frames, NativeFrame, recovered_at);
    last->registers.known &= ~REGISTER_BIT(REGISTER_FP);
    last->cfa = 0;
}

/* Other fibers begin in a few instructions of assembly, which have no table. */
static bool was_called_by_fiber_start(const StackWalk *walk, const GArray *frames)
{
    const NativeFrame *last = &g_array_index(frames, NativeFrame, frames->len - 1);
    Space *space = walk->space;
    return !last->exact_pc && !last->guessed && is_return_address(space, last->registers.pc) &&
           fiber_stack_ends(space, walk->thread, &last->registers);
}

const char *unwinder_walk(Unwinder *unwinder, const ThreadSnapshot *thread, GArray *frames)
{
    g_array_set_size(frames, 0);
    if (!has_pc_and_sp(&thread->facts.registers))
        return NO_REGISTERS;
    g_auto(Waypoints) waypoints = waypoints_of(thread);
    StackWalk walk = {unwinder, unwinder->space, space_arch(unwinder->space),
                      thread,   &waypoints,      .cut = TOO_DEEP};
    NativeFrame frame = {.registers = thread->facts.registers,
                         .exact_pc = thread->facts.method != CAPTURED_TASKS};
    unsigned recovered_at = UINT_MAX;
    bool late = false;
    for (bool more = true; more && frames->len < MAX_FRAMES;) {
        NativeFrame caller = {0};
        more = step(&walk, &frame, &caller);
        walk.cut = more ? TOO_DEEP : walk.cut;
        late |= frame.waypoint && frame.waypoint->late;
        caller.guessed |= late || (caller.waypoint && caller.waypoint->late);
        if (walk.recovered)
            recovered_at = MIN(recovered_at, frames->len);
        g_array_append_val(frames, frame);
        frame = caller;
    }
    unsigned depth = greenlet_depth(
        unwinder->space, frames, walk.cut == DAMAGED || walk.cut == CYCLE || walk.cut == NO_TABLE);
    if (depth > 0) {
        g_array_set_size(frames, depth);
        return NULL;
    }
    if (walk.cut == NO_TABLE && was_called_by_fiber_start(&walk, frames))
        return NULL;
    drop_unconfirmed(frames, recovered_at, walk.cut);
    bool undecoded = (walk.cut == NO_TABLE || walk.cut == NO_FRAME_POINTER) && decoder_is_missing();
    return undecoded ? NO_DECODER : walk.cut;
}
