#include "layout.h"

#include "access.h"
#include "moved.h"
#include "procfs.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MANY_MAPPINGS = 400, READS_APART = 10 };
#define MAX_STALE_NS (20 * NS_PER_MS)

struct Layout {
    pid_t pid;
    int dir_fd, task_fd;
    GString *text, *spare_text;
    GPtrArray *witnessed; /* texts of the mappings in this pause's stops, if not `text` */
    GStringChunk *paths;
    GArray *mappings;
    Moved *moved;
    TaskStat leader;
    pid_t reader;
    Image *image;
    uint64_t library_kb;   /* just before the mappings were read, if they are many */
    unsigned thread_count; /* likewise */
    int64_t fresh_until_ns;
    bool unloads; /* it has been seen to drop code */
};

Layout *layout_new(pid_t pid, int dir_fd, int task_fd)
{
    Layout *layout = g_new0(Layout, 1);
    *layout = (Layout){pid,
                       dir_fd,
                       task_fd,
                       .text = g_string_new(NULL),
                       .spare_text = g_string_new(NULL),
                       .witnessed = g_ptr_array_new_with_free_func(g_free),
                       .paths = g_string_chunk_new(1024)};
    layout->mappings = maps_parse("", layout->paths);
    layout->moved = moved_new(dir_fd, task_fd, layout->paths);
    return layout;
}

void layout_free(Layout *layout)
{
    g_string_free(layout->text, TRUE);
    g_string_free(layout->spare_text, TRUE);
    g_ptr_array_unref(layout->witnessed);
    moved_free(layout->moved);
    g_string_chunk_free(layout->paths);
    g_array_unref(layout->mappings);
    g_clear_pointer(&layout->image, image_unref);
    g_free(layout);
}

const GArray *layout_mappings(const Layout *layout)
{
    return layout->mappings;
}

const Image *layout_image(const Layout *layout)
{
    return layout->image;
}

pid_t layout_reader(const Layout *layout)
{
    return layout->reader;
}

uint64_t layout_stack_start(const Layout *layout)
{
    return layout->leader.stack_start;
}

static bool is_code_file(GHashTable *code_paths, const Mapping *mapping)
{
    return mapping->inode != 0 && g_hash_table_contains(code_paths, mapping->path);
}

static GArray *select_code(const Layout *layout, const GArray *shown)
{
    g_autoptr(GArray) mappings = moved_restore(layout->moved, shown);
    g_autoptr(GHashTable) code_paths = g_hash_table_new(NULL, NULL);
    GArray *code = g_array_new(FALSE, FALSE, sizeof(Mapping));
    const Mapping *all = (const Mapping *)mappings->data;
    for (unsigned i = 0; i < mappings->len; i++)
        if (all[i].executable)
            g_hash_table_add(code_paths, (char *)all[i].path);
    for (unsigned i = 0; i < mappings->len; i++)
        if (all[i].executable || is_code_file(code_paths, &all[i]))
            g_array_append_val(code, all[i]);
    return code;
}

static bool same_bytes(const Mapping *a, const Mapping *b)
{
    return a->inode == b->inode && a->device == b->device &&
           (a->inode == 0 || a->start - a->offset == b->start - b->offset);
}

static bool same_code(const GArray *left, const GArray *right)
{
    if (left->len != right->len)
        return false;
    for (unsigned i = 0; i < left->len; i++) {
        const Mapping *a = &g_array_index(left, Mapping, i), *b = &g_array_index(right, Mapping, i);
        if (a->start != b->start || a->end != b->end || a->executable != b->executable ||
            a->writable != b->writable || !same_bytes(a, b))
            return false;
    }
    return true;
}

static const char *read_command(const Layout *layout, pid_t tid, GStringChunk *strings)
{
    enum { MAX_SHOWN = 4095 };
    g_autofree char *path = g_strdup_printf("%d/cmdline", tid);
    g_autoptr(GString) text = g_string_new(NULL);
    proc_read_all(layout->task_fd, path, text);
    g_string_truncate(text, MAX_SHOWN);
    for (size_t i = 0; i < text->len; i++)
        if (text->str[i] == '\0')
            text->str[i] = ' ';
    return g_string_chunk_insert(strings, g_strchomp(text->str));
}

static int64_t start_time(const TaskStat *stat)
{
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return time(NULL) - uptime.tv_sec + (int64_t)stat->start_ticks / sysconf(_SC_CLK_TCK);
}

static Image *make_image(const Layout *layout, pid_t tid, const GArray *code, Files *files)
{
    Image *image = image_new();
    g_autofree char *program = task_link(layout->task_fd, tid, "exe");
    g_autofree char *status = task_text(layout->task_fd, tid, "status");
    g_autofree char *exe = g_strdup_printf("%d/exe", tid);
    image->arch = access_arch(layout->task_fd, exe);
    image->pid = layout->pid;
    image->inner_pid = (pid_t)proc_last_field(status, "NStgid");
    image->uid = status ? (uid_t)proc_last_field(status, "Uid") : (uid_t)-1;
    image->gid = status ? (gid_t)proc_last_field(status, "Gid") : (gid_t)-1;
    g_autofree char *folder = task_link(layout->task_fd, tid, "cwd");
    image->folder = g_string_chunk_insert(image->strings, folder ?: "");
    image->started = start_time(&layout->leader);
    image->root_fd = files_open_root(files, layout->dir_fd, tid);
    image->name = g_string_chunk_insert(image->strings, layout->leader.name);
    image->command = read_command(layout, tid, image->strings);
    if (program && g_str_has_suffix(program, " (deleted)"))
        *strrchr(program, ' ') = '\0';
    image->program = g_string_chunk_insert(image->strings, program ? program : "");
    for (unsigned i = 0; i < code->len; i++) {
        Mapping mapping = g_array_index(code, Mapping, i);
        const Mapping *last = i ? &g_array_index(image->mappings, Mapping, i - 1) : NULL;
        bool same_file = last && last->fd >= 0 && mapping.inode != 0 &&
                         last->inode == mapping.inode && last->device == mapping.device;
        mapping.fd =
            same_file ? last->fd : files_open_mapped(files, layout->dir_fd, tid, code, &mapping);
        image_add_mapping(image, mapping);
    }
    return image;
}

static bool read_maps_of(Layout *layout, pid_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "%d/maps", tid);
    return proc_read_all(layout->task_fd, path, layout->spare_text) && layout->spare_text->len > 0;
}

/* A main thread that has exited shows no mappings, so another may have to serve. */
static pid_t read_maps(Layout *layout, const GArray *tids)
{
    for (unsigned i = 0; i < tids->len; i++)
        if (read_maps_of(layout, g_array_index(tids, pid_t, i)))
            return g_array_index(tids, pid_t, i);
    return 0;
}

static bool drops_code(const GArray *before, const GArray *after)
{
    for (unsigned i = 0; i < before->len; i++) {
        const Mapping *old = &g_array_index(before, Mapping, i),
                      *now = maps_find(after, old->start);
        if (old->executable && !(now && same_bytes(old, now)))
            return true;
    }
    return false;
}

static void update_image(Layout *layout, bool renamed, Files *files)
{
    moved_update(layout->moved, layout->mappings, layout->reader, files);
    g_autoptr(GArray) code = select_code(layout, layout->mappings);
    if (!layout->image || renamed || !same_code(code, layout->image->mappings)) {
        layout->unloads = layout->image && !renamed &&
                          (layout->unloads || drops_code(layout->image->mappings, code));
        g_clear_pointer(&layout->image, image_unref);
        layout->image = make_image(layout, layout->reader, code, files);
    }
}

static bool refresh(Layout *layout, const GArray *tids, Files *files)
{
    pid_t tid = layout->reader = read_maps(layout, tids);
    if (tid == 0)
        return false;
    TaskStat before = layout->leader;
    task_stat(layout->task_fd, layout->pid, &layout->leader);
    /* An exec sets the name and the command line some time after it has replaced the mappings. */
    bool renamed = strcmp(before.name, layout->leader.name) != 0 ||
                   (layout->leader.stack_start && layout->leader.stack_start != before.stack_start);
    if (!renamed && g_string_equal(layout->text, layout->spare_text))
        return true;
    GString *text = layout->spare_text;
    layout->spare_text = layout->text;
    layout->text = text;
    g_array_unref(layout->mappings);
    layout->mappings = maps_parse(text->str, layout->paths);
    if (layout->leader.stack_start != before.stack_start) { /* another program */
        moved_free(layout->moved);
        layout->moved = moved_new(layout->dir_fd, layout->task_fd, layout->paths);
    }
    update_image(layout, renamed, files);
    return true;
}

/* Reading a thousand mappings takes a millisecond. A process that has never unloaded a library is
 * taken to have the same code as long as it has the same amount. 0 if that does not apply. */
static uint64_t amount_of_code(const Layout *layout)
{
    if (layout->unloads || layout->mappings->len < MANY_MAPPINGS)
        return 0;
    g_autofree char *status = task_text(layout->task_fd, layout->reader, "status");
    return proc_field(status, "VmLib", 10);
}

/* Pauses in quick succession would spend all their time on many mappings, so they share a reading
 * while code and threads stay the same. Data that is mapped meanwhile is read late. */
bool layout_begin(Layout *layout, const GArray *tids, Files *files)
{
    uint64_t library_kb = amount_of_code(layout);
    int64_t began_ns = clock_ns();
    if (library_kb && library_kb == layout->library_kb && tids->len == layout->thread_count &&
        began_ns < layout->fresh_until_ns)
        return true;
    layout->library_kb = library_kb;
    layout->thread_count = tids->len;
    bool read = refresh(layout, tids, files);
    layout->fresh_until_ns = began_ns + MIN(READS_APART * (clock_ns() - began_ns), MAX_STALE_NS);
    return read;
}

void layout_witness(Layout *layout)
{
    if (layout->unloads && layout->mappings->len < MANY_MAPPINGS &&
        read_maps_of(layout, layout->reader) && !g_string_equal(layout->text, layout->spare_text))
        g_ptr_array_add(layout->witnessed, g_strdup(layout->spare_text->str));
}

/* Whether a mapping of `others` overlaps this one: any at all, or one with other contents. */
static bool overlaps(const GArray *others, const Mapping *mapping, bool only_if_different)
{
    const Mapping *other = (const Mapping *)others->data, *end = other + others->len;
    for (size_t step = others->len / 2; step > 0; step /= 2)
        while (step < (size_t)(end - other) && other[step].end <= mapping->start)
            other += step;
    for (; other < end && other->start < mapping->end; other++)
        if (mapping->start < other->end && !(only_if_different && same_bytes(other, mapping)))
            return true;
    return false;
}

static int compare_start(gconstpointer left, gconstpointer right)
{
    const Mapping *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void add_mappings(Image *image, const GArray *from, const GArray *others, bool keep_agreeing)
{
    for (unsigned i = 0; i < from->len; i++)
        if (!overlaps(others, &g_array_index(from, Mapping, i), keep_agreeing))
            image_add_mapping(image, g_array_index(from, Mapping, i));
}

static Image *reconcile(const Image *before, const Image *after)
{
    Image *image = image_new_like(*after->program ? after : before);
    add_mappings(image, after->mappings, before->mappings, true);
    add_mappings(image, before->mappings, after->mappings, false);
    g_array_sort(image->mappings, compare_start);
    return image;
}

static void drop_contradicted(const Layout *layout, Image *image, const char *witnessed)
{
    g_autoptr(GArray) then = maps_parse(witnessed, layout->paths);
    g_autoptr(GArray) code = select_code(layout, then);
    for (unsigned i = image->mappings->len; i-- > 0;)
        if (overlaps(code, &g_array_index(image->mappings, Mapping, i), true))
            g_array_remove_index(image->mappings, i);
}

Image *layout_end(Layout *layout, const GArray *tids, Files *files, ThreadSnapshot *const *threads,
                  unsigned count)
{
    if (!layout->image)
        return NULL;
    g_autoptr(Image) before = image_ref(layout->image);
    if (!layout->library_kb || layout->library_kb != amount_of_code(layout))
        refresh(layout, tids, files);
    if (moved_recheck(layout->moved, layout->reader, threads, count))
        update_image(layout, false, files);
    if (layout->image == before && layout->witnessed->len == 0)
        return g_steal_pointer(&before);
    Image *image = reconcile(before, layout->image);
    for (unsigned i = 0; i < layout->witnessed->len; i++)
        drop_contradicted(layout, image, layout->witnessed->pdata[i]);
    g_ptr_array_set_size(layout->witnessed, 0);
    return image;
}
