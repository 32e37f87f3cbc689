#include "moved.h"

#include "pausesample/target.h"
#include "procfs.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PAGE = SMALLEST_PAGE,
    MAX_SEGMENTS = 64,
    MIN_RUN = 32, /* fewer bytes may be equal by chance */
};

/* An executable mapping that may hold a file's bytes. */
typedef struct {
    Mapping mapping;
    Mapping data;    /* the next writable mapping of a file: a module's data follows its code */
    GArray *claims;  /* what would be mapped here if nothing had moved */
    GArray *matches; /* the parts of those that are here all the same */
} Copy;

struct Moved {
    int dir_fd, task_fd;
    GStringChunk *paths;
    GHashTable *copies;    /* start -> Copy */
    GHashTable *rewritten; /* page of a file -> for each byte, whether it was ever another */
};

typedef struct {
    uint64_t entry;
    unsigned count;
    Elf64_Phdr segments[MAX_SEGMENTS];
} Headers;

static void copy_free(gpointer data)
{
    Copy *copy = data;
    g_array_unref(copy->claims);
    g_array_unref(copy->matches);
    g_free(copy);
}

static GHashTable *copies_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, copy_free);
}

Moved *moved_new(int dir_fd, int task_fd, GStringChunk *paths)
{
    Moved *moved = g_new(Moved, 1);
    *moved = (Moved){dir_fd, task_fd, paths, copies_new(),
                     g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return moved;
}

void moved_free(Moved *moved)
{
    g_hash_table_unref(moved->copies);
    g_hash_table_unref(moved->rewritten);
    g_free(moved);
}

static bool same_file(const Mapping *a, const Mapping *b)
{
    return a->inode == b->inode && a->device == b->device;
}

static bool same_mapping(const Mapping *a, const Mapping *b)
{
    return a->start == b->start && a->end == b->end && a->executable == b->executable &&
           same_file(a, b);
}

/* What lies in [start, end) of a mapping; its start is not below its end if nothing does. */
static Mapping part_of(const Mapping *whole, uint64_t start, uint64_t end)
{
    Mapping part = *whole;
    part.start = MAX(whole->start, start);
    part.end = MIN(whole->end, end);
    part.offset += part.start - whole->start;
    return part;
}

static void add_part(GArray *parts, const Mapping *whole, uint64_t start, uint64_t end)
{
    Mapping part = part_of(whole, start, end);
    Mapping *last = parts->len ? &g_array_index(parts, Mapping, parts->len - 1) : NULL;
    if (part.start >= part.end)
        return;
    if (last && last->end == part.start && same_file(last, &part) &&
        last->start - last->offset == part.start - part.offset &&
        last->executable == part.executable)
        last->end = part.end;
    else
        g_array_append_val(parts, part);
}

/* ---- Whose place a copy has taken ---- */

static bool read_headers(int fd, Headers *headers)
{
    Elf64_Ehdr file;
    if (pread(fd, &file, sizeof file, 0) != sizeof file ||
        memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    headers->entry = file.e_entry;
    headers->count = MIN(file.e_phnum, MAX_SEGMENTS);
    ssize_t size = (ssize_t)(headers->count * sizeof(Elf64_Phdr));
    return pread(fd, headers->segments, size, (off_t)file.e_phoff) == size;
}

static void claim(Copy *copy, const Mapping *file, const Headers *headers, uint64_t bias)
{
    uint64_t from = copy->mapping.start;
    for (unsigned i = 0; i < headers->count && !same_file(file, &copy->mapping); i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type != PT_LOAD || segment->p_flags & PF_W)
            continue;
        Mapping whole = *file;
        whole.start = bias + segment->p_vaddr;
        whole.end = whole.start + segment->p_filesz;
        whole.offset = segment->p_offset;
        whole.writable = false;
        whole.executable = segment->p_flags & PF_X;
        add_part(copy->claims, &whole, from, copy->mapping.end);
        from = MAX(from, whole.end);
    }
}

static void claim_by_data(const Moved *moved, Copy *copy, const GArray *mappings, pid_t tid,
                          Files *files)
{
    Mapping file = copy->data;
    Headers headers;
    file.executable = false;
    file.fd = file.inode ? files_open_mapped(files, moved->dir_fd, tid, mappings, &file) : -1;
    if (!read_headers(file.fd, &headers))
        return;
    /* From the last, since lld's data may share a page of the file with what is read-only by now.
     */
    for (unsigned i = headers.count; i-- > 0;) {
        const Elf64_Phdr *segment = &headers.segments[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W &&
            segment->p_offset < file.offset + (file.end - file.start) &&
            file.offset < segment->p_offset + segment->p_filesz) {
            claim(copy, &file, &headers,
                  file.start - file.offset - (segment->p_vaddr - segment->p_offset));
            return;
        }
    }
}

static uint64_t program_entry(int dir_fd, pid_t tid)
{
    g_autofree char *path = g_strdup_printf("task/%d/auxv", tid);
    g_autoptr(GString) bytes = g_string_new(NULL);
    Elf64_auxv_t pair;
    if (!proc_read_all(dir_fd, path, bytes))
        return 0;
    for (size_t at = 0; at + sizeof pair <= bytes->len; at += sizeof pair) {
        memcpy(&pair, bytes->str + at, sizeof pair);
        if (pair.a_type == AT_ENTRY)
            return pair.a_un.a_val;
    }
    return 0;
}

/* The program may have moved its data too, as with libhugetlbfs, and have no mapping left. */
static void claim_for_program(const Moved *moved, Copy *copy, const GArray *mappings, pid_t tid,
                              Files *files)
{
    g_autofree char *link = g_strdup_printf("task/%d/exe", tid);
    g_autofree char *path = task_link(moved->task_fd, tid, "exe");
    uint64_t entry = program_entry(moved->dir_fd, tid);
    struct stat status;
    Headers headers;
    if (!path || !entry || fstatat(moved->dir_fd, link, &status, 0) != 0)
        return;
    Mapping file = {.device = status.st_dev, .inode = status.st_ino, .readable = true};
    file.deleted = g_str_has_suffix(path, " (deleted)");
    if (file.deleted)
        *strrchr(path, ' ') = '\0';
    file.path = g_string_chunk_insert_const(moved->paths, path);
    for (unsigned i = 0; i < mappings->len; i++) /* btrfs and overlayfs have two numbers */
        if (g_array_index(mappings, Mapping, i).path == file.path &&
            g_array_index(mappings, Mapping, i).inode == file.inode)
            file.device = g_array_index(mappings, Mapping, i).device;
    file.fd = files_open_mapped(files, moved->dir_fd, tid, mappings, &file);
    if (read_headers(file.fd, &headers))
        claim(copy, &file, &headers, entry - headers.entry);
}

/* ---- Comparing ---- */

/* Adds the runs of a claim's bytes in one page that are the file's. A byte that was once another
 * may have been so again during any pause, unless it was the zero of a copy not yet filled. */
static void match_page(Moved *moved, pid_t tid, const Mapping *claim, uint64_t page, GArray *runs)
{
    Mapping part = part_of(claim, page, page + PAGE);
    uint8_t live[PAGE], filed[PAGE];
    size_t size = part.end - part.start;
    if (part.start >= part.end || target_read_live(tid, part.start, live, size) != size ||
        pread(part.fd, filed, size, (off_t)part.offset) != (ssize_t)size)
        return;
    gpointer key = GSIZE_TO_POINTER(page ^ part.inode << 47);
    bool *rewritten = g_hash_table_lookup(moved->rewritten, key);
    if (!rewritten && memcmp(live, filed, size) == 0) {
        add_part(runs, &part, part.start, part.end);
        return;
    }
    if (!rewritten)
        g_hash_table_insert(moved->rewritten, key, rewritten = g_new0(bool, PAGE));
    rewritten += part.start - page;
    for (size_t i = 0, run = 0; i <= size; i++) {
        if (i < size) {
            rewritten[i] |= live[i] != filed[i] && live[i] != 0;
            if (!rewritten[i] && live[i] == filed[i])
                continue;
        }
        if (i - run >= MIN(MIN_RUN, size))
            add_part(runs, &part, part.start + run, part.start + i);
        run = i + 1;
    }
}

static Copy *copy_new(Moved *moved, const Mapping *mapping, const Mapping *data,
                      const GArray *mappings, pid_t tid, Files *files)
{
    Copy *copy = g_new(Copy, 1);
    *copy = (Copy){*mapping, *data, g_array_new(FALSE, FALSE, sizeof(Mapping)),
                   g_array_new(FALSE, FALSE, sizeof(Mapping))};
    claim_for_program(moved, copy, mappings, tid, files);
    if (copy->claims->len == 0)
        claim_by_data(moved, copy, mappings, tid, files);
    for (unsigned i = 0; i < copy->claims->len; i++) {
        const Mapping *claim = &g_array_index(copy->claims, Mapping, i);
        for (uint64_t page = claim->start & -(uint64_t)PAGE; page < claim->end; page += PAGE)
            match_page(moved, tid, claim, page, copy->matches);
    }
    return copy;
}

static bool may_be_copy(const Mapping *mapping, const Mapping *data)
{
    bool kernels = g_str_has_prefix(mapping->path, "[v");
    return mapping->executable && mapping->readable && !kernels &&
           (mapping->inode == 0 || mapping->deleted || !same_file(mapping, data));
}

void moved_update(Moved *moved, const GArray *mappings, pid_t tid, Files *files)
{
    g_autoptr(GHashTable) known = moved->copies;
    moved->copies = copies_new();
    Mapping data = {0};
    for (unsigned i = mappings->len; i-- > 0;) {
        const Mapping *mapping = &g_array_index(mappings, Mapping, i);
        gpointer start = GSIZE_TO_POINTER(mapping->start);
        if (may_be_copy(mapping, &data)) {
            Copy *copy = g_hash_table_lookup(known, start);
            if (copy && same_mapping(&copy->mapping, mapping) && same_file(&copy->data, &data))
                g_hash_table_steal(known, start);
            else
                copy = copy_new(moved, mapping, &data, mappings, tid, files);
            g_hash_table_insert(moved->copies, start, copy);
        } else if (mapping->inode && mapping->writable && !mapping->shared) {
            data = *mapping;
        }
    }
}

GArray *moved_restore(const Moved *moved, const GArray *mappings)
{
    GArray *restored = g_array_sized_new(FALSE, FALSE, sizeof(Mapping), mappings->len);
    for (unsigned i = 0; i < mappings->len; i++) {
        Mapping rest = g_array_index(mappings, Mapping, i);
        const Copy *copy = g_hash_table_lookup(moved->copies, GSIZE_TO_POINTER(rest.start));
        unsigned count = copy && same_mapping(&copy->mapping, &rest) ? copy->matches->len : 0;
        for (unsigned j = 0; j < count; j++) {
            Mapping match = g_array_index(copy->matches, Mapping, j);
            Mapping before = part_of(&rest, rest.start, match.start);
            if (before.start < before.end)
                g_array_append_val(restored, before);
            g_array_append_val(restored, match);
            rest = part_of(&rest, match.end, rest.end);
        }
        if (rest.start < rest.end)
            g_array_append_val(restored, rest);
    }
    return restored;
}

/* ---- Comparing again ---- */

static bool page_is_as_before(Moved *moved, pid_t tid, const Copy *copy, uint64_t page)
{
    g_autoptr(GArray) before = g_array_new(FALSE, FALSE, sizeof(Mapping));
    g_autoptr(GArray) now = g_array_new(FALSE, FALSE, sizeof(Mapping));
    uint8_t byte;
    for (unsigned i = 0; i < copy->matches->len; i++)
        add_part(before, &g_array_index(copy->matches, Mapping, i), page, page + PAGE);
    for (unsigned i = 0; i < copy->claims->len; i++)
        match_page(moved, tid, &g_array_index(copy->claims, Mapping, i), page, now);
    bool same = before->len == now->len;
    for (unsigned i = 0; same && i < now->len; i++)
        same = same_mapping(&g_array_index(before, Mapping, i), &g_array_index(now, Mapping, i));
    return same || !target_read_live(tid, page, &byte, 1); /* the process may have just ended */
}

static void add_page(GHashTable *pages, const Copy *copy, uint64_t address)
{
    if (address >= copy->mapping.start && address < copy->mapping.end)
        g_hash_table_add(pages, GSIZE_TO_POINTER(address & -(uint64_t)PAGE));
}

static void add_pages(GHashTable *pages, const Copy *copy, const ThreadSnapshot *thread)
{
    const Memory *memory = &thread->memory;
    uint64_t word;
    add_page(pages, copy, thread->facts.registers.pc);
    for (unsigned i = 0; i < memory->ranges->len; i++) {
        const MemoryRange *range = &g_array_index(memory->ranges, MemoryRange, i);
        for (size_t at = -range->address % sizeof word; at + sizeof word <= range->size;
             at += sizeof word) {
            memcpy(&word, memory->bytes->data + range->offset + at, sizeof word);
            add_page(pages, copy, word);
        }
    }
}

static bool is_as_before(Moved *moved, pid_t tid, const Copy *copy, ThreadSnapshot *const *threads,
                         unsigned count)
{
    g_autoptr(GHashTable) pages = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < count; i++)
        add_pages(pages, copy, threads[i]);
    GHashTableIter each;
    gpointer page;
    for (g_hash_table_iter_init(&each, pages); g_hash_table_iter_next(&each, &page, NULL);)
        if (!page_is_as_before(moved, tid, copy, GPOINTER_TO_SIZE(page)))
            return false;
    return true;
}

bool moved_recheck(Moved *moved, pid_t tid, ThreadSnapshot *const *threads, unsigned count)
{
    unsigned known = g_hash_table_size(moved->copies);
    GHashTableIter each;
    gpointer copy;
    for (g_hash_table_iter_init(&each, moved->copies); g_hash_table_iter_next(&each, NULL, &copy);)
        if (((Copy *)copy)->claims->len > 0 && !is_as_before(moved, tid, copy, threads, count))
            g_hash_table_iter_remove(&each);
    return g_hash_table_size(moved->copies) < known;
}
