/* The notes of a core, as the kernel's fs/binfmt_elf.c and gdb write them. A thread's other
 * register sets follow its NT_PRSTATUS. */
#include "file.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

enum { MAX_NOTE_SIZE = 64 << 20, NOTE_ALIGNMENT = 4 };

static uint64_t take_word(const CoreFile *core, Cursor *bytes)
{
    uint64_t word = 0;
    cursor_copy(bytes, &word, core->arch->word_size);
    return word;
}

/* The signal and two masks come before the ids, and four times after them. */
static void add_thread(CoreFile *core, Cursor note)
{
    enum { SIGNAL_SIZE = 16, OTHER_IDS_SIZE = 12 };
    size_t word = core->arch->word_size;
    CoreThread thread = {0};
    cursor_take(&note, SIGNAL_SIZE + 2 * word);
    cursor_copy(&note, &thread.tid, sizeof thread.tid);
    cursor_take(&note, OTHER_IDS_SIZE + 8 * word);
    thread.status = g_bytes_new(note.next, note.failed ? 0 : note.left);
    g_array_append_val(core->threads, thread);
}

/* What comes before these differs from CPU to CPU. */
static void read_process(CoreFile *core, Cursor note)
{
    struct {
        int32_t pid, other_ids[3];
        char name[THREAD_NAME_SIZE], command[80];
    } end;
    cursor_take(&note, note.left - sizeof end);
    cursor_copy(&note, &end, sizeof end);
    core->pid = end.pid;
    core->process_name = g_string_chunk_insert_len(core->strings, end.name,
                                                   (gssize)strnlen(end.name, sizeof end.name));
    core->command = g_strchomp(g_string_chunk_insert_len(
        core->strings, end.command, (gssize)strnlen(end.command, sizeof end.command)));
}

static void read_auxiliary(CoreFile *core, Cursor note)
{
    while (note.left > 0 && !note.failed) {
        uint64_t type = take_word(core, &note), value = take_word(core, &note);
        core->entry = type == AT_ENTRY ? value : core->entry;
        core->vdso = type == AT_SYSINFO_EHDR ? value : core->vdso;
        core->on_stack = type == AT_RANDOM ? value : core->on_stack;
    }
}

/* A count and a page size, then start, end and page for each, and then all the paths. */
static void read_files(CoreFile *core, Cursor note)
{
    static const char DELETED[] = " (deleted)";
    uint64_t count = take_word(core, &note), page_size = take_word(core, &note), last_end = 0;
    Cursor paths = note;
    cursor_take(&paths, MIN(count, MAX_NOTE_SIZE) * 3 * core->arch->word_size);
    g_array_set_size(core->files, 0);
    for (; count > 0 && !paths.failed && memchr(paths.next, '\0', paths.left); count--) {
        Mapping mapping = {.start = take_word(core, &note), .fd = -1};
        mapping.end = take_word(core, &note);
        mapping.offset = take_word(core, &note) * page_size;
        g_autofree char *path = g_strdup((const char *)paths.next);
        cursor_take(&paths, strlen(path) + 1);
        mapping.deleted = g_str_has_suffix(path, DELETED);
        path[strlen(path) - (mapping.deleted ? strlen(DELETED) : 0)] = '\0';
        mapping.path = g_string_chunk_insert_const(core->strings, path);
        if (mapping.start >= last_end && mapping.end > mapping.start) {
            g_array_append_val(core->files, mapping);
            last_end = mapping.end;
        }
    }
}

static void read_note(CoreFile *core, uint32_t type, Cursor note)
{
    const Arch *arch = core->arch;
    CoreThread *thread = core->threads->len > 0
                             ? &g_array_index(core->threads, CoreThread, core->threads->len - 1)
                             : NULL;
    if (type == NT_PRSTATUS)
        add_thread(core, note);
    else if (type == NT_PRPSINFO)
        read_process(core, note);
    else if (type == NT_AUXV)
        read_auxiliary(core, note);
    else if (type == NT_FILE)
        read_files(core, note);
    else if (thread && type == arch->vector_set)
        arch->read_vectors(note, &thread->vectors);
    else if (thread && type && type == arch->thread_pointer_set)
        thread->thread_pointer = take_word(core, &note);
}

static uint64_t padded(uint64_t size)
{
    return (size + NOTE_ALIGNMENT - 1) / NOTE_ALIGNMENT * NOTE_ALIGNMENT;
}

/* One at a time, since the file may end anywhere among them. None has an empty owner. */
void core_read_notes(CoreFile *core, uint64_t offset, uint64_t size)
{
    GByteArray *body = g_byte_array_new();
    struct {
        uint32_t owner_size, size, type;
    } header;
    for (uint64_t at = offset;
         at - offset < size &&
         pread(core->fd, &header, sizeof header, (off_t)at) == sizeof header &&
         header.owner_size > 0 && header.size <= MIN(MAX_NOTE_SIZE, core->size);
         at += padded(header.size)) {
        at += sizeof header + padded(header.owner_size);
        g_byte_array_set_size(body, header.size);
        if (header.size > 0 && pread(core->fd, body->data, body->len, (off_t)at) == body->len)
            read_note(core, header.type, cursor_over(body->data, body->len));
    }
    g_byte_array_unref(body);
}
