/* Whether stopping one thread could disturb the others through signals.
 *
 * A signal for a process is addressed to its main thread, and SIGCHLD to the thread that forked.
 * While that thread is stopped, the kernel picks another, and does not discard a signal that is
 * ignored. So a handler runs on the wrong thread, or a wait is ended for nothing. And any thread
 * that leaves a stop takes the signals that are still on their way to another. */
#pragma once

#include "target/proc/procfs.h"

/* `tids` are all threads of the process. `waiters` is the set of those that have been seen in a
 * call that fails when it is woken. *forks is set once the thread is seen with a child, since it
 * may well have the next one by the time it is stopped. */
bool signals_may_be_diverted(int task_fd, pid_t pid, pid_t tid, const GArray *tids,
                             GHashTable *waiters, bool *forks);
