#include "pausesample/snapshot.h"

Image *image_new(void)
{
    Image *image = g_atomic_rc_box_new0(Image);
    image->root_fd = -1;
    image->name = image->program = image->command = "";
    image->mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    image->strings = g_string_chunk_new(1024);
    return image;
}

Image *image_ref(Image *image)
{
    return g_atomic_rc_box_acquire(image);
}

static void clear_image(gpointer data)
{
    Image *image = data;
    g_array_unref(image->mappings);
    g_string_chunk_free(image->strings);
}

void image_unref(Image *image)
{
    g_atomic_rc_box_release_full(image, clear_image);
}

ThreadSnapshot *thread_snapshot_new(void)
{
    ThreadSnapshot *thread = g_new0(ThreadSnapshot, 1);
    thread->facts.syscall.number = SYSCALL_NONE;
    memory_init(&thread->memory);
    return thread;
}

void thread_snapshot_free(ThreadSnapshot *thread)
{
    g_clear_pointer(&thread->image, image_unref);
    memory_clear(&thread->memory);
    g_free(thread);
}

Snapshot *snapshot_new(int64_t time_ns)
{
    Snapshot *snapshot = g_new(Snapshot, 1);
    snapshot->time_ns = time_ns;
    snapshot->threads = g_ptr_array_new_with_free_func((GDestroyNotify)thread_snapshot_free);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    g_ptr_array_unref(snapshot->threads);
    g_free(snapshot);
}
