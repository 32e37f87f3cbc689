/* Processes that we start: the user's command, programs of our own, and the helper. */
#pragma once

#include "pausesample/base.h"

#include <signal.h>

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

/* Closes the socket and waits for the helper's end. Returns the signal that killed it, or 0. */
int helper_join(Helper *helper);
