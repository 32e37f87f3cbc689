/* The parts of the description, most of which i386 shares. arch.h says what each does. */
#pragma once

#include "arch/effect.h"

extern const Arch X86_64, I386;

enum { RIP = REGISTER_PC, RSP = REGISTER_SP, RBP = REGISTER_FP };
enum { RAX = REGISTER_OTHERS, RDX, RCX, RBX, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };
enum { REGISTER_COUNT = R15 + 1 };

/* In the kernel's 64-bit struct user, which is what ptrace shows us of either kind of thread. */
enum { X86_RESULT_OFFSET = 80 };

/* `word` is 8 for 64-bit code and 4 for 32-bit code. */
bool x86_effect(unsigned word, const uint8_t *code, size_t size, uint64_t address,
                InstructionEffect *effect);
bool x86_decode_operation(unsigned word, const uint8_t *code, size_t size, uint64_t address,
                          Instruction *instruction, Operation *operation);

bool x86_follows_call(const uint8_t *pc);
void x86_read_vectors(Cursor fxsave, unsigned count, VectorRegisters *vectors);
void x86_skim(const uint8_t *code, size_t size, uint64_t address, GArray *targets);

size_t x86_64_probe_loop(const uint8_t *code, size_t size, int64_t *bytes);
CodeTraits x86_64_recognize(const CodeWindow *window);
bool x86_64_ends_in_syscall(const uint8_t code[static SYSCALL_CODE_SIZE], int64_t *number);
/* The length of what may come before a PLT entry's jump. */
size_t x86_stub_prefix(const uint8_t *code, size_t size);
uint64_t x86_64_stub_slot(const uint8_t *code, size_t size, uint64_t address, uint64_t got);
