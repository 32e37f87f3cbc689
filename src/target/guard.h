/* Judging what a stop would do, or has done, to a thread's system call. */
#pragma once

#include "procfs.h"

bool guard_has_seccomp(int task_fd, pid_t tid);

/* Whether the kernel resumes this sleep as if nothing had happened. */
bool guard_stop_is_harmless(int task_fd, pid_t tid, const Syscall *call);

/* Whether a stop inside this call would leave it half done. Such a thread often looks "running"
 * while it is inside, so one sighting rules out all stops. */
bool guard_call_is_fragile(int task_fd, pid_t tid, const Syscall *call);

/* Whether the thread spends most of its time in the kernel, on large reads or writes. */
bool guard_moves_bulk(int task_fd, pid_t tid, const TaskStat *stat);

/* Whether a call that gave `result` at our stop would have done more without it. */
bool guard_fell_short(int task_fd, pid_t tid, const Syscall *call, int64_t result);
