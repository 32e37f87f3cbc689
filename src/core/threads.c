/* Reads a core's threads as a pause would. Nothing moves, so only stacks are copied. */
#include "process.h"

#include "pausesample/runtime.h"

enum { MAX_STACK = 16 << 20, MAX_SCAN = 64 << 10 };

/* Later than any reading, so that none is late. */
#define TAKEN_NS (INT64_MAX / 2)

/* A FetchMany is told only a thread's id. */
static const CoreProcess *current;

static void fetch(G_GNUC_UNUSED pid_t tid, Fetch *const *items, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        items[i]->size =
            core_process_read(current, items[i]->address, items[i]->bytes, items[i]->size);
}

static size_t read_memory(void *process, uint64_t address, void *out, size_t size)
{
    return core_process_read(process, address, out, size);
}

static void copy_stack(const CoreProcess *process, ThreadSnapshot *thread, StackSpan span)
{
    const Mapping *mapping = maps_find(process->mappings, span.sp);
    uint64_t top = span.top ?: stack_top(process->mappings, span.sp, thread->facts.thread_pointer);
    if (!mapping || top < span.sp) {
        thread->facts.stack_cut = true;
        return;
    }
    uint64_t start = span.sp - MIN(span.sp - mapping->start, process->core->arch->red_zone);
    g_autofree uint8_t *bytes = g_malloc(MIN(top - start, MAX_STACK));
    size_t size = core_process_read(process, start, bytes, MIN(top - start, MAX_STACK));
    thread->facts.stack_cut |= size < top - start;
    if (size > 0)
        memory_add(&thread->memory, start, bytes, size);
}

static void copy_stacks(const CoreProcess *process, Runtimes *runtimes, ThreadSnapshot *thread)
{
    StackSpan spans[MAX_STACKS] = {{thread->facts.registers.sp, 0}};
    unsigned count = runtimes_find_stacks(runtimes, &thread->facts, spans);
    copy_stack(process, thread, spans[0]);
    const Memory *memory = &thread->memory;
    if (count == 0 && memory->ranges->len > 0) {
        spans[1].sp = process->core->arch->interrupted_sp(
            memory->bytes->data, MIN(memory->bytes->len, MAX_SCAN),
            g_array_index(memory->ranges, MemoryRange, 0).address);
        count = spans[1].sp ? 2 : 1;
    }
    for (unsigned i = 1; i < count; i++)
        copy_stack(process, thread, spans[i]);
}

static ThreadSnapshot *read_thread(const CoreProcess *process, Runtimes *runtimes,
                                   const CoreThread *saved)
{
    const Arch *arch = process->core->arch;
    FrameReader memory = {read_memory, read_memory, (void *)process};
    ThreadSnapshot *thread = thread_snapshot_new();
    ThreadFacts *facts = &thread->facts;
    ThreadStatus status;
    Cursor set =
        cursor_over(g_bytes_get_data(saved->status, NULL), g_bytes_get_size(saved->status));
    thread->image = image_ref(process->image);
    facts->tid = facts->inner_tid = saved->tid;
    g_strlcpy(facts->name, process->image->name, sizeof facts->name); /* a core has no other */
    if (!arch->read_status(set, &memory, &status)) {
        facts->method = CAPTURED_NOTHING;
        return thread;
    }
    facts->method = CAPTURED_STOPPED;
    facts->state = status_is_interrupted(&status) ? SEEN_ASLEEP : SEEN_RUNNING;
    facts->registers = status.registers;
    facts->vectors = saved->vectors;
    facts->thread_pointer = status.thread_pointer ?: saved->thread_pointer;
    facts->syscall = status.call;
    facts->holder = lock_owner(arch, facts, &memory);
    facts->sealed = lock_is_sealed(facts, process->mappings);
    copy_stacks(process, runtimes, thread);
    runtimes_copy(runtimes, facts, NULL);
    thread->runtimes = runtimes_describe(runtimes, true);
    runtimes_walk(runtimes, thread, TAKEN_NS);
    return thread;
}

static int compare_tids(gconstpointer left, gconstpointer right)
{
    pid_t a = (*(ThreadSnapshot *const *)left)->facts.tid;
    pid_t b = (*(ThreadSnapshot *const *)right)->facts.tid;
    return (a > b) - (a < b);
}

static void find_holders(Runtimes *runtimes, const GPtrArray *threads)
{
    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < threads->len; i++)
        g_hash_table_add(tids, GINT_TO_POINTER(((ThreadSnapshot *)threads->pdata[i])->facts.tid));
    for (unsigned i = 0; i < threads->len; i++) {
        ThreadFacts *facts = &((ThreadSnapshot *)threads->pdata[i])->facts;
        if (!facts->holder || !g_hash_table_contains(tids, GINT_TO_POINTER(facts->holder)))
            facts->holder = runtimes_holder(runtimes, facts->tid);
    }
}

static void add_tasks(const CoreProcess *process, Runtimes *runtimes, GPtrArray *threads)
{
    unsigned count = threads->len;
    runtimes_task_host(runtimes, (ThreadSnapshot **)threads->pdata, count);
    for (unsigned i = 0; i < count; i++)
        runtimes_follow(runtimes, &((ThreadSnapshot *)threads->pdata[i])->facts, threads);
    for (unsigned i = count; i < threads->len; i++)
        ((ThreadSnapshot *)threads->pdata[i])->image = image_ref(process->image);
}

Snapshot *core_process_snapshot(const CoreProcess *process)
{
    g_autoptr(GHashTable) examined = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const GArray *saved = process->core->threads;
    Snapshot *snapshot = snapshot_new(0);
    current = process;
    /* With no thread to read through, nothing is looked for under /proc. */
    Runtimes *runtimes = runtimes_prepare(
        NULL, examined,
        &(ProcessView){process->image, process->mappings, .tid = 0, .fetch = fetch});
    for (unsigned i = 0; i < saved->len; i++)
        g_ptr_array_add(snapshot->threads,
                        read_thread(process, runtimes, &g_array_index(saved, CoreThread, i)));
    g_ptr_array_sort(snapshot->threads, compare_tids);
    find_holders(runtimes, snapshot->threads);
    add_tasks(process, runtimes, snapshot->threads);
    runtimes_unref(runtimes);
    current = NULL;
    return snapshot;
}
