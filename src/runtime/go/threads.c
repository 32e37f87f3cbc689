/* The threads of a Go process, and which stacks each one's calls are on. */
#include "state.h"

#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    MAX_THREADS = 100000,
    SWITCH_WORDS = 12,
    UNKNOWN_STACK_SIZE = 256 << 10
};

void *go_detect(const Mapping *first)
{
    g_autoptr(Elf) elf = open_elf(first->fd);
    return go_file_read(first->fd, elf);
}

void go_free(void *state)
{
    GoProcess *go = state;
    g_hash_table_unref(go->sites);
    g_hash_table_unref(go->threads);
    g_array_unref(go->thread_lists);
    peeker_free(go->peeker);
    g_free(go->path);
    g_free(go);
}

static GoStack stack_of(GoProcess *go, uint64_t goroutine)
{
    GoStack stack;
    return peek_now(go->peeker, goroutine, &stack, sizeof stack) ? stack : (GoStack){0};
}

/* Returns the next in the list. */
static uint64_t add_thread(GoProcess *go, uint64_t address, GHashTable *earlier)
{
    uint8_t bytes[MAX_RECORD_SIZE];
    Fetch record = {address, bytes, go->layout.thread_size};
    if (!peek_now(go->peeker, address, bytes, record.size))
        return 0;
    gpointer tid = GINT_TO_POINTER(fetched_int(&record, go->layout.tid));
    const GoThread *known = g_hash_table_lookup(earlier, tid);
    GoThread thread = {address, fetched_word(&record, 0), .current = 0};
    if (known && known->address == address && known->system == thread.system) {
        thread = *known;
    } else {
        thread.own_stack = stack_of(go, thread.system);
        thread.signal_stack = stack_of(go, fetched_word(&record, go->layout.for_signals));
    }
    /* One that a thread of C's has given back keeps that thread's id. */
    if (tid &&
        (!g_hash_table_contains(go->threads, tid) || fetched_word(&record, go->layout.current)))
        g_hash_table_insert(go->threads, tid, g_memdup2(&thread, sizeof thread));
    return fetched_word(&record, go->layout.next);
}

static GHashTable *new_table(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void list_threads(GoProcess *go)
{
    g_autoptr(GHashTable) earlier = g_steal_pointer(&go->threads);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    go->threads = new_table();
    for (unsigned i = 0; i < go->thread_lists->len; i++)
        for (uint64_t at = peek_word_now(go->peeker, g_array_index(go->thread_lists, uint64_t, i));
             at && g_hash_table_size(seen) < MAX_THREADS &&
             g_hash_table_add(seen, GSIZE_TO_POINTER(at));)
            at = add_thread(go, at, earlier);
}

void *go_prepare(void *old, const GArray *files, const ProcessView *process)
{
    const RuntimeFile *found = &g_array_index(files, RuntimeFile, 0);
    const GoFile *file = found->detected;
    uint64_t bias = found->first->start - file->base;
    GoProcess *go = old;
    if (go && (go->file != file || go->bias != bias))
        g_clear_pointer(&go, go_free);
    if (!go) {
        go = g_new(GoProcess, 1);
        *go = (GoProcess){file,
                          g_strdup(found->first->path),
                          bias,
                          process->image->arch,
                          process->fetch,
                          process->image->pid,
                          .peeker = peeker_new(process->fetch),
                          .thread_lists = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                          .threads = new_table(),
                          .sites = new_table()};
    }
    go->reader = process->tid;
    go->return_mask = return_address_mask(go->arch, process->mappings);
    peeker_begin(go->peeker, process->tid);
    if (!go->goroutines && !*file->problem)
        go_find_roots(go);
    list_threads(go);
    return go;
}

/* The system's stacks are not so well aligned, and their bounds are only estimates. */
static bool is_in_heap(GoStack stack)
{
    return stack.high && (stack.low | stack.high) % (2 * SMALLEST_PAGE) == 0;
}

static uint64_t top_above(const GoThread *thread, const Goroutine *current, uint64_t sp)
{
    if (stack_holds(current->stack, sp))
        return current->stack.high;
    if (stack_holds(thread->signal_stack, sp))
        return thread->signal_stack.high;
    if (stack_holds(thread->own_stack, sp))
        return is_in_heap(thread->own_stack) ? thread->own_stack.high : 0;
    return sp + UNKNOWN_STACK_SIZE;
}

/* Mostly the thread still runs the same goroutine, and one system call is enough. */
static void look_at(GoProcess *go, GoThread *thread, pid_t tid)
{
    const GoLayout *layout = &go->layout;
    uint8_t bytes[3][MAX_RECORD_SIZE];
    Fetch record = {thread->address, bytes[0], layout->thread_size};
    Fetch current = {thread->current, bytes[1], layout->goroutine_size};
    Fetch system = {thread->system + layout->sp, bytes[2], WORD};
    go->fetch(tid, (Fetch *[]){&record, &current}, thread->current ? 2 : 1);
    thread->current = fetched_word(&record, layout->current);
    bool is_locked = fetched_word(&record, layout->locked); /* as it is during a call from C */
    if (thread->current && (thread->current != current.address || is_locked)) {
        current = (Fetch){thread->current, bytes[1], layout->goroutine_size};
        go->fetch(tid, (Fetch *[]){&current, &system}, is_locked ? 2 : 1);
    }
    go->sight = (GoSight){tid, .vdso_sp = fetched_word(&record, layout->vdso_sp),
                          .vdso_pc = fetched_word(&record, layout->vdso_pc)};
    if (thread->current) {
        go->sight.current = go_goroutine(layout, &current);
        go->sight.callback_sp = is_locked ? fetched_word(&system, 0) : 0;
    }
}

unsigned go_find_stacks(void *state, const ThreadFacts *facts, StackSpan *spans)
{
    GoProcess *go = state;
    GoThread *thread = g_hash_table_lookup(go->threads, GINT_TO_POINTER(facts->inner_tid));
    go->sight = (GoSight){0};
    if (!thread)
        return 0;
    look_at(go, thread, facts->tid);
    const Goroutine *current = &go->sight.current;
    uint64_t sp = facts->registers.sp;
    uint64_t left_at = stack_holds(current->stack, go->sight.vdso_sp) ? go->sight.vdso_sp
                                                                      : current->call_sp ?: current->sp;
    unsigned count = 0;
    spans[count++] = (StackSpan){sp, top_above(thread, current, sp)};
    if (!stack_holds(current->stack, sp) && stack_holds(current->stack, left_at))
        spans[count++] = (StackSpan){
            stack_holds(current->stack, current->sp) ? MIN(left_at, current->sp) : left_at,
            current->stack.high};
    else if (go->sight.callback_sp)
        spans[count++] =
            (StackSpan){go->sight.callback_sp, top_above(thread, current, go->sight.callback_sp)};
    return count;
}

/* Return addresses into the program tell one call from another; other words come and go. */
static bool shows_same_calls(GoProcess *go, const Memory *sample, uint64_t start, uint64_t end)
{
    uint64_t then[SWITCH_WORDS], now[SWITCH_WORDS], text = go->file->table.text + go->bias;
    size_t size = MIN(end - start, sizeof then);
    if (start >= end || memory_read(sample, start, then, size) < size ||
        !peek_now(go->peeker, start, now, size))
        return false;
    for (size_t i = 0; i < size / WORD; i++)
        if (then[i] - text < go->file->variables - go->file->table.text && then[i] != now[i])
            return false;
    return true;
}

static bool is_at_switch(GoProcess *go, const ThreadSnapshot *thread, const GoThread *known,
                         uint64_t switch_sp)
{
    uint64_t reach = SWITCH_WORDS * (uint64_t)WORD;
    if (switch_sp)
        return shows_same_calls(go, &thread->memory, switch_sp, switch_sp + reach);
    uint64_t base = peek_word_now(go->peeker, known->system + go->layout.sp);
    return shows_same_calls(go, &thread->memory, MAX(thread->facts.registers.sp, base - reach),
                            base);
}

bool go_catch_up(GoProcess *go, ThreadSnapshot *thread, uint64_t switch_sp)
{
    enum { TRIES = 16, MAX_SIZE = 64 << 10 };
    const GoThread *known =
        g_hash_table_lookup(go->threads, GINT_TO_POINTER(thread->facts.inner_tid));
    for (int i = 0; known && i < TRIES; i++) {
        StackSpan spans[MAX_STACKS];
        if (go_find_stacks(go, &thread->facts, spans) < 2 ||
            stack_holds(go->sight.current.stack, thread->facts.registers.sp) != (switch_sp != 0))
            continue;
        GoSight before = go->sight;
        Fetch stack = {spans[1].sp, .size = MIN(spans[1].top - spans[1].sp, MAX_SIZE)};
        g_autofree uint8_t *bytes = stack.bytes = g_malloc(stack.size);
        go->fetch(go->reader, &(Fetch *){&stack}, 1);
        if (!is_at_switch(go, thread, known, switch_sp))
            continue;
        go_find_stacks(go, &thread->facts, spans);
        const GoSight *after = &go->sight;
        if (after->current.id != before.current.id || after->vdso_sp != before.vdso_sp ||
            after->callback_sp != before.callback_sp ||
            (!switch_sp && spans[1].sp != stack.address))
            continue;
        memory_add(&thread->memory, stack.address, bytes, stack.size);
        go->sight = before;
        return true;
    }
    return false;
}

/* While nothing runs, one thread waits for the network on behalf of all goroutines. */
const ThreadSnapshot *go_task_host(void *state, ThreadSnapshot *const *threads, unsigned count)
{
    GoProcess *go = state;
    const ThreadSnapshot *host = NULL;
    bool polls = false;
    go->at_work = false;
    for (unsigned i = 0; go->goroutines && i < count; i++) {
        const ThreadFacts *facts = &threads[i]->facts;
        const GoThread *thread =
            g_hash_table_lookup(go->threads, GINT_TO_POINTER(facts->inner_tid));
        bool unread = facts->method == CAPTURED_BY_PERF || facts->method == CAPTURED_LATER;
        go->at_work |= thread && facts->state == SEEN_RUNNING && (thread->current || unread);
        if (!host || (!polls && g_str_has_prefix(facts->syscall.name, "epoll_")))
            host = threads[i];
        polls = g_str_has_prefix(host->facts.syscall.name, "epoll_");
    }
    go->host = host ? host->facts.tid : 0;
    return host;
}
