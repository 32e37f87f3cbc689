/* The table of runtimes, and the calls that go to each of them. */
#include "interface.h"

#include <string.h>

extern const Runtime PYTHON;

static const Runtime *const RUNTIMES[] = {&PYTHON};

enum { RUNTIME_COUNT = G_N_ELEMENTS(RUNTIMES) };

struct Runtimes {
    void *states[RUNTIME_COUNT]; /* NULL for those that the process lacks */
};

static GArray *find_files(unsigned runtime, GHashTable *examined, const Image *image)
{
    GArray *files = g_array_new(FALSE, FALSE, sizeof(RuntimeFile));
    for (unsigned i = 0; image && i < image->mappings->len; i++) {
        const Mapping *first = &g_array_index(image->mappings, Mapping, i);
        if (first->offset != 0 || first->fd < 0)
            continue;
        gpointer key = GSIZE_TO_POINTER((gsize)first->fd * RUNTIME_COUNT + runtime);
        if (!g_hash_table_contains(examined, key))
            g_hash_table_insert(examined, key, RUNTIMES[runtime]->detect(first));
        RuntimeFile file = {first, g_hash_table_lookup(examined, key)};
        if (file.detected)
            g_array_append_val(files, file);
    }
    return files;
}

Runtimes *runtimes_prepare(Runtimes *old, GHashTable *examined, const ProcessView *process)
{
    Runtimes *runtimes = NULL;
    for (unsigned i = 0; i < RUNTIME_COUNT; i++) {
        g_autoptr(GArray) files = find_files(i, examined, process->image);
        if (files->len == 0)
            continue;
        runtimes = runtimes ?: g_new0(Runtimes, 1);
        runtimes->states[i] =
            RUNTIMES[i]->prepare(old ? g_steal_pointer(&old->states[i]) : NULL, files, process);
    }
    runtimes_free(old);
    return runtimes;
}

void runtimes_free(Runtimes *runtimes)
{
    for (unsigned i = 0; runtimes && i < RUNTIME_COUNT; i++)
        g_clear_pointer(&runtimes->states[i], RUNTIMES[i]->free);
    g_free(runtimes);
}

void runtimes_copy(Runtimes *runtimes, const ThreadFacts *facts, const Fetch *stack)
{
    for (unsigned i = 0; runtimes && i < RUNTIME_COUNT; i++)
        if (runtimes->states[i])
            RUNTIMES[i]->copy(runtimes->states[i], facts, stack);
}

/* The sizes of all parts, and then the parts. */
GBytes *runtimes_describe(Runtimes *runtimes, bool exact)
{
    if (!runtimes)
        return NULL;
    size_t sizes[RUNTIME_COUNT];
    GString *out = g_string_set_size(g_string_new(NULL), sizeof sizes);
    for (unsigned i = 0; i < RUNTIME_COUNT; i++) {
        size_t before = out->len;
        if (runtimes->states[i])
            RUNTIMES[i]->describe(runtimes->states[i], exact, out);
        sizes[i] = out->len - before;
    }
    memcpy(out->str, sizes, sizeof sizes);
    return g_string_free_to_bytes(out);
}

pid_t runtimes_holder(Runtimes *runtimes, pid_t tid)
{
    pid_t holder = 0;
    for (unsigned i = 0; runtimes && !holder && i < RUNTIME_COUNT; i++)
        if (runtimes->states[i])
            holder = RUNTIMES[i]->holder(runtimes->states[i], tid);
    return holder;
}

typedef struct {
    TaskSink sink;
    Runtimes *runtimes;
    const ThreadFacts *thread;
    GPtrArray *tasks;
} TaskCollector;

static void add_tasks(TaskSink *sink, unsigned count, TaskWait wait, int socket)
{
    const TaskCollector *collector = (const TaskCollector *)sink;
    ThreadSnapshot *tasks = thread_snapshot_new();
    tasks->facts = (ThreadFacts){.tid = collector->thread->tid,
                                 .state = SEEN_ASLEEP,
                                 .method = CAPTURED_TASKS,
                                 .task_wait = wait,
                                 .tasks = count,
                                 .task_socket = socket};
    memcpy(tasks->facts.name, collector->thread->name, sizeof tasks->facts.name);
    tasks->runtimes = runtimes_describe(collector->runtimes, true);
    g_ptr_array_add(collector->tasks, tasks);
}

void runtimes_follow(Runtimes *runtimes, ThreadFacts *facts, GPtrArray *tasks)
{
    TaskCollector collector = {{add_tasks}, runtimes, facts, tasks};
    for (unsigned i = 0; runtimes && i < RUNTIME_COUNT; i++)
        if (runtimes->states[i] && RUNTIMES[i]->follow)
            RUNTIMES[i]->follow(runtimes->states[i], facts, tasks ? &collector.sink : NULL);
}

void runtimes_weave(Weave *weave)
{
    GBytes *description = weave->thread->runtimes;
    Cursor parts = cursor_over(g_bytes_get_data(description, NULL), g_bytes_get_size(description));
    size_t sizes[RUNTIME_COUNT];
    cursor_copy(&parts, sizes, sizeof sizes);
    for (unsigned i = 0; i < RUNTIME_COUNT; i++) {
        const void *part = cursor_take(&parts, sizes[i]);
        if (part && sizes[i] > 0)
            RUNTIMES[i]->weave(weave, cursor_over(part, sizes[i]));
    }
}

const Language *language_at(unsigned index)
{
    return index < RUNTIME_COUNT ? RUNTIMES[index]->language : NULL;
}

const Language *language_of(const Location *location)
{
    for (unsigned i = 0; location->language && i < RUNTIME_COUNT; i++)
        if (strcmp(location->language, language_at(i)->name) == 0)
            return language_at(i);
    return NULL;
}

CodeLabels code_labels(const Location *location)
{
    if (language_of(location))
        return language_of(location)->label_code(location);
    CodeLabels labels = {0};
    for (unsigned i = 0; labels.role == CODE_USERS && i < RUNTIME_COUNT; i++)
        if (language_at(i)->native_role)
            labels.role = language_at(i)->native_role(location);
    return labels;
}
