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

bool x86_follows_call(const uint8_t *pc)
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
    return (x86_follows_call(pc) ? CODE_FOLLOWS_CALL : 0) |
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

void x86_skim(const uint8_t *code, size_t size, uint64_t address, GArray *targets)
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

/* Against stack clash, compilers make a large frame in a loop, page by page, down to a limit
 * in r11. Returns the length of such a loop, or 0. */
size_t x86_64_probe_loop(const uint8_t *code, size_t size, int64_t *bytes)
{
    static const struct {
        const char *head, *tail; /* around the 32-bit size */
        size_t head_size, tail_size;
        int sign;
    } loops[] = {
        {"\x4c\x8d\x9c\x24", "\x48\x81\xec\0\x10\0\0\x48\x83\x0c\x24\0\x4c\x39\xdc\x75\xef", 4, 17,
         -1}, /* gcc */
        {"\x49\x89\xe3\x49\x81\xeb",
         "\x48\x81\xec\0\x10\0\0\x48\xc7\x04\x24\0\0\0\0\x4c\x39\xdc\x75\xec", 6, 20, 1}, /* LLVM */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++) {
        int32_t amount;
        size_t head = loops[i].head_size, length = head + sizeof amount + loops[i].tail_size;
        if (length <= size && memcmp(code, loops[i].head, head) == 0 &&
            memcmp(code + head + sizeof amount, loops[i].tail, loops[i].tail_size) == 0) {
            memcpy(&amount, code + head, sizeof amount);
            *bytes = (int64_t)amount * loops[i].sign;
            return length;
        }
    }
    return 0;
}

size_t x86_stub_prefix(const uint8_t *code, size_t size)
{
    enum { BND = 0xf2 };
    size_t length = size >= 4 && STARTS_WITH(code, "\xf3\x0f\x1e") ? 4 : 0; /* endbr */
    if (size >= length + 6 && STARTS_WITH(code + length, "\x41\xbb"))       /* mold: mov $N,%r11d */
        length += 6;
    return length + (length < size && code[length] == BND);
}

uint64_t x86_64_stub_slot(const uint8_t *code, size_t size, uint64_t address,
                          G_GNUC_UNUSED uint64_t got)
{
    int32_t distance;
    size_t start = x86_stub_prefix(code, size), end = start + 2 + sizeof distance;
    if (end > size || !STARTS_WITH(code + start, "\xff\x25")) /* jmp *N(%rip) */
        return 0;
    memcpy(&distance, code + start + 2, sizeof distance);
    return address + end + distance;
}
