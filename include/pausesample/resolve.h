/* From a thread's raw bytes to a Stack in a Recording. Never runs while a thread is stopped. */
#pragma once

#include "pausesample/model.h"
#include "pausesample/snapshot.h"

#include <sys/stat.h>

/* A pause comes as its threads, one at a time, then its time, then its positions in files. A file
 * comes before the first thread whose Image has it. The last event is the end or a failure. */
typedef struct {
    enum { EVENT_FILE, EVENT_THREAD, EVENT_PAUSE, EVENT_POSITION, EVENT_FAILURE, EVENT_END } kind;
    ThreadSnapshot *thread; /* the caller frees it */
    int fd;
    struct stat status;    /* of that file, at the time of the pause */
    int64_t time_ns;       /* of a pause or the end */
    FilePosition position; /* its path lasts until the next event */
    const char *failure;   /* so does this: a message like fail()'s */
    Ending ending;
} Event;

/* All but `next` may be NULL. */
typedef struct SnapshotSource {
    Event (*next)(struct SnapshotSource *self);
    /* Memory that a snapshot lacks, as a Reader gives it. */
    size_t (*read)(struct SnapshotSource *self, pid_t pid, uint64_t address, void *out, size_t size,
                   bool *late);
    /* As in "tcp 10.0.0.7:5432", or NULL. The caller frees it. */
    char *(*socket_name)(struct SnapshotSource *self, pid_t pid, uint64_t inode, bool *connected);
    /* Shown each pause once it is recorded. */
    void (*observe)(struct SnapshotSource *self, const Pause *pause);
    /* No more events are wanted. It adds to the Recording what it knows of the whole run. */
    void (*finish)(struct SnapshotSource *self, Recording *recording);
} SnapshotSource;

typedef struct {
    SnapshotSource *source;         /* is asked for what a snapshot lacks */
    bool arguments;                 /* false spares the work of finding those of native frames */
    const char *const *source_maps; /* NULL, or NULL-terminated "OLD=NEW" */
    /* If not NULL, debuginfod is used. It gets the bytes so far and in all; false cancels. */
    bool (*download)(const char *module, int64_t done, int64_t total);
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
} Resolved;

/* For a thread that has registers and memory. Its process may be gone. `consulted` gets a
 * MemoryRange for each piece of memory that a value rests on. A file that changes meanwhile, or
 * that makes us crash, costs only what it would have told. */
Resolved resolver_read(Resolver *resolver, const ThreadSnapshot *thread, GArray *consulted);

/* After the last stack: adds source lines, and notes on debug info that could not be used.
 * Fails if something is missing because we ran out of descriptors or memory. */
bool resolver_finish(Resolver *resolver, GError **error);
