/* Finding the threads whose transfers a stop would leave half done. Such a thread often looks
 * "running" while it is inside one, so it has to be known beforehand. */
#pragma once

#include "target/capture/perf.h"
#include "target/proc/procfs.h"

/* What one thread has shown so far. All zero at first. */
typedef struct {
    bool seen;      /* in such a transfer: it is never stopped again */
    bool suspected; /* judged anew at each look */
    bool reads_apart_from_writes;
    bool has_counts;
    uint64_t read_bytes, written_bytes, reads, writes;
    uint64_t system_ticks; /* when perf last looked into the kernel */
    /* If the last probe found it in the kernel: where it entered, and its frames there, to be
     * freed. */
    uint64_t probed_pc;
    char *probed_frames;
} Guard;

void guard_note_sleep(Guard *guard, int task_fd, pid_t tid, const Syscall *call);

/* For a running thread, where perf cannot see the kernel: judges by its counts of I/O. */
void guard_note_counts(Guard *guard, const Arch *arch, int task_fd, pid_t tid,
                       const TaskStat *stat);

/* Where it can: looks at what the thread is doing there, if it has been there of late. */
void guard_probe(Guard *guard, const Arch *arch, Perf *perf, int task_fd, pid_t tid,
                 const TaskStat *stat);

/* Whether the call gives the same kind of bytes for ever, so that making it again loses nothing. */
bool guard_source_is_endless(int task_fd, pid_t tid, const Syscall *call);

/* Whether a call that gave `result` at our stop would have done more without it. */
bool guard_fell_short(int task_fd, pid_t tid, const Syscall *call, int64_t result);
