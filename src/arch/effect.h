/* What an instruction does to a frame, in the same terms for every CPU. */
#pragma once

#include "pausesample/arch.h"

enum { LONGEST_INSTRUCTION = 15, MAX_TRANSFERS = 3 };

typedef struct {
    enum {
        TRANSFER_ADD,   /* target = base + amount */
        TRANSFER_AND,   /* target = base & amount */
        TRANSFER_LOAD,  /* target = the word at base + amount */
        TRANSFER_STORE, /* the reverse; with no target, of something that is not followed */
    } kind;
    int target, base;
    int64_t amount;
} RegisterTransfer;

struct InstructionEffect {
    Instruction instruction;
    RegisterTransfer transfers[MAX_TRANSFERS]; /* in order; a call's and a return's are left out */
    unsigned transfer_count;
    RegisterSet lost; /* these then get values that are not followed */
    bool returns;     /* in the usual way, or by a jump through a slot to a function that does */
};

static inline void effect_add(InstructionEffect *effect, RegisterTransfer transfer)
{
    effect->transfers[effect->transfer_count++] = transfer;
    if (transfer.kind != TRANSFER_STORE && transfer.target != REGISTER_NONE)
        effect->lost &= ~REGISTER_BIT(transfer.target);
}

/* Sets each register in `order` from the next word. REGISTER_NONE skips one. */
Registers registers_in_order(Cursor *words, size_t word_size, const int *order, size_t count);

/* For Arch.interrupted_sp: whether a signal frame at `frame`, on the stack that goes on from
 * `address`, says that this is an alternate stack which the thread was not on. */
static inline bool switched_stacks(uint64_t address, uint64_t frame, uint64_t base, uint64_t room,
                                   uint64_t interrupted_sp)
{
    enum { MAX_ALTERNATE_STACK = 1 << 30 }; /* a greater size is some pointer */
    return room <= MAX_ALTERNATE_STACK && address - base < room && frame - base < room &&
           interrupted_sp - base >= room;
}
