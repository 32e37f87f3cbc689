/* A Snapshot: the raw bytes of one pause, before anything is made of them. */
#pragma once

#include "pausesample/arch.h"
#include "pausesample/wait.h"

#include <sys/types.h>

/* ---- Address spaces ---- */

typedef struct {
    uint64_t start, end, offset;
    uint64_t device, inode;
    const char *path; /* as the target sees it, or "[vdso]" and the like; "" if anonymous */
    bool readable, writable, executable, shared;
    bool deleted; /* the file is no longer at `path` */
    /* No process has it: `fd` is some file of the right build, perhaps without the code, and its
     * own addresses count from `start`. */
    bool stands_in;
    /* In an Image: the very file that is mapped, open for reading, or -1. Only files with an
     * executable mapping are opened; "[vdso]" gets a file that holds a copy. The descriptor
     * stays open until sampling and resolving are over, and is shared: use pread or dup. */
    int fd;
} Mapping;

/* Parses the text of /proc/PID/maps into Mappings, by address. Paths go into `paths`. */
GArray *maps_parse(const char *text, GStringChunk *paths);
const Mapping *maps_find(const GArray *mappings, uint64_t address);
/* Where the stack that `sp` points into ends; 0 if it points at nothing. */
uint64_t stack_top(const GArray *mappings, uint64_t sp, uint64_t thread_pointer);
/* The bits of a return address that are left without its signature. */
uint64_t return_address_mask(const Arch *arch, const GArray *mappings);

/* A process and the code in it. A new Image replaces it whenever that code changes. */
typedef struct {
    const Arch *arch;
    bool is_past; /* as in a core file: whatever has its pid now is a stranger */
    pid_t pid;
    pid_t inner_pid; /* the id that it has in its own pid namespace */
    uid_t uid;
    gid_t gid;
    int64_t started; /* in seconds since 1970 */
    int root_fd;     /* its root directory (O_PATH), or -1; lives as long as a Mapping's fd */
    const char *name, *program, *command, *folder;
    GArray *mappings; /* executable mappings, and all other mappings of their files */
    GStringChunk *strings;
} Image;

Image *image_new(void);
/* One of the same process, with no mappings yet. */
Image *image_new_like(const Image *other);
/* Appends a mapping, with a copy of its path. */
void image_add_mapping(Image *image, Mapping mapping);
Image *image_ref(Image *image);
void image_unref(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_unref)

/* ---- Copied memory ---- */

typedef struct {
    uint64_t address;
    uint32_t size;
    uint32_t offset; /* into Memory.bytes */
} MemoryRange;

/* Ranges may overlap; the earlier one wins. The stack is the first. */
typedef struct {
    GArray *ranges;
    GByteArray *bytes;
} Memory;

void memory_init(Memory *memory);
void memory_clear(Memory *memory);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Memory, memory_clear)
void memory_add(Memory *memory, uint64_t address, const void *bytes, size_t size);

/* Copies the bytes at `address`, and returns how many of the first `size` are there. */
size_t memory_read(const Memory *memory, uint64_t address, void *out, size_t size);

/* Overwrites the bytes that `changes` has newer versions of. Returns whether a byte in one of the
 * `watched` MemoryRanges, if there are any, became different. */
bool memory_update(Memory *memory, const Memory *changes, const GArray *watched);

/* How to read a target's memory without knowing where the bytes come from. `read` works like
 * memory_read. It sets *late, and never clears it, if a byte was not copied in the pause and
 * may have changed since. */
typedef struct Reader {
    size_t (*read)(const struct Reader *self, uint64_t address, void *out, size_t size, bool *late);
} Reader;

/* ---- Threads ---- */

typedef enum {
    CAPTURED_STOPPED,   /* in a ptrace stop: all registers */
    CAPTURED_ASLEEP,    /* through /proc: only pc, sp and the system call's arguments */
    CAPTURED_BY_PERF,   /* general registers, and at most 64 KiB of stack */
    CAPTURED_AS_BEFORE, /* it has not run: no registers, and only the memory that has changed */
    CAPTURED_IN_KERNEL, /* a thread that the kernel runs for the process: it has no stack */
    CAPTURED_TASKS,     /* no thread, but suspended tasks: a runtime has all there is */
    CAPTURED_LATER,     /* only in the helper, until perf has its sample */
    CAPTURED_NOTHING,   /* see `miss` */
} CaptureMethod;

typedef enum {
    MISS_NONE,
    MISS_TIMEOUT,
    MISS_TRACED,
    MISS_REFUSED,
    MISS_GUARDED,
    MISS_IN_KERNEL,
    MISS_RESTLESS,
    MISS_PERF_REFUSED,
    MISS_BETWEEN_PROGRAMS,
    MISS_PRIVILEGED,
    MISS_32_BIT,
    MISS_NO_CPU,
    MISS_KINDS
} Miss;

typedef enum { SEEN_RUNNING, SEEN_ASLEEP, SEEN_STOPPED } SeenState;

enum { THREAD_NAME_SIZE = 16 };

/* The part of a ThreadSnapshot that holds no pointer. */
typedef struct {
    pid_t tid;
    char name[THREAD_NAME_SIZE];
    SeenState state;
    CaptureMethod method;
    Miss miss;
    Registers registers;
    VectorRegisters vectors;
    uint64_t thread_pointer; /* 0 if unknown */
    Syscall syscall;         /* if there is one, pc is just past the system call instruction */
    bool stack_cut;          /* the stack goes on beyond what was copied */
    bool cut_call_short;     /* our stop made a transfer return a short count */
    bool fd_connected;       /* fd_path names a socket that has a peer */
    pid_t holder;            /* of the mutex that it waits for, or 0 */
    pid_t inner_tid;         /* in its own pid namespace; only if its process has a runtime */
    uint32_t wakeups;
    /* Since the thread began: on a CPU, and waiting for one. 0 if the kernel does not count. */
    uint64_t cpu_ns, queued_ns;
    int64_t stopped_ns;
    /* These are as in a Call or a Sample. */
    WaitEnd end;
    char peer[THREAD_NAME_SIZE];
    KernelCounts counts;
    bool sealed, uninterruptible, holds_gil;
    Service service;
    EventLoop event_loop;
    TaskWait task_wait;
    unsigned busy_children, ready_tasks, tasks;
    int task_socket; /* the descriptor, with TASK_SOCKET */
} ThreadFacts;

/* How a runtime's machine frame leads to the next. */
typedef enum {
    WAY_RETURNS,
    WAY_INTERRUPTS, /* the caller made no call, so its pc is exact */
    WAY_SWITCHES,   /* the caller is on another stack */
    WAY_ENDS,       /* it is the outermost */
    WAY_LOST,
    WAY_NATIVE, /* the runtime has no say */
} WayOut;

/* A machine frame that a runtime has walked, since no unwind table describes it. It may be only
 * a leftover on the stack: it counts if the walk comes to it, or if it is an anchor. */
typedef struct {
    uint64_t pc, sp, fp; /* it is known by its pc and one of the others; 0 if unknown */
    uint64_t caller_pc, caller_sp, caller_fp;
    WayOut way;
    bool anchor;       /* a walk that is stuck after the one before goes on from here */
    bool late;         /* its callers are less sure: read late, or found by a search */
    bool guesses_call; /* its caller is sure, but not which of its calls this is */
} Waypoint;

typedef struct {
    ThreadFacts facts;
    Image *image;
    Memory memory;
    char *fd_path;    /* what the descriptor of its system call refers to, or NULL */
    char *kernel;     /* a line for each kernel frame, innermost first: a name, or "0x" and hex */
    GBytes *runtimes; /* runtime.h's description; NULL without one, or if it is as before */
    GBytes *trail;    /* NULL, or a uint64_t, that many Waypoints, and what runtime.h adds */
} ThreadSnapshot;

const Waypoint *thread_waypoints(const ThreadSnapshot *thread, unsigned *count);

ThreadSnapshot *thread_snapshot_new(void);
ThreadSnapshot *thread_snapshot_copy(const ThreadSnapshot *thread);
/* The inode of the socket that a descriptor's link stands for, or 0. `link` may be NULL. */
uint64_t link_socket(const char *link);
void thread_snapshot_free(ThreadSnapshot *thread);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadSnapshot, thread_snapshot_free)

/* Locks that record their owner. The thread that holds the one which this thread waits for, by
 * the id that it has in its own namespace; or 0. The lock's bytes are read now. */
pid_t lock_owner(const Arch *arch, const ThreadFacts *waiter, const FrameReader *memory);
/* Whether it waits on a futex with no timeout, which no other process can wake. */
bool lock_is_sealed(const ThreadFacts *waiter, const GArray *mappings);

typedef struct {
    pid_t pid;
    uint64_t offset, size;
    char *path;
} FilePosition;

/* The time of a Snapshot that is no pause. It holds only sleepers, whose first reading is slow, so
 * that they can be "as before" on the pauses. */
#define TIME_OF_WARM_UP INT64_C(-1)

typedef struct {
    int64_t time_ns;    /* since sampling began */
    uint64_t events;    /* as in a Pause */
    GPtrArray *threads; /* of ThreadSnapshot */
    GArray *positions;  /* of FilePosition */
} Snapshot;

Snapshot *snapshot_new(int64_t time_ns);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)
