/* Single-steps this test's own code and the C library, and unwinds every instruction from as
 * little as perf and /proc give. */
#include "pausesample/unwind.h"

#include "arch/x86_64/x86_64.h"
#include "own_image.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

extern char *__libc_stack_end;

enum { MAX_STEPS = 4000, MAX_STACK = 16384, TRAP_FLAG = 0x100 };

static struct {
    gregset_t registers;
    size_t size;
    char stack[MAX_STACK]; /* from the red zone up */
} * steps;
static unsigned step_count;
static volatile bool stepping;
static volatile int sink = 3;

static void on_trap(int signal G_GNUC_UNUSED, siginfo_t *info G_GNUC_UNUSED, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    registers[REG_EFL] &= ~TRAP_FLAG;
    if (!stepping || step_count == MAX_STEPS)
        return;
    registers[REG_EFL] |= TRAP_FLAG;
    char *low = (char *)registers[REG_RSP] - X86_64.red_zone;
    struct iovec to = {steps[step_count].stack, MAX_STACK}, from = {low, __libc_stack_end - low};
    /* Through the kernel, since AddressSanitizer guards parts of the stack. */
    steps[step_count].size = syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0);
    if (steps[step_count].size == from.iov_len)
        memcpy(steps[step_count++].registers, registers, sizeof(gregset_t));
}

__attribute__((noinline)) static int with_frame_pointer(const void *a, const void *b)
{
    sink += __builtin_frame_address(0) != a;
    return strcmp(a, b);
}

__attribute__((noinline, no_sanitize("address"))) static void with_alloca(void)
{
    char *text = g_alloca(sink + 64);
    snprintf(text, 64, "%d %s", sink, "and more");
    sink = with_frame_pointer(text, "3");
    qsort(text, 2, 4, with_frame_pointer);
    sink += *text;
}

static GArray *walk(Unwinder *unwinder, Image *image, unsigned step, size_t skip, uint32_t known,
                    const char **cut)
{
    static const int slots[REGISTER_COUNT] = {REG_RIP, REG_RSP, REG_RBP, REG_RAX, REG_RDX, REG_RCX,
                                              REG_RBX, REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10,
                                              REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    g_autoptr(ThreadSnapshot) thread = thread_snapshot_new();
    thread->image = image_ref(image);
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (known >> number & 1)
            registers_set(&thread->facts.registers, number, steps[step].registers[slots[number]]);
    memory_add(&thread->memory, steps[step].registers[REG_RSP] - X86_64.red_zone + skip,
               steps[step].stack + skip, steps[step].size - skip);
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(NativeFrame));
    *cut = unwinder_walk(unwinder, thread, frames);
    return frames;
}

static void assert_nothing_wrong(const GArray *frames, const GArray *truth)
{
    g_assert_cmpuint(frames->len, <=, truth->len);
    for (unsigned i = 0; i < frames->len; i++) {
        const Registers *ours = &g_array_index(frames, NativeFrame, i).registers;
        const Registers *right = &g_array_index(truth, NativeFrame, i).registers;
        for (int number = 0; number < REGISTER_COUNT; number++)
            if ((ours->known & right->known) >> number & 1)
                g_assert_cmphex(ours->value[number], ==, right->value[number]);
    }
}

static void test_every_instruction(void)
{
    steps = g_malloc(MAX_STEPS * sizeof *steps);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    with_alloca(); /* binds its symbols */
    stepping = true;
    __asm__ volatile("int3" ::: "memory");
    with_alloca();
    stepping = false;
    g_assert_cmpuint(step_count, >, 300);

    g_autoptr(OwnImage) image = own_image_new();
    g_autoptr(ModuleCache) cache = module_cache_new(NULL);
    g_autoptr(Space) space = space_new(cache, image);
    g_autoptr(Unwinder) unwinder = unwinder_new(space, UNWIND_WITH_ALL);
    for (unsigned i = 0; i < step_count; i++) {
        const char *cut;
        g_autoptr(GArray) truth = walk(unwinder, image, i, 0, UINT32_MAX, &cut);
        g_assert_null(cut);
        g_autoptr(GArray) by_perf = walk(unwinder, image, i, X86_64.red_zone, UINT32_MAX, &cut);
        g_assert_cmpstr(cut, ==, NULL);
        g_assert_cmpuint(by_perf->len, ==, truth->len);
        assert_nothing_wrong(by_perf, truth);
        g_autoptr(GArray) by_proc = walk(unwinder, image, i, 0, PC_AND_SP, &cut);
        g_assert_true(cut || by_proc->len == truth->len);
        assert_nothing_wrong(by_proc, truth);
    }
    g_free(steps);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/unwind/every-instruction", test_every_instruction);
    return g_test_run();
}
