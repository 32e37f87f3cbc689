/* Walks interpreted and compiled frames in the copy of a stack. */
#include "state.h"

enum {
    WORD = sizeof(uint64_t),
    /* Below an interpreted frame's pointer. */
    CALLER_SP = 1 * WORD,
    METHOD = 3 * WORD,
    MAX_STARTS = 64,
    WORDS_SEARCHED = 32,
    MAX_NATIVE_FRAME = 1024,
};

typedef struct {
    Jvm *jvm;
    Walker *walker;
    uint64_t locals, bytecode, fixed_size; /* likewise */
    JavaContext context;
} JavaWalk;

static bool is_interpreter(const Jvm *jvm, uint64_t pc)
{
    return pc - jvm->interpreter < jvm->interpreter_size;
}

/* Its fields must lie in the copy, and its place in the bytecode must be its method's. */
static bool read_interpreted(const JavaWalk *walk, uint64_t fp, JavaMethod *method)
{
    const Walker *walker = walk->walker;
    if (!walker_holds(walker, fp - walk->fixed_size) || !walker_holds(walker, fp + WORD) ||
        !jvm_is_code(walk->jvm, walker_return_address(walker, fp + WORD)) ||
        !jvm_read_method(walk->jvm, walker_word(walker, fp - METHOD), method))
        return false;
    return !method->code_size ||
           walker_word(walker, fp - walk->bytecode) - method->code < method->code_size;
}

static bool is_return_address(const JavaWalk *walk, uint64_t pc, uint64_t fp)
{
    JavaMethod method;
    CodeBlob blob;
    if (is_interpreter(walk->jvm, pc))
        return read_interpreted(walk, fp, &method);
    return pc == walk->jvm->call_return ||
           (jvm_find_blob(walk->jvm, pc, &blob) && jvm_is_call_site(walk->jvm, &blob, pc));
}

static void return_through(const JavaWalk *walk, Waypoint *at, uint64_t slot, uint64_t fp)
{
    at->caller_pc = walker_return_address(walk->walker, slot);
    at->caller_sp = slot + WORD;
    at->caller_fp = fp;
    at->way = jvm_is_code(walk->jvm, at->caller_pc) ? WAY_RETURNS : WAY_LOST;
}

/* `fp` is 0 where the frame has saved its caller's. */
static bool try_slot(const JavaWalk *walk, Waypoint *at, uint64_t slot, uint64_t fp)
{
    return_through(walk, at, slot, fp ?: walker_word(walk->walker, slot - WORD));
    if (at->way == WAY_RETURNS && !is_return_address(walk, at->caller_pc, at->caller_fp))
        at->way = WAY_LOST;
    return at->way == WAY_RETURNS;
}

/* How much of a compiled method's frame is there before it is complete. Nothing in its first
 * instructions moves sp but what makes the frame. */
static uint64_t room_taken(const JavaWalk *walk, const CodeBlob *blob, uint64_t pc)
{
    enum { MAX_PROLOGUE = 256 };
    uint8_t code[MAX_PROLOGUE];
    size_t size = MIN(pc - blob->code, sizeof code);
    uint64_t room = 0;
    Instruction step;
    Operation operation;
    if (!peek_now(walk->jvm->peeker, pc - size, code, size))
        return 0;
    for (size_t at = 0;
         walk->walker->process.arch->decode_operation(code + at, size - at, at, &step, &operation);
         at += step.size) {
        if (operation.step && operation.stepped == REGISTER_SP)
            room -= operation.step;
        else if (operation.kind == OPERATION_SUBTRACT && operation.to.base == REGISTER_SP)
            room = operation.from.base == REGISTER_NONE ? room + operation.from.offset
                                                        : (uint64_t)blob->frame_size;
    }
    return room;
}

/* A stub that has made a frame has saved the link register there, and must be left by that. */
static bool try_link(const JavaWalk *walk, Waypoint *at, const CodeBlob *blob, uint64_t fp,
                     CodeTraits code)
{
    uint64_t link = walker_link(walk->walker);
    bool in_prologue = (int64_t)(at->pc - blob->code) < blob->complete_at;
    if (!link ||
        (!blob->method && fp - at->sp < SMALLEST_PAGE &&
         walker_return_address(walk->walker, fp + WORD) == link) ||
        !is_return_address(walk, link, fp))
        return false;
    at->caller_pc = link;
    at->caller_fp = fp;
    at->caller_sp = at->sp + (code & CODE_LEAVES_FRAME      ? (uint64_t)blob->frame_size
                              : blob->method && in_prologue ? room_taken(walk, blob, at->pc)
                                                            : 0);
    /* Between saving the frame pointer and the frame's end, it may be set to this frame. */
    if (at->caller_sp > at->sp && fp - at->sp < at->caller_sp - at->sp)
        at->caller_fp = walker_word(walk->walker, fp);
    at->way = WAY_RETURNS;
    return true;
}

/* The frame may be half built or half gone, and a stub may have none. */
static void leave_innermost(JavaWalk *walk, Waypoint *at, const CodeBlob *blob, uint64_t fp)
{
    CodeWindow window;
    CodeTraits code =
        peek_now(walk->jvm->peeker, at->pc - CODE_WINDOW_REACH, &window, sizeof window)
            ? walk->walker->process.arch->recognize(&window)
            : 0;
    uint64_t whole = at->sp + blob->frame_size - WORD;
    bool is_built = blob->frame_size > 0 && (int64_t)(at->pc - blob->code) >= blob->complete_at &&
                    !(code & (CODE_HAS_LEFT_FRAME | CODE_LEAVES_FRAME));
    fp = fp ?: 1;
    if (is_built && blob->method) {
        return_through(walk, at, whole, walker_word(walk->walker, whole - WORD));
        if (at->way == WAY_RETURNS)
            return;
    }
    bool has_link = arch_has_link(walk->walker->process.arch);
    if ((has_link ? !is_built && try_link(walk, at, blob, fp, code)
                  : !(code & CODE_LEAVES_FRAME) && try_slot(walk, at, at->sp, fp)) ||
        try_slot(walk, at, at->sp + WORD, 0) ||
        (blob->frame_size > 0 && try_slot(walk, at, whole, 0)) ||
        (!blob->method && fp - at->sp < SMALLEST_PAGE && try_slot(walk, at, fp + WORD, 0)))
        return;
    for (uint64_t i = 1; i < WORDS_SEARCHED && !blob->method && !at->late; i++)
        at->late = try_slot(walk, at, at->sp + i * WORD, fp);
}

static void leave_compiled(JavaWalk *walk, Waypoint *at, bool interrupted)
{
    Jvm *jvm = walk->jvm;
    Walker *walker = walk->walker;
    CodeBlob blob = {0};
    uint64_t fp = at->fp;
    bool found = jvm_find_blob(jvm, at->pc, &blob);
    at->fp = 0; /* compiled code uses that register as any other */
    if (found && interrupted)
        leave_innermost(walk, at, &blob, fp);
    else if (found && blob.frame_size > 0)
        return_through(walk, at, at->sp + blob.frame_size - WORD,
                       walker_word(walker, at->sp + blob.frame_size - 2 * (uint64_t)WORD));
    else if (found && fp - at->sp < SMALLEST_PAGE && !try_slot(walk, at, fp + WORD, 0))
        return_through(walk, at, fp + 2 * (uint64_t)WORD, 0); /* the barrier at a method's entry */
    trail_add_waypoint(walker->trail, *at);
    if (!blob.method)
        return;
    uint64_t slot = jvm_original_pc_slot(jvm, &blob, at->pc, at->sp);
    g_autoptr(GArray) scopes = g_array_new(FALSE, FALSE, sizeof(JavaScope));
    jvm_scopes(jvm, &blob, slot ? walker_word(walker, slot) : at->pc, interrupted, scopes);
    walk->context.guessed = walker_is_late(walker, interrupted ? 0 : at->sp - WORD);
    for (unsigned i = 0; i < scopes->len; i++) {
        const JavaScope *scope = &g_array_index(scopes, JavaScope, i);
        walk->context.inlined = i + 1 < scopes->len;
        walk->context.second_local = jvm_second_local(jvm, walker, scope, at->sp);
        jvm_add_frames(jvm, walker->trail, scope, &walk->context);
    }
}

/* While a method is entered or left, the frame pointer is some caller's. If compiled frames lie in
 * between, their return addresses show. */
static bool hides_frames(const JavaWalk *walk, const Waypoint *at)
{
    uint64_t top = 0; /* below it, room for more operands has leftovers */
    registers_get(&walk->walker->thread->facts.registers,
                  walk->walker->process.arch->jvm.stack_register, &top);
    for (uint64_t slot = top > at->sp && top < at->fp ? top : at->sp;
         slot < at->fp - walk->fixed_size; slot += WORD) {
        uint64_t word = walker_return_address(walk->walker, slot);
        if (jvm_is_code(walk->jvm, word) && !is_interpreter(walk->jvm, word))
            return true;
    }
    return false;
}

static void leave_interpreted(JavaWalk *walk, Waypoint *at, bool interrupted)
{
    enum { FIRST_WITH_RELATIVE_LOCALS = 21 };
    Walker *walker = walk->walker;
    JavaMethod method;
    if (at->fp < at->sp + walk->fixed_size || !read_interpreted(walk, at->fp, &method) ||
        (interrupted && hides_frames(walk, at))) {
        trail_add_waypoint(walker->trail, *at);
        return;
    }
    return_through(walk, at, at->fp + WORD, walker_word(walker, at->fp));
    /* Before room was made for locals. Another interpreted frame may have lent its own. */
    if (!is_interpreter(walk->jvm, at->caller_pc))
        at->caller_sp = walker_word(walker, at->fp - CALLER_SP);
    at->way = at->caller_sp > at->fp ? at->way : WAY_LOST;
    trail_add_waypoint(walker->trail, *at);
    uint64_t place = 0, locals = walker_word(walker, at->fp - walk->locals);
    if (interrupted)
        registers_get(&walker->thread->facts.registers, walker->process.arch->jvm.bytecode_register,
                      &place);
    bool is_current = place - method.code < method.code_size;
    place = is_current ? place : walker_word(walker, at->fp - walk->bytecode);
    locals = walk->jvm->version < FIRST_WITH_RELATIVE_LOCALS ? locals : at->fp + locals * WORD;
    walk->context.inlined = false;
    walk->context.guessed = walker_is_late(walker, at->fp - METHOD);
    walk->context.second_local = method.parameters > 1 ? walker_word(walker, locals - WORD) : 0;
    jvm_add_frames(walk->jvm, walker->trail,
                   &(JavaScope){walker_word(walker, at->fp - METHOD),
                                method.code_size ? (int)(place - method.code) : -1,
                                .approximate = interrupted && !is_current},
                   &walk->context);
}

/* Where Java code last called out. Its pc may be only on the stack. */
static Waypoint anchored(const JavaWalk *walk, uint64_t sp, uint64_t pc, uint64_t fp)
{
    pc = (pc ?: walker_word(walk->walker, sp - WORD)) & walk->walker->process.return_mask;
    return walker_holds(walk->walker, sp) && jvm_is_code(walk->jvm, pc)
               ? (Waypoint){pc, sp, fp, .way = WAY_LOST, .anchor = true}
               : (Waypoint){0};
}

/* Returns the anchor that native code has saved while it calls Java. */
static Waypoint leave_java(const JavaWalk *walk, Waypoint *at)
{
    const JvmLayout *layout = &walk->jvm->layout;
    const Walker *walker = walk->walker;
    uint64_t wrapper = at->fp - (uint64_t)walker->process.arch->jvm.call_wrapper * WORD;
    uint64_t saved = walker_word(walker, wrapper) + layout->wrapper_anchor;
    bool whole = at->fp > at->sp && saved > at->fp && walker_holds(walker, at->fp + WORD);
    return_through(walk, at, at->fp + WORD, walker_word(walker, at->fp));
    at->way = whole ? WAY_RETURNS : WAY_LOST;
    trail_add_waypoint(walker->trail, *at);
    uint64_t sp = walker_word(walker, saved + layout->anchor_sp);
    return whole && sp > at->fp ? anchored(walk, sp, walker_word(walker, saved + layout->anchor_pc),
                                           walker_word(walker, saved + layout->anchor_fp))
                                : (Waypoint){0};
}

static void walk_from(JavaWalk *walk, Waypoint at, bool interrupted)
{
    for (; at.pc; interrupted = false) {
        bool is_compiled = at.pc != walk->jvm->call_return && !is_interpreter(walk->jvm, at.pc);
        if (!walker_visit(walk->walker, &(Waypoint){at.pc, at.sp, .fp = is_compiled ? 0 : at.fp}))
            break;
        if (at.pc == walk->jvm->call_return) {
            at = leave_java(walk, &at);
            continue;
        }
        walker_start_frame(walk->walker);
        if (is_compiled)
            leave_compiled(walk, &at, interrupted);
        else
            leave_interpreted(walk, &at, interrupted);
        at = at.way == WAY_RETURNS && at.caller_sp + interrupted > at.sp
                 ? (Waypoint){at.caller_pc, at.caller_sp, at.caller_fp, .way = WAY_LOST}
                 : (Waypoint){0};
    }
    g_clear_pointer(&walk->context.loading, g_free);
}

/* With a link register, a native function keeps its return address anywhere in its frame. The
 * compiled caller's frame then starts at any place above from which it would lead to Java code. */
static void walk_from_compiled(JavaWalk *walk, uint64_t pc, uint64_t sp, uint64_t fp)
{
    enum { ALIGNMENT = 2 * WORD };
    CodeBlob blob;
    if (!arch_has_link(walk->walker->process.arch) || !jvm_find_blob(walk->jvm, pc, &blob) ||
        blob.frame_size <= 0) {
        walk_from(walk, (Waypoint){pc, sp, fp, .way = WAY_LOST}, false);
        return;
    }
    for (uint64_t start = sp; start < sp + MAX_NATIVE_FRAME; start += ALIGNMENT)
        if (try_slot(walk, &(Waypoint){0}, start + blob.frame_size - WORD, 0))
            walk_from(walk, (Waypoint){pc, start, fp, .way = WAY_LOST}, false);
}

static void walk_from_candidate(JavaWalk *walk, uint64_t pc, uint64_t sp, uint64_t saved_fp,
                                uint64_t late_fp)
{
    uint64_t pointers[] = {saved_fp, walk->walker->thread->facts.registers.fp, late_fp};
    JavaMethod method;
    if (!jvm_is_code(walk->jvm, pc) || pc == walk->jvm->call_return)
        return;
    if (!is_interpreter(walk->jvm, pc))
        walk_from_compiled(walk, pc, sp, saved_fp);
    for (size_t i = 0; is_interpreter(walk->jvm, pc) && i < G_N_ELEMENTS(pointers); i++)
        if (pointers[i] >= sp && read_interpreted(walk, pointers[i], &method))
            walk_from(walk, (Waypoint){pc, sp, pointers[i], .way = WAY_LOST}, false);
}

/* Without an anchor, any address of code on the stack may be where native code will return to.
 * The unwinder knows which it is. */
static void walk_from_candidates(JavaWalk *walk, uint64_t late_fp)
{
    const Walker *walker = walk->walker;
    const Registers *registers = &walker->thread->facts.registers;
    walk_from_candidate(walk, walker_link(walker), registers->sp, registers->fp, late_fp);
    unsigned before = walker->trail->waypoints->len;
    for (uint64_t slot = registers->sp, starts = 0;
         walker_holds(walker, slot) && starts < MAX_STARTS; slot += WORD) {
        walk_from_candidate(walk, walker_return_address(walker, slot), slot + WORD,
                            walker_word(walker, slot - WORD), late_fp);
        starts += walker->trail->waypoints->len > before;
        before = walker->trail->waypoints->len;
    }
}

static bool may_run_java(const Jvm *jvm, const Walker *walker)
{
    for (uint64_t offset = 0; offset < walker->stack.size; offset += WORD)
        if (walker_return_address(walker, walker->stack.address + offset) == jvm->call_return)
            return true;
    return walker->thread->facts.stack_cut;
}

static void walk_thread(Walker *walker, void *state)
{
    Jvm *jvm = state;
    const JvmLayout *layout = &jvm->layout;
    const ThreadFacts *facts = &walker->thread->facts;
    const JavaSight *sight = g_hash_table_lookup(jvm->sights, GINT_TO_POINTER(facts->tid));
    uint64_t locals = (uint64_t)walker->process.arch->jvm.locals * WORD;
    JavaWalk walk = {jvm, walker, locals, locals + WORD, locals + 2 * (uint64_t)WORD, {0}};
    if (jvm_is_code(jvm, facts->registers.pc)) {
        walk_from(&walk,
                  (Waypoint){facts->registers.pc, facts->registers.sp, facts->registers.fp,
                             .way = WAY_LOST},
                  true);
        return;
    }
    if (!may_run_java(jvm, walker))
        return;
    uint64_t anchor = sight ? sight->record + layout->thread_anchor : 0;
    uint64_t sp = peek_word_now(jvm->peeker, anchor + layout->anchor_sp);
    Waypoint start = anchored(&walk, sp, peek_word_now(jvm->peeker, anchor + layout->anchor_pc),
                              peek_word_now(jvm->peeker, anchor + layout->anchor_fp));
    /* The anchor is read after the copy, and holds for it only if the thread has stayed in its
     * call. */
    bool stayed =
        start.pc && facts->state != SEEN_RUNNING &&
        peek_word_now(jvm->peeker, sp - WORD) == walker_word(walker, sp - WORD) &&
        peek_word_now(jvm->peeker, facts->registers.sp) == walker_word(walker, facts->registers.sp);
    if (stayed)
        walk_from(&walk, start, false);
    else
        walk_from_candidates(&walk, start.fp);
}

void jvm_walk(void *state, ThreadSnapshot *thread, Trail *trail)
{
    Jvm *jvm = state;
    const ThreadFacts *facts = &thread->facts;
    trail_add_module(trail, jvm->path, *jvm->problem ? jvm->problem : NULL);
    if (!jvm->call_return)
        return;
    JavaSight sight = {
        GPOINTER_TO_SIZE(g_hash_table_lookup(jvm->threads, GINT_TO_POINTER(facts->inner_tid))),
        .inner_tid = facts->inner_tid};
    if (sight.record && facts->state != SEEN_RUNNING)
        sight.monitor = peek_word_now(jvm->peeker, sight.record + jvm->layout.thread_monitor);
    if (sight.record)
        g_hash_table_insert(jvm->sights, GINT_TO_POINTER(facts->tid),
                            g_memdup2(&sight, sizeof sight));
    walker_run(jvm->peeker, thread, trail, walk_thread, jvm, jvm->process);
}
