#include "progress.h"

enum { MAX_FOLLOWED = 10000, MAX_KEPT = 8 };

void progress_add(Recording *recording, GHashTable *files, const FilePosition *position)
{
    g_autofree char *key = g_strdup_printf("%d %s", position->pid, position->path);
    FileProgress *file = g_hash_table_lookup(files, key);
    if (!file && g_hash_table_size(files) < MAX_FOLLOWED) {
        file = g_new(FileProgress, 1);
        *file =
            (FileProgress){recording_text(recording, position->path), position->pid,
                           .first_position = position->offset, .first_time = recording->seconds};
        g_hash_table_insert(files, g_steal_pointer(&key), file);
    }
    if (!file)
        return;
    if (position->offset < file->last_position) /* it jumps about or starts over: no progress */
        file->first_position = UINT64_MAX;
    file->last_position = position->offset;
    file->last_time = recording->seconds;
    file->size = position->size;
}

void progress_finish(Recording *recording, GHashTable *files)
{
    GArray *kept = recording->progress;
    GHashTableIter each;
    gpointer value;
    for (g_hash_table_iter_init(&each, files); g_hash_table_iter_next(&each, NULL, &value);) {
        const FileProgress *file = value;
        if (file->last_position > file->first_position && file->last_position <= file->size &&
            file->last_time > file->first_time)
            g_array_append_vals(kept, file, 1);
    }
    recording_sort_progress(recording);
    g_array_set_size(kept, MIN(kept->len, MAX_KEPT));
}
