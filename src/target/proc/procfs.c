#include "procfs.h"

#include "pausesample/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TASK_PATH_SIZE = 64, BLOCK_SIZE = 32768 };
/* PF_KTHREAD, and PF_IO_WORKER with PF_USER_WORKER. */
enum { KERNEL_THREAD_FLAG = 0x200000, IO_WORKER_FLAG = 0x10, USER_WORKER_FLAG = 0x4000 };

static _Atomic int shortage;

int proc_watched(int fd)
{
    if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
        shortage = errno;
    return fd;
}

int proc_open(int dir_fd, const char *name, int flags)
{
    return proc_watched(openat(dir_fd, name, flags | O_CLOEXEC));
}

bool proc_check_resources(GError **error)
{
    int number = shortage;
    return number == 0 ||
           fail(error, "pausesample cannot open the target's files: %s. %s", g_strerror(number),
                number == EMFILE ? "Raise `ulimit -n`." : "End some programs, and try again.");
}

bool proc_read_all(int dir_fd, const char *name, GString *text)
{
    g_string_truncate(text, 0);
    int fd = proc_open(dir_fd, name, O_RDONLY);
    if (fd < 0)
        return false;
    char block[BLOCK_SIZE];
    ssize_t size;
    while ((size = read(fd, block, sizeof block)) > 0)
        g_string_append_len(text, block, size);
    close(fd);
    return size == 0;
}

char *proc_text(int dir_fd, const char *format, ...)
{
    char path[TASK_PATH_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(path, sizeof path, format, args);
    va_end(args);
    GString *text = g_string_new(NULL);
    bool whole = proc_read_all(dir_fd, path, text);
    return g_string_free(text, !whole);
}

char *task_text(int task_fd, pid_t tid, const char *name)
{
    return proc_text(task_fd, "%d/%s", tid, name);
}

char *task_link(int task_fd, pid_t tid, const char *name)
{
    char path[TASK_PATH_SIZE], link[PATH_MAX];
    snprintf(path, sizeof path, "%d/%s", tid, name);
    ssize_t size = readlinkat(task_fd, path, link, sizeof link);
    return size > 0 ? g_strndup(link, size) : NULL;
}

bool task_fd_status(int task_fd, pid_t tid, uint64_t fd, struct statx *status)
{
    char path[TASK_PATH_SIZE];
    snprintf(path, sizeof path, "%d/fd/%d", tid, (int)fd);
    /* Without DONT_SYNC a stalled network file system would stall us too. */
    return statx(task_fd, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE | STATX_INO, status) ==
           0;
}

mode_t task_fd_type(int task_fd, pid_t tid, uint64_t fd)
{
    struct statx status;
    return task_fd_status(task_fd, tid, fd, &status) ? status.stx_mode & S_IFMT : 0;
}

char *task_fd_link(int task_fd, pid_t tid, uint64_t fd)
{
    char name[TASK_PATH_SIZE / 2];
    snprintf(name, sizeof name, "fd/%d", (int)fd);
    return task_link(task_fd, tid, name);
}

bool task_fd_is(int task_fd, pid_t tid, uint64_t fd, const char *link)
{
    g_autofree char *found = task_fd_link(task_fd, tid, fd);
    return g_strcmp0(found, link) == 0;
}

GArray *task_fds_to(int task_fd, pid_t tid, const char *const *links)
{
    enum { MAX_DESCRIPTORS = 1024 };
    g_autofree char *path = g_strdup_printf("%d/fd", tid);
    g_autoptr(GArray) fds = g_array_new(FALSE, FALSE, sizeof(int));
    int dir_fd = proc_open(task_fd, path, O_RDONLY | O_DIRECTORY);
    if (dir_fd < 0)
        return NULL;
    proc_list_some(dir_fd, fds, MAX_DESCRIPTORS + 1);
    close(dir_fd);
    if (fds->len > MAX_DESCRIPTORS)
        return NULL;
    for (unsigned i = fds->len; i-- > 0;) {
        g_autofree char *link = task_fd_link(task_fd, tid, g_array_index(fds, int, i));
        if (!link || !g_strv_contains(links, link))
            g_array_remove_index_fast(fds, i);
    }
    return g_steal_pointer(&fds);
}

bool task_fd_blocks(int task_fd, pid_t tid, uint64_t fd)
{
    g_autofree char *info = proc_text(task_fd, "%d/fdinfo/%d", tid, (int)fd);
    return proc_has_field(info, "flags") && !(proc_field(info, "flags", 8) & O_NONBLOCK);
}

void proc_list_some(int dir_fd, GArray *ids, unsigned enough)
{
    enum { ENTRY_SIZE = 32 };
    _Alignas(struct dirent64) char block[BLOCK_SIZE];
    size_t room = MIN(sizeof block, (size_t)enough * ENTRY_SIZE);
    g_array_set_size(ids, 0);
    lseek(dir_fd, 0, SEEK_SET);
    for (ssize_t size; ids->len < enough && (size = getdents64(dir_fd, block, room)) > 0;) {
        for (ssize_t at = 0; at < size; at += ((struct dirent64 *)(block + at))->d_reclen) {
            const char *name = block + at + offsetof(struct dirent64, d_name);
            int id = (int)strtol(name, NULL, 10);
            if (g_ascii_isdigit(*name))
                g_array_append_val(ids, id);
        }
    }
}

void proc_list(int dir_fd, GArray *ids)
{
    proc_list_some(dir_fd, ids, UINT_MAX);
}

bool proc_parse_stat(const char *text, TaskStat *stat)
{
    /* Numbered as in proc(5). */
    enum {
        PARENT = 4,
        FLAGS = 9,
        MINOR = 10,
        MAJOR = 12,
        USER = 14,
        SYSTEM = 15,
        START = 22,
        STACK = 28,
        CPU = 39
    };
    /* The name may hold parentheses and spaces; nothing after it does. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ' || !close[2])
        return false;
    uint64_t fields[CPU + 1];
    const char *next = close + 3;
    for (int i = PARENT; i <= CPU; i++) {
        char *end;
        fields[i] = strtoull(next, &end, 10);
        if (end == next)
            return false;
        next = end;
    }
    *stat = (TaskStat){
        .state = close[2],
        .parent = (pid_t)fields[PARENT],
        .kernel_thread = fields[FLAGS] & KERNEL_THREAD_FLAG,
        /* The second flag had another meaning before Linux 6.4; the name tells them apart. */
        .kernel_worker = fields[FLAGS] & IO_WORKER_FLAG ||
                         (fields[FLAGS] & USER_WORKER_FLAG && g_str_has_prefix(open, "(vhost-")),
        .minor_faults = fields[MINOR],
        .major_faults = fields[MAJOR],
        .user_ticks = fields[USER],
        .system_ticks = fields[SYSTEM],
        .start_ticks = fields[START],
        .stack_start = fields[STACK],
        .cpu = (int)fields[CPU],
    };
    memcpy(stat->name, open + 1, MIN(close - open - 1, THREAD_NAME_SIZE - 1));
    return true;
}

bool task_stat(int task_fd, pid_t tid, TaskStat *stat)
{
    g_autofree char *text = task_text(task_fd, tid, "stat");
    return text && proc_parse_stat(text, stat);
}

bool task_is_runnable(pid_t tid)
{
    g_autofree char *text = proc_text(AT_FDCWD, "/proc/%d/task/%d/stat", tid, tid);
    TaskStat stat;
    return text && proc_parse_stat(text, &stat) && stat.state == 'R';
}

static size_t read_task(void *tid, uint64_t address, void *out, size_t size)
{
    return target_read_live(GPOINTER_TO_INT(tid), address, out, size);
}

FrameReader task_memory(pid_t tid)
{
    return (FrameReader){read_task, read_task, GINT_TO_POINTER(tid)};
}

bool proc_parse_syscall(const Arch *arch, const char *text, const FrameReader *memory,
                        TaskSyscall *at)
{
    *at = (TaskSyscall){.running = g_str_has_prefix(text, "running"), .arch = arch};
    if (at->running)
        return true;
    char *end;
    int64_t number = strtoll(text, &end, 10);
    uint64_t words[SYSCALL_ARG_COUNT + 2];
    size_t count = number < 0 ? 2 : G_N_ELEMENTS(words);
    for (size_t i = 0; i < count; i++) {
        text = end;
        words[i] = strtoull(text, &end, 16);
        if (end == text)
            return false;
    }
    at->call = syscall_numbered(arch, number, words, memory);
    for (unsigned i = 0; number >= 0 && i < SYSCALL_ARG_COUNT; i++)
        registers_set(&at->registers, arch->syscall_arguments[i], words[i]);
    registers_set(&at->registers, REGISTER_SP, words[count - 2]);
    registers_set(&at->registers, REGISTER_PC, words[count - 1]);
    return true;
}

bool task_syscall(const Arch *arch, int task_fd, pid_t tid, TaskSyscall *at)
{
    g_autofree char *text = task_text(task_fd, tid, "syscall");
    FrameReader memory = task_memory(tid);
    return text && proc_parse_syscall(arch, text, &memory, at);
}

bool task_is_running(int task_fd, pid_t tid)
{
    g_autofree char *text = task_text(task_fd, tid, "syscall");
    return text && g_str_has_prefix(text, "running");
}

Schedstat task_schedstat(int task_fd, pid_t tid)
{
    g_autofree char *text = task_text(task_fd, tid, "schedstat");
    char *next = text ?: "";
    Schedstat counts;
    counts.cpu_ns = strtoull(next, &next, 10);
    counts.queued_ns = strtoull(next, &next, 10);
    counts.runs = strtoull(next, &next, 10);
    return counts;
}

static const char *find_field(const char *text, const char *name)
{
    size_t length = strlen(name);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1;
    }
    return "";
}

bool proc_has_field(const char *text, const char *name)
{
    return *find_field(text, name);
}

uint64_t proc_field(const char *text, const char *name, int base)
{
    return strtoull(find_field(text, name), NULL, base);
}

uint64_t proc_last_field(const char *text, const char *name)
{
    const char *field = find_field(text, name);
    const char *tab = memrchr(field, '\t', strcspn(field, "\n"));
    return strtoull(tab ? tab : field, NULL, 10);
}
