/* Walks V8's frames in the copy of a stack. All keep the frame pointer. Below it lies a number for
 * the frame's kind, or a context and then the function. */
#include "state.h"

enum {
    KIND = 1 * V8_WORD,
    FUNCTION = 2 * V8_WORD,
    EXIT_SP = 2 * V8_WORD,
    BYTECODE = 4 * V8_WORD,
    BYTECODE_OFFSET = 5 * V8_WORD,
    MAX_KIND = 64,
    MAX_STARTS = 32,
    MAX_SEARCHED = 4096,
};

typedef struct {
    V8Process *v8;
    Walker *walker;
    bool *leads_out; /* for each word: a frame there would lead to where C++ called JavaScript */
} JsWalk;

static const Mapping *code_mapping(const JsWalk *walk, uint64_t pc)
{
    const Mapping *mapping = maps_find(walk->v8->mappings, pc);
    return mapping && mapping->executable ? mapping : NULL;
}

/* A page of code may have come since the mappings were read, or be writable for a moment. */
static bool is_generated(const JsWalk *walk, uint64_t pc, bool is_surely_code)
{
    const Mapping *mapping =
        is_surely_code ? maps_find(walk->v8->mappings, pc) : code_mapping(walk, pc);
    return mapping ? !mapping->inode && mapping->start != walk->v8->vdso : is_surely_code;
}

static bool is_of_v8(const JsWalk *walk, uint64_t pc)
{
    const Mapping *mapping = code_mapping(walk, pc);
    return mapping && (!mapping->inode || mapping->inode == walk->v8->inode);
}

/* -1 if it has none. */
static int kind_of(const JsWalk *walk, uint64_t fp)
{
    uint64_t word = walker_word(walk->walker, fp - KIND);
    return word % 2 == 0 && word - 2 < 2 * (uint64_t)MAX_KIND ? (int)word / 2 : -1;
}

static bool has_function(const JsWalk *walk, uint64_t fp)
{
    return v8_is_object(walker_word(walk->walker, fp - KIND)) &&
           v8_is_object(walker_word(walk->walker, fp - FUNCTION));
}

static bool is_entry(const JsWalk *walk, uint64_t fp)
{
    int kind = kind_of(walk, fp);
    return kind == walk->v8->layout->entry_frame || kind == walk->v8->layout->construct_entry_frame;
}

static bool is_exit(const JsWalk *walk, uint64_t fp)
{
    for (int i = 0, kind = kind_of(walk, fp); kind > 0 && i < MAX_EXIT_KINDS; i++)
        if (kind == walk->v8->layout->exit_frames[i])
            return true;
    return false;
}

static bool leads_out(const JsWalk *walk, uint64_t fp)
{
    return walker_holds(walk->walker, fp) &&
           walk->leads_out[(fp - walk->walker->stack.address) / V8_WORD];
}

static void find_frames(JsWalk *walk)
{
    const Fetch *stack = &walk->walker->stack;
    uint64_t end = stack->address + stack->size;
    for (size_t i = stack->size / V8_WORD; i-- > 0;) {
        uint64_t fp = stack->address + i * V8_WORD, caller = walker_word(walk->walker, fp);
        bool beyond =
            walk->walker->thread->facts.stack_cut && caller - end < MAX_SEARCHED * V8_WORD;
        walk->leads_out[i] =
            (kind_of(walk, fp) > 0 || has_function(walk, fp)) &&
            (is_entry(walk, fp) || beyond || (caller > fp && leads_out(walk, caller))) &&
            code_mapping(walk, walker_return_address(walk->walker, fp + V8_WORD));
    }
}

/* 0 unless the frame holds a function. */
static uint64_t shared_in(const JsWalk *walk, uint64_t fp)
{
    enum { FUNCTION_TYPES = 17 }; /* classes and built-in constructors have their own */
    const V8Process *v8 = walk->v8;
    uint64_t function =
        has_function(walk, fp) ? v8_follow_move(v8, walker_word(walk->walker, fp - FUNCTION)) : 0;
    uint64_t shared = (unsigned)(v8_type(v8, function) - v8->layout->function_type) < FUNCTION_TYPES
                          ? v8_follow_move(v8, v8_field(v8, function, v8->layout->function_shared))
                          : 0;
    return v8_type(v8, shared) == v8->layout->shared_type ? shared : 0;
}

/* The function may have moved and another be in its place, so two things must agree on it. */
static bool is_code_of(const JsWalk *walk, uint64_t pc, uint64_t shared, JsCode *code)
{
    return shared && v8_find_code(walk->v8, pc, code) &&
           (code->shared == shared ||
            (code->bytecode && code->bytecode == v8_bytecode_of(walk->v8, shared)));
}

static bool is_builtin(const JsWalk *walk, uint64_t shared)
{
    return v8_type(walk->v8, v8_field(walk->v8, shared, walk->v8->layout->shared_script)) !=
           walk->v8->layout->script_type;
}

/* The offset counts from the object's address. Between calls it is in a register, and this one is
 * that of the last call. */
static bool find_interpreted(const JsWalk *walk, uint64_t fp, JsSpot *spot)
{
    const V8Process *v8 = walk->v8;
    uint64_t bytecode = v8_follow_move(v8, walker_word(walk->walker, fp - BYTECODE));
    uint64_t offset = walker_word(walk->walker, fp - BYTECODE_OFFSET);
    if (!bytecode || bytecode != v8_bytecode_of(v8, spot->shared))
        return false;
    if ((uint32_t)offset == 0)
        spot->position = v8_bytecode_position(
            v8, bytecode, v8_small_number(offset) + 1 - v8->layout->bytecode_data);
    return true;
}

static void add_named(const JsWalk *walk, const char *name)
{
    trail_add_frame(walk->walker->trail, &(TrailFrame){.location.function = name});
}

static void describe(JsWalk *walk, const Waypoint *at, uint64_t pc, bool between_calls)
{
    V8Process *v8 = walk->v8;
    int kind = kind_of(walk, at->fp);
    if (kind > 0 && (kind == v8->layout->regex_frame || kind == v8->layout->wasm_frame))
        add_named(walk, kind == v8->layout->regex_frame ? JS_REGEX : "(WebAssembly)");
    if (!has_function(walk, at->fp))
        return;
    walker_start_frame(walk->walker);
    g_autoptr(GArray) spots = g_array_new(FALSE, FALSE, sizeof(JsSpot));
    JsSpot spot = {shared_in(walk, at->fp), -1, between_calls};
    JsCode code;
    bool generated = is_generated(walk, pc, true);
    if (generated && !spot.shared && v8_find_code(v8, pc, &code))
        spot.shared = code.shared; /* a closure is young, and moves often */
    if (generated && is_code_of(walk, pc, spot.shared, &code))
        v8_code_spots(v8, &code, spot.shared, pc, spots);
    else if (spot.shared &&
             (is_builtin(walk, spot.shared) || find_interpreted(walk, at->fp, &spot) ||
              !walker_is_late(walk->walker, at->fp - FUNCTION)))
        g_array_append_val(spots, spot);
    else if (generated || spot.shared ||
             v8_type(v8, walker_word(walk->walker, at->fp - BYTECODE)) == v8->layout->bytecode_type)
        add_named(walk, NULL);
    bool guessed = walker_is_late(walk->walker, at->fp - FUNCTION);
    for (unsigned i = 0; i < spots->len; i++)
        v8_add_frame(v8, walk->walker, g_array_index(spots, JsSpot, i),
                     i + 1 < spots->len ? 0 : at->fp, guessed);
}

static Waypoint frame_at(const JsWalk *walk, uint64_t pc, uint64_t sp, uint64_t fp)
{
    const Walker *walker = walk->walker;
    bool whole = walker_holds(walker, fp + V8_WORD);
    return (Waypoint){pc,
                      sp,
                      fp,
                      walker_return_address(walker, fp + V8_WORD),
                      fp + 2 * (uint64_t)V8_WORD,
                      walker_word(walker, fp),
                      .way = whole ? WAY_RETURNS : WAY_LOST};
}

static void walk_from(JsWalk *walk, Waypoint at, bool interrupted, bool between_calls)
{
    while (walker_visit(walk->walker, &at)) {
        trail_add_waypoint(walk->walker->trail, at);
        if (at.way == WAY_LOST)
            return;
        describe(walk, &at, at.pc - !interrupted, between_calls);
        if (is_entry(walk, at.fp) || at.caller_fp <= at.fp)
            return;
        at = frame_at(walk, at.caller_pc, at.caller_sp, at.caller_fp);
        interrupted = between_calls = false;
    }
}

static bool returns_into(const JsWalk *walk, uint64_t pc, uint64_t shared)
{
    JsCode code;
    return pc && is_generated(walk, pc, false) && is_code_of(walk, pc, shared, &code);
}

/* The frame pointer is the caller's while a function starts or ends, and all through most built-in
 * routines and the interpreter's handlers. The return address is then in the link register, or
 * somewhere above sp. */
static void walk_from_innermost(JsWalk *walk, const Registers *registers)
{
    uint64_t pc = registers->pc, sp = registers->sp, fp = registers->fp;
    uint64_t shared = fp - sp >= FUNCTION ? shared_in(walk, fp) : 0;
    JsCode code;
    if (!shared || is_builtin(walk, shared) ||
        (is_generated(walk, pc, true) && is_code_of(walk, pc, shared, &code))) {
        walk_from(walk, frame_at(walk, pc, sp, fp), true, false);
        return;
    }
    uint64_t slot = sp, return_address = walker_link(walk->walker);
    bool found = returns_into(walk, return_address, shared);
    for (; !found && slot < fp - FUNCTION; slot += V8_WORD) {
        return_address = walker_return_address(walk->walker, slot);
        found = returns_into(walk, return_address, shared);
    }
    Waypoint caller =
        frame_at(walk, found ? return_address : pc + 1, found ? slot : sp + V8_WORD, fp);
    trail_add_waypoint(walk->walker->trail,
                       (Waypoint){pc, sp, fp, caller.pc, caller.sp, fp, .way = WAY_RETURNS});
    if (is_generated(walk, pc, true) && v8_find_code(walk->v8, pc, &code) && code.shared)
        v8_add_frame(walk->v8, walk->walker, (JsSpot){code.shared, -1, true}, 0,
                     walker_is_late(walk->walker, 0));
    walk_from(walk, caller, false, !found);
}

/* Native code may return to any of these. The unwinder knows which. */
static void walk_from_candidates(JsWalk *walk)
{
    const Walker *walker = walk->walker;
    uint64_t first = walker->thread->facts.registers.sp, next_frame = 0;
    unsigned starts = 0;
    for (uint64_t slot = first; walker_holds(walker, slot); slot += V8_WORD) {
        uint64_t word = walker_return_address(walker, slot),
                 exit_sp = walker_word(walker, slot - EXIT_SP);
        uint64_t saved_fp = walker_word(walker, slot - V8_WORD);
        unsigned before = walker->trail->waypoints->len;
        if (leads_out(walk, slot) && is_exit(walk, slot) && exit_sp > first && exit_sp < slot)
            walk_from(
                walk,
                frame_at(walk, walker_return_address(walker, exit_sp - V8_WORD), exit_sp, slot),
                false, false);
        if (starts == MAX_STARTS || !is_of_v8(walk, word) || leads_out(walk, slot - V8_WORD))
            continue;
        if (saved_fp > slot && leads_out(walk, saved_fp)) {
            walk_from(walk, frame_at(walk, word, slot + V8_WORD, saved_fp), false, false);
        } else if (slot - first < MAX_SEARCHED) {
            for (next_frame = MAX(next_frame, slot + V8_WORD);
                 walker_holds(walker, next_frame) && !leads_out(walk, next_frame);)
                next_frame += V8_WORD;
            if (walker_holds(walker, next_frame) && is_generated(walk, word, false))
                walk_from(walk, frame_at(walk, word, slot + V8_WORD, next_frame), false, false);
        }
        starts += walker->trail->waypoints->len > before;
    }
}

static void walk_thread(Walker *walker, void *state)
{
    const Registers *registers = &walker->thread->facts.registers;
    g_autofree bool *frames = g_new0(bool, walker->stack.size / V8_WORD + 1);
    JsWalk walk = {state, walker, frames};
    find_frames(&walk);
    uint64_t fp = 0, pc = registers->pc;
    bool generated = is_generated(&walk, pc, true);
    registers_get(registers, REGISTER_FP, &fp);
    /* A frame that is half built, or a regex's, does not look like one. */
    if (fp >= registers->sp && (generated || is_of_v8(&walk, pc)) &&
        (leads_out(&walk, fp) || (generated && leads_out(&walk, walker_word(walker, fp)))))
        walk_from_innermost(&walk, registers);
    if (fp >= registers->sp && leads_out(&walk, fp) && is_of_v8(&walk, walker_link(walker)))
        walk_from(&walk, frame_at(&walk, walker_link(walker), registers->sp, fp), false, false);
    walk_from_candidates(&walk);
}

void v8_walk(void *state, ThreadSnapshot *thread, Trail *trail)
{
    V8Process *v8 = state;
    trail_add_module(trail, v8->path, *v8->layout->problem ? v8->layout->problem : NULL);
    if (!*v8->layout->problem)
        walker_run(v8->peeker, thread, trail, walk_thread, v8, v8->process);
}
