#include "signals.h"

#include <signal.h>

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

enum { MAX_THREADS_ASKED = 16, LIBC_CANCEL = 32, LIBC_SET_ID = 33 };

/* These go to the thread that caused them, whatever we do. */
static const uint64_t DIRECTED = BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGILL) |
                                 BIT(SIGTRAP) | BIT(SIGSYS) | BIT(SIGABRT) | BIT(SIGPIPE) |
                                 BIT(SIGXFSZ) | BIT(LIBC_CANCEL) | BIT(LIBC_SET_ID);
/* Nearly every program handles these, and gets one in its life. docs/safety.md owns up to it. */
static const uint64_t FINAL = BIT(SIGINT) | BIT(SIGTERM) | BIT(SIGQUIT);
static const uint64_t IGNORED_BY_DEFAULT = BIT(SIGCHLD) | BIT(SIGWINCH) | BIT(SIGURG);

static bool has_children(int task_fd, pid_t tid)
{
    g_autofree char *children = task_text(task_fd, tid, "children");
    return !children || *children;
}

/* The C library blocks its own signals only for a moment, as when a thread starts. */
static uint64_t open_signals(const char *status)
{
    uint64_t blocked = proc_field(status, "SigBlk", 16);
    return blocked & BIT(LIBC_SET_ID) ? UINT64_MAX : ~blocked;
}

bool signals_may_be_diverted(int task_fd, pid_t pid, pid_t tid, const GArray *tids,
                             GHashTable *waiters, bool *forks)
{
    if (tids->len < 2)
        return false;
    g_autofree char *status = task_text(task_fd, tid, "status");
    if (!proc_has_field(status, "SigCgt"))
        return true;
    uint64_t handled = proc_field(status, "SigCgt", 16) & ~(DIRECTED | FINAL);
    uint64_t ignored = proc_field(status, "SigIgn", 16) | IGNORED_BY_DEFAULT;
    if (tid != pid && handled & open_signals(status))
        return true;
    *forks = *forks || (tid != pid && has_children(task_fd, tid));
    /* The main thread's own mask is left out: that changes with every handler that it runs. */
    uint64_t addressed = tid == pid ? ~DIRECTED : *forks ? BIT(SIGCHLD) : 0;
    for (unsigned i = 0, asked = 0; addressed && i < tids->len; i++) {
        pid_t other = g_array_index(tids, pid_t, i);
        bool waits = g_hash_table_contains(waiters, GINT_TO_POINTER(other));
        uint64_t harmful = addressed & (handled | (waits ? ignored : 0));
        if (other == tid || !harmful)
            continue;
        g_autofree char *others = task_text(task_fd, other, "status");
        if (++asked > MAX_THREADS_ASKED || harmful & open_signals(others))
            return true;
    }
    return false;
}
