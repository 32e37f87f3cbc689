/* Where snapshots come from. Nothing that consumes them knows whether the processes still run. */
#pragma once

#include "pausesample/model.h"
#include "pausesample/snapshot.h"

#include <sys/stat.h>

/* A pause comes as its threads, one at a time, then its time, then its positions in files. A file
 * comes before the first thread whose Image has it. The last event is the end or a failure. */
typedef struct {
    enum { EVENT_FILE, EVENT_THREAD, EVENT_PAUSE, EVENT_POSITION, EVENT_FAILURE, EVENT_END } kind;
    int fd;
    ThreadSnapshot *thread; /* the caller frees it */
    struct stat status;     /* of the file `fd`, at the time of the pause */
    int64_t time_ns;        /* of a pause or the end */
    FilePosition position;  /* its path lasts until the next event */
    const char *failure;    /* so does this: a message like fail()'s */
    uint64_t occurrences;   /* of the perf event of --event, up to a pause or the end */
    Ending ending;
    unsigned unwatched; /* at the end: threads whose events could not be had */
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
    /* The text of /proc/kallsyms, or NULL. The caller frees it. */
    char *(*kernel_symbols)(struct SnapshotSource *self);
} SnapshotSource;
