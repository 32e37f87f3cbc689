/* Short, fixed sequences of code. Every frame of every stack is tried, so these compare bytes. */
#include "x86_64.h"

#include <string.h>

#define STARTS_WITH(code, bytes) (memcmp(code, bytes, sizeof(bytes) - 1) == 0)

/* The size of an indirect call, from its ModRM and SIB bytes. */
static int indirect_call_size(uint8_t modrm, uint8_t sib)
{
    int mode = modrm >> 6, has_sib = mode != 3 && (modrm & 7) == 4;
    bool no_base = mode == 0 && ((has_sib ? sib : modrm) & 7) == 5;
    return 2 + has_sib + (mode == 2 || no_base ? 4 : mode == 1);
}

static bool follows_call(const uint8_t *pc)
{
    for (const uint8_t *call = pc - 7; call <= pc - 2; call++)
        if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 &&
            indirect_call_size(call[1], call[2]) == pc - call)
            return true;
    return pc[-5] == 0xe8;
}

/* glibc ends its unwind table before this:
 * syscall; test %rax,%rax; jl error; jz thread_start; ret */
static bool leaves_clone(const uint8_t *pc)
{
    static const unsigned offsets[] = {0, 2, 5, 7, 9};
    for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++) {
        const uint8_t *code = pc - offsets[i];
        if (STARTS_WITH(code, "\x0f\x05\x48\x85\xc0\x7c") && code[7] == 0x74 && code[9] == 0xc3)
            return true;
    }
    return false;
}

static bool ends_fiber(const uint8_t *pc)
{
    const uint8_t *next = pc + (STARTS_WITH(pc, "\xf3\x0f\x1e\xfa") ? 4 : 0); /* endbr64 */
    /* glibc: mov %rbx,%rsp; mov (%rsp),%rdi; test %rdi,%rdi
     * Boost: jmp *%rbx; and then xor %rdi,%rdi; call _exit */
    return STARTS_WITH(next, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff") ||
           (STARTS_WITH(pc - 2, "\xff\xe3") && STARTS_WITH(next, "\x48\x31\xff"));
}

/* HotSpot polls for a safepoint on its way out: cmp N(%r15),%rsp; ja. Before 16 it was
 * mov N(%r15),%r10; test %eax,(%r10). */
static bool only_returns(const uint8_t *pc)
{
    if (STARTS_WITH(pc, "\x49\x3b\xa7") || STARTS_WITH(pc, "\x4d\x8b\x97"))
        pc += 7;
    else if (STARTS_WITH(pc, "\x49\x3b\x67") || STARTS_WITH(pc, "\x4d\x8b\x57"))
        pc += 4;
    pc += STARTS_WITH(pc, "\x0f\x87") ? 6 : STARTS_WITH(pc, "\x41\x85\x02") ? 3 : 0;
    return *pc == 0xc3;
}

CodeTraits x86_64_recognize(const CodeWindow *window)
{
    static const char sigreturn[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"; /* mov $15,%rax; syscall */
    static const char start[] = "\x31\xed\x5f\x41\xff\xd1"; /* xor %ebp,%ebp; pop %rdi; call *%r9 */
    const uint8_t *pc = window->bytes + CODE_WINDOW_REACH;
    return (follows_call(pc) ? CODE_FOLLOWS_CALL : 0) |
           (STARTS_WITH(pc, sigreturn) || STARTS_WITH(pc - 7, sigreturn) ? CODE_ENDS_SIGNAL : 0) |
           (STARTS_WITH(pc - 6, start) ? CODE_ENDS_THREAD : 0) |
           (only_returns(pc) ? CODE_HAS_LEFT_FRAME : 0) |
           (*pc == 0x5d && only_returns(pc + 1) ? CODE_LEAVES_FRAME : 0) | /* pop %rbp */
           (ends_fiber(pc) ? CODE_ENDS_FIBER : 0) | (leaves_clone(pc) ? CODE_LEAVES_CLONE : 0);
}

bool x86_64_ends_in_syscall(const uint8_t code[static SYSCALL_CODE_SIZE], int64_t *number)
{
    if (code[0] == 0xb8 && code[3] == 0 && code[4] == 0) /* mov $number,%eax */
        *number = code[1] | code[2] << 8;
    else
        *number = STARTS_WITH(code + 3, "\x31\xc0") ? 0 : -1; /* xor %eax,%eax */
    return STARTS_WITH(code + 5, "\x0f\x05");
}

void x86_64_skim(const uint8_t *code, size_t size, uint64_t address, GArray *targets)
{
    enum { CALL = 0xe8, LEA = 0x8d, INDIRECT = 0xff, THROUGH_RIP = 0x15 };
    int32_t distance;
    for (size_t at = 2; at + sizeof distance <= size; at++) {
        uint8_t last = code[at - 1], before = code[at - 2];
        if (last != CALL && !(before == LEA && (last & 0xc7) == 5) &&
            !(before == INDIRECT && last == THROUGH_RIP))
            continue;
        memcpy(&distance, code + at, sizeof distance);
        uint64_t target = address + at + sizeof distance + distance;
        g_array_append_val(targets, target);
    }
}
