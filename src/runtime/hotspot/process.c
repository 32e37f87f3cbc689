/* A JVM's code heaps and threads, and who holds a monitor. */
#include "state.h"

enum { WORD = sizeof(uint64_t), MAX_THREADS = 100000, MAX_COMMAND = 1 << 20 };

void jvm_free(void *state)
{
    Jvm *jvm = state;
    g_clear_pointer(&jvm->origins, class_origins_free);
    g_hash_table_unref(jvm->sights);
    g_hash_table_unref(jvm->threads);
    peeker_free(jvm->peeker);
    g_free(jvm->path);
    g_free(jvm);
}

/* None of this changes once Java runs. */
static void find_code(Jvm *jvm)
{
    const JvmLayout *layout = &jvm->layout;
    Peeker *peeker = jvm->peeker;
    uint64_t heaps = peek_word(peeker, layout->heaps),
             queue = peek_word(peeker, layout->interpreter);
    unsigned count = peek_int(peeker, heaps + layout->array_length);
    jvm->heap_count = MIN(count, MAX_CODE_HEAPS);
    for (unsigned i = 0; i < jvm->heap_count; i++) {
        uint64_t heap =
            peek_word(peeker, peek_word(peeker, heaps + layout->array_data) + i * (size_t)WORD);
        jvm->heaps[i] =
            (CodeHeap){peek_word(peeker, heap + layout->heap_memory + layout->space_low),
                       peek_word(peeker, heap + layout->heap_memory + layout->space_high),
                       peek_word(peeker, heap + layout->heap_map + layout->space_low),
                       peek_int(peeker, heap + layout->heap_shift) & 31};
    }
    jvm->interpreter = peek_word(peeker, queue + layout->queue_buffer);
    jvm->interpreter_size = peek_number(peeker, queue + layout->queue_size, sizeof(int32_t));
    jvm->call_return = jvm->interpreter ? peek_word(peeker, layout->call_return) : 0;
    if (jvm->call_return && !jvm->origins) {
        g_autofree char *command =
            peek_string(peeker, peek_word(peeker, layout->command), MAX_COMMAND);
        jvm->origins = class_origins_new(jvm->path, command ?: "");
    }
}

static void list_threads(Jvm *jvm)
{
    const JvmLayout *layout = &jvm->layout;
    Peeker *peeker = jvm->peeker;
    uint64_t list = peek_word(peeker, layout->threads), thread = 0;
    bool is_linked = layout->list_threads == JVM_ABSENT; /* before Java 13 */
    unsigned count = is_linked ? MAX_THREADS : peek_int(peeker, list + layout->list_length);
    g_hash_table_remove_all(jvm->threads);
    for (uint64_t i = 0; i < MIN(count, MAX_THREADS) && (thread || i == 0); i++) {
        thread = !is_linked
                     ? peek_word(peeker, peek_word(peeker, list + layout->list_threads) + i * WORD)
                 : i == 0 ? list
                          : peek_word(peeker, thread + layout->thread_next);
        int tid = peek_int(peeker,
                           peek_word(peeker, thread + layout->thread_system) + layout->system_tid);
        g_hash_table_insert(jvm->threads, GINT_TO_POINTER(tid), GSIZE_TO_POINTER(thread));
    }
}

/* Another thread may get its record. */
static gboolean is_gone(G_GNUC_UNUSED gpointer tid, gpointer data, gpointer threads)
{
    const JavaSight *sight = data;
    return g_hash_table_lookup(threads, GINT_TO_POINTER(sight->inner_tid)) !=
           GSIZE_TO_POINTER(sight->record);
}

void *jvm_prepare(void *old, const GArray *files, const ProcessView *process)
{
    enum { MAX_TRIES = 3 };
    const RuntimeFile *file = &g_array_index(files, RuntimeFile, 0);
    Jvm *jvm = old;
    if (jvm && (jvm->file != file->detected || jvm->bias != file->first->start))
        g_clear_pointer(&jvm, jvm_free);
    if (!jvm) {
        jvm = g_new(Jvm, 1);
        *jvm = (Jvm){file->detected,
                     g_strdup(file->first->path),
                     file->first->start,
                     .peeker = peeker_new(process->fetch),
                     .threads = g_hash_table_new(NULL, NULL),
                     .sights = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    }
    jvm->process = walked_process(process);
    for (int i = 0; i < MAX_TRIES && !*jvm->problem; i++) {
        peeker_begin(jvm->peeker, process->tid);
        if (!jvm->version)
            jvm_read_layout(jvm);
        if (!jvm->version)
            continue;
        peeker_begin(jvm->peeker, process->tid);
        find_code(jvm);
        list_threads(jvm);
        if (peeker_check(jvm->peeker))
            break;
    }
    g_hash_table_foreach_remove(jvm->sights, is_gone, jvm->threads);
    return jvm;
}

/* A monitor that a waiter has made names no owner, until that lets go. The owner then has the
 * object on its small stack of locks. */
static bool has_locked(const Jvm *jvm, uint64_t thread, uint64_t object)
{
    enum { MAX_LOCKS = 16 };
    const JvmLayout *layout = &jvm->layout;
    if (layout->thread_locks == JVM_ABSENT || layout->locks_top == JVM_ABSENT || !object)
        return false;
    uint64_t locks = thread + layout->thread_locks;
    uint64_t top = thread + (uint32_t)peek_word_now(jvm->peeker, locks + layout->locks_top);
    for (uint64_t i = 0, at = locks + layout->locks_base; i < MAX_LOCKS && at < top;
         i++, at += WORD)
        if (peek_word_now(jvm->peeker, at) == object)
            return true;
    return false;
}

/* An owner is an id from Java 24. Before, it is the thread's record or a place on its stack. */
static bool owns(const Jvm *jvm, uint64_t thread, uint64_t monitor, uint64_t owner)
{
    enum { ANONYMOUS = 1 };
    const JvmLayout *layout = &jvm->layout;
    Peeker *peeker = jvm->peeker;
    if (owner == ANONYMOUS &&
        has_locked(jvm, thread,
                   peek_word_now(peeker, peek_word_now(peeker, monitor + layout->monitor_object))))
        return true;
    if (owner == ANONYMOUS && layout->monitor_locker != JVM_ABSENT)
        owner = peek_word_now(peeker, monitor + layout->monitor_locker);
    else if (layout->thread_owner_id != JVM_ABSENT)
        return owner == peek_word_now(peeker, thread + layout->thread_owner_id);
    return owner == thread || peek_word_now(peeker, thread + layout->thread_stack) - owner <
                                  peek_word_now(peeker, thread + layout->thread_stack_size);
}

pid_t jvm_holder(void *state, pid_t tid)
{
    Jvm *jvm = state;
    const JavaSight *waiter = g_hash_table_lookup(jvm->sights, GINT_TO_POINTER(tid));
    if (!waiter || !waiter->monitor ||
        peek_word_now(jvm->peeker, waiter->record + jvm->layout.thread_monitor) != waiter->monitor)
        return 0;
    uint64_t owner = peek_word_now(jvm->peeker, waiter->monitor + jvm->layout.monitor_owner);
    GHashTableIter each;
    gpointer other, sight;
    for (g_hash_table_iter_init(&each, jvm->sights);
         owner && g_hash_table_iter_next(&each, &other, &sight);)
        if (sight != waiter && owns(jvm, ((JavaSight *)sight)->record, waiter->monitor, owner))
            return GPOINTER_TO_INT(other);
    return 0;
}
