/* Undoes what a stop has done to the system call that the thread was in. */
#pragma once

#include "pausesample/arch.h"

#include <sys/types.h>

typedef struct {
    uint64_t words[128];
} RegisterRoom;

/* Of a thread in a ptrace stop. Empty if it is gone. */
Cursor register_set_read(pid_t tid, unsigned type, RegisterRoom *room);

typedef struct {
    const Arch *arch;
    int task_fd;
    pid_t tid;
    int signal; /* that it is about to get, or 0 */
    ThreadStatus *status;
} StoppedCall;

/* Returns whether a transfer had to be started anew. */
bool stopped_call_repair(const StoppedCall *call);
