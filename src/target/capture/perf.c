/* A timer on the thread's own CPU time is armed for a single tick. The tick's interrupt copies
 * the user registers and the top of the stack into a ring that we share with the kernel. */
#include "perf.h"

#include "target/proc/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_STACK = 65528, /* the kernel trims it to fit a record's 16-bit size */
    TICK_NS = 10000,   /* the kernel's least */
    /* Long enough to tell a first tick from a second, whatever the interrupt's latency. */
    USER_ONLY_TICK_NS = 50000,
};

#define RING_BYTES ((size_t)getpagesize() + (64 << 10)) /* a page of headers, then the data */
#define DEADLINE_NS (100 * NS_PER_MS)

struct Perf {
    int keeper; /* while any event exists, the kernel need not patch its scheduler for the next */
    int refusal;
    bool sees_kernel;
};

static int open_perf(struct perf_event_attr attr, pid_t tid, bool with_kernel)
{
    attr.size = sizeof attr;
    attr.exclude_kernel = !with_kernel;
    attr.exclude_hv = 1;
    return proc_watched(
        (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

static PerfTrigger first_tick(bool with_kernel)
{
    return (PerfTrigger){PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK,
                         with_kernel ? TICK_NS : USER_ONLY_TICK_NS};
}

static int open_event(pid_t tid, PerfTrigger trigger, bool with_kernel, unsigned stack_size)
{
    struct perf_event_attr attr = {
        .type = trigger.type,
        .config = trigger.config,
        .sample_period = trigger.period,
        .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                       PERF_SAMPLE_STACK_USER,
        .sample_regs_user = arch_native()->perf_mask,
        .sample_stack_user = stack_size,
        .disabled = 1,
        .exclude_callchain_kernel = !with_kernel,
        .exclude_callchain_user = 1,
        .wakeup_events = 1,
    };
    return open_perf(attr, tid, with_kernel);
}

int perf_open_counter(const Perf *perf, PerfTrigger trigger, pid_t tid)
{
    return open_perf((struct perf_event_attr){.type = trigger.type, .config = trigger.config}, tid,
                     perf->sees_kernel);
}

Perf *perf_new(void)
{
    Perf *perf = g_new0(Perf, 1);
    perf->keeper = open_event(0, first_tick(true), true, 0);
    perf->sees_kernel = perf->keeper >= 0;
    if (perf->keeper < 0)
        perf->keeper = open_event(0, first_tick(false), false, 0);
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

/* Debian and Ubuntu add levels above 2, at which their kernels ask for CAP_SYS_ADMIN. */
const char *perf_advice_at(int paranoia)
{
    return paranoia > 2 ? "Run with sudo, or allow it with `sudo sysctl "
                          "kernel.perf_event_paranoid=2`. For a container, do that on the host, "
                          "or add `--cap-add SYS_ADMIN`: nothing less will do at the present level."
                        : "kernel.perf_event_paranoid allows it, so a sandbox does not. Run with "
                          "sudo, or in a container add `--cap-add PERFMON`.";
}

const char *perf_advice(void)
{
    g_autoptr(GString) level = g_string_new(NULL);
    bool known = proc_read_all(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", level);
    return perf_advice_at(known ? (int)strtol(level->str, NULL, 10) : INT_MAX);
}

/* Without the right to see the kernel, a tick that falls there gives no sample. Taking the next
 * one would blame user code for the kernel's time. */
static bool first_tick_was_hidden(const PerfRequest *request, uint64_t ran_ns)
{
    return request->may_be_hidden && ran_ns >= 2 * USER_ONLY_TICK_NS;
}

static uint64_t take_word(Cursor *cursor)
{
    uint64_t word;
    cursor_copy(cursor, &word, sizeof word);
    return word;
}

static PerfResult open_request(PerfRequest *request, const Perf *perf, pid_t tid,
                               const PerfTrigger *trigger, unsigned stack_size)
{
    int fd = perf->refusal ? -1
                           : open_event(tid, trigger ? *trigger : first_tick(perf->sees_kernel),
                                        perf->sees_kernel, stack_size);
    if (fd < 0)
        return !perf->refusal && errno == ESRCH ? PERF_NOT_RUNNING : PERF_REFUSED;
    /* Writable, so that the kernel never overwrites the first sample. */
    void *ring = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        PerfResult result = errno == ENODEV ? PERF_NOT_RUNNING : PERF_REFUSED;
        close(fd);
        return result;
    }
    *request = (PerfRequest){fd, ring, !trigger && !perf->sees_kernel};
    if (ioctl(fd, PERF_EVENT_IOC_REFRESH, 1) == 0)
        return PERF_AWAITED;
    perf_request_close(request);
    return PERF_NOT_RUNNING;
}

PerfResult perf_request(PerfRequest *request, const Perf *perf, pid_t tid)
{
    return open_request(request, perf, tid, NULL, MAX_STACK);
}

PerfResult perf_request_at(PerfRequest *request, const Perf *perf, pid_t tid, PerfTrigger trigger)
{
    return open_request(request, perf, tid, &trigger, MAX_STACK);
}

void perf_request_close(PerfRequest *request)
{
    ioctl(request->fd, PERF_EVENT_IOC_DISABLE, 0);
    munmap(request->ring, RING_BYTES);
    close(request->fd);
}

static uint64_t time_run(const PerfRequest *request)
{
    uint64_t ran_ns;
    return read(request->fd, &ran_ns, sizeof ran_ns) == sizeof ran_ns ? ran_ns : UINT64_MAX;
}

bool perf_request_has_run(const PerfRequest *request)
{
    return time_run(request) > 0;
}

bool perf_request_is_answered(const PerfRequest *request)
{
    const struct perf_event_mmap_page *page = request->ring;
    return __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE) > 0;
}

/* What the ring holds of a sample. */
typedef struct {
    bool in_kernel;
    Registers registers;
    Cursor stack, kernel;
} PerfSample;

static PerfResult parse_sample(const PerfRequest *request, Cursor ring, PerfSample *sample)
{
    struct perf_event_header header;
    for (cursor_copy(&ring, &header, sizeof header); header.type != PERF_RECORD_SAMPLE;
         cursor_copy(&ring, &header, sizeof header)) {
        if (!cursor_take(&ring, header.size - sizeof header))
            return PERF_NOT_RUNNING;
    }
    if (first_tick_was_hidden(request, take_word(&ring)))
        return PERF_IN_KERNEL;
    size_t chain_size = take_word(&ring) * sizeof(uint64_t);
    sample->kernel = cursor_over(cursor_take(&ring, chain_size), chain_size);
    uint64_t abi = take_word(&ring);
    const Arch *arch = abi == PERF_SAMPLE_REGS_ABI_64   ? arch_native()
                       : abi == PERF_SAMPLE_REGS_ABI_32 ? arch_native()->compatible
                                                        : NULL;
    if (!arch)
        return PERF_REFUSED;
    sample->in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    sample->registers = arch->read_perf_sample(&ring);
    uint64_t room = take_word(&ring);
    const void *stack = cursor_take(&ring, room);
    uint64_t size = room ? take_word(&ring) : 0;
    sample->stack = cursor_over(stack, size);
    return ring.failed || size > room ? PERF_NOT_RUNNING : PERF_TAKEN;
}

static PerfResult read_sample(const PerfRequest *request, int64_t patience_ns, PerfSample *sample)
{
    const struct perf_event_mmap_page *page = request->ring;
    struct pollfd event = {.fd = request->fd, .events = POLLIN};
    ppoll(&event, 1, &(struct timespec){.tv_nsec = patience_ns}, NULL);
    bool hidden = request->may_be_hidden && first_tick_was_hidden(request, time_run(request));
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    if (head == 0)
        return hidden ? PERF_IN_KERNEL : event.revents & POLLHUP ? PERF_NOT_RUNNING : PERF_AWAITED;
    const char *data = (const char *)page + page->data_offset;
    return parse_sample(request, cursor_over(data, MIN(head, page->data_size)), sample);
}

static PerfResult await_sample(const PerfRequest *request, int task_fd, pid_t tid,
                               PerfSample *sample)
{
    int64_t deadline = clock_ns() + DEADLINE_NS;
    for (int64_t patience_ns = 3 * USER_ONLY_TICK_NS;;
         patience_ns = MIN(2 * patience_ns, NS_PER_MS)) {
        PerfResult result = read_sample(request, patience_ns, sample);
        if (result != PERF_AWAITED)
            return result;
        if (clock_ns() > deadline || !task_is_running(task_fd, tid))
            break;
    }
    PerfResult result = read_sample(request, 0, sample);
    return result == PERF_AWAITED ? PERF_NOT_RUNNING : result;
}

static char *kernel_frames(Cursor chain)
{
    GString *frames = g_string_new(NULL);
    while (chain.left > 0) {
        uint64_t address = take_word(&chain);
        if (address < PERF_CONTEXT_MAX) /* the others mark a change of context */
            g_string_append_printf(frames, "0x%" G_GINT64_MODIFIER "x\n", address);
    }
    return g_string_free(frames, frames->len == 0);
}

static PerfResult store(PerfResult result, const PerfSample *sample, ThreadSnapshot *thread)
{
    if (result != PERF_TAKEN)
        return result;
    thread->facts.registers = sample->registers;
    thread->kernel = kernel_frames(sample->kernel);
    memory_add(&thread->memory, sample->registers.sp, sample->stack.next, sample->stack.left);
    return result;
}

PerfResult perf_request_read(const PerfRequest *request, ThreadSnapshot *thread)
{
    PerfSample sample = {0};
    return store(read_sample(request, 0, &sample), &sample, thread);
}

PerfResult perf_take(const Perf *perf, int task_fd, ThreadSnapshot *thread)
{
    PerfRequest request;
    PerfSample sample = {0};
    PerfResult result = perf_request(&request, perf, thread->facts.tid);
    if (result != PERF_AWAITED)
        return result;
    result = store(await_sample(&request, task_fd, thread->facts.tid, &sample), &sample, thread);
    perf_request_close(&request);
    return result;
}

bool perf_finds_in_kernel(const Perf *perf, int task_fd, pid_t tid, Registers *registers,
                          char **frames)
{
    PerfRequest request;
    PerfSample sample = {0};
    if (open_request(&request, perf, tid, NULL, 0) != PERF_AWAITED)
        return false;
    bool found = await_sample(&request, task_fd, tid, &sample) == PERF_TAKEN && sample.in_kernel;
    *frames = found ? kernel_frames(sample.kernel) : NULL;
    perf_request_close(&request);
    *registers = sample.registers;
    return found;
}
