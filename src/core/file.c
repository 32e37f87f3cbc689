#include "file.h"

#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

static void thread_clear(gpointer thread)
{
    g_bytes_unref(((CoreThread *)thread)->status);
}

void core_file_free(CoreFile *core)
{
    g_array_unref(core->segments);
    g_array_unref(core->threads);
    g_array_unref(core->files);
    g_string_chunk_free(core->strings);
    g_free(core);
}

static int compare_segments(gconstpointer left, gconstpointer right)
{
    const CoreSegment *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void read_program_headers(CoreFile *core, Elf *elf)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_offset > INT64_MAX || header.p_filesz > INT64_MAX ||
            header.p_vaddr + header.p_memsz < header.p_vaddr)
            continue;
        if (header.p_filesz > 0)
            core->full_size = MAX(core->full_size, header.p_offset + header.p_filesz);
        CoreSegment segment = {header.p_vaddr, header.p_vaddr + header.p_memsz, header.p_offset,
                               MIN(header.p_filesz, header.p_memsz), header.p_flags};
        if (header.p_type == PT_LOAD && header.p_memsz > 0)
            g_array_append_val(core->segments, segment);
        else if (header.p_type == PT_NOTE && core->threads->len == 0)
            core_read_notes(core, header.p_offset, header.p_filesz);
    }
    g_array_sort(core->segments, compare_segments);
}

static bool check_header(Elf *elf, const char *name, const Arch **arch, GError **error)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return fail(error, "%s starts like a core file, but is cut off or damaged. Copy it again.",
                    name);
    if (header.e_type != ET_CORE)
        return fail(
            error,
            "%s is a program or a library, not a recording or a core file. To sample it, run "
            "`pausesample -- PROGRAM`. A core names its own program: give only the core.",
            name);
    *arch = arch_of_elf(&header, sizeof header);
    return *arch || fail(error,
                         "%s is the core of a CPU that pausesample cannot read (ELF machine %u). "
                         "Give it the output of gdb's `thread apply all bt` instead.",
                         name, header.e_machine);
}

CoreFile *core_file_open(int fd, const char *name, GError **error)
{
    elf_version(EV_CURRENT);
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ, NULL);
    struct stat status = {0};
    const Arch *arch = NULL;
    fstat(fd, &status);
    if (!check_header(elf, name, &arch, error))
        return NULL;
    g_autoptr(CoreFile) core = g_new(CoreFile, 1);
    *core = (CoreFile){fd,
                       name,
                       arch,
                       status.st_size,
                       .written = status.st_mtime,
                       .segments = g_array_new(FALSE, FALSE, sizeof(CoreSegment)),
                       .threads = g_array_new(FALSE, FALSE, sizeof(CoreThread)),
                       .files = g_array_new(FALSE, FALSE, sizeof(Mapping)),
                       .strings = g_string_chunk_new(PATH_MAX)};
    g_array_set_clear_func(core->threads, thread_clear);
    read_program_headers(core, elf);
    if (core->threads->len > 0)
        return g_steal_pointer(&core);
    if (core->full_size > core->size || core->segments->len == 0)
        fail(error,
             "%s is cut off before its list of threads, which gcore writes last. Copy it again, or "
             "write it where there is room for all of it.",
             name);
    else
        fail(error, "%s is a core file with no thread in it. Write it again, with gcore.", name);
    return NULL;
}

static int compare_address(const void *address, const void *segment)
{
    uint64_t at = *(const uint64_t *)address;
    return at < ((const CoreSegment *)segment)->start ? -1
                                                      : at >= ((const CoreSegment *)segment)->end;
}

const CoreSegment *core_segment(const CoreFile *core, uint64_t address)
{
    return core->segments->len == 0 ? NULL
                                    : bsearch(&address, core->segments->data, core->segments->len,
                                              sizeof(CoreSegment), compare_address);
}

size_t core_read(const CoreFile *core, uint64_t address, void *out, size_t size)
{
    const CoreSegment *segment = core_segment(core, address);
    uint64_t skip = segment ? address - segment->start : 0;
    if (!segment || skip >= segment->dumped)
        return 0;
    ssize_t got =
        pread(core->fd, out, MIN(size, segment->dumped - skip), (off_t)(segment->offset + skip));
    return MAX(got, 0);
}
