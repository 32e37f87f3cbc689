/* The kernel does not give a sleeper's link register, and a leaf function saves it nowhere. But the
 * stack shows who was called before: a return address follows a call of some function, or points at
 * one. If that function calls the leaf, and its frame would end in that very return address, it is
 * the caller. An old frame could pass this too, so the result is only a guess. */
#include "steps.h"

#include <string.h>

enum { WORDS_SEARCHED = 2048, MAX_FUNCTION_SIZE = 64 << 10, MAX_TAIL_CALLS = 3, LONGEST_CALL = 8 };

struct LinkFinder {
    Space *space;
    GHashTable *frame_sizes;
    GHashTable *exits; /* a function's entry -> its FunctionExits */
};

/* A direct call, or a jump to another function. */
typedef struct {
    uint64_t return_address; /* 0 for a jump */
    uint64_t target;
} FunctionExit;

typedef struct {
    LinkFinder *finder;
    const Memory *memory;
    uint64_t leaf, sp;
    uint64_t returns_to; /* where the caller must return; 0 for after any indirect call */
} LinkSearch;

LinkFinder *link_finder_new(Space *space, GHashTable *frame_sizes)
{
    LinkFinder *finder = g_new(LinkFinder, 1);
    *finder = (LinkFinder){space, frame_sizes,
                           g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    return finder;
}

void link_finder_free(LinkFinder *finder)
{
    g_hash_table_unref(finder->exits);
    g_free(finder);
}

static bool decode_at(Space *space, uint64_t address, Instruction *instruction)
{
    uint8_t code[LONGEST_CALL];
    size_t size = space_read_constant(space, address, code, sizeof code);
    return arch_decode(space_arch(space), code, size, address, instruction);
}

static uint64_t past_stub(Space *space, uint64_t target)
{
    const char *name = NULL;
    uint64_t slot = space_stub_slot(space, target);
    return !slot ? target
                 : space_slot_target(space, slot, &name)
                       ?: (name ? space_function_named(space, target, name) : 0);
}

/* Empty unless a function starts at `entry`. */
static const GArray *exits_of(LinkFinder *finder, uint64_t entry)
{
    GArray *exits = g_hash_table_lookup(finder->exits, GSIZE_TO_POINTER(entry));
    if (exits)
        return exits;
    exits = g_array_new(FALSE, FALSE, sizeof(FunctionExit));
    g_hash_table_insert(finder->exits, GSIZE_TO_POINTER(entry), exits);
    uint64_t start, end;
    Instruction step;
    if (!space_function_bounds(finder->space, entry, &start, &end) || start != entry)
        return exits;
    for (uint64_t at = start;
         at < MIN(end, start + MAX_FUNCTION_SIZE) && decode_at(finder->space, at, &step);
         at += step.size)
        if (step.target && (step.flow == FLOW_CALL || step.target - start >= end - start))
            g_array_append_vals(exits,
                                &(FunctionExit){step.flow == FLOW_CALL ? at + step.size : 0,
                                                past_stub(finder->space, step.target)},
                                1);
    return exits;
}

static bool leads_to_leaf(const LinkSearch *search, uint64_t entry, unsigned jumps)
{
    const GArray *exits = jumps < MAX_TAIL_CALLS ? exits_of(search->finder, entry) : NULL;
    for (unsigned i = 0; entry != search->leaf && exits && i < exits->len; i++) {
        const FunctionExit *way = &g_array_index(exits, FunctionExit, i);
        if (!way->return_address && leads_to_leaf(search, way->target, jumps + 1))
            return true;
    }
    return entry == search->leaf;
}

/* Whether it follows a call. *callee is 0 for an indirect one. */
static bool find_callee(Space *space, uint64_t return_address, uint64_t *callee)
{
    Instruction call = {0};
    unsigned size = space_arch(space)->rewinding->call_size;
    bool found = decode_at(space, return_address - size, &call) && call.flow == FLOW_CALL;
    *callee = found && call.target ? past_stub(space, call.target) : 0;
    return found;
}

static bool frame_fits(const LinkSearch *search, uint64_t return_address)
{
    Space *space = search->finder->space;
    const Arch *arch = space_arch(space);
    NativeFrame frame = {.registers = {.pc = return_address, .sp = search->sp, .known = PC_AND_SP}};
    Dwarf_Frame *row = space_unwind_row(space, return_address - 1);
    Registers caller;
    if (row && row_needs_frame_pointer(arch, row))
        frame_pointer_recover(search->finder->frame_sizes, space, &frame);
    FrameReader reader = frame_reader(&(FrameSources){space, search->memory});
    if (row ? !row_step(arch, row, search->memory, &frame.registers, &caller)
            : !arch_follow_to_return(arch, &reader, &frame.registers, true, &caller))
        return false;
    uint64_t pc = without_signature(space, caller.pc), callee;
    return search->returns_to ? pc == search->returns_to
                              : find_callee(space, pc, &callee) && !callee;
}

static uint64_t search_function(const LinkSearch *search, uint64_t entry, unsigned jumps)
{
    const GArray *exits = exits_of(search->finder, entry);
    uint64_t found = 0;
    for (unsigned i = 0; !found && i < exits->len; i++) {
        const FunctionExit *way = &g_array_index(exits, FunctionExit, i);
        if (!way->return_address && jumps < MAX_TAIL_CALLS)
            found = search_function(search, way->target, jumps + 1);
        else if (way->return_address && leads_to_leaf(search, way->target, 0) &&
                 frame_fits(search, way->return_address))
            found = way->return_address;
    }
    return found;
}

uint64_t link_find(LinkFinder *finder, const Memory *memory, uint64_t pc, uint64_t sp)
{
    Space *space = finder->space;
    const Arch *arch = space_arch(space);
    LinkSearch search = {finder, memory, .sp = sp};
    uint64_t end, word, found = 0;
    if (!space_function_bounds(space, pc, &search.leaf, &end))
        return 0;
    for (uint64_t i = 0;
         !found && i < WORDS_SEARCHED && read_word(arch, memory, sp + i * arch->word_size, &word);
         i++) {
        uint64_t address = without_signature(space, word), callee;
        if (!is_code(space, address))
            continue;
        search.returns_to = find_callee(space, address, &callee) && callee ? address : 0;
        found = search_function(&search, search.returns_to ? callee : address, 0);
    }
    return found;
}

static bool is_record(Space *space, const Memory *memory, uint64_t at, uint64_t *next,
                      uint64_t *callee)
{
    const Arch *arch = space_arch(space);
    uint64_t pc;
    return read_word(arch, memory, at, next) &&
           read_word(arch, memory, at + arch->word_size, &pc) &&
           find_callee(space, without_signature(space, pc), callee);
}

/* One after a direct call would have been found above, unless the code has no symbols. Then only
 * the very end of the caller's frame will do, which is where gcc puts it. */
uint64_t link_find_record(Space *space, const Memory *memory, uint64_t sp)
{
    uint64_t word = space_arch(space)->word_size, next, after, callee;
    for (uint64_t at = sp; at < sp + WORDS_SEARCHED * word; at += word)
        if (is_record(space, memory, at, &next, &callee) && (!callee || at == sp) && next > at &&
            is_record(space, memory, next, &after, &callee))
            return at;
    return 0;
}
