/* The parts of the description; arch.h says what each does. */
#pragma once

#include "pausesample/arch.h"

extern const Arch X86_64;

enum { RIP = REGISTER_PC, RSP = REGISTER_SP, RBP = REGISTER_FP };
enum { RAX = REGISTER_OTHERS, RDX, RCX, RBX, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };
enum { REGISTER_COUNT = R15 + 1, WORD = 8, LONGEST_INSTRUCTION = 15 };

/* An instruction, and what it does to the general registers. */
typedef struct {
    Instruction instruction;
    enum {
        EFFECT_OTHER, /* `written` get values that are not followed */
        EFFECT_PUSH,  /* of `source`, if any */
        EFFECT_POP,   /* into `destination`, if any */
        EFFECT_LEAVE,
        EFFECT_ADD, /* destination = source + amount, as by mov, lea, add and sub */
        EFFECT_AND, /* destination = source & amount */
    } kind;
    int destination, source;
    int64_t amount;
    RegisterSet written;
    bool through_slot; /* its operand is a word at a fixed address, as in the GOT */
} Effect;

bool x86_64_effect(const uint8_t *code, size_t size, uint64_t address, Effect *effect);
bool x86_64_decode(const uint8_t *code, size_t size, uint64_t address, Instruction *instruction);
bool x86_64_decode_operation(const uint8_t *code, size_t size, uint64_t address,
                             Instruction *instruction, Operation *operation);
void x86_64_skim(const uint8_t *code, size_t size, uint64_t address, GArray *targets);
CodeTraits x86_64_recognize(const CodeWindow *window);
bool x86_64_ends_in_syscall(const uint8_t code[static SYSCALL_CODE_SIZE], int64_t *number);
bool x86_64_frame_size(const uint8_t *code, size_t size, size_t pc, uint64_t *frame_size);
bool x86_64_follow_to_return(const FrameReader *reader, const Registers *frame, bool after_call,
                             Registers *caller);
