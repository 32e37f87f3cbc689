/* What the kernel does for a finding's line. Its counts are of whole threads, so they speak for a
 * line only with the kernel's own frames, or where no other line could account for them. */
#include "visits.h"

/* CPU time is counted in ticks. Faults that are fewer than this a second cost under a percent. */
enum { LEAST_CPU_MS = 80, MANY_MINOR_FAULTS = 10000, MANY_MAJOR_FAULTS = 10 };

static const double MUCH_SYSTEM_TIME = 0.4;

typedef struct {
    unsigned running;          /* samples of its threads */
    unsigned computing;        /* its own that ran outside any call */
    unsigned framed, faulting; /* those of `computing` with kernel frames, and in a fault */
    unsigned paging, swapping; /* its own that slept outside any call */
} KernelTally;

static bool has_frame(const Stack *kernel, const char *const *parts)
{
    for (unsigned i = 0; kernel && i < kernel->depth; i++)
        if (contains_any(kernel->frames[i]->location->function, parts))
            return true;
    return false;
}

/* Waiting for a child to exec, or for the lock on an address space, is as deep a sleep. */
static bool waits_for_disk(const Sample *sample)
{
    static const char *const FILE_CALLS[] = {"read",     "write",    "sync",     "open",
                                             "stat",     "dents",    "link",     "rename",
                                             "truncate", "allocate", "sendfile", NULL};
    return sample->uninterruptible && sample->call && contains_any(sample->call->name, FILE_CALLS);
}

static void tally_sample(KernelTally *tally, KernelWork *work, const Sample *sample)
{
    static const char *const FAULT[] = {"page_fault", "handle_mm_fault", "do_mem_abort", NULL};
    static const char *const SWAP[] = {"swap", NULL};
    work->disk_waits += waits_for_disk(sample);
    if (sample->call)
        return;
    if (sample->uninterruptible) {
        tally->paging++;
        tally->swapping += has_frame(sample->kernel, SWAP);
    } else if (sample->state == THREAD_RUNNING) {
        tally->computing++;
        tally->framed += sample->kernel != NULL;
        tally->faulting += has_frame(sample->kernel, FAULT);
    }
}

static void add_rates(KernelWork *work, KernelTally *tally, const GArray *visits)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    double user_ms = 0, system_ms = 0, minor = 0, major = 0, first = G_MAXDOUBLE, last = 0;
    for (unsigned v = 0; v < visits->len; v++) {
        const ThreadSummary *thread = g_array_index(visits, Visit, v).observation->thread;
        if (!g_hash_table_add(seen, (gpointer)thread) || thread->last_time <= thread->first_time)
            continue;
        first = MIN(first, thread->first_time);
        last = MAX(last, thread->last_time);
        minor += (double)thread->counts.minor_faults;
        major += (double)thread->counts.major_faults;
        user_ms += (double)thread->counts.user_ms;
        system_ms += (double)thread->counts.system_ms;
        work->swapped_kb = MAX(work->swapped_kb, thread->counts.swapped_kb);
        tally->running += thread->samples - thread->asleep;
    }
    work->minor_faults = last > first ? minor / (last - first) : 0;
    work->major_faults = last > first ? major / (last - first) : 0;
    work->system_share =
        user_ms + system_ms >= LEAST_CPU_MS ? system_ms / (user_ms + system_ms) : 0;
}

static const char *frame_from_outside(const Stack *kernel, unsigned depth)
{
    return depth < kernel->depth ? kernel->frames[kernel->depth - 1 - depth]->location->function
                                 : NULL;
}

/* Follows the kernel's frames inward for as long as half of the samples agree. */
static void trace_frames(KernelWork *work, const GArray *visits)
{
    g_autoptr(GPtrArray) stacks = g_ptr_array_new(), path = g_ptr_array_new();
    for (unsigned v = 0; v < visits->len; v++)
        if (g_array_index(visits, Visit, v).observation->sample->kernel)
            g_ptr_array_add(stacks,
                            (gpointer)g_array_index(visits, Visit, v).observation->sample->kernel);
    for (unsigned all = stacks->len;;) {
        g_auto(Ballot) next = {0};
        for (unsigned i = 0; i < stacks->len; i++)
            if (frame_from_outside(stacks->pdata[i], path->len))
                ballot_add(&next, frame_from_outside(stacks->pdata[i], path->len), 1);
        if (next.most < 2 || next.most * 2 < all || next.most * 5 < visits->len)
            break;
        for (unsigned i = stacks->len; i-- > 0;)
            if (frame_from_outside(stacks->pdata[i], path->len) != next.heaviest)
                g_ptr_array_remove_index_fast(stacks, i);
        g_ptr_array_add(path, (gpointer)next.heaviest);
        work->framed = stacks->len;
    }
    work->frame_count = MIN(path->len, KERNEL_FRAMES_KEPT);
    for (unsigned i = 0; i < work->frame_count; i++)
        work->frames[i] = path->pdata[path->len - work->frame_count + i];
}

/* Time in the kernel outside any call is faults. Even if all other lines spent all of theirs there,
 * this much is left for the finding. */
static bool is_mostly_faults(const KernelWork *work, const KernelTally *tally, unsigned samples)
{
    double others = (double)tally->running - tally->computing;
    double left = work->system_share * tally->running - others;
    return tally->faulting * 2 > samples ||
           (work->minor_faults + work->major_faults >= MANY_MINOR_FAULTS &&
            tally->faulting * 2 >= tally->framed && left * 2 > samples);
}

void kernel_explain(const Paths *paths, Finding *finding, const GArray *visits)
{
    KernelWork *work = &finding->kernel;
    KernelTally tally = {0};
    for (unsigned v = 0; v < visits->len; v++)
        tally_sample(&tally, work, g_array_index(visits, Visit, v).observation->sample);
    if (paths->recording->merged_runs <= 1) /* nothing says what lay between them */
        add_rates(work, &tally, visits);
    trace_frames(work, visits);
    unsigned samples = visits->len, on_cpu = samples - finding->waiting;
    bool pages_in = work->major_faults > 0 && tally.paging >= 2 && tally.paging * 2 > samples;
    bool faults = tally.computing >= 2 && is_mostly_faults(work, &tally, samples);
    work->notable = pages_in || faults || work->disk_waits * 2 > samples ||
                    (work->major_faults >= MANY_MAJOR_FAULTS && tally.paging > 0) ||
                    (work->system_share >= MUCH_SYSTEM_TIME && on_cpu * 2 > samples &&
                     on_cpu * 2 > tally.running);
    if (finding->step.location->import || !(pages_in || faults))
        return;
    g_free(finding->hint.type);
    /* A fast disk answers before the thread is seen asleep. */
    if (faults && work->major_faults <= work->minor_faults)
        finding->hint =
            (Hint){"taking page faults",
                   "The first touch of each fresh page enters the kernel. Could the memory "
                   "be kept and reused, or be in huge pages?",
                   .samples = tally.computing, .decisive = true};
    else if (tally.swapping * 2 > tally.paging)
        finding->hint =
            (Hint){"swapping", "Its memory does not fit. Could it use less, or be given more?",
                   .samples = tally.paging, .decisive = true};
    else
        finding->hint =
            (Hint){"waiting for the disk in page faults",
                   "Could the pages be touched in order, or be read ahead? Is memory "
                   "too small to keep them?",
                   .samples = tally.paging + (faults ? tally.computing : 0), .decisive = true};
}
