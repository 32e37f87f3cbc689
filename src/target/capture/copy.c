/* Debug info is far too slow to consult in a pause, so we cannot know which words are pointer
 * arguments. We copy a block behind every word, nearest the top first, that points into memory
 * which can change. Whatever that misses is read after the pause and marked late. */
#include "copy.h"

#include "pausesample/target.h"
#include "target/proc/procfs.h"

#include <string.h>
#include <sys/uio.h>

enum {
    KIB = 1024,
    MAX_STACK = 16 * KIB * KIB,
    MAX_UNBOUNDED_STACK = 256 * KIB, /* for a stack in the heap, whose end nothing marks */
    MAX_SCAN = 64 * KIB,
    LEAST_STACK = 128 * KIB,
    THREAD_RECORD = 4 * KIB,
    BLOCK = 128,
    MAX_POINTERS = 64,
    MAX_FOLLOWED = 16, /* pointers at the head of a block: the text of a string object */
    MERGE_GAP = 2048,  /* copying this much costs less than a range of its own */
    MAX_RANGES = MAX_STACKS + MAX_POINTERS + MAX_FOLLOWED,
    CAPACITY = MAX_STACK + MAX_RANGES * (BLOCK + MERGE_GAP),
    MAX_AT_ONCE = 256,
    SEEN_SLOTS = 64,
    MAX_EARLY_RANGES = 12,
    MAX_EARLY_BYTES = 64 * KIB,
    WARM_BYTES = 512 * KIB,
};

struct Copier {
    uint8_t *bytes;
    size_t used;
    MemoryRange ranges[MAX_RANGES];
    unsigned count;
    char *fd_path;
    Fetch early[MAX_EARLY_RANGES]; /* read in this stop, before the registers were known */
    unsigned early_count;
    uint8_t early_bytes[MAX_EARLY_BYTES];
};

typedef struct {
    uint64_t start, end;
} CopySpan;

typedef struct {
    CopySpan spans[MAX_POINTERS]; /* by address */
    unsigned count, limit;
    const GArray *mappings;
    const Mapping *recent;
} PointeeSpans;

Copier *copier_new(void)
{
    Copier *copier = g_new0(Copier, 1);
    copier->bytes = g_malloc(CAPACITY);
    memset(copier->bytes, 1, WARM_BYTES); /* take the page faults now */
    return copier;
}

void copier_free(Copier *copier)
{
    g_free(copier->fd_path);
    g_free(copier->bytes);
    g_free(copier);
}

size_t target_read_live(pid_t pid, uint64_t address, void *out, size_t size)
{
    struct iovec local = {out, size}, remote = {(void *)(uintptr_t)address, size};
    ssize_t got = process_vm_readv(pid, &local, 1, &remote, 1, 0);
    return MAX(got, 0);
}

/* One system call, unless an item turns out to be unreadable. Returns how many it has dealt with.
 */
static unsigned copy_some(pid_t tid, Fetch *const *items, unsigned count)
{
    struct iovec local[MAX_AT_ONCE], remote[MAX_AT_ONCE];
    count = CLAMP(count, 1, MAX_AT_ONCE); /* never 0, but gcc cannot tell */
    for (unsigned i = 0; i < count; i++) {
        local[i] = (struct iovec){items[i]->bytes, items[i]->size};
        remote[i] = (struct iovec){(void *)(uintptr_t)items[i]->address, items[i]->size};
    }
    ssize_t got = process_vm_readv(tid, local, count, remote, count, 0);
    size_t left = MAX(got, 0);
    for (unsigned i = 0; i < count; left -= items[i++]->size) {
        if (left < items[i]->size) {
            items[i]->size = left;
            return i + 1;
        }
    }
    return count;
}

void copy_many(pid_t tid, Fetch *const *items, unsigned count)
{
    for (unsigned done = 0; done < count;)
        done += copy_some(tid, items + done, count - done);
}

void copier_start_early(Copier *copier, pid_t tid)
{
    Fetch *items[MAX_EARLY_RANGES];
    size_t used = 0;
    /* Many pointers are unlikely all to be the same again; the stack still is. */
    unsigned count = copier->count <= MAX_EARLY_RANGES ? copier->count : 1;
    for (copier->early_count = 0; copier->early_count < count; copier->early_count++) {
        const MemoryRange *range = &copier->ranges[copier->early_count];
        if (range->size > MAX_EARLY_BYTES - used)
            break;
        items[copier->early_count] = &copier->early[copier->early_count];
        *items[copier->early_count] =
            (Fetch){range->address, copier->early_bytes + used, range->size};
        used += range->size;
    }
    copy_many(tid, items, copier->early_count);
}

void copier_forget_early(Copier *copier)
{
    copier->early_count = 0;
}

static bool fill_from_early(const Copier *copier, const Fetch *fetch)
{
    for (const Fetch *early = copier->early; early < copier->early + copier->early_count; early++) {
        uint64_t skip = fetch->address - early->address;
        if (skip < early->size && fetch->size <= early->size - skip) {
            memcpy(fetch->bytes, early->bytes + skip, fetch->size);
            return true;
        }
    }
    return false;
}

static void read_spans(Copier *copier, pid_t tid, const CopySpan *spans, unsigned count)
{
    Fetch fetches[MAX_RANGES], *items[MAX_RANGES];
    unsigned missing = 0;
    for (size_t i = 0, at = copier->used; i < count; at += fetches[i++].size) {
        fetches[i] = (Fetch){spans[i].start, copier->bytes + at, spans[i].end - spans[i].start};
        if (!fill_from_early(copier, &fetches[i]))
            items[missing++] = &fetches[i];
    }
    if (missing > 0)
        copy_many(tid, items, missing);
    for (const Fetch *fetch = fetches; fetch < fetches + count; fetch++) {
        if (fetch->size == 0)
            continue;
        if (fetch->bytes != copier->bytes + copier->used) /* after one that came short */
            memmove(copier->bytes + copier->used, fetch->bytes, fetch->size);
        copier->ranges[copier->count++] = (MemoryRange){fetch->address, fetch->size, copier->used};
        copier->used += fetch->size;
    }
}

void stack_note_end(ThreadSnapshot *thread, const GArray *mappings)
{
    uint64_t sp = thread->facts.registers.sp;
    thread->facts.stack_cut = sp + thread->memory.bytes->len < stack_top(mappings, sp, 0);
}

static bool is_whole_stack(const GArray *mappings, const Mapping *mapping)
{
    const Mapping *below = maps_find(mappings, mapping->start - 1);
    return strcmp(mapping->path, "[stack]") == 0 || !*mapping->path || (below && !below->readable);
}

static void copy_stack(Copier *copier, const CopyPlan *plan, ThreadFacts *facts, StackSpan stack)
{
    uint64_t sp = stack.sp;
    const Mapping *mapping = maps_find(plan->mappings, sp);
    /* The main stack may have grown since the mappings were read. */
    if (!mapping && plan->stack_start - sp < MAX_STACK)
        mapping = maps_find(plan->mappings, plan->stack_start);
    CopySpan span = {sp - MIN(sp, plan->arch->red_zone), 0};
    uint64_t top = UINT64_MAX;
    size_t limit = MAX_UNBOUNDED_STACK;
    if (stack.top) {
        top = stack.top;
        limit = MAX_STACK;
    } else if (mapping) {
        top = stack_top(plan->mappings, MAX(sp, mapping->start), facts->thread_pointer);
        limit = is_whole_stack(plan->mappings, mapping) ? MAX_STACK : limit;
    }
    limit = MIN(limit, MAX_STACK - copier->used);
    span.end = span.start + MIN(top - span.start, limit);
    facts->stack_cut |= mapping && span.end < top;

    unsigned before = copier->count;
    read_spans(copier, facts->tid, &span, 1);
    if (copier->count == before && sp < span.end) { /* the red zone's page is not there yet */
        span.start = sp;
        read_spans(copier, facts->tid, &span, 1);
    }
}

static bool is_copied(const Copier *copier, uint64_t address)
{
    for (unsigned i = 0; i < copier->count; i++)
        if (address - copier->ranges[i].address < copier->ranges[i].size)
            return true;
    return false;
}

/* Starting and joining threads leaves many old pointers to the C library's record of each, which
 * lies at the top of its stack and is no argument worth showing. */
static bool is_in_thread_record(const GArray *mappings, const Mapping *mapping, uint64_t word)
{
    const Mapping *below = mapping - 1;
    return mapping->end - word <= THREAD_RECORD && mapping->end - mapping->start >= LEAST_STACK &&
           !*mapping->path && mapping != (const Mapping *)mappings->data &&
           below->end == mapping->start && !below->readable && !*below->path &&
           below->end - below->start < LEAST_STACK;
}

static void consider(PointeeSpans *wanted, const Copier *copier, uint64_t word)
{
    if (word < SMALLEST_PAGE || word >> 56 || wanted->count == wanted->limit ||
        is_copied(copier, word))
        return;
    const Mapping *mapping = wanted->recent;
    if (!mapping || word < mapping->start || word >= mapping->end)
        mapping = maps_find(wanted->mappings, word);
    if (!mapping)
        return;
    wanted->recent = mapping;
    /* Reading a shared file could mean waiting for a disk. */
    if (!mapping->writable || !mapping->readable || mapping->shared ||
        is_in_thread_record(wanted->mappings, mapping, word))
        return;

    unsigned at = wanted->count;
    while (at > 0 && wanted->spans[at - 1].start > word)
        at--;
    if (at > 0 && wanted->spans[at - 1].start == word)
        return;
    memmove(&wanted->spans[at + 1], &wanted->spans[at], (wanted->count - at) * sizeof(CopySpan));
    wanted->spans[at] = (CopySpan){word, MIN(word + BLOCK, mapping->end)};
    wanted->count++;
}

static void consider_stack(PointeeSpans *wanted, const Copier *copier, const MemoryRange *stack,
                           const CopyPlan *plan)
{
    uint64_t stack_start = plan->stack_start, step = plan->arch->word_size;
    if (wanted->mappings->len == 0)
        return;
    size_t size = MIN(stack->size, MAX_SCAN);
    if (stack_start > stack->address)
        size = MIN(size, stack_start - stack->address);
    const uint8_t *bytes = copier->bytes + stack->offset;
    /* Most words are small numbers, stack addresses, or repeats such as a recursion's return
     * address. */
    uint64_t lowest = g_array_index(wanted->mappings, Mapping, 0).start;
    uint64_t seen[SEEN_SLOTS] = {0}, word;
    for (size_t at = -stack->address % step; at + sizeof word <= size; at += step) {
        memcpy(&word, bytes + at, sizeof word);
        word &= UINT64_MAX >> 8 * (sizeof word - step);
        uint64_t *slot = &seen[(word ^ word >> 8) / sizeof word % SEEN_SLOTS];
        if ((word < lowest) | (word >> 56 != 0) | (word - stack->address < stack->size) |
            (word == *slot))
            continue;
        *slot = word;
        consider(wanted, copier, word);
        if (wanted->count == wanted->limit)
            return;
    }
}

static void read_wanted(Copier *copier, pid_t tid, const PointeeSpans *wanted)
{
    CopySpan merged[MAX_POINTERS];
    unsigned count = 0;
    for (unsigned i = 0; i < wanted->count; i++) {
        CopySpan span = wanted->spans[i];
        CopySpan *last = count > 0 ? &merged[count - 1] : NULL;
        if (last && span.start <= last->end + MERGE_GAP)
            last->end = span.end;
        else
            merged[count++] = span;
    }
    read_spans(copier, tid, merged, count);
}

static uint64_t copied_word(const Copier *copier, uint64_t address, size_t size)
{
    uint64_t word = 0;
    for (unsigned i = 0; i < copier->count; i++) {
        const MemoryRange *range = &copier->ranges[i];
        uint64_t skip = address - range->address;
        if (skip < range->size && range->size - skip >= size) {
            memcpy(&word, copier->bytes + range->offset + skip, size);
            break;
        }
    }
    return word;
}

static void copy_pointees(Copier *copier, const CopyPlan *plan, const ThreadFacts *facts)
{
    PointeeSpans direct = {.limit = MAX_POINTERS, .mappings = plan->mappings};
    for (int i = 0; i < plan->arch->register_count; i++) {
        uint64_t word;
        if (registers_get(&facts->registers, i, &word))
            consider(&direct, copier, word);
    }
    for (unsigned i = 0; i < copier->count; i++)
        consider_stack(&direct, copier, &copier->ranges[i], plan);
    read_wanted(copier, facts->tid, &direct);

    PointeeSpans followed = {.limit = MAX_FOLLOWED, .mappings = plan->mappings};
    for (unsigned i = 0; i < direct.count; i++)
        consider(&followed, copier,
                 copied_word(copier, direct.spans[i].start, plan->arch->word_size));
    read_wanted(copier, facts->tid, &followed);
}

/* The one descriptor that the thread's call is about. */
static bool find_descriptor(const ThreadFacts *facts, int *fd)
{
    const Syscall *call = &facts->syscall;
    *fd = (int)call->args[0];
    /* A struct pollfd starts with it. No other call that is restarted has a 1 in that place. */
    if ((call->id == SYSCALL_POLL || call->id == SYSCALL_PPOLL || call->id == SYSCALL_RESTART) &&
        call->args[1] == 1)
        return target_read_live(facts->tid, call->args[0], fd, sizeof *fd) == sizeof *fd;
    return call->traits & CALL_TAKES_FD;
}

void copier_take(Copier *copier, const CopyPlan *plan, ThreadFacts *facts)
{
    copier->count = copier->used = 0;
    facts->stack_cut = false;
    g_clear_pointer(&copier->fd_path, g_free);
    int fd;
    if (find_descriptor(facts, &fd)) /* a moment later it may be another file */
        copier->fd_path = task_fd_link(plan->task_fd, facts->tid, fd);
    StackSpan stacks[MAX_STACKS] = {{facts->registers.sp, 0}};
    unsigned stack_count = runtimes_find_stacks(plan->runtimes, facts, stacks);
    copy_stack(copier, plan, facts, stacks[0]);
    const MemoryRange *stack = &copier->ranges[0];
    runtimes_copy(plan->runtimes, facts, &(Fetch){stack->address, copier->bytes, copier->used});
    if (copier->count == 0)
        return;
    if (stack_count == 0) {
        stacks[1].sp =
            plan->arch->interrupted_sp(copier->bytes, MIN(stack->size, MAX_SCAN), stack->address);
        stack_count = stacks[1].sp ? 2 : 1;
    }
    for (unsigned i = 1; i < stack_count; i++)
        copy_stack(copier, plan, facts, stacks[i]);
    copy_pointees(copier, plan, facts);
}

void copier_retake(Copier *copier, pid_t tid, const Memory *earlier)
{
    CopySpan spans[MAX_RANGES];
    unsigned count = MIN(earlier->ranges->len, MAX_RANGES);
    for (unsigned i = 0; i < count; i++) {
        const MemoryRange *range = &g_array_index(earlier->ranges, MemoryRange, i);
        spans[i] = (CopySpan){range->address, range->address + range->size};
    }
    copier->count = copier->used = 0;
    read_spans(copier, tid, spans, count);
}

bool copier_changes(const Copier *copier, const Memory *earlier, Memory *changes)
{
    if (copier->count == 0 || copier->count != earlier->ranges->len ||
        copier->used != earlier->bytes->len)
        return false;
    for (const MemoryRange *range = copier->ranges; range < copier->ranges + copier->count;
         range++) {
        const uint8_t *now = copier->bytes + range->offset;
        if (memcmp(now, earlier->bytes->data + range->offset, range->size) != 0)
            memory_add(changes, range->address, now, range->size);
    }
    return true;
}

void copier_store(Copier *copier, ThreadSnapshot *thread)
{
    Memory *memory = &thread->memory;
    thread->fd_path = g_steal_pointer(&copier->fd_path);
    g_array_append_vals(memory->ranges, copier->ranges, copier->count);
    g_byte_array_append(memory->bytes, copier->bytes, copier->used);
}
