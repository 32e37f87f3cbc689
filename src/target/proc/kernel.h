/* What /proc says of a thread's dealings with the kernel. */
#pragma once

#include "procfs.h"

/* `last` is the answer for that thread on the last pause. */
KernelCounts kernel_counts(int task_fd, pid_t tid, const TaskStat *stat, const KernelCounts *last);

/* Where it sleeps, as in a ThreadSnapshot; NULL if that is hidden. */
char *kernel_sleep_frames(int task_fd, pid_t tid);
