/* The only folder that touches other processes: ptrace, perf, /proc, fork and wait. */
#pragma once

#include "pausesample/snapshot.h"

/* ---- Pausing ---- */

typedef struct {
    bool no_stop;
    bool arguments; /* also copy what likely pointers point at */
} CaptureOptions;

/* A set of processes, and what earlier pauses have shown of their threads. */
typedef struct Capture Capture;

Capture *capture_new(const CaptureOptions *options);
void capture_free(Capture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_free)

/* Fails, with the cause and the way out, if the process cannot be sampled. */
bool capture_add(Capture *capture, pid_t pid, GError **error);

/* Looks on briefly, to learn which threads must not be stopped. Call it before the first pause. */
void capture_survey(Capture *capture);
unsigned capture_thread_count(const Capture *capture);

/* Becomes readable when a process exits. Then ask capture_has_processes. */
int capture_exit_fd(const Capture *capture);
bool capture_has_processes(Capture *capture);

/* Takes one pause; only a task of helper_run_tracer may call it. NULL means that a thread would
 * not stop, and only the caller's exit lets go of it: the task must return false, and its next
 * call carries on with the same pause. */
Snapshot *capture_pause(Capture *capture, int64_t time_ns);

/* Like memory_read, on a process as it is now. */
size_t target_read_live(pid_t pid, uint64_t address, void *out, size_t size);

/* ---- The helper process ----
 * Pauses are taken by a child in a session of its own, with all signals blocked. Whatever
 * happens to the process that the user sees, the helper finishes its pause. */

typedef struct {
    pid_t pid;
    int socket; /* to the other process; it reads as closed once that one is gone */
} Helper;

/* Like fork: in the helper, helper->pid is 0. */
bool helper_start(Helper *helper, GError **error);

/* Runs `task` on a new thread each time, until it returns true. */
void helper_run_tracer(bool (*task)(void *data), void *data);

/* Ends the helper, from within. */
G_GNUC_NORETURN void helper_exit(void);

/* Closes the socket and waits for the helper to be gone. */
void helper_join(Helper *helper);
