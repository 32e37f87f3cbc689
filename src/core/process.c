#include "process.h"

#include "pausesample/symbols.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const CoreModule *module_of(const CoreProcess *process, const Mapping *mapping)
{
    return mapping && mapping->inode ? g_hash_table_lookup(process->modules, mapping->path) : NULL;
}

static void set_access(Mapping *mapping, unsigned flags)
{
    mapping->readable = flags & PF_R;
    mapping->writable = flags & PF_W;
    mapping->executable = flags & PF_X;
}

/* gcore leaves out what a file has, and with it the permissions. A core names no inodes, so the
 * place of a file's first mapping stands for that. */
static void add_files(CoreProcess *process)
{
    const CoreFile *core = process->core;
    for (unsigned i = 0; i < core->files->len; i++) {
        Mapping mapping = g_array_index(core->files, Mapping, i);
        const CoreModule *module = g_hash_table_lookup(process->modules, mapping.path);
        const CoreSegment *segment = core_segment(core, mapping.start);
        const GElf_Phdr *loaded = core_module_segment(module, &mapping);
        set_access(&mapping, segment ? segment->flags : loaded ? loaded->p_flags : PF_R);
        mapping.inode = module->first - (const Mapping *)core->files->data + 1;
        mapping.shared = module->verdict == MODULE_DATA;
        mapping.fd = module->fd;
        g_array_append_val(process->mappings, mapping);
    }
}

static int copy_vdso(const CoreFile *core, const CoreSegment *segment)
{
    enum { MAX_SIZE = 1 << 20 };
    size_t size = MIN(segment->end - segment->start, MAX_SIZE);
    g_autofree char *bytes = g_malloc(size);
    int fd = core_read(core, segment->start, bytes, size) == size
                 ? memfd_create("vdso", MFD_CLOEXEC)
                 : -1;
    if (fd >= 0 && write(fd, bytes, size) < 0)
        shortage_notice("the vdso");
    return fd;
}

static void add_anonymous(CoreProcess *process)
{
    const CoreFile *core = process->core;
    for (unsigned i = 0; i < core->segments->len; i++) {
        const CoreSegment *segment = &g_array_index(core->segments, CoreSegment, i);
        Mapping mapping = {segment->start, segment->end, .path = "", .fd = -1};
        if (maps_find(core->files, segment->start))
            continue;
        set_access(&mapping, segment->flags);
        if (segment == core_segment(core, core->on_stack))
            mapping.path = "[stack]";
        if (segment->start == core->vdso && process->vdso_fd < 0) {
            mapping.path = "[vdso]";
            mapping.fd = process->vdso_fd = copy_vdso(core, segment);
        }
        g_array_append_val(process->mappings, mapping);
    }
}

static int compare_starts(gconstpointer left, gconstpointer right)
{
    const Mapping *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static Image *make_image(const CoreProcess *process, int root_fd)
{
    const CoreFile *core = process->core;
    const Mapping *program = maps_find(process->mappings, core->entry);
    Image *image = image_new_like(&(Image){.arch = core->arch,
                                           .is_past = true,
                                           .pid = core->pid,
                                           .inner_pid = core->pid,
                                           .uid = geteuid(),
                                           .gid = getegid(),
                                           .started = core->written,
                                           .root_fd = root_fd,
                                           .name = core->process_name,
                                           .program = program ? program->path : NULL,
                                           .command = core->command});
    for (unsigned i = 0; i < process->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(process->mappings, Mapping, i);
        const CoreModule *module = module_of(process, mapping);
        if (mapping->executable || (module && module->verdict != MODULE_DATA))
            image_add_mapping(image, *mapping);
    }
    return image;
}

void core_process_init(CoreProcess *process, CoreFile *core, const CoreOptions *options)
{
    *process = (CoreProcess){core, core_modules_find(core, options),
                             g_array_new(FALSE, FALSE, sizeof(Mapping)), .vdso_fd = -1};
    add_files(process);
    add_anonymous(process);
    g_array_sort(process->mappings, compare_starts);
    process->image = make_image(process, options->root_fd);
}

void core_process_clear(CoreProcess *process)
{
    image_unref(process->image);
    g_array_unref(process->mappings);
    g_hash_table_unref(process->modules);
    if (process->vdso_fd >= 0)
        close(process->vdso_fd);
    core_file_free(process->core);
}

static size_t read_from_file(const CoreProcess *process, uint64_t address, void *out, size_t size)
{
    const Mapping *mapping = maps_find(process->mappings, address);
    const CoreModule *module = module_of(process, mapping);
    const GElf_Phdr *segment = module ? core_module_segment(module, mapping) : NULL;
    if (!segment || segment->p_flags & PF_W || mapping->writable)
        return 0;
    ssize_t got = pread(module->fd, out, MIN(size, mapping->end - address),
                        (off_t)(address - mapping->start + mapping->offset));
    return MAX(got, 0);
}

size_t core_process_read(const CoreProcess *process, uint64_t address, void *out, size_t size)
{
    char *bytes = out;
    size_t done = 0;
    for (size_t count = 1; done < size && count > 0; done += count)
        count = core_read(process->core, address + done, bytes + done, size - done)
                    ?: read_from_file(process, address + done, bytes + done, size - done);
    return done;
}
