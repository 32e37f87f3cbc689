#include "progress.h"

enum { MAX_FOLLOWED = 10000, MAX_KEPT = 8 };

struct Progress {
    Recording *recording;
    GHashTable *files; /* "pid path" -> FileProgress */
};

Progress *progress_new(Recording *recording)
{
    Progress *progress = g_new(Progress, 1);
    *progress =
        (Progress){recording, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return progress;
}

void progress_add(Progress *progress, const FilePosition *position, double time)
{
    g_autofree char *key = g_strdup_printf("%d %s", position->pid, position->path);
    FileProgress *file = g_hash_table_lookup(progress->files, key);
    if (!file && g_hash_table_size(progress->files) < MAX_FOLLOWED) {
        file = g_new(FileProgress, 1);
        *file = (FileProgress){recording_text(progress->recording, position->path), position->pid,
                               .first_position = position->offset, .first_time = time};
        g_hash_table_insert(progress->files, g_steal_pointer(&key), file);
    }
    if (!file)
        return;
    if (position->offset < file->last_position) /* it jumps about or starts over: no progress */
        file->first_position = UINT64_MAX;
    file->last_position = position->offset;
    file->last_time = time;
    file->size = position->size;
}

void progress_finish(Progress *progress)
{
    GArray *kept = progress->recording->progress;
    GHashTableIter each;
    gpointer value;
    for (g_hash_table_iter_init(&each, progress->files);
         g_hash_table_iter_next(&each, NULL, &value);) {
        const FileProgress *file = value;
        if (file->last_position > file->first_position && file->last_position <= file->size &&
            file->last_time > file->first_time)
            g_array_append_vals(kept, file, 1);
    }
    recording_sort_progress(progress->recording);
    g_array_set_size(kept, MIN(kept->len, MAX_KEPT));
    g_hash_table_unref(progress->files);
    g_free(progress);
}
