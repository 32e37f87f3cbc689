#include "pausesample/snapshot.h"

Image *image_new_like(const Image *other)
{
    Image *image = g_atomic_rc_box_new(Image);
    *image = *other;
    image->mappings = g_array_new(FALSE, FALSE, sizeof(Mapping));
    image->strings = g_string_chunk_new(1024);
    image->name = g_string_chunk_insert(image->strings, other->name ?: "");
    image->program = g_string_chunk_insert(image->strings, other->program ?: "");
    image->command = g_string_chunk_insert(image->strings, other->command ?: "");
    image->folder = g_string_chunk_insert(image->strings, other->folder ?: "");
    return image;
}

Image *image_new(void)
{
    return image_new_like(&(Image){arch_native(), .root_fd = -1});
}

void image_add_mapping(Image *image, Mapping mapping)
{
    const GArray *all = image->mappings;
    const char *last = all->len > 0 ? g_array_index(all, Mapping, all->len - 1).path : "";
    /* A library's mappings come in a row, and comparing is much quicker than hashing. */
    mapping.path = g_str_equal(mapping.path, last)
                       ? last
                       : g_string_chunk_insert_const(image->strings, mapping.path);
    g_array_append_val(image->mappings, mapping);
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
    memory_init(&thread->memory);
    return thread;
}

ThreadSnapshot *thread_snapshot_copy(const ThreadSnapshot *thread)
{
    ThreadSnapshot *copy = thread_snapshot_new();
    const Memory *memory = &thread->memory;
    copy->facts = thread->facts;
    copy->image = thread->image ? image_ref(thread->image) : NULL;
    copy->runtimes = thread->runtimes ? g_bytes_ref(thread->runtimes) : NULL;
    copy->trail = thread->trail ? g_bytes_ref(thread->trail) : NULL;
    copy->fd_path = g_strdup(thread->fd_path);
    copy->kernel = g_strdup(thread->kernel);
    g_array_append_vals(copy->memory.ranges, memory->ranges->data, memory->ranges->len);
    g_byte_array_append(copy->memory.bytes, memory->bytes->data, memory->bytes->len);
    return copy;
}

const Waypoint *thread_waypoints(const ThreadSnapshot *thread, unsigned *count)
{
    gsize size = 0;
    const uint64_t *start = thread->trail ? g_bytes_get_data(thread->trail, &size) : NULL;
    *count = size < sizeof *start ? 0 : MIN(*start, (size - sizeof *start) / sizeof(Waypoint));
    return *count ? (const Waypoint *)(start + 1) : NULL;
}

uint64_t link_socket(const char *link)
{
    static const char prefix[] = "socket:[";
    return link && g_str_has_prefix(link, prefix)
               ? g_ascii_strtoull(link + sizeof prefix - 1, NULL, 10)
               : 0;
}

void thread_snapshot_free(ThreadSnapshot *thread)
{
    g_clear_pointer(&thread->image, image_unref);
    memory_clear(&thread->memory);
    g_free(thread->fd_path);
    g_free(thread->kernel);
    g_clear_pointer(&thread->runtimes, g_bytes_unref);
    g_clear_pointer(&thread->trail, g_bytes_unref);
    g_free(thread);
}

static void clear_position(gpointer position)
{
    g_free(((FilePosition *)position)->path);
}

Snapshot *snapshot_new(int64_t time_ns)
{
    Snapshot *snapshot = g_new0(Snapshot, 1);
    snapshot->time_ns = time_ns;
    snapshot->threads = g_ptr_array_new_with_free_func((GDestroyNotify)thread_snapshot_free);
    snapshot->positions = g_array_new(FALSE, FALSE, sizeof(FilePosition));
    g_array_set_clear_func(snapshot->positions, clear_position);
    return snapshot;
}

void snapshot_free(Snapshot *snapshot)
{
    g_ptr_array_unref(snapshot->threads);
    g_array_unref(snapshot->positions);
    g_free(snapshot);
}
