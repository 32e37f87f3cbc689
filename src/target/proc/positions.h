/* How far a process has got in the files that it reads. */
#pragma once

#include "pausesample/snapshot.h"

/* Adds a FilePosition for each large file that is open for reading only. */
void positions_add(pid_t pid, int task_fd, pid_t tid, Snapshot *snapshot);
