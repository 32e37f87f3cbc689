/* Short, fixed sequences of x86-64 code. */
#include "pausesample/prologue.h"

#include "instruction.h"

#include <string.h>

enum { RAX = 0, LONGEST_CALL = 8 };

bool code_follows_call(const CodeWindow *window)
{
    for (unsigned length = 2; length <= LONGEST_CALL; length++) {
        Instruction call;
        if (instruction_decode(window->bytes + CODE_WINDOW_REACH - length, length, &call) &&
            call.length == length && call.map == MAP_ONE_BYTE &&
            (call.opcode == 0xe8 || (call.opcode == 0xff && (call.reg & 7) == 2)))
            return true;
    }
    return false;
}

/* The length of a `jmp *offset(%rip)` at the start of `code`, with any endbr64 before it, or 0. */
static size_t slot_jump(const uint8_t *code, size_t size, int64_t *offset)
{
    size_t skip = size >= 4 && memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    Instruction jump;
    if (!instruction_decode(code + skip, size - skip, &jump) || jump.length < 6 ||
        memcmp(code + skip + jump.length - 6, "\xff\x25", 2) != 0 || jump.opcode != 0xff)
        return 0;
    *offset = jump.displacement;
    return skip + jump.length;
}

bool code_plt_slot(const uint8_t *code, size_t size, uint64_t address, uint64_t *slot)
{
    int64_t offset = 0;
    size_t length = slot_jump(code, size, &offset);
    *slot = address + length + offset;
    return length > 0;
}

/* glibc ends its unwind table before this, since parent and child both run it:
 * syscall; test %rax,%rax; jl error; jz thread_start; ret */
static bool is_clone_return(const uint8_t *code)
{
    return memcmp(code, "\x0f\x05\x48\x85\xc0\x7c", 6) == 0 && code[7] == 0x74 && code[9] == 0xc3;
}

Stub code_stub(const CodeWindow *window, const Registers *registers)
{
    static const unsigned clone_instructions[] = {0, 2, 5, 7, 9};
    const uint8_t *pc = window->bytes + CODE_WINDOW_REACH;
    for (size_t i = 0; i < G_N_ELEMENTS(clone_instructions); i++) {
        uint64_t result;
        /* Without rax the thread was read asleep in the call, which only the parent can be. */
        if (is_clone_return(pc - clone_instructions[i]))
            return registers_get(registers, RAX, &result) && result == 0 ? STUB_NEW_THREAD
                                                                         : STUB_FRAMELESS;
    }
    static const char sigreturn[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"; /* mov $15,%rax; syscall */
    if (memcmp(pc, sigreturn, sizeof sigreturn - 1) == 0 ||
        memcmp(pc - 7, sigreturn, sizeof sigreturn - 1) == 0)
        return STUB_SIGNAL_RETURN;
    int64_t offset;
    return *pc == 0xc3 || slot_jump(pc, CODE_WINDOW_REACH, &offset) ? STUB_FRAMELESS : STUB_NONE;
}

/* xor %ebp,%ebp; pop %rdi; call *%r9 */
bool code_starts_thread(const CodeWindow *window)
{
    return memcmp(window->bytes + CODE_WINDOW_REACH - 6, "\x31\xed\x5f\x41\xff\xd1", 6) == 0;
}

bool code_ends_fiber(const CodeWindow *window)
{
    const uint8_t *pc = window->bytes + CODE_WINDOW_REACH;
    const uint8_t *next = pc + (memcmp(pc, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0);
    /* glibc: mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi */
    if (memcmp(next, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff", 10) == 0)
        return true;
    /* Boost: jmp *%rbx; and then xor %rdi,%rdi; call _exit */
    return memcmp(pc - 2, "\xff\xe3", 2) == 0 && memcmp(next, "\x48\x31\xff", 3) == 0;
}
