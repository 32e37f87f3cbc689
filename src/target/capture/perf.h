/* A running thread's registers and stack from perf_event_open, which never stops it. */
#pragma once

#include "pausesample/snapshot.h"

typedef struct Perf Perf;

/* Slow the first time on a machine (milliseconds), so call it outside a pause. */
Perf *perf_new(void);
void perf_free(Perf *perf);

/* 0 if perf may be used, or else the errno of the kernel's refusal. */
int perf_refusal(const Perf *perf);
bool perf_sees_kernel(const Perf *perf);

/* How to get the right to use it, as a sentence. */
const char *perf_advice(void);
const char *perf_advice_at(int paranoia);

typedef enum {
    PERF_TAKEN,
    PERF_AWAITED,
    PERF_NOT_RUNNING,
    PERF_IN_KERNEL,
    PERF_REFUSED
} PerfResult;

/* One sample, which the kernel takes as soon as the thread has run for some microseconds. */
typedef struct {
    int fd;
    void *ring;
    bool may_be_hidden; /* its moment may fall in the kernel, where we cannot see */
} PerfRequest;

/* Only a request that is PERF_AWAITED must be closed. */
PerfResult perf_request(PerfRequest *request, const Perf *perf, pid_t tid);

/* As in perf_event_attr. */
typedef struct {
    uint32_t type;
    uint64_t config, period;
} PerfTrigger;

/* The sample is taken at the event with the number `period`, counted from now. */
PerfResult perf_request_at(PerfRequest *request, const Perf *perf, pid_t tid, PerfTrigger trigger);
/* A descriptor from which their number can be read; or -1, with errno. */
int perf_open_counter(const Perf *perf, PerfTrigger trigger, pid_t tid);

void perf_request_close(PerfRequest *request);
bool perf_request_is_answered(const PerfRequest *request);
bool perf_request_has_run(const PerfRequest *request);

/* Never waits. With PERF_TAKEN, `thread` has its registers and stack. */
PerfResult perf_request_read(const PerfRequest *request, ThreadSnapshot *thread);

/* All of that at once, waiting for as long as the thread is runnable. */
PerfResult perf_take(const Perf *perf, int task_fd, ThreadSnapshot *thread);

/* Whether the thread is running in the kernel, and if so, the registers that it entered with, and
 * its frames there as in a ThreadSnapshot. */
bool perf_finds_in_kernel(const Perf *perf, int task_fd, pid_t tid, Registers *registers,
                          char **frames);
