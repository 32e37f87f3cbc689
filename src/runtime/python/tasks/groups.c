/* From a loop's tasks to a few stacks. A task that awaits others is the outer part of theirs. */
#include "tasks.h"

#include <string.h>

enum { MAX_GROUPS = 256, MAX_GENERATIONS = 16 };

typedef struct {
    const PythonTask *task; /* the first */
    unsigned count;
    TaskWait wait;
    int socket;
} TaskCluster;

typedef struct {
    CPython *runtime;
    Heap *heap;
    pid_t tid;
    GArray *tasks, *frames;
} TaskCensus;

static const SuspendedFrame *frames_of(const TaskCensus *census, const PythonTask *task)
{
    return &g_array_index(census->frames, SuspendedFrame, task->first_frame);
}

static void link_parents(const TaskCensus *census)
{
    PythonTask *all = (PythonTask *)census->tasks->data;
    g_autoptr(GHashTable) by_address = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) awaited = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (unsigned i = 0; i < census->tasks->len; i++)
        if (all[i].phase != TASK_IS_OVER)
            g_hash_table_insert(by_address, GSIZE_TO_POINTER(all[i].address), &all[i]);
    for (unsigned i = 0; i < census->tasks->len; i++) {
        if (all[i].phase != TASK_IS_SUSPENDED)
            continue;
        task_list_awaited(census->heap, &all[i], frames_of(census, &all[i]),
                          g_array_set_size(awaited, 0));
        for (unsigned a = 0; a < awaited->len; a++) {
            PythonTask *child = g_hash_table_lookup(
                by_address, GSIZE_TO_POINTER(g_array_index(awaited, uint64_t, a)));
            if (child && child != &all[i]) {
                child->parent = child->parent ?: &all[i];
                all[i].has_child = true;
            }
        }
    }
}

/* Of SuspendedFrame, innermost first. */
static GArray *whole_chain(const TaskCensus *census, const PythonTask *task)
{
    GArray *chain = g_array_new(FALSE, FALSE, sizeof(SuspendedFrame));
    for (unsigned i = 0; task && i < MAX_GENERATIONS; i++, task = task->parent)
        g_array_append_vals(chain, frames_of(census, task), task->frame_count);
    return chain;
}

static GBytes *key_of(const TaskCensus *census, const TaskCluster *cluster)
{
    g_autoptr(GArray) chain = whole_chain(census, cluster->task);
    for (unsigned i = 0; i < chain->len; i++)
        g_array_index(chain, SuspendedFrame, i).address = cluster->wait;
    return g_bytes_new(chain->data, chain->len * sizeof(SuspendedFrame));
}

static int compare_clusters(gconstpointer left, gconstpointer right)
{
    const TaskCluster *a = left, *b = right;
    return (a->wait == TASK_IDLE) - (b->wait == TASK_IDLE) ?: (int)b->count - (int)a->count;
}

static GArray *find_clusters(const TaskCensus *census)
{
    GArray *clusters = g_array_new(FALSE, FALSE, sizeof(TaskCluster));
    g_autoptr(GHashTable) numbers =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (unsigned i = 0; i < census->tasks->len; i++) {
        const PythonTask *task = &g_array_index(census->tasks, PythonTask, i);
        if (task->phase != TASK_IS_SUSPENDED || task->has_child)
            continue;
        TaskCluster cluster = {task, .socket = -1};
        cluster.wait = task_wait_of(census->heap, task, frames_of(census, task), &cluster.socket);
        g_autoptr(GBytes) key = key_of(census, &cluster);
        unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
        if (!number) {
            number = g_array_append_val(clusters, cluster)->len;
            g_hash_table_insert(numbers, g_steal_pointer(&key), GUINT_TO_POINTER(number));
        }
        g_array_index(clusters, TaskCluster, number - 1).count++;
    }
    g_array_sort(clusters, compare_clusters);
    return g_array_set_size(clusters, MIN(clusters->len, MAX_GROUPS));
}

/* Whether the caller of a sleep is in a loop that goes through no collection. */
static bool sleeps_for_ever(const CPython *runtime)
{
    const CopiedFrame *caller =
        &g_array_index(runtime->frames, CopiedFrame, MIN(1, runtime->frames->len - 1));
    const Bytecode *bytecode = code_bytecode(caller->code, runtime->layout.minor);
    const PythonOp *at = bytecode_at(bytecode, caller->position);
    const PythonLoop *loop = bytecode_loop(bytecode, at ? at->loop : NOWHERE);
    return loop && bytecode->instructions[loop->header].role != OP_FOR;
}

/* Copies the frames, and then makes sure that none of them has moved. */
static bool copy_cluster(const TaskCensus *census, const TaskCluster *cluster)
{
    g_autoptr(GArray) chain = whole_chain(census, cluster->task);
    g_autofree uint64_t *addresses = g_new(uint64_t, chain->len);
    for (unsigned i = 0; i < chain->len; i++)
        addresses[i] = g_array_index(chain, SuspendedFrame, i).address;
    if (!copy_suspended(census->runtime, census->tid, addresses, chain->len, cluster->count == 1))
        return false;
    g_autoptr(Heap) now = heap_new(census->runtime, census->tid);
    for (unsigned i = 0; i < chain->len; i++) {
        SuspendedFrame frame = suspended_frame(now, addresses[i]);
        const CopiedFrame *copied = &g_array_index(census->runtime->frames, CopiedFrame, i);
        if (memcmp(&frame, &g_array_index(chain, SuspendedFrame, i), sizeof frame) != 0 ||
            copied->code->address != frame.code || !copied->code->name ||
            (uint32_t)fetched_int(&copied->bytes, census->runtime->layout.frame.position) !=
                (uint32_t)frame.position)
            return false;
    }
    return true;
}

static void report_clusters(const TaskCensus *census, TaskSink *sink)
{
    link_parents(census);
    g_autoptr(GArray) clusters = find_clusters(census);
    for (unsigned i = 0; i < clusters->len; i++) {
        TaskCluster *cluster = &g_array_index(clusters, TaskCluster, i);
        if (!copy_cluster(census, cluster))
            continue;
        if (cluster->wait == TASK_SLEEPS && sleeps_for_ever(census->runtime) &&
            !task_answers_client(census->heap, cluster->task, frames_of(census, cluster->task)))
            cluster->wait = TASK_TICKS;
        sink->add(sink, cluster->count, cluster->wait, cluster->socket, NULL);
    }
}

void tasks_read(CPython *runtime, const ThreadSight *thread, ThreadFacts *facts, TaskSink *sink)
{
    g_autoptr(Heap) heap = heap_new(runtime, facts->tid);
    g_autoptr(GArray) tasks = tasks_list(runtime, heap, thread);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(SuspendedFrame));
    TaskCensus census = {runtime, heap, facts->tid, tasks, frames};
    unsigned ready = 0;
    for (unsigned i = 0; i < tasks->len; i++) {
        PythonTask *task = &g_array_index(tasks, PythonTask, i);
        task_follow(heap, task, frames);
        ready += task->phase == TASK_IS_READY ||
                 (task->phase == TASK_IS_SUSPENDED && facts->event_loop == EVENT_LOOP_RUNS &&
                  task_sleep_is_over(heap, frames_of(&census, task)));
    }
    if (facts->event_loop == EVENT_LOOP_RUNS)
        facts->ready_tasks = ready;
    else
        report_clusters(&census, sink);
}
