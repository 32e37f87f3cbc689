#include "reader.h"

static size_t read_layers(const Reader *reader, uint64_t address, void *out, size_t size,
                          bool *late)
{
    const ThreadReader *self = (const ThreadReader *)reader;
    char *bytes = out;
    size_t done = 0;
    for (size_t count = 1; done < size && count > 0; done += count)
        count = memory_read(&self->thread->memory, address + done, bytes + done, size - done)
                    ?: space_read_constant(self->space, address + done, bytes + done, size - done);
    g_array_append_val(self->consulted, ((MemoryRange){.address = address, .size = done}));
    SnapshotSource *source = self->options->source;
    if (done == size || !source->read)
        return done;
    return done + source->read(source, self->thread->image->pid, address + done, bytes + done,
                               size - done, late);
}

ThreadReader thread_reader(const ThreadSnapshot *thread, Space *space,
                           const ResolveOptions *options, GArray *consulted)
{
    return (ThreadReader){{read_layers}, thread, space, options, consulted};
}
