#include "jit.h"

#include "pausesample/symbols.h"
#include "perf_map.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_MAP_SIZE = 256 << 20, CLOCK_SLACK_S = 2, TAIL_SIZE = 4096 };

typedef struct {
    PerfMap *map;
    struct stat status; /* when it was last read */
    off_t taken;
    GBytes *tail; /* the last of the bytes taken */
} MapFile;

struct JitNames {
    Recording *recording;
    GHashTable *files; /* pid -> MapFile */
    bool expired;
};

static void map_file_free(gpointer data)
{
    perf_map_free(((MapFile *)data)->map);
    g_bytes_unref(((MapFile *)data)->tail);
    g_free(data);
}

JitNames *jit_names_new(Recording *recording)
{
    JitNames *names = g_new(JitNames, 1);
    *names = (JitNames){recording, g_hash_table_new_full(NULL, NULL, NULL, map_file_free), true};
    return names;
}

void jit_names_free(JitNames *names)
{
    g_hash_table_unref(names->files);
    g_free(names);
}

void jit_names_expire(JitNames *names)
{
    names->expired = true;
}

/* Anyone can write to /tmp, and maps outlive their processes. */
static const char *objection(const struct stat *file, const Image *image)
{
    if (file->st_uid != image->uid && file->st_uid != 0)
        return "it belongs to neither the target's user nor root";
    if (file->st_mtime < image->started - CLOCK_SLACK_S)
        return "it is older than the process";
    return file->st_size > MAX_MAP_SIZE ? "it is larger than 256 MiB" : NULL;
}

static GBytes *read_tail(int fd, off_t end)
{
    char bytes[TAIL_SIZE];
    off_t size = MIN(end, TAIL_SIZE);
    ssize_t got = pread(fd, bytes, size, end - size);
    return g_bytes_new(bytes, MAX(got, 0));
}

/* Most runtimes append, but Java writes the whole file anew. */
static bool has_only_grown(const MapFile *file, int fd, const struct stat *status)
{
    if (!file->tail || status->st_ino != file->status.st_ino ||
        status->st_size <= file->status.st_size)
        return false;
    g_autoptr(GBytes) tail = read_tail(fd, file->taken);
    return g_bytes_equal(tail, file->tail);
}

static void read_new_lines(MapFile *file, int fd, const struct stat *status)
{
    if (status->st_ino == file->status.st_ino && status->st_size == file->status.st_size &&
        memcmp(&status->st_mtim, &file->status.st_mtim, sizeof status->st_mtim) == 0)
        return;
    if (!has_only_grown(file, fd, status)) {
        perf_map_free(file->map);
        file->map = perf_map_new();
        file->taken = 0;
    }
    file->status = *status;
    size_t size = status->st_size - file->taken;
    g_autofree char *text = g_malloc(size);
    ssize_t got = size > 0 ? pread(fd, text, size, file->taken) : 0;
    if (got > 0)
        file->taken += (off_t)perf_map_add(file->map, text, got);
    g_bytes_unref(file->tail);
    file->tail = read_tail(fd, file->taken);
}

static void refresh(JitNames *names, MapFile *file, const Image *image)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", image->inner_pid ?: image->pid);
    int fd = open_regular_file(image->root_fd, path);
    struct stat status;
    if (fd < 0)
        return;
    const char *reason = fstat(fd, &status) == 0 ? objection(&status, image) : "it cannot be read";
    if (reason)
        recording_add_note(names->recording, "%s was not used: %s.", path, reason);
    else
        read_new_lines(file, fd, &status);
    close(fd);
}

const Location *jit_names_find(JitNames *names, const Image *image, uint64_t address)
{
    MapFile *file = g_hash_table_lookup(names->files, GINT_TO_POINTER(image->pid));
    if (!file) {
        file = g_new0(MapFile, 1);
        file->map = perf_map_new();
        g_hash_table_insert(names->files, GINT_TO_POINTER(image->pid), file);
    }
    if (names->expired)
        refresh(names, file, image);
    names->expired = false;
    Location location;
    return perf_map_find(file->map, address, &location)
               ? recording_location(names->recording, &location)
               : NULL;
}
