/* Who holds the pthread mutex that a thread waits for. */
#pragma once

#include "pausesample/snapshot.h"

/* After all of a process's threads were read: keeps only holders that hold their lock still, and
 * gives them the ids that we know them by. */
void locks_confirm(int task_fd, const Image *image, ThreadSnapshot *const *threads, unsigned count);
