/* From a thread's raw bytes to a Stack in a Recording. Never runs while a thread is stopped. */
#pragma once

#include "pausesample/source.h"

typedef struct {
    SnapshotSource *source;         /* is asked for what a snapshot lacks */
    bool arguments;                 /* false spares the work of finding those of native frames */
    const char *const *source_maps; /* NULL, or NULL-terminated "OLD=NEW" */
    /* If not NULL, debuginfod is used. It gets the bytes so far and in all; false cancels. */
    bool (*download)(const char *module, int64_t done, int64_t total);
    const char *const *debug_folders; /* NULL, or NULL-terminated: more places for debug info */
} ResolveOptions;

typedef struct Resolver Resolver;

Resolver *resolver_new(Recording *recording, const ResolveOptions *options);
void resolver_free(Resolver *resolver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Resolver, resolver_free)

/* How the file of a Mapping's descriptor stood when it was first seen in a pause. */
void resolver_expect_file(Resolver *resolver, int fd, const struct stat *status);

/* These are as in a Sample. */
typedef struct {
    const Stack *stack;
    const Call *call;
    const char *loading;
    const MachineStack *machine;
    const Stack *kernel;
    TaskWait task_wait;
} Resolved;

/* For a thread that has registers and memory. Its process may be gone. `consulted` gets a
 * MemoryRange for each piece of memory that a value rests on. A file that changes meanwhile, or
 * that makes us crash, costs only what it would have told. */
Resolved resolver_read(Resolver *resolver, const ThreadSnapshot *thread, GArray *consulted);

/* For CAPTURED_TASKS. */
Resolved resolver_read_tasks(Resolver *resolver, const ThreadSnapshot *tasks);

/* Adds what would end the wait. That changes even while the thread is as before. */
const Call *call_with_end(Recording *recording, const Call *call, const ThreadSnapshot *thread);

/* Runs `task` on the code that a process had when it was last read. False if that is forgotten, or
 * if what the task found does not hold, because a file has changed or is damaged. */
struct Space;
struct Flows;
typedef void CodeTask(struct Space *space, struct Flows *flows, void *data);
bool resolver_examine(Resolver *resolver, pid_t pid, CodeTask *task, void *data);

/* Does recording_age, and forgets what that would free. */
void resolver_age(Resolver *resolver);

/* Adds source lines, packages, and notes on debug info that could not be used, for the stacks since
 * the last call. */
void resolver_catch_up(Resolver *resolver);

/* After the last stack: catches up. Fails if something is missing because we ran out of descriptors
 * or memory. */
bool resolver_finish(Resolver *resolver, GError **error);
