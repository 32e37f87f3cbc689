/* Whether a process can be sampled, and if not, why. */
#pragma once

#include "pausesample/snapshot.h"

/* Returns the process's /proc folder, which keeps meaning this process even if its id is reused. */
int access_open(pid_t pid, bool no_stop, GError **error);

/* What the file of a process's program says against reading that process, or MISS_NONE. */
Miss access_obstacle(int dir_fd, const char *program);

/* That program's CPU, or else our own. */
const Arch *access_arch(int dir_fd, const char *program);

/* What bears on a refusal by the kernel. */
typedef struct {
    pid_t pid;
    uid_t our_uid, their_uid;
    bool have_capability; /* CAP_SYS_PTRACE */
    bool calls_filtered;  /* a seccomp filter refuses the calls themselves */
    bool undumpable;
    int yama_scope;
} Refusal;

/* Always returns false. */
bool access_explain(const Refusal *refusal, GError **error);
