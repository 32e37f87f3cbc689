/* A process's open files, and those that a thread waits on. */
#pragma once

#include "pausesample/snapshot.h"

/* Listing more would take too long, and hold up a process that is changing an epoll set. */
enum { MAX_DESCRIPTORS = 4096 };

/* Descriptor -> its link; NULL if there are too many, or they cannot be read. */
GHashTable *descriptors_list(pid_t pid);

typedef enum { OPEN_FOR_READING = 1, OPEN_FOR_WRITING = 2, OPEN_EITHER_WAY = 3 } OpenMode;

OpenMode descriptor_mode(pid_t pid, int fd);
/* Whether the process has the pipe, socket or file of that link open in such a way. */
bool descriptors_hold(pid_t pid, const char *link, OpenMode mode);

typedef struct {
    int fd;
    bool for_writing;
} WatchedFd;

typedef enum {
    WATCH_NOTHING, /* it is in no call that waits on descriptors */
    WATCH_ONE,     /* a read, a write, accept or connect */
    WATCH_SET,     /* poll, select or epoll */
    WATCH_UNKNOWN,
} WatchKind;

/* Replaces the WatchedFd in `out`. `memory` is what was copied of the thread, or NULL. */
WatchKind descriptors_watched(pid_t tid, const Syscall *call, const Memory *memory, GArray *out);
