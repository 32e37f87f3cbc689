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

pid_t lock_owner(const ThreadFacts *waiter)
{
    const Syscall *call = &waiter->syscall;
    uint32_t operation = call->args[1] & FUTEX_CMD_MASK, expected = call->args[2];
    bool plain = (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
                 (expected == LOCKED_WITH_WAITERS || expected & FUTEX_WAITERS);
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
