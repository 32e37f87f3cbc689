/* Finding the processes that a process has started. */
#pragma once

#include "pausesample/snapshot.h"

/* Replaces `pids` with the children of all threads of the process with this /proc folder. */
void children_list(int dir_fd, GArray *pids);

/* The /proc folder of `pid`; -1 if it is gone, or is no child of `parent` after all. */
int children_open(pid_t parent, pid_t pid);

/* A process that we follow may become unreadable with any exec. If it is so now, this returns a
 * missed sample that says why; otherwise NULL. */
ThreadSnapshot *children_unreadable(int dir_fd, pid_t pid);
