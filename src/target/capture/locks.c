#include "locks.h"

#include "pausesample/target.h"
#include "target/proc/procfs.h"

#include <linux/futex.h>

/* How glibc's pthread_mutex_t begins. */
typedef struct {
    uint32_t lock, recursions;
    int32_t owner;
    uint32_t users, kind;
} Mutex;

enum { LOCKED_WITH_WAITERS = 2, KIND_BITS = 0x3ff };

/* How glibc's pthread_rwlock_t begins. It names a writer, but no readers. */
typedef struct {
    uint32_t readers, writers, phase_futex, writers_futex, padding[2];
    int32_t writer;
} ReadWriteLock;

enum { WRITE_LOCKED = 3 }; /* in `readers`, and in either futex once somebody waits on it */

static bool is_plain_wait(const Syscall *call)
{
    uint32_t operation = call->args[1] & FUTEX_CMD_MASK;
    return call->id == SYSCALL_FUTEX && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
}

static pid_t writer_of(const ThreadFacts *waiter)
{
    uint64_t futex = waiter->syscall.args[0];
    uint64_t start =
        futex / sizeof(uint64_t) * sizeof(uint64_t) - offsetof(ReadWriteLock, phase_futex);
    ReadWriteLock lock;
    if (target_read_live(waiter->tid, start, &lock, sizeof lock) != sizeof lock)
        return 0;
    bool fits = (lock.readers & WRITE_LOCKED) == WRITE_LOCKED && lock.phase_futex & 1 &&
                lock.phase_futex <= WRITE_LOCKED && lock.writers_futex & 1 &&
                lock.writers_futex <= WRITE_LOCKED && !lock.padding[0] && !lock.padding[1];
    return fits ? MAX(lock.writer, 0) : 0;
}

bool lock_is_sealed(const ThreadFacts *waiter, const GArray *mappings)
{
    const Syscall *call = &waiter->syscall;
    if (waiter->state != SEEN_ASLEEP || !is_plain_wait(call) || call->args[3])
        return false;
    const Mapping *mapping = maps_find(mappings, call->args[0]);
    return call->args[1] & FUTEX_PRIVATE_FLAG || (mapping && !mapping->shared);
}

pid_t lock_owner(const ThreadFacts *waiter)
{
    const Syscall *call = &waiter->syscall;
    uint32_t operation = call->args[1] & FUTEX_CMD_MASK, expected = call->args[2];
    if (waiter->state != SEEN_RUNNING && is_plain_wait(call) && expected == WRITE_LOCKED)
        return writer_of(waiter);
    bool plain =
        is_plain_wait(call) && (expected == LOCKED_WITH_WAITERS || expected & FUTEX_WAITERS);
    Mutex mutex;
    if (waiter->state == SEEN_RUNNING || call->id != SYSCALL_FUTEX ||
        !(plain || operation == FUTEX_LOCK_PI) ||
        target_read_live(waiter->tid, call->args[0], &mutex, sizeof mutex) != sizeof mutex)
        return 0;
    /* Other things wait on a 2 as well; the owner must also turn out to be a thread. */
    return mutex.lock && mutex.users > 0 && mutex.kind <= KIND_BITS ? MAX(mutex.owner, 0) : 0;
}

static GHashTable *outer_ids(int task_fd, const Image *image, ThreadSnapshot *const *threads,
                             unsigned count)
{
    GHashTable *ids = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < count; i++) {
        pid_t tid = threads[i]->facts.tid, inner = tid;
        if (image->inner_pid != image->pid) {
            g_autofree char *status = task_text(task_fd, tid, "status");
            inner = (pid_t)proc_last_field(status, "NSpid");
        }
        g_hash_table_insert(ids, GINT_TO_POINTER(inner), GINT_TO_POINTER(tid));
    }
    return ids;
}

void locks_confirm(int task_fd, const Image *image, ThreadSnapshot *const *threads, unsigned count)
{
    g_autoptr(GHashTable) ids = NULL;
    for (unsigned i = 0; i < count; i++) {
        ThreadFacts *facts = &threads[i]->facts;
        if (facts->holder && lock_owner(facts) != facts->holder)
            facts->holder = 0;
        if (facts->holder && !ids)
            ids = outer_ids(task_fd, image, threads, count);
        if (facts->holder)
            facts->holder =
                GPOINTER_TO_INT(g_hash_table_lookup(ids, GINT_TO_POINTER(facts->holder)));
    }
}
