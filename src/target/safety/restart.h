/* What an interruption does to a sleeping call. */
#pragma once

#include "target/proc/procfs.h"

/* True unless the thread is known to run under no seccomp filter. */
bool restart_may_be_forbidden(int task_fd, pid_t tid);

/* Whether the kernel is sure to resume the call as if nothing had happened. */
bool restart_is_invisible(int task_fd, pid_t tid, const GArray *mappings, const TaskSyscall *at);

/* Whether the call would return early if the thread were woken for nothing. */
bool restart_fails(int task_fd, pid_t tid, const Syscall *call);

/* The call's first argument, if it can have had no other; or -1. */
int restart_find_descriptor(int task_fd, pid_t tid, const Syscall *call);

/* Whether a signal's handler has run from this very place, just now or at an earlier time. */
bool restart_follows_handler(pid_t tid, const Registers *registers);

/* Whether this is nanosleep(&t, &t), for so short a time that a stop may meet its start. */
bool restart_overwrites_request(pid_t tid, const Syscall *call);

/* Arch.ends_in_syscall, for the code before a live thread's pc. */
bool follows_syscall(const Arch *arch, pid_t tid, uint64_t pc, int64_t *number);
