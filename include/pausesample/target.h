/* The only folder that touches other processes: ptrace, perf, /proc, fork and wait. */
#pragma once

#include "pausesample/snapshot.h"

#include <signal.h>

/* ---- Pausing ---- */

typedef struct {
    bool no_stop;
    bool children; /* follow descendants, if target_lists_children() */
} CaptureOptions;

/* A set of processes, and what earlier pauses have shown of their threads. */
typedef struct Capture Capture;

Capture *capture_new(const CaptureOptions *options);
void capture_free(Capture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_free)

/* Fails, with the cause and the way out, if the process cannot be sampled. */
bool capture_add(Capture *capture, pid_t pid, GError **error);

/* Fails if the options cannot work on this machine, or if we have run short of descriptors or
 * memory. What was read since the last check is then worthless. */
bool capture_check(Capture *capture, GError **error);

/* In the helper: adds its command. What keeps that from being read shows as missed samples. */
void capture_add_command(Capture *capture, pid_t pid);

/* Just before a pause: finds new processes, and surveys them, but not beyond `until_ns`. */
void capture_survey_newcomers(Capture *capture, int64_t until_ns);

/* Looks on briefly, to learn which threads must not be stopped. Call it before the first pause. */
void capture_survey(Capture *capture);
unsigned capture_thread_count(const Capture *capture);

/* Becomes readable when a process exits. Then ask capture_has_processes. */
int capture_exit_fd(const Capture *capture);
bool capture_has_processes(Capture *capture);

/* Of Image: the code of each process, as it is now. */
GPtrArray *capture_images(Capture *capture);

/* Takes one pause, for which the schedule has `slice_ns`; only a task of helper_run_tracer may call
 * it. False means that a thread would not stop, and only the caller's exit lets go of it: the task
 * must return false, and its next call carries on with the same pause. */
bool capture_pause(Capture *capture, int64_t time_ns, int64_t slice_ns);

/* The oldest pause, once all its threads are read; otherwise NULL. A thread that waits for a CPU
 * is read when it gets one. `last` says that no more pauses will be taken. */
Snapshot *capture_next(Capture *capture, bool last);
bool capture_has_unread(const Capture *capture);

/* Whether threads queue for CPUs in such numbers that pauses can overrun their slices. */
bool capture_sees_crowd(const Capture *capture);

/* Like memory_read, on a process as it is now. */
size_t target_read_live(pid_t pid, uint64_t address, void *out, size_t size);

/* As in "tcp 10.0.0.7:5432" or "unix /run/db.sock"; NULL if it is closed or of another kind. */
char *target_socket_name(pid_t pid, uint64_t inode, bool *connected);

bool target_lists_children(void);

/* ---- Limits on CPU time ---- */

typedef struct {
    char *name, *folder;
    double cpus; /* its quota */
} Cgroup;

typedef struct {
    uint64_t periods, throttled_periods, throttled_ns;
} CgroupCounts;

/* Of Cgroup: the process's own and its ancestors, if they are mounted here and have a quota.
 * `proc` is where procfs is. */
GPtrArray *cgroups_limiting(const char *proc, pid_t pid);
bool cgroup_read(const Cgroup *group, CgroupCounts *counts);

/* ---- A command that we run ---- */

enum { STATUS_NOT_RUNNABLE = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNAL_BASE = 128 };

typedef struct {
    pid_t pid;
    int start_errno; /* why it could not be run, or 0 */
    bool ended;
    int status; /* as a shell gives it */
    int64_t started_ns, ended_ns;
} Command;

/* Returns once it has called exec. It gets `mask`, and all else as the caller was started.
 * Unless `gate` is -1, it first writes its pid to that socket and waits for it to close. */
void command_start(Command *command, char *const *argv, const sigset_t *mask, int gate);

/* Closes what we inherited, but for standard error: a pipe must end when the command closes it. */
void command_release_descriptors(void);

/* Collects the command and its orphans, without waiting. Call it between pauses, and on SIGCHLD. */
bool command_has_ended(Command *command);

/* Sets *error from start_errno, and returns the exit status for it. */
int command_explain(const Command *command, const char *name, GError **error);

/* ---- Programs of our own ---- */

typedef enum { CHILD_SILENT, CHILD_HEARD } ChildOutput;

/* Runs it in `folder`, which argv[0] may be relative to. It dies with us. 0 on failure. */
pid_t child_start(char *const *argv, const char *folder, ChildOutput output, GError **error);
bool child_wait(pid_t pid); /* whether it succeeded */
void child_end(pid_t pid);

/* ---- Counting calls ---- */

typedef struct Counter Counter;

/* Counts in all of a process's threads, present and future, until it calls exec. */
Counter *counter_new(pid_t pid, uint64_t address, bool forks, GError **error);
void counter_free(Counter *counter);
uint64_t counter_read(const Counter *counter);

/* Tries a breakpoint on ourselves. */
bool counter_measure_cost(double *seconds_per_call, GError **error);

/* Called on another thread, each time a process of a command has mapped code that has not run yet.
 * Returns whether it has seen enough. */
typedef bool OnNewCode(Image *image, void *data);
typedef struct LoadTracer LoadTracer;

/* Takes over the `gate` at which the command waits. */
LoadTracer *load_tracer_start(int gate, OnNewCode *on_new_code, void *data);
/* 0, or the errno with which tracing was refused. The Images' files stay open until it is freed. */
int load_tracer_stop(LoadTracer *tracer);
void load_tracer_free(LoadTracer *tracer);

/* ---- The helper process ----
 * Pauses are taken by a child in a session of its own, with all signals blocked. Whatever
 * happens to the process that the user sees, the helper finishes its pause. */

typedef struct {
    pid_t pid;
    int socket;      /* to the other process; it reads as closed once that one is gone */
    Command command; /* all zero without one, and in the other process */
    int gate;        /* in the front process: where a gated command waits, or -1 */
} Helper;

/* Like fork: in the helper, helper->pid is 0. If `command` is not NULL, the helper runs it as its
 * child, in the caller's process group. */
bool helper_start(Helper *helper, char *const *command, bool gated, GError **error);

/* Runs `task` on a new thread each time, until it returns true. */
void helper_run_tracer(bool (*task)(void *data), void *data);

/* Ends the helper, from within. */
G_GNUC_NORETURN void helper_exit(void);

/* Closes the socket and waits for the helper to be gone. Returns the signal that killed it, or 0.
 */
int helper_join(Helper *helper);
