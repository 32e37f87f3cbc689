#include "files.h"

#include "pausesample/target.h"
#include "procfs.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_REBUILT = 256 << 20 };

typedef struct {
    int fd;
    struct timespec modified;
} OpenFile;

struct Files {
    GHashTable *by_identity; /* text -> OpenFile */
    GArray *fds;
};

Files *files_new(void)
{
    Files *files = g_new(Files, 1);
    files->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    files->fds = g_array_new(FALSE, FALSE, sizeof(int));
    return files;
}

void files_free(Files *files)
{
    for (unsigned i = 0; i < files->fds->len; i++)
        close(g_array_index(files->fds, int, i));
    g_array_unref(files->fds);
    g_hash_table_unref(files->by_identity);
    g_free(files);
}

static int keep(Files *files, const char *identity, int fd)
{
    struct stat info;
    if (fd < 0 || fstat(fd, &info) != 0)
        return -1;
    g_array_append_val(files->fds, fd);
    g_hash_table_insert(files->by_identity, g_strdup(identity),
                        g_memdup2(&(OpenFile){fd, info.st_mtim}, sizeof(OpenFile)));
    return fd;
}

/* A file that was overwritten in place counts as another file. */
static int find(const Files *files, const char *identity)
{
    const OpenFile *file = g_hash_table_lookup(files->by_identity, identity);
    struct stat info;
    if (!file || fstat(file->fd, &info) != 0)
        return -1;
    bool rewritten = S_ISREG(info.st_mode) && (info.st_mtim.tv_sec != file->modified.tv_sec ||
                                               info.st_mtim.tv_nsec != file->modified.tv_nsec);
    return rewritten ? -1 : file->fd;
}

/* Looks before opening: the path may lead to another file by now, or to a device. Device numbers
 * cannot be compared, since btrfs and overlayfs show one in maps and another in stat. */
static int open_if_mapped(int dir_fd, const char *path, const Mapping *mapping)
{
    int handle = proc_open(dir_fd, path, O_PATH), fd = -1;
    struct stat info;
    if (handle < 0)
        return -1;
    if (fstat(handle, &info) == 0 && S_ISREG(info.st_mode) && info.st_ino == mapping->inode) {
        g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", handle);
        fd = proc_open(AT_FDCWD, again, O_RDONLY);
    }
    close(handle);
    return fd;
}

static int open_mapped(int dir_fd, pid_t tid, const Mapping *mapping)
{
    /* The first needs root. The second finds a deleted program, the third a file in another mount
     * namespace, the last a file under a chroot. */
    g_autofree char *direct =
        g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    g_autofree char *program = g_strdup_printf("task/%d/exe", tid);
    g_autofree char *inside = g_strdup_printf("task/%d/root%s", tid, mapping->path);
    const char *paths[] = {direct, program, inside, mapping->path};
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(paths); i++)
        fd = open_if_mapped(dir_fd, paths[i], mapping);
    return fd;
}

static bool copy_mapping(int fd, pid_t tid, const Mapping *mapping)
{
    size_t size = mapping->end - mapping->start;
    if (size > MAX_REBUILT || mapping->offset > MAX_REBUILT)
        return false;
    g_autofree char *bytes = g_malloc(size);
    size = target_read_live(tid, mapping->start, bytes, size); /* the file may end earlier */
    return pwrite(fd, bytes, size, (off_t)mapping->offset) > 0;
}

static bool drop_sections(int fd)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header)
        return false;
    if (header.wide.e_ident[EI_CLASS] == ELFCLASS64)
        header.wide.e_shoff = header.wide.e_shnum = header.wide.e_shstrndx = 0;
    else
        header.narrow.e_shoff = header.narrow.e_shnum = header.narrow.e_shstrndx = 0;
    return pwrite(fd, &header, sizeof header, 0) == sizeof header;
}

/* For the vdso, and for a deleted library, which only root may open. What is mapped read-only
 * includes the unwind tables and the build id, though not the table of sections. */
static int rebuild_from_memory(pid_t tid, const GArray *mappings, const Mapping *wanted)
{
    int fd = proc_watched(memfd_create("module", MFD_CLOEXEC));
    bool whole = fd >= 0;
    for (unsigned i = 0; whole && i < mappings->len; i++) {
        const Mapping *part = &g_array_index(mappings, Mapping, i);
        if (part->path == wanted->path && part->inode == wanted->inode && part->readable &&
            !part->writable)
            whole = copy_mapping(fd, tid, part);
    }
    whole = whole && (wanted->inode == 0 || drop_sections(fd));
    if (!whole && fd >= 0)
        close(fd);
    return whole ? fd : -1;
}

int files_open_mapped(Files *files, int dir_fd, pid_t tid, const GArray *mappings,
                      const Mapping *mapping)
{
    bool vdso = strcmp(mapping->path, "[vdso]") == 0;
    bool is_low = mapping->end <= UINT32_MAX; /* there is one for each size of word */
    if (!vdso && mapping->inode == 0)
        return -1;
    g_autofree char *identity = g_strdup_printf("%" PRIx64 ":%" PRIu64 " %d", mapping->device,
                                                mapping->inode, vdso && is_low);
    int fd = find(files, identity);
    if (fd >= 0)
        return fd;
    fd = vdso ? -1 : open_mapped(dir_fd, tid, mapping);
    if (fd < 0 && mapping->executable && !mapping->shared && (vdso || mapping->deleted))
        fd = rebuild_from_memory(tid, mappings, mapping);
    return keep(files, identity, fd);
}

int files_open_root(Files *files, int dir_fd, pid_t tid)
{
    g_autofree char *path = g_strdup_printf("task/%d/root", tid);
    struct statx info;
    if (statx(dir_fd, path, 0, STATX_INO | STATX_MNT_ID, &info) != 0)
        return -1;
    g_autofree char *identity =
        g_strdup_printf("root %llu %x:%x %llu", info.stx_mnt_id, info.stx_dev_major,
                        info.stx_dev_minor, info.stx_ino);
    int fd = find(files, identity);
    return fd >= 0 ? fd : keep(files, identity, proc_open(dir_fd, path, O_PATH));
}
