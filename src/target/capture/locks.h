/* Who holds the pthread mutex that a thread waits for. */
#pragma once

#include "pausesample/snapshot.h"

/* The owner that the mutex names, as the process's own namespace numbers it; 0 if the thread
 * waits for no mutex or nobody holds it. */
pid_t lock_owner(const ThreadFacts *waiter);

/* After all of a process's threads were read: keeps only holders that hold their lock still, and
 * gives them the ids that we know them by. */
void locks_confirm(int task_fd, const Image *image, ThreadSnapshot *const *threads, unsigned count);

/* Whether it waits on a futex, with no timeout, that no other process can reach. */
bool lock_is_sealed(const ThreadFacts *waiter, const GArray *mappings);
