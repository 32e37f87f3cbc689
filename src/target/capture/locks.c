#include "locks.h"

#include "target/proc/procfs.h"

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
        FrameReader memory = task_memory(facts->tid);
        if (facts->holder && lock_owner(image->arch, facts, &memory) != facts->holder)
            facts->holder = 0;
        if (facts->holder && !ids)
            ids = outer_ids(task_fd, image, threads, count);
        if (facts->holder)
            facts->holder =
                GPOINTER_TO_INT(g_hash_table_lookup(ids, GINT_TO_POINTER(facts->holder)));
    }
}
