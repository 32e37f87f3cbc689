/* Most dumps do not say whether a thread runs, but its innermost functions tell a wait. */
#include "dump.h"
#include "pausesample/language.h"

#include <string.h>

enum { MOST_HELPERS = 4 };

/* Some tools leave out a file's folders, and the C library names its files after its functions. */
static bool may_be_in_libc(const Location *at)
{
    const char *rest = after_prefix(base_name(at->file), at->function);
    return !at->file || *at->function == '_' || strstr(at->file, "sysdeps/") ||
           strstr(at->file, "nptl/") || g_str_has_suffix(at->file, ".S") ||
           (g_strcmp0(rest, ".c") == 0 && !strchr(at->file, '/'));
}

static char *plain_name(const char *function)
{
    static const char *const VARIANTS[] = {"_nocancel", "_chk", "_time64", "64"};
    function += strspn(function, "_");
    char *name = g_strdup(after_prefix(function, "libc_") ?: function);
    for (size_t i = 0; i < G_N_ELEMENTS(VARIANTS); i++)
        take_suffix(name, VARIANTS[i]);
    return name;
}

static const char *call_of(const Location *at)
{
    static const char *const CALLS[] = {
        "epoll_wait", "epoll_pwait", "epoll_pwait2", "poll",      "ppoll",
        "select",     "accept",      "accept4",      "nanosleep", "clock_nanosleep",
        "pause",      "wait4",       "waitid",       "read",      "recvfrom",
        "recvmsg",    "fsync",       "io_getevents", "fdatasync"};
    static const char *const ALIASES[][2] = {{"pselect", "pselect6"},
                                             {"waitpid", "wait4"},
                                             {"sigsuspend", "rt_sigsuspend"},
                                             {"sigtimedwait", "rt_sigtimedwait"},
                                             {"sigwait", "rt_sigtimedwait"},
                                             {"do_sigwait", "rt_sigtimedwait"},
                                             {"sigwaitinfo", "rt_sigtimedwait"},
                                             {"recv", "recvfrom"},
                                             {"pthread_join", "futex"},
                                             {"sem_wait", "futex"}};
    static const char *const FUTEX_WAITS[] = {
        "futex_wait",          "futex_abstimed_wait", "futex_reltimed_wait",    "lll_lock_wait",
        "lll_mutex_lock_wait", "pthread_cond_wait",   "pthread_cond_timedwait", NULL};
    if (!at->function || at->language || !may_be_in_libc(at))
        return NULL;
    g_autofree char *name = plain_name(at->function);
    for (size_t i = 0; i < G_N_ELEMENTS(CALLS); i++)
        if (strcmp(name, CALLS[i]) == 0)
            return CALLS[i];
    for (size_t i = 0; i < G_N_ELEMENTS(ALIASES); i++)
        if (strcmp(name, ALIASES[i][0]) == 0)
            return ALIASES[i][1];
    return starts_with_any(name, FUTEX_WAITS) ? "futex" : NULL;
}

/* It makes the system call for its caller. In a stripped C library such functions have no name. */
static bool is_helper(const Location *at)
{
    static const char *const HELPERS[] = {"__kernel_vsyscall", "__syscall_cp", "__cp_", NULL};
    static const char *const LIBRARIES[] = {"libc.", "libc-", "libpthread", "ld-musl", NULL};
    return at->function ? starts_with_any(at->function, HELPERS)
                        : !at->module || starts_with_any(base_name(at->module), LIBRARIES);
}

static const char *native_call_of(const Stack *stack)
{
    unsigned top = 0;
    while (top < MOST_HELPERS && top + 1 < stack->depth && is_helper(stack->frames[top]->location))
        top++;
    const Location *innermost = stack->frames[top]->location;
    if (g_strcmp0(innermost->function, "syscall") != 0 || top + 1 == stack->depth)
        return call_of(innermost);
    /* syscall() says nothing itself; libaio and std::sync call it to wait. */
    const Location *caller = stack->frames[top + 1]->location;
    if (caller->module && strstr(caller->module, "libaio"))
        return "io_getevents";
    return caller->function && strstr(caller->function, "futex_wait") ? "futex" : NULL;
}

Call wait_shown_by(const Stack *stack)
{
    Call call = {0};
    for (unsigned i = 0; language_at(i) && !call.name; i++)
        if (language_at(i)->wait_shown_by)
            call = language_at(i)->wait_shown_by(stack);
    return call.name ? call : (Call){.name = native_call_of(stack)};
}
