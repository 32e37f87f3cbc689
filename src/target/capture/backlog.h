/* Samples of threads that have yet to get a CPU.
 *
 * A thread that waits for a CPU cannot be read, but it cannot move either. So the sample that perf
 * takes when it next runs is its sample of every pause since. The pauses need not wait for it. */
#pragma once

#include "copy.h"
#include "perf.h"

typedef struct Backlog Backlog;

Backlog *backlog_new(void);
void backlog_free(Backlog *backlog);

/* Makes `thread` CAPTURED_LATER; it must then live until it is something else. NULL if perf has no
 * room for another request. */
const PerfRequest *backlog_add(Backlog *backlog, const Perf *perf, ThreadSnapshot *thread,
                               const CopyPlan *plan);

/* The same, if an earlier sample of this thread is still awaited. */
bool backlog_join(Backlog *backlog, ThreadSnapshot *thread);

/* The thread fell asleep before perf saw it. What is awaited of it becomes this sample. */
void backlog_answer(Backlog *backlog, const ThreadSnapshot *thread);

/* Fills in the samples that have come. With `last`, no pause will follow to answer for sleepers. */
void backlog_collect(Backlog *backlog, bool last);
