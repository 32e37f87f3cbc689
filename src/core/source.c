#include "process.h"

typedef struct {
    SnapshotSource source;
    CoreProcess process;
    void (*warn)(const char *notice);
    GPtrArray *threads; /* those before `next` are handed on */
    unsigned next;
} CoreSource;

static Event next_event(SnapshotSource *source)
{
    CoreSource *self = (CoreSource *)source;
    unsigned index = self->next++;
    if (index < self->threads->len)
        return (Event){EVENT_THREAD, .thread = self->threads->pdata[index]};
    return (Event){.kind = index == self->threads->len ? EVENT_PAUSE : EVENT_END};
}

static size_t read_exactly(SnapshotSource *source, G_GNUC_UNUSED pid_t pid, uint64_t address,
                           void *out, size_t size, G_GNUC_UNUSED bool *late)
{
    return core_process_read(&((CoreSource *)source)->process, address, out, size);
}

static void note_cut(const CoreSource *self, Recording *recording)
{
    const CoreFile *core = self->process.core;
    if (core->size >= core->full_size)
        return;
    g_autofree char *notice = g_strdup_printf(
        "%s is cut off: it has %.0f%% of its bytes, so some stacks and values may be missing. "
        "`ulimit -c` or a full disk can do that.",
        core->name, MIN(100.0 * (double)core->size / (double)core->full_size, 99));
    recording_add_note(recording, "%s", notice);
    if (self->warn)
        self->warn(notice);
}

/* Most of a process's libraries are on no stack, and nobody need look for those. */
static void note_modules(const CoreSource *self, Recording *recording, const Stack *stack,
                         GHashTable *seen)
{
    for (unsigned i = 0; i < stack->depth; i++) {
        const char *path = stack->frames[i]->location->module;
        const CoreModule *module = path && g_hash_table_add(seen, (char *)path)
                                       ? g_hash_table_lookup(self->process.modules, path)
                                       : NULL;
        g_autofree char *note = module ? core_module_note(module) : NULL;
        if (note)
            recording_add_note(recording, "%s", note);
    }
}

static void finish(SnapshotSource *source, Recording *recording)
{
    const CoreSource *self = (CoreSource *)source;
    const CoreFile *core = self->process.core;
    const Pause *pause = recording_pause(recording, 0);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    note_cut(self, recording);
    if (core->files->len == 0)
        recording_add_note(recording,
                           "%s does not list the files that were mapped, so no frame has "
                           "a name. Write it again, with gcore.",
                           core->name);
    for (unsigned i = 0; i < pause->sample_count; i++)
        note_modules(self, recording, pause->samples[i].stack, seen);
}

SnapshotSource *core_source_new(int fd, const char *name, const CoreOptions *options,
                                GError **error)
{
    CoreFile *core = core_file_open(fd, name, error);
    if (!core)
        return NULL;
    CoreSource *self = g_new(CoreSource, 1);
    *self = (CoreSource){{next_event, read_exactly, .finish = finish}, .warn = options->warn};
    core_process_init(&self->process, core, options);
    g_autoptr(Snapshot) snapshot = core_process_snapshot(&self->process);
    self->threads = g_ptr_array_new();
    g_ptr_array_extend(self->threads, snapshot->threads, NULL, NULL);
    g_ptr_array_set_free_func(snapshot->threads, NULL);
    return &self->source;
}

void core_source_free(SnapshotSource *source)
{
    CoreSource *self = (CoreSource *)source;
    for (; self->next < self->threads->len; self->next++)
        thread_snapshot_free(self->threads->pdata[self->next]);
    g_ptr_array_unref(self->threads);
    core_process_clear(&self->process);
    g_free(self);
}
