/* Reading and parsing the small files under /proc. A thread may vanish at any read. */
#pragma once

#include "pausesample/snapshot.h"

#include <sys/stat.h>

/* Passes on the result of a call that makes a descriptor. If that failed for want of descriptors or
 * memory, it is remembered for good: from then on, a file that cannot be read says nothing about
 * the target. */
int proc_watched(int fd);
int proc_open(int dir_fd, const char *name, int flags);
/* False, with the cause and the way out, once that has happened. */
bool proc_check_resources(GError **error);

/* Replaces `text` with a file of any length. */
bool proc_read_all(int dir_fd, const char *name, GString *text);

/* All of the file that the format names; NULL if it cannot be read. */
char *proc_text(int dir_fd, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* All of TID/name under a process's task folder; NULL if it cannot be read. */
char *task_text(int task_fd, pid_t tid, const char *name);

/* Where TID/name leads; NULL if unknown. */
char *task_link(int task_fd, pid_t tid, const char *name);

/* The S_IF* type of what a descriptor refers to; 0 if unknown or anonymous. */
mode_t task_fd_type(int task_fd, pid_t tid, uint64_t fd);
bool task_fd_status(int task_fd, pid_t tid, uint64_t fd, struct statx *status);
char *task_fd_link(int task_fd, pid_t tid, uint64_t fd);
bool task_fd_is(int task_fd, pid_t tid, uint64_t fd, const char *link);
/* Of int: the descriptors that lead to one of `links`, which end with NULL. NULL if the process has
 * too many to look through. */
GArray *task_fds_to(int task_fd, pid_t tid, const char *const *links);
/* Whether it is known not to be O_NONBLOCK. */
bool task_fd_blocks(int task_fd, pid_t tid, uint64_t fd);

/* Replaces `ids` with the numbers among a folder's entries. */
void proc_list(int dir_fd, GArray *ids);
void proc_list_some(int dir_fd, GArray *ids, unsigned enough);

typedef struct {
    char name[THREAD_NAME_SIZE];
    char state;
    pid_t parent;
    bool kernel_thread;
    bool kernel_worker; /* the kernel runs it inside a process, as for io_uring */
    uint64_t minor_faults, major_faults;
    uint64_t user_ticks, system_ticks;
    uint64_t start_ticks; /* since the machine booted */
    uint64_t stack_start; /* arguments and environment lie above */
    int cpu;
} TaskStat;

bool proc_parse_stat(const char *text, TaskStat *stat);
bool task_stat(int task_fd, pid_t tid, TaskStat *stat);
bool task_is_runnable(pid_t tid);

/* What /proc/PID/syscall says. */
typedef struct {
    bool running; /* if so, nothing else is known */
    const Arch *arch;
    Syscall call;
    Registers registers; /* pc, sp and the call's arguments */
} TaskSyscall;

/* Reads the thread's memory as it is now. */
FrameReader task_memory(pid_t tid);

/* `memory` may be NULL. */
bool proc_parse_syscall(const Arch *arch, const char *text, const FrameReader *memory,
                        TaskSyscall *at);
bool task_syscall(const Arch *arch, int task_fd, pid_t tid, TaskSyscall *at);
bool task_is_running(int task_fd, pid_t tid);

/* All 0 if the kernel does not count. */
typedef struct {
    uint64_t cpu_ns, queued_ns;
    uint64_t runs; /* how often the thread has been given a CPU */
} Schedstat;

Schedstat task_schedstat(int task_fd, pid_t tid);

bool proc_has_field(const char *text, const char *name);
/* The first or the last number on a "Name: 1 2 3" line of status or io; 0 if there is none, or
 * no text. */
uint64_t proc_field(const char *text, const char *name, int base);
uint64_t proc_last_field(const char *text, const char *name);
