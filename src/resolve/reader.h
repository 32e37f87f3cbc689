/* A thread's memory, from the most trustworthy place that has it: the copy made in the pause,
 * then the modules' files, and last the source of snapshots. */
#pragma once

#include "pausesample/resolve.h"
#include "pausesample/symbols.h"

typedef struct {
    Reader reader;
    const ThreadSnapshot *thread;
    Space *space;
    const ResolveOptions *options;
    GArray *consulted; /* of MemoryRange: every read */
} ThreadReader;

ThreadReader thread_reader(const ThreadSnapshot *thread, Space *space,
                           const ResolveOptions *options, GArray *consulted);
