/* Reading running processes, through ptrace, perf and /proc: pauses, memory, sockets, cgroups. */
#pragma once

#include "pausesample/snapshot.h"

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
 * it. False means that a thread would not stop, and only its tracer's exit lets go of it: the task
 * must return false, and its next call carries on with the same pause. */
bool capture_pause(Capture *capture, int64_t time_ns, int64_t slice_ns);

/* The oldest pause, once all its threads are read; otherwise NULL. A thread that waits for a CPU
 * is read when it gets one. `last` says that no more pauses will be taken. */
Snapshot *capture_next(Capture *capture, bool last);
bool capture_has_unread(const Capture *capture);

/* Whether threads queue for CPUs in such numbers that pauses can overrun their slices. */
bool capture_sees_crowd(const Capture *capture);

/* ---- Pausing on events, in place of capture_pause ---- */

/* Fails, with the cause and the way out, unless the perf event of that name can be had here. */
bool capture_check_event(Capture *capture, const char *name, GError **error);
/* In the helper. Returns a descriptor that is readable when an event has given a sample. */
int capture_watch_events(Capture *capture, const char *name, unsigned wanted, uint32_t seed);

typedef struct {
    uint64_t count;
    unsigned unwatched; /* threads that perf was refused for */
} EventTotals;

/* Makes a pause of each such sample, for capture_next, and watches any new threads. */
EventTotals capture_take_events(Capture *capture, int64_t time_ns);

/* ---- Questions that stop no thread ---- */

/* Like memory_read, on a process as it is now. */
size_t target_read_live(pid_t pid, uint64_t address, void *out, size_t size);

/* As in "tcp 10.0.0.7:5432" or "unix /run/db.sock"; NULL if it is closed or of another kind. */
char *target_socket_name(pid_t pid, uint64_t inode, bool *connected);

bool target_lists_children(void);

/* Follows the waits of a pause to what would end them, and names its sockets. That is done at once,
 * since a client often keeps a connection for a single request, but in at most a tenth of the run.
 */
typedef struct Peers Peers;

Peers *peers_new(bool with_children);
void peers_free(Peers *peers);
void peers_follow(Peers *peers, Snapshot *snapshot);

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
