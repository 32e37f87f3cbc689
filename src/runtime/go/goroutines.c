/* Lists the goroutines that are blocked, after the last thread was released, and groups those that
 * stand in the same place. */
#include "state.h"

#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    WAITING = 4,
    MAIN_ID = 1,
    BATCH = 256,
    MAX_GOROUTINES = 1 << 21,
    MANY_GOROUTINES = 10000,
    CENSUSES_APART = 5, /* times as long as one takes */
    MAX_GROUPS = 1000,
    MAX_STACK_SIZE = 64 << 10,
};

typedef struct {
    ThreadSnapshot *first; /* NULL once it is handed on */
    uint64_t address;      /* of that goroutine */
    unsigned count;
    TaskWait wait;
    bool has_main, of_runtime;
} GoroutineGroup;

typedef struct {
    GoProcess *go;
    GHashTable *by_calls; /* GBytes of return addresses -> GoroutineGroup */
    GPtrArray *groups;
    GArray *calls;
    uint8_t *room; /* for a batch's records, or its stacks */
} GoroutineCensus;

static void group_free(gpointer data)
{
    g_clear_pointer(&((GoroutineGroup *)data)->first, thread_snapshot_free);
    g_free(data);
}

static void list_calls(GoProcess *go, const Goroutine *goroutine, const Fetch *stack, GArray *calls)
{
    g_array_set_size(calls, 0);
    for (uint64_t offset = 0, pc = goroutine->pc; pc;) {
        const GoSite *site = go_site(go, pc - 1);
        uint64_t size = site->frame_size + go->arch->pushed_by_call;
        g_array_append_val(calls, pc);
        if (site->frame_size < 0 || site->flags & GO_OUTERMOST || (!size && calls->len > 1))
            return;
        pc = size ? fetched_word(stack, go_return_slot(go, offset, site->frame_size))
                  : goroutine->link;
        offset += size;
    }
}

/* A channel stands for an answer if the user's code has called a library that waits on it. */
static void judge(GoProcess *go, const GArray *calls, GoroutineGroup *group)
{
    bool has_users = false, in_library = false;
    group->of_runtime = true;
    for (unsigned i = 0; i < calls->len; i++) {
        const GoSite *site = go_site(go, g_array_index(calls, uint64_t, i) - 1);
        CodeRole role = go_role(site->name, site->own_file), inlined = go_role(NULL, site->file);
        const GoWait *wait = go_wait_in(site->name);
        if (wait && !group->wait)
            group->wait = wait->wait;
        in_library |= (role == CODE_LIBRARY || inlined == CODE_LIBRARY) && !has_users;
        has_users |= role == CODE_USERS;
        group->of_runtime &= role == CODE_PLUMBING;
    }
    if (!group->wait || (!has_users && group->wait != TASK_LOCKED) ||
        (group->wait == TASK_FUTURE && !in_library))
        group->wait = TASK_IDLE;
}

static bool has_not_moved(GoProcess *go, uint64_t address, const Goroutine *before,
                          const Fetch *stack)
{
    uint8_t bytes[MAX_RECORD_SIZE];
    g_autofree uint8_t *again = g_malloc(stack->size);
    Fetch record = {address, bytes, go->layout.goroutine_size};
    Fetch now = {stack->address, again, stack->size};
    go->fetch(go->reader, (Fetch *[]){&now, &record}, 2);
    Goroutine after = go_goroutine(&go->layout, &record);
    return after.status == WAITING && after.id == before->id && after.sp == before->sp &&
           after.pc == before->pc && now.size == stack->size &&
           memcmp(again, stack->bytes, now.size) == 0;
}

static GoroutineGroup *start_group(GoroutineCensus *census, uint64_t address,
                                   const Goroutine *goroutine, const Fetch *stack)
{
    if (census->groups->len == MAX_GROUPS || !has_not_moved(census->go, address, goroutine, stack))
        return NULL;
    GoroutineGroup *group = g_new(GoroutineGroup, 1);
    *group = (GoroutineGroup){thread_snapshot_new(), address, .count = 0};
    registers_set(&group->first->facts.registers, REGISTER_PC, goroutine->pc);
    registers_set(&group->first->facts.registers, REGISTER_SP, goroutine->sp);
    if (arch_has_link(census->go->arch) && goroutine->link)
        registers_set(&group->first->facts.registers, census->go->arch->link_register,
                      goroutine->link);
    memory_add(&group->first->memory, stack->address, stack->bytes, stack->size);
    judge(census->go, census->calls, group);
    g_ptr_array_add(census->groups, group);
    g_hash_table_insert(census->by_calls,
                        g_bytes_new(census->calls->data, census->calls->len * (size_t)WORD), group);
    return group;
}

static void count_goroutine(GoroutineCensus *census, uint64_t address, const Goroutine *goroutine,
                            const Fetch *stack)
{
    list_calls(census->go, goroutine, stack, census->calls);
    g_autoptr(GBytes) key =
        g_bytes_new_static(census->calls->data, census->calls->len * (size_t)WORD);
    GoroutineGroup *group = g_hash_table_lookup(census->by_calls, key)
                                ?: start_group(census, address, goroutine, stack);
    if (!group)
        return;
    group->count++;
    group->has_main |= goroutine->id == MAIN_ID;
}

static void count_batch(GoroutineCensus *census, const uint64_t *addresses, unsigned count)
{
    GoProcess *go = census->go;
    Fetch fetches[BATCH], *items[BATCH];
    Goroutine goroutines[BATCH];
    for (unsigned i = 0; i < count; i++) {
        fetches[i] = (Fetch){addresses[i], census->room + (size_t)i * go->layout.goroutine_size,
                             go->layout.goroutine_size};
        items[i] = &fetches[i];
    }
    go->fetch(go->reader, items, count);
    for (unsigned i = 0; i < count; i++)
        goroutines[i] = go_goroutine(&go->layout, &fetches[i]);
    unsigned blocked = 0;
    uint8_t *next = census->room;
    for (unsigned i = 0; i < count; i++) {
        const Goroutine *at = &goroutines[i];
        if (at->status != WAITING || !stack_holds(at->stack, at->sp) || !at->pc)
            continue;
        fetches[i] = (Fetch){at->sp, next, MIN(at->stack.high - at->sp, MAX_STACK_SIZE)};
        next += fetches[i].size;
        items[blocked++] = &fetches[i];
    }
    go->fetch(go->reader, items, blocked);
    for (unsigned i = 0; i < blocked; i++)
        if (items[i]->size > 0)
            count_goroutine(census, addresses[items[i] - fetches], &goroutines[items[i] - fetches],
                            items[i]);
}

/* The poller's record of a descriptor has its number second, and soon after it who waits. */
static int socket_of(GoProcess *go, const GoroutineGroup *group)
{
    enum { WORDS_SEARCHED = 32, RECORD_WORDS = 6 };
    Fetch stack = first_stack(group->first);
    for (unsigned i = 0; i < WORDS_SEARCHED; i++) {
        uint64_t record[RECORD_WORDS], address = fetched_word(&stack, i * (size_t)WORD);
        if (address - stack.address < stack.size ||
            !peek_now(go->peeker, address, record, sizeof record))
            continue;
        for (unsigned at = 3; at < RECORD_WORDS; at++)
            if (record[at] == group->address && record[1] <= INT_MAX && record[1] > 0 && !record[0])
                return (int)record[1];
    }
    return -1;
}

/* While the main goroutine itself sleeps or awaits an answer, others' sleeps hold nothing up. */
static void report(const GoroutineCensus *census, TaskSink *sink)
{
    GoroutineGroup **groups = (GoroutineGroup **)census->groups->pdata;
    bool main_awaits_others = true;
    for (unsigned i = 0; i < census->groups->len; i++)
        main_awaits_others &= !groups[i]->has_main || groups[i]->wait != TASK_SLEEPS;
    for (unsigned i = 0; i < census->groups->len; i++) {
        GoroutineGroup *group = groups[i];
        if (group->of_runtime)
            continue;
        int socket = group->wait == TASK_SOCKET ? socket_of(census->go, group) : -1;
        if (group->wait == TASK_SOCKET && socket < 0)
            group->wait = TASK_FUTURE;
        if (group->wait == TASK_SLEEPS && !group->has_main && !main_awaits_others)
            group->wait = TASK_TICKS;
        sink->add(sink, group->count, group->wait, socket, g_steal_pointer(&group->first));
    }
}

void go_follow(void *state, ThreadFacts *facts, TaskSink *sink)
{
    GoProcess *go = state;
    struct {
        uint64_t start, length;
    } all;
    if (facts->tid != go->host)
        return;
    facts->event_loop =
        go->at_work || facts->state != SEEN_ASLEEP ? EVENT_LOOP_NONE : EVENT_LOOP_WAITS;
    peeker_begin(go->peeker, go->reader);
    /* While goroutines run, a long census would hold up the pauses that show them. */
    int64_t began_ns = clock_ns();
    if (!sink || (go->at_work && began_ns < go->next_census_ns) ||
        !peek_now(go->peeker, go->goroutines, &all, sizeof all))
        return;
    size_t count = MIN(all.length, MAX_GOROUTINES);
    g_autofree uint64_t *addresses = g_new(uint64_t, count);
    g_autofree uint8_t *room = g_malloc((size_t)BATCH * MAX_STACK_SIZE);
    g_autoptr(GHashTable) by_calls =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, WORD);
    GoroutineCensus census = {go, by_calls, groups, calls, room};
    if (!peek_now(go->peeker, all.start, addresses, count * WORD))
        return;
    for (size_t done = 0; done < count; done += BATCH)
        count_batch(&census, addresses + done, MIN(count - done, BATCH));
    report(&census, sink);
    int64_t took_ns = clock_ns() - began_ns;
    go->next_census_ns = count > MANY_GOROUTINES ? began_ns + CENSUSES_APART * took_ns : 0;
}
