/* Hardware breakpoints that disarm themselves, and log each hit in a ring that we share with the
 * kernel. The thread gets no signal, no code is changed, and all goes away with our descriptors. */
#include "breakpoint.h"

#include "target/proc/procfs.h"

#include <linux/hw_breakpoint.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* In hits. Arming, disarming and each context switch make the thread's CPU load its registers. */
enum { COST_OF_BREAKPOINT = 6, COST_OF_SWITCH = 1 };
enum { ROOM_FOR_SWITCHES = 64 };

/* A hit has both fields, and a context switch only the time. */
typedef struct {
    struct perf_event_header header;
    uint64_t address, time_ns;
} HitRecord;

struct HitLog {
    Breakpoint breakpoints[MAX_BREAKPOINTS];
    int fds[MAX_BREAKPOINTS];
    unsigned count, cost;
    struct perf_event_mmap_page *ring;
    size_t ring_size, taken;
    int64_t clock_ns, time_ns; /* one moment, by the clock and by the log */
    bool queued;               /* the thread then waited for a CPU */
    bool over;
};

struct perf_event_attr breakpoint_at(uint64_t address)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_BREAKPOINT,
        .bp_type = HW_BREAKPOINT_X,
        .bp_addr = address,
        .bp_len = sizeof(long),
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .remove_on_exec = 1,
    };
}

int breakpoint_open(const struct perf_event_attr *attr, pid_t tid, int leader)
{
    return (int)syscall(SYS_perf_event_open, attr, tid, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

static bool add_breakpoint(HitLog *log, pid_t tid, Breakpoint breakpoint)
{
    bool leads = log->count == 0;
    struct perf_event_attr attr = breakpoint_at(breakpoint.address);
    attr.disabled = attr.sample_period = attr.sample_id_all = attr.use_clockid = 1;
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.clockid = CLOCK_MONOTONIC;
    attr.context_switch = leads;
    int fd = breakpoint_open(&attr, tid, leads ? -1 : log->fds[0]);
    if (fd < 0)
        return false;
    log->breakpoints[log->count] = breakpoint;
    log->fds[log->count++] = fd;
    if (!leads)
        return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, log->fds[0]) == 0;
    /* Writable, so that the kernel never overwrites a record. */
    log->ring = mmap(NULL, log->ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return log->ring != MAP_FAILED;
}

static bool has_run(const HitLog *log)
{
    struct {
        uint64_t hits, running_ns;
    } totals;
    return read(log->fds[0], &totals, sizeof totals) == sizeof totals && totals.running_ns > 0;
}

HitLog *hit_log_start(pid_t tid, const Breakpoint *breakpoints, unsigned count)
{
    size_t records = ROOM_FOR_SWITCHES, page = getpagesize();
    for (unsigned i = 0; i < count; i++) {
        g_assert(breakpoints[i].limit > 0); /* to the kernel, 0 is no limit */
        records += breakpoints[i].limit;
    }
    g_autoptr(HitLog) log = g_new(HitLog, 1);
    *log =
        (HitLog){.cost = count * COST_OF_BREAKPOINT,
                 .ring = MAP_FAILED,
                 .ring_size = page + (page << g_bit_storage(records * sizeof(HitRecord) / page))};
    for (unsigned i = 0; i < count; i++)
        if (!add_breakpoint(log, tid, breakpoints[i]))
            return NULL;
    for (unsigned i = count; i-- > 0;) {
        log->clock_ns = clock_ns();
        if (ioctl(log->fds[i], PERF_EVENT_IOC_REFRESH, breakpoints[i].limit) != 0)
            return NULL;
    }
    log->queued = !has_run(log) && task_is_runnable(tid);
    return g_steal_pointer(&log);
}

void hit_log_free(HitLog *log)
{
    if (log->ring != MAP_FAILED)
        munmap(log->ring, log->ring_size);
    while (log->count > 0) /* closing the first would set the others free */
        close(log->fds[--log->count]);
    g_free(log);
}

static void advance(HitLog *log, int64_t clock, bool counts)
{
    log->time_ns += counts ? MAX(clock - log->clock_ns, 0) : 0;
    log->clock_ns = MAX(clock, log->clock_ns);
}

static void note_switch(HitLog *log, unsigned flags, int64_t clock)
{
    bool leaves = flags & PERF_RECORD_MISC_SWITCH_OUT;
    advance(log, clock, leaves || !log->queued);
    log->queued = flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    log->cost += COST_OF_SWITCH;
}

bool hit_log_next(HitLog *log, BreakpointHit *hit)
{
    const char *data = (const char *)log->ring + log->ring->data_offset;
    int64_t now = clock_ns();
    while (log->taken < __atomic_load_n(&log->ring->data_head, __ATOMIC_ACQUIRE)) {
        const HitRecord *record = (const void *)(data + log->taken);
        log->taken += record->header.size;
        int64_t clock = ((const int64_t *)(const void *)(data + log->taken))[-1];
        if (record->header.type == PERF_RECORD_SWITCH)
            note_switch(log, record->header.misc, clock);
        for (unsigned i = 0; i < log->count && record->header.type == PERF_RECORD_SAMPLE; i++)
            if (log->breakpoints[i].address == record->address) {
                advance(log, clock, true);
                log->queued = false;
                log->cost++;
                *hit = (BreakpointHit){i, log->time_ns};
                return true;
            }
    }
    log->over |= log->taken + 2 * sizeof(HitRecord) > log->ring->data_size;
    if (!log->over && !log->queued)
        advance(log, now, true);
    return false;
}

int64_t hit_log_time(const HitLog *log)
{
    return log->time_ns;
}

bool hit_log_wait(HitLog *log, int64_t duration_ns)
{
    struct pollfd end = {log->fds[0], 0, 0};
    bool was_over = log->over; /* the last hits are still to be read */
    log->over = was_over || ppoll(&end, 1, &(struct timespec){0, duration_ns}, NULL) > 0;
    return !was_over;
}

unsigned hit_log_cost(const HitLog *log)
{
    return log->cost;
}

static void do_nothing(void)
{
    __asm__ volatile("");
}

int64_t hit_cost_ns(void)
{
    enum { CALLS = 16, ROUNDS = 5 };
    void (*volatile call)(void) = do_nothing;
    g_autoptr(HitLog) log =
        hit_log_start(gettid(), &(Breakpoint){(uintptr_t)do_nothing, CALLS * ROUNDS}, 1);
    int64_t least = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t began = clock_ns();
        for (int i = 0; i < CALLS; i++)
            call();
        int64_t took = clock_ns() - began;
        least = MIN(least, took);
    }
    /* Some virtual machines accept breakpoints and never report one. */
    return log && hit_log_next(log, &(BreakpointHit){0}) ? least / CALLS : 0;
}
