/* A thread's system call, and what its arguments say. */
#pragma once

#include "reader.h"

typedef struct Calls Calls;

Calls *calls_new(Recording *recording, SnapshotSource *source);
void calls_free(Calls *calls);
void calls_forget(Calls *calls); /* the names of sockets */

/* NULL outside a system call. */
const Call *calls_describe(Calls *calls, const ThreadReader *thread, bool for_gil);
