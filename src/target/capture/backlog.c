#include "backlog.h"

#include "target/proc/procfs.h"

#include <unistd.h>

#define DEADLINE_NS (2 * NS_PER_S)

enum { MAX_REQUESTS = 512 };

typedef struct {
    PerfRequest request;
    int64_t asked_ns;
    GArray *mappings;
    Runtimes *runtimes;
    GPtrArray *samples; /* of one thread on successive pauses */
} Awaited;

struct Backlog {
    GHashTable *awaited; /* by tid */
};

static void awaited_free(gpointer data)
{
    Awaited *awaited = data;
    perf_request_close(&awaited->request);
    g_array_unref(awaited->mappings);
    runtimes_unref(awaited->runtimes);
    g_ptr_array_unref(awaited->samples);
    g_free(awaited);
}

Backlog *backlog_new(void)
{
    Backlog *backlog = g_new(Backlog, 1);
    backlog->awaited = g_hash_table_new_full(NULL, NULL, NULL, awaited_free);
    return backlog;
}

void backlog_free(Backlog *backlog)
{
    g_hash_table_unref(backlog->awaited);
    g_free(backlog);
}

static gpointer key_of(const ThreadSnapshot *thread)
{
    return GINT_TO_POINTER(thread->facts.tid);
}

const PerfRequest *backlog_add(Backlog *backlog, const Perf *perf, ThreadSnapshot *thread,
                               const CopyPlan *plan)
{
    PerfRequest request;
    if (g_hash_table_size(backlog->awaited) >= (unsigned)MIN(MAX_REQUESTS, getdtablesize() / 2) ||
        perf_request(&request, perf, thread->facts.tid) != PERF_AWAITED)
        return NULL;
    Awaited *awaited = g_new(Awaited, 1);
    *awaited = (Awaited){request, clock_ns(), g_array_ref((GArray *)plan->mappings),
                         runtimes_ref(plan->runtimes), g_ptr_array_new()};
    g_ptr_array_add(awaited->samples, thread);
    g_hash_table_insert(backlog->awaited, key_of(thread), awaited);
    thread->facts.method = CAPTURED_LATER;
    return &awaited->request;
}

/* The later samples are as the first, which is now known. */
static void settle(const Awaited *awaited, CaptureMethod method, Miss miss)
{
    const ThreadSnapshot *first = awaited->samples->pdata[0];
    for (unsigned i = 0; i < awaited->samples->len; i++) {
        ThreadFacts *facts = &((ThreadSnapshot *)awaited->samples->pdata[i])->facts;
        facts->method = i > 0 && method != CAPTURED_NOTHING ? CAPTURED_AS_BEFORE : method;
        facts->miss = miss;
        facts->state = first->facts.state;
    }
}

static bool try_to_settle(const Awaited *awaited, bool last)
{
    ThreadSnapshot *first = awaited->samples->pdata[0];
    bool hopeless = last && !task_is_runnable(first->facts.tid);
    PerfResult result = perf_request_read(&awaited->request, first);
    if (result == PERF_AWAITED && !hopeless && clock_ns() - awaited->asked_ns < DEADLINE_NS)
        return false;
    if (result == PERF_TAKEN) {
        first->facts.method = CAPTURED_BY_PERF;
        stack_note_end(first, awaited->mappings);
        runtimes_walk(awaited->runtimes, first, awaited->asked_ns);
    }
    static const Miss misses[] = {[PERF_TAKEN] = MISS_NONE,
                                  [PERF_AWAITED] = MISS_NO_CPU,
                                  [PERF_NOT_RUNNING] = MISS_BETWEEN_PROGRAMS,
                                  [PERF_IN_KERNEL] = MISS_IN_KERNEL,
                                  [PERF_REFUSED] = MISS_PERF_REFUSED};
    settle(awaited, result == PERF_TAKEN ? CAPTURED_BY_PERF : CAPTURED_NOTHING,
           result == PERF_AWAITED && hopeless ? MISS_RESTLESS : misses[result]);
    return true;
}

/* NULL unless the thread has still not run. */
static Awaited *still_awaited(Backlog *backlog, const ThreadSnapshot *thread)
{
    Awaited *awaited = g_hash_table_lookup(backlog->awaited, key_of(thread));
    if (!awaited || !try_to_settle(awaited, false))
        return awaited;
    g_hash_table_remove(backlog->awaited, key_of(thread));
    return NULL;
}

bool backlog_join(Backlog *backlog, ThreadSnapshot *thread)
{
    Awaited *awaited = still_awaited(backlog, thread);
    if (awaited) {
        g_ptr_array_add(awaited->samples, thread);
        thread->facts.method = CAPTURED_LATER;
    }
    return awaited != NULL;
}

void backlog_answer(Backlog *backlog, const ThreadSnapshot *thread)
{
    Awaited *awaited = still_awaited(backlog, thread);
    if (!awaited)
        return;
    ThreadSnapshot *first = awaited->samples->pdata[0];
    first->facts.state = thread->facts.state;
    first->facts.registers = thread->facts.registers;
    first->facts.syscall = thread->facts.syscall;
    first->facts.stack_cut = thread->facts.stack_cut;
    first->trail = thread->trail ? g_bytes_ref(thread->trail) : NULL;
    g_array_append_vals(first->memory.ranges, thread->memory.ranges->data,
                        thread->memory.ranges->len);
    g_byte_array_append(first->memory.bytes, thread->memory.bytes->data, thread->memory.bytes->len);
    settle(awaited, thread->facts.method, thread->facts.miss);
    g_hash_table_remove(backlog->awaited, key_of(thread));
}

static gboolean is_settled(G_GNUC_UNUSED gpointer tid, gpointer awaited, gpointer last)
{
    return try_to_settle(awaited, *(const bool *)last);
}

void backlog_collect(Backlog *backlog, bool last)
{
    g_hash_table_foreach_remove(backlog->awaited, is_settled, &last);
}
