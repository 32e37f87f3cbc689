/* The table of runtimes, and the calls that go to each of them. */
#include "interface.h"

#include <string.h>

extern const Runtime PYTHON, GO, V8, HOTSPOT;

static const Runtime *const RUNTIMES[] = {&PYTHON, &GO, &V8, &HOTSPOT};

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
    Runtimes *runtimes = old ?: g_rc_box_new0(Runtimes);
    bool any = false;
    for (unsigned i = 0; i < RUNTIME_COUNT; i++) {
        g_autoptr(GArray) files = find_files(i, examined, process->image);
        if (files->len > 0)
            runtimes->states[i] = RUNTIMES[i]->prepare(runtimes->states[i], files, process);
        else
            g_clear_pointer(&runtimes->states[i], RUNTIMES[i]->free);
        any |= files->len > 0;
    }
    if (!any)
        g_clear_pointer(&runtimes, runtimes_unref);
    return runtimes;
}

static void clear_runtimes(gpointer data)
{
    Runtimes *runtimes = data;
    for (unsigned i = 0; i < RUNTIME_COUNT; i++)
        g_clear_pointer(&runtimes->states[i], RUNTIMES[i]->free);
}

Runtimes *runtimes_ref(Runtimes *runtimes)
{
    return runtimes ? g_rc_box_acquire(runtimes) : NULL;
}

void runtimes_unref(Runtimes *runtimes)
{
    if (runtimes)
        g_rc_box_release_full(runtimes, clear_runtimes);
}

/* Each runtime of the process that has this function. */
#define FOR_EACH_WITH(function, i, runtimes)                                                       \
    for (unsigned i = 0; (runtimes) && (i) < RUNTIME_COUNT; (i)++)                                 \
        if ((runtimes)->states[i] && RUNTIMES[i]->function)

bool runtimes_need_description(const Runtimes *runtimes)
{
    FOR_EACH_WITH (describe, i, runtimes)
        return true;
    return false;
}

unsigned runtimes_find_stacks(Runtimes *runtimes, const ThreadFacts *facts,
                              StackSpan spans[static MAX_STACKS])
{
    unsigned count = 0;
    FOR_EACH_WITH (find_stacks, i, runtimes)
        count = count ?: RUNTIMES[i]->find_stacks(runtimes->states[i], facts, spans);
    return count;
}

void runtimes_copy(Runtimes *runtimes, const ThreadFacts *facts, const Fetch *stack)
{
    FOR_EACH_WITH (copy, i, runtimes)
        RUNTIMES[i]->copy(runtimes->states[i], facts, stack);
}

void runtimes_walk(Runtimes *runtimes, ThreadSnapshot *thread, int64_t taken_ns)
{
    if (!runtimes || thread->memory.ranges->len == 0)
        return;
    Trail trail;
    trail_init(&trail, taken_ns);
    FOR_EACH_WITH (walk, i, runtimes) {
        trail_begin(&trail, i);
        RUNTIMES[i]->walk(runtimes->states[i], thread, &trail);
    }
    thread->trail = trail_finish(&trail);
}

/* The sizes of all parts, and then the parts. */
GBytes *runtimes_describe(Runtimes *runtimes, bool exact)
{
    if (!runtimes_need_description(runtimes))
        return NULL;
    size_t sizes[RUNTIME_COUNT];
    GString *out = g_string_set_size(g_string_new(NULL), sizeof sizes);
    for (unsigned i = 0; i < RUNTIME_COUNT; i++) {
        size_t before = out->len;
        if (runtimes->states[i] && RUNTIMES[i]->describe)
            RUNTIMES[i]->describe(runtimes->states[i], exact, out);
        sizes[i] = out->len - before;
    }
    memcpy(out->str, sizes, sizeof sizes);
    return g_string_free_to_bytes(out);
}

pid_t runtimes_holder(Runtimes *runtimes, pid_t tid)
{
    pid_t holder = 0;
    FOR_EACH_WITH (holder, i, runtimes)
        holder = holder ?: RUNTIMES[i]->holder(runtimes->states[i], tid);
    return holder;
}

const ThreadSnapshot *runtimes_task_host(Runtimes *runtimes, ThreadSnapshot *const *threads,
                                         unsigned count)
{
    const ThreadSnapshot *host = NULL;
    FOR_EACH_WITH (task_host, i, runtimes)
        host = host ?: RUNTIMES[i]->task_host(runtimes->states[i], threads, count);
    return host;
}

typedef struct {
    TaskSink sink;
    Runtimes *runtimes;
    const ThreadFacts *thread;
    GPtrArray *tasks;
} TaskCollector;

static void add_tasks(TaskSink *sink, unsigned count, TaskWait wait, int socket,
                      ThreadSnapshot *walked)
{
    const TaskCollector *collector = (const TaskCollector *)sink;
    ThreadSnapshot *tasks = walked ?: thread_snapshot_new();
    tasks->facts = (ThreadFacts){.tid = collector->thread->tid,
                                 .state = SEEN_ASLEEP,
                                 .method = CAPTURED_TASKS,
                                 .registers = tasks->facts.registers,
                                 .task_wait = wait,
                                 .tasks = count,
                                 .task_socket = socket};
    memcpy(tasks->facts.name, collector->thread->name, sizeof tasks->facts.name);
    if (walked)
        runtimes_walk(collector->runtimes, tasks, clock_ns());
    else
        tasks->runtimes = runtimes_describe(collector->runtimes, true);
    g_ptr_array_add(collector->tasks, tasks);
}

void runtimes_follow(Runtimes *runtimes, ThreadFacts *facts, GPtrArray *tasks)
{
    TaskCollector collector = {{add_tasks}, runtimes, facts, tasks};
    FOR_EACH_WITH (follow, i, runtimes)
        RUNTIMES[i]->follow(runtimes->states[i], facts, tasks ? &collector.sink : NULL);
}

static void weave_descriptions(Weave *weave)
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

void runtimes_weave(Weave *weave)
{
    TrailPart part;
    for (Cursor rest = {0}; trail_next_part(weave->thread, &rest, &part);) {
        const Runtime *runtime = RUNTIMES[part.runtime % RUNTIME_COUNT];
        const char *module =
            trail_weave(weave, part.records, runtime->language->name, runtime->place);
        if (module)
            runtime->weave(weave, cursor_over(module, strlen(module) + 1));
    }
    if (weave->thread->runtimes)
        weave_descriptions(weave);
}

CodeTable *runtimes_open_code_table(int fd)
{
    CodeTable *table = NULL;
    for (unsigned i = 0; !table && i < RUNTIME_COUNT; i++)
        table = RUNTIMES[i]->open_code_table ? RUNTIMES[i]->open_code_table(fd) : NULL;
    return table;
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

bool is_machine_code(const Location *location)
{
    return !location->language || (language_of(location) && language_of(location)->compiled);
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

const char *telling_name(const Location *location)
{
    const Language *language = language_of(location);
    const char *path = location->file, *name = base_name(path);
    if (name == path || !language || g_strcmp0(name, language->package_file) != 0)
        return name;
    for (name--; name > path && name[-1] != '/';)
        name--;
    return name;
}
