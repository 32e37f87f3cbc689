/* Who waits for a threading.Lock or RLock, and who holds it. */
#include "look.h"

#include <string.h>

#define LOCKS " _thread.lock _thread.RLock "

enum { WORD = 8, OWNER_WORD = 1 };

static PythonObject lock_awaited(CPython *runtime, const CopiedFrame *frame)
{
    static const char *const TAKING[] = {"acquire", "__enter__", NULL};
    const PythonOp *at = frame->at;
    if (is_call(at)) {
        int first = runtime->layout.minor == 11 ? at->depth - at->argument - 2 : first_operand(at);
        BuiltinCall call = look_at_call(runtime, frame, first, at->depth);
        return g_strv_contains(TAKING, call.name) ? call.self : look_at(runtime, 0);
    }
    if (at->role != OP_WITH)
        return look_at(runtime, 0);
    /* The slot has the lock, or its __exit__ already. */
    PythonObject top = look_at(runtime, stack_slot(runtime, frame, at->depth - 1));
    return object_is(&top, LOCKS) ? top
                                  : look_at_call(runtime, frame, at->depth - 1, at->depth).self;
}

/* Inside a `with`, its __exit__ is among the slots that an exception would leave. */
static void add_held(CPython *runtime, const CopiedFrame *frame, LockUser *user)
{
    int end = MIN(frame->at->kept_depth, first_operand(frame->at) + !is_call(frame->at));
    for (int slot = 0; slot < end && user->held_count < MAX_LOCKS_HELD; slot++) {
        if (!untagged(stack_slot(runtime, frame, slot)))
            continue;
        BuiltinCall call = look_at_call(runtime, frame, slot, end);
        if (object_is(&call.self, " _thread.lock ") && strcmp(call.name, "__exit__") == 0)
            user->held[user->held_count++] = call.self.address;
    }
}

/* A Condition lets go of its lock while it waits. Those of Event, Queue and Future have locks of
 * their own, but one that other code waits on may have been made from any. */
static bool waits_on_foreign_condition(const CopiedFrame *frames, unsigned count)
{
    const char *file = frames->code->file;
    if (!g_str_has_suffix(file, "/threading.py"))
        return false;
    size_t folder = strlen(file) - strlen("threading.py");
    for (unsigned i = 1; i < count && g_str_has_suffix(frames->code->name, "wait"); i++) {
        const CodeObject *caller = frames[i].code;
        if (!g_str_has_suffix(caller->name, "wait_for"))
            return strncmp(caller->file, file, folder) != 0 || strstr(caller->file, "-packages/");
    }
    return false;
}

void find_locks(CPython *runtime, LockUser *user, unsigned frame_count, bool waits)
{
    const CopiedFrame *frames = (const CopiedFrame *)runtime->frames->data;
    user->held_count = user->awaited = 0;
    if (waits && frames->at) {
        PythonObject lock = lock_awaited(runtime, frames);
        user->awaited = object_is(&lock, LOCKS) ? lock.address : 0;
        user->owner =
            object_is(&lock, " _thread.RLock ") ? object_word(runtime, &lock, OWNER_WORD) : 0;
    }
    if (waits_on_foreign_condition(frames, frame_count))
        return;
    for (unsigned i = 0; i < frame_count; i++)
        if (frames[i].at && !frames[i].at->depth_varies)
            add_held(runtime, &frames[i], user);
}

/* Threads are read one after another, so two may seem to hold a lock. Then it is unknown. */
static void claim(GHashTable *holders, uint64_t key, pid_t tid)
{
    bool taken = g_hash_table_contains(holders, GSIZE_TO_POINTER(key));
    g_hash_table_insert(holders, GSIZE_TO_POINTER(key), GINT_TO_POINTER(taken ? 0 : tid));
}

void locks_note(CPython *runtime)
{
    const LockUser *user = &runtime->lock_user;
    if (user->thread)
        g_hash_table_insert(runtime->lock_users, GINT_TO_POINTER(user->tid),
                            g_memdup2(user, sizeof *user));
}

/* Has locks, and the ids by which RLocks name their owners: both are addresses. */
static GHashTable *list_holders(const CPython *runtime)
{
    GHashTable *holders = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    gpointer value;
    for (g_hash_table_iter_init(&each, runtime->lock_users);
         g_hash_table_iter_next(&each, NULL, &value);) {
        const LockUser *user = value;
        claim(holders, user->thread, user->tid);
        for (unsigned i = 0; i < user->held_count; i++)
            claim(holders, user->held[i], user->tid);
    }
    return holders;
}

static pid_t holder_for(CPython *runtime, const LockUser *waiter)
{
    if (waiter->owner) {
        fetcher_reset(runtime->fetcher, waiter->tid, NULL);
        uint64_t at = waiter->awaited + runtime->layout.object.head + (uint64_t)WORD * OWNER_WORD;
        if (waiter->owner == waiter->thread || fetcher_word(runtime->fetcher, at) != waiter->owner)
            return 0;
    }
    runtime->lock_holders = runtime->lock_holders ?: list_holders(runtime);
    gpointer tid = g_hash_table_lookup(runtime->lock_holders,
                                       GSIZE_TO_POINTER(waiter->owner ?: waiter->awaited));
    /* A cycle with a timeout in it must not pass for a deadlock. */
    const LockUser *holder = g_hash_table_lookup(runtime->lock_users, tid);
    return holder && waiter->timed && holder->awaited ? 0 : GPOINTER_TO_INT(tid);
}

pid_t python_holder(void *state, pid_t tid)
{
    const GPtrArray *all = state;
    for (unsigned i = 0; i < all->len; i++) {
        CPython *runtime = all->pdata[i];
        const LockUser *user = g_hash_table_lookup(runtime->lock_users, GINT_TO_POINTER(tid));
        if (user && user->awaited)
            return holder_for(runtime, user);
    }
    return 0;
}
