#include "pausesample/snapshot.h"

#include <linux/futex.h>

/* How glibc's pthread_mutex_t begins. */
typedef struct {
    uint32_t lock, recursions;
    int32_t owner;
    uint32_t users, kind; /* the other way round in 32-bit code */
} Mutex;

enum { LOCKED_WITH_WAITERS = 2, KIND_BITS = 0x3ff };

/* How glibc's pthread_rwlock_t begins. It names a writer, but no readers. */
typedef struct {
    uint32_t readers, writers, phase_futex, writers_futex, padding[2];
    int32_t writer[2]; /* in 32-bit code its flags come first */
} ReadWriteLock;

enum { WRITE_LOCKED = 3 }; /* in `readers`, and in either futex once somebody waits on it */

static bool is_narrow(const Arch *arch)
{
    return arch->word_size == sizeof(uint32_t);
}

static bool is_plain_wait(const Syscall *call)
{
    uint32_t operation = call->args[1] & FUTEX_CMD_MASK;
    return call->id == SYSCALL_FUTEX && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
}

static pid_t writer_of(const Arch *arch, const ThreadFacts *waiter, const FrameReader *memory)
{
    /* A 64-bit lock's alignment tells which of its futexes this is. Otherwise only its fields do.
     */
    for (uint64_t second = 0; second <= sizeof(uint32_t); second += sizeof(uint32_t)) {
        uint64_t start = waiter->syscall.args[0] - second - offsetof(ReadWriteLock, phase_futex);
        ReadWriteLock lock;
        if (start % arch->word_size == 0 &&
            memory->stack(memory->context, start, &lock, sizeof lock) == sizeof lock &&
            (lock.readers & WRITE_LOCKED) == WRITE_LOCKED && lock.phase_futex & 1 &&
            lock.phase_futex <= WRITE_LOCKED && lock.writers_futex & 1 &&
            lock.writers_futex <= WRITE_LOCKED && !lock.padding[0] && !lock.padding[1])
            return MAX(lock.writer[is_narrow(arch)], 0);
    }
    return 0;
}

bool lock_is_sealed(const ThreadFacts *waiter, const GArray *mappings)
{
    const Syscall *call = &waiter->syscall;
    if (waiter->state != SEEN_ASLEEP || !is_plain_wait(call) || call->args[3])
        return false;
    const Mapping *mapping = maps_find(mappings, call->args[0]);
    return call->args[1] & FUTEX_PRIVATE_FLAG || (mapping && !mapping->shared);
}

pid_t lock_owner(const Arch *arch, const ThreadFacts *waiter, const FrameReader *memory)
{
    const Syscall *call = &waiter->syscall;
    uint32_t operation = call->args[1] & FUTEX_CMD_MASK, expected = call->args[2];
    if (waiter->state != SEEN_RUNNING && is_plain_wait(call) && expected == WRITE_LOCKED)
        return writer_of(arch, waiter, memory);
    bool plain =
        is_plain_wait(call) && (expected == LOCKED_WITH_WAITERS || expected & FUTEX_WAITERS);
    Mutex mutex;
    if (waiter->state == SEEN_RUNNING || call->id != SYSCALL_FUTEX ||
        !(plain || operation == FUTEX_LOCK_PI) ||
        memory->stack(memory->context, call->args[0], &mutex, sizeof mutex) != sizeof mutex)
        return 0;
    /* Other things wait on a 2 as well; the owner must also turn out to be a thread. */
    uint32_t users = is_narrow(arch) ? mutex.kind : mutex.users;
    uint32_t kind = is_narrow(arch) ? mutex.users : mutex.kind;
    return mutex.lock && users > 0 && kind <= KIND_BITS ? MAX(mutex.owner, 0) : 0;
}
