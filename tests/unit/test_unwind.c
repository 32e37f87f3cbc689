/* Unwinds copies of this test's own stack. */
#include "pausesample/unwind.h"

#include "arch/x86_64/x86_64.h"
#include "own_image.h"

#include <stdlib.h>
#include <ucontext.h>

extern char *__libc_stack_end;

static ThreadSnapshot *captured;

__attribute__((noinline)) static void capture(void)
{
    static const int slots[REGISTER_COUNT] = {REG_RIP, REG_RSP, REG_RBP, REG_RAX, REG_RDX, REG_RCX,
                                              REG_RBX, REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10,
                                              REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    static ucontext_t context;
    getcontext(&context);
    captured = thread_snapshot_new();
    for (int number = 0; number < REGISTER_COUNT; number++)
        registers_set(&captured->facts.registers, number, context.uc_mcontext.gregs[slots[number]]);
    uint64_t sp = captured->facts.registers.sp;
    size_t size = (uint64_t)__libc_stack_end - sp;
    g_autofree char *copy = g_malloc(size);
    /* Through the kernel, since AddressSanitizer guards parts of the stack. */
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    g_assert_cmpint(pread(memory, copy, size, sp), ==, size);
    close(memory);
    memory_add(&captured->memory, sp, copy, size);
}

static int compare_and_capture(const void *a, const void *b)
{
    if (!captured)
        capture();
    return *(const int *)a - *(const int *)b;
}

/* A stack that leads through this program, libc and GLib. */
static ThreadSnapshot *capture_in_qsort(void)
{
    int numbers[64] = {0};
    qsort(numbers, G_N_ELEMENTS(numbers), sizeof *numbers, compare_and_capture);
    return g_steal_pointer(&captured);
}

static GArray *walk(Image *image, const ThreadSnapshot *thread, UnwindEngines engines,
                    const char **cut)
{
    g_autoptr(ModuleCache) cache = module_cache_new(NULL);
    g_autoptr(Space) space = space_new(cache, image);
    g_autoptr(Unwinder) unwinder = unwinder_new(space, engines);
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(NativeFrame));
    *cut = unwinder_walk(unwinder, thread, frames);
    return frames;
}

static void assert_same_frames(const GArray *left, const GArray *right, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        const Registers *a = &g_array_index(left, NativeFrame, i).registers;
        const Registers *b = &g_array_index(right, NativeFrame, i).registers;
        g_assert_cmphex(a->known, ==, b->known);
        g_assert_cmpmem(a->value, sizeof a->value, b->value, sizeof b->value);
    }
}

static void test_libraries_agree(void)
{
    g_autoptr(OwnImage) image = own_image_new();
    g_autoptr(ThreadSnapshot) thread = capture_in_qsort();
    const char *first_cut, *second_cut;
    g_autoptr(GArray) first = walk(image, thread, UNWIND_WITH_ALL, &first_cut);
    g_autoptr(GArray) second = walk(image, thread, UNWIND_WITHOUT_LIBUNWIND, &second_cut);
    g_assert_null(first_cut);
    g_assert_null(second_cut);
    g_assert_cmpuint(first->len, >, 8);
    g_assert_cmpuint(first->len, ==, second->len);
    assert_same_frames(first, second, first->len);
    for (unsigned i = 1; i < first->len; i++) {
        const NativeFrame *frame = &g_array_index(first, NativeFrame, i);
        g_assert_cmpint(frame->reached_by, ==, STEP_LIBUNWIND);
        g_assert_cmpint(g_array_index(second, NativeFrame, i).reached_by, ==, STEP_LIBDW);
        g_assert_cmphex(frame->registers.known, ==, X86_64.callee_saved | PC_AND_SP);
    }
}

static void test_process_is_gone(void)
{
    g_autoptr(OwnImage) image = own_image_new();
    g_autoptr(ThreadSnapshot) thread = capture_in_qsort();
    const char *cut;
    g_autoptr(GArray) alive = walk(image, thread, UNWIND_WITH_ALL, &cut);
    image->pid = INT_MAX;
    g_autoptr(GArray) gone = walk(image, thread, UNWIND_WITH_ALL, &cut);
    g_assert_null(cut);
    g_assert_cmpuint(gone->len, ==, alive->len);
    assert_same_frames(alive, gone, gone->len);
}

static void test_partial_copy(void)
{
    g_autoptr(OwnImage) image = own_image_new();
    g_autoptr(ThreadSnapshot) thread = capture_in_qsort();
    const char *cut;
    g_autoptr(GArray) whole = walk(image, thread, UNWIND_WITH_ALL, &cut);
    MemoryRange *stack = &g_array_index(thread->memory.ranges, MemoryRange, 0);
    stack->size = g_array_index(whole, NativeFrame, 3).cfa - stack->address;
    thread->facts.stack_cut = true;
    g_autoptr(GArray) part = walk(image, thread, UNWIND_WITH_ALL, &cut);
    g_assert_cmpstr(cut, ==, "the rest of the stack was not copied");
    g_assert_cmpuint(part->len, ==, 5);
    assert_same_frames(whole, part, part->len);
}

/* Neither library may fill in a register that nobody saw. */
static void test_unknown_registers_stay_unknown(void)
{
    g_autoptr(OwnImage) image = own_image_new();
    g_autoptr(ThreadSnapshot) thread = capture_in_qsort();
    const char *cut;
    g_autoptr(GArray) truth = walk(image, thread, UNWIND_WITH_ALL, &cut);
    thread->facts.registers.known = PC_AND_SP;
    for (int number = RBP; number < REGISTER_COUNT; number++)
        thread->facts.registers.value[number] ^= 0xbad;
    for (UnwindEngines engines = UNWIND_WITH_ALL; engines <= UNWIND_WITHOUT_LIBUNWIND; engines++) {
        g_autoptr(GArray) frames = walk(image, thread, engines, &cut);
        g_assert_null(cut);
        g_assert_cmpuint(frames->len, ==, truth->len);
        for (unsigned i = 0; i < frames->len * REGISTER_COUNT; i++) {
            unsigned frame = i / REGISTER_COUNT, number = i % REGISTER_COUNT;
            uint64_t value;
            if (registers_get(&g_array_index(frames, NativeFrame, frame).registers, number, &value))
                g_assert_cmphex(value, ==,
                                g_array_index(truth, NativeFrame, frame).registers.value[number]);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/unwind/libraries-agree", test_libraries_agree);
    g_test_add_func("/unwind/process-is-gone", test_process_is_gone);
    g_test_add_func("/unwind/partial-copy", test_partial_copy);
    g_test_add_func("/unwind/unknown-registers", test_unknown_registers_stay_unknown);
    return g_test_run();
}
