/* Reading and parsing the small files under /proc. A thread may vanish at any read. */
#pragma once

#include "pausesample/snapshot.h"

#include <sys/stat.h>

enum { PROC_TEXT_SIZE = 4096 };

/* Replaces `text` with a file of any length. */
bool proc_read_all(int dir_fd, const char *name, GString *text);

/* Reads TID/name under a process's task folder. */
bool task_read(int task_fd, pid_t tid, const char *name, char text[static PROC_TEXT_SIZE]);

/* Where TID/name leads; NULL if unknown. */
char *task_link(int task_fd, pid_t tid, const char *name);

/* The S_IF* type of what a descriptor refers to; 0 if unknown or anonymous. */
mode_t task_fd_type(int task_fd, pid_t tid, uint64_t fd);
bool task_fd_status(int task_fd, pid_t tid, uint64_t fd, struct statx *status);
char *task_fd_link(int task_fd, pid_t tid, uint64_t fd);

/* Replaces `ids` with the numbers among a folder's entries. */
void proc_list(int dir_fd, GArray *ids);
void proc_list_some(int dir_fd, GArray *ids, unsigned enough);

typedef struct {
    char name[THREAD_NAME_SIZE];
    char state;
    pid_t parent;
    bool kernel_thread;
    uint64_t user_ticks, system_ticks;
    uint64_t start_ticks; /* since the machine booted */
    uint64_t stack_start; /* arguments and environment lie above */
    int cpu;
} TaskStat;

bool proc_parse_stat(const char *text, TaskStat *stat);
bool task_stat(int task_fd, pid_t tid, TaskStat *stat);

/* What /proc/PID/syscall says. */
typedef struct {
    bool running; /* if so, nothing else is known */
    Syscall call;
    uint64_t sp, pc;
} Glance;

bool proc_parse_syscall(const char *text, Glance *glance);
bool task_glance(int task_fd, pid_t tid, Glance *glance);

/* All 0 if the kernel does not count. */
typedef struct {
    uint64_t cpu_ns, queued_ns;
    uint64_t runs; /* how often the thread has been given a CPU */
} Schedstat;

Schedstat task_schedstat(int task_fd, pid_t tid);
uint64_t task_runs(int task_fd, pid_t tid);

/* The first or the last number on a "Name: 1 2 3" line of status or io; 0 if there is none. */
uint64_t proc_field(const char *text, const char *name, int base);
uint64_t proc_last_field(const char *text, const char *name);
