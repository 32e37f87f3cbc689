/* Whether a process can be sampled, and if not, why. */
#pragma once

#include "pausesample/base.h"

#include <sys/types.h>

/* Returns the process's /proc folder, which keeps meaning this process even if its id is reused. */
int access_open(pid_t pid, bool no_stop, GError **error);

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
