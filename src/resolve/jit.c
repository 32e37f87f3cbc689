#include "jit.h"

#include "pausesample/symbols.h"
#include "perf_map.h"

#include <sys/stat.h>
#include <unistd.h>

enum { MAX_MAP_SIZE = 256 << 20, CLOCK_SLACK_S = 2 };

typedef struct {
    PerfMap *map;
    ino_t inode;
    off_t taken;
} MapFile;

struct JitNames {
    Recording *recording;
    GHashTable *files; /* pid -> MapFile */
    bool expired;
};

static void map_file_free(gpointer data)
{
    perf_map_free(((MapFile *)data)->map);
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

static void read_new_lines(MapFile *file, int fd, const struct stat *status)
{
    if (status->st_ino != file->inode || status->st_size < file->taken) {
        perf_map_free(file->map);
        *file = (MapFile){perf_map_new(), status->st_ino, 0};
    }
    size_t size = status->st_size - file->taken;
    g_autofree char *text = g_malloc(size);
    ssize_t got = size > 0 ? pread(fd, text, size, file->taken) : 0;
    if (got > 0)
        file->taken += (off_t)perf_map_add(file->map, text, got);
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
