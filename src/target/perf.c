/* A timer on the thread's own CPU time is armed for a single tick. The tick's interrupt copies
 * the user registers and the top of the stack into a ring that we share with the kernel. */
#include "perf.h"

#include "procfs.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_STACK = 65528, /* the most that a record's 16-bit size allows */
    RING_BYTES = (1 + 32) * ARCH_PAGE_SIZE,
    TICK_NS = 10000, /* the kernel's least */
    /* Long enough to tell a first tick from a second, whatever the interrupt's latency. */
    USER_ONLY_TICK_NS = 50000,
};

#define DEADLINE_NS (100 * NS_PER_MS)

struct Perf {
    int keeper; /* while any event exists, the kernel need not patch its scheduler for the next */
    int refusal;
    bool sees_kernel;
};

static int open_event(pid_t tid, bool with_kernel)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = with_kernel ? TICK_NS : USER_ONLY_TICK_NS,
        .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = arch_perf_register_mask(),
        .sample_stack_user = MAX_STACK,
        .disabled = 1,
        .exclude_kernel = !with_kernel,
        .exclude_hv = 1,
        .wakeup_events = 1,
    };
    return (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

Perf *perf_new(void)
{
    Perf *perf = g_new0(Perf, 1);
    perf->keeper = open_event(0, true);
    perf->sees_kernel = perf->keeper >= 0;
    if (perf->keeper < 0)
        perf->keeper = open_event(0, false);
    perf->refusal = perf->keeper < 0 ? errno : 0;
    return perf;
}

void perf_free(Perf *perf)
{
    if (perf->keeper >= 0)
        close(perf->keeper);
    g_free(perf);
}

int perf_refusal(const Perf *perf)
{
    return perf->refusal;
}

bool perf_sees_kernel(const Perf *perf)
{
    return perf->sees_kernel;
}

/* Without the right to see the kernel, a tick that falls there gives no sample. Taking the next
 * one would blame user code for the kernel's time. */
static bool first_tick_was_hidden(const Perf *perf, uint64_t ran_ns)
{
    return !perf->sees_kernel && ran_ns >= 2 * USER_ONLY_TICK_NS;
}

static uint64_t take_word(Cursor *cursor)
{
    uint64_t word;
    cursor_copy(cursor, &word, sizeof word);
    return word;
}

static PerfResult read_sample(const Perf *perf, Cursor ring, ThreadFacts *facts, Memory *memory)
{
    struct perf_event_header header;
    for (cursor_copy(&ring, &header, sizeof header); header.type != PERF_RECORD_SAMPLE;
         cursor_copy(&ring, &header, sizeof header)) {
        if (!cursor_take(&ring, header.size - sizeof header))
            return PERF_NOT_RUNNING;
    }
    if (first_tick_was_hidden(perf, take_word(&ring)))
        return PERF_IN_KERNEL;
    if (take_word(&ring) != PERF_SAMPLE_REGS_ABI_64)
        return PERF_REFUSED;
    facts->registers = arch_decode_perf_registers(&ring);
    uint64_t room = take_word(&ring);
    const void *stack = cursor_take(&ring, room);
    uint64_t size = room ? take_word(&ring) : 0;
    if (ring.failed || size > room)
        return PERF_NOT_RUNNING;
    memory_add(memory, facts->registers.value[ARCH_SP], stack, size);
    return PERF_TAKEN;
}

static PerfResult await_sample(const Perf *perf, int fd, const struct perf_event_mmap_page *page,
                               int task_fd, ThreadFacts *facts, Memory *memory)
{
    int64_t deadline = clock_ns() + DEADLINE_NS;
    for (bool last_look = false;;) {
        struct pollfd event = {.fd = fd, .events = POLLIN};
        uint64_t ran_ns = 0;
        if (!last_look)
            ppoll(&event, 1, &(struct timespec){.tv_nsec = 3 * USER_ONLY_TICK_NS}, NULL);
        bool hidden = !perf->sees_kernel && read(fd, &ran_ns, sizeof ran_ns) > 0 &&
                      first_tick_was_hidden(perf, ran_ns);
        uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
        if (head > 0) {
            const char *data = (const char *)page + page->data_offset;
            return read_sample(perf, cursor_over(data, MIN(head, page->data_size)), facts, memory);
        }
        if (hidden || last_look)
            return hidden ? PERF_IN_KERNEL : PERF_NOT_RUNNING;
        Glance glance;
        last_look =
            clock_ns() > deadline || !task_glance(task_fd, facts->tid, &glance) || !glance.running;
    }
}

PerfResult perf_take(Perf *perf, int task_fd, ThreadFacts *facts, Memory *memory)
{
    int fd = perf->refusal ? -1 : open_event(facts->tid, perf->sees_kernel);
    if (fd < 0)
        return !perf->refusal && errno == ESRCH ? PERF_NOT_RUNNING : PERF_REFUSED;
    /* Writable, so that the kernel never overwrites the first sample. */
    void *ring = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    PerfResult result = errno == ENODEV ? PERF_NOT_RUNNING : PERF_REFUSED;
    if (ring != MAP_FAILED) {
        result = PERF_NOT_RUNNING;
        if (ioctl(fd, PERF_EVENT_IOC_REFRESH, 1) == 0)
            result = await_sample(perf, fd, ring, task_fd, facts, memory);
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
        munmap(ring, RING_BYTES);
    }
    close(fd);
    return result;
}
