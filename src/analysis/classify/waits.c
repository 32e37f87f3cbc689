/* The system call tells, or else the functions that made it. */
#include "waits.h"

#include <string.h>

enum { TELLING_FRAMES = 8 };

typedef struct {
    const char *name;
    Wait wait;
} Rule;

static const Rule CALLS[] = {
    {"epoll_wait", WAIT_EVENTS},   {"epoll_pwait", WAIT_EVENTS},
    {"epoll_pwait2", WAIT_EVENTS}, {"accept", WAIT_EVENTS},
    {"accept4", WAIT_EVENTS},      {"io_uring_enter", WAIT_EVENTS},
    {"msgrcv", WAIT_EVENTS},       {"mq_timedreceive", WAIT_EVENTS},
    {"poll", WAIT_POLL},           {"ppoll", WAIT_POLL},
    {"select", WAIT_POLL},         {"pselect6", WAIT_POLL},
    {"wait4", WAIT_PEER},          {"waitid", WAIT_PEER},
    {"vfork", WAIT_PEER},          {"pause", WAIT_PEER},
    {"rt_sigsuspend", WAIT_PEER},  {"rt_sigtimedwait", WAIT_PEER},
    {"nanosleep", WAIT_SLEEP},     {"clock_nanosleep", WAIT_SLEEP},
    {"read", WAIT_INPUT},          {"readv", WAIT_INPUT},
    {"recvfrom", WAIT_INPUT},      {"recvmsg", WAIT_INPUT},
    {"recvmmsg", WAIT_INPUT},      {"io_getevents", WAIT_INPUT},
    {"semop", WAIT_INPUT},         {"semtimedop", WAIT_INPUT},
    {"flock", WAIT_LOCK},          {"fcntl", WAIT_LOCK},
    {CALL_LOCK, WAIT_LOCK},        {CALL_SLEEP, WAIT_SLEEP},
    {CALL_WAIT, WAIT_PEER},        {CALL_BLOCKED, WAIT_INPUT},
};

static const Wait TASK_WAITS[] = {
    [TASK_NONE] = WAIT_PEER,    [TASK_IDLE] = WAIT_PEER,    [TASK_TICKS] = WAIT_SLEEP,
    [TASK_SLEEPS] = WAIT_SLEEP, [TASK_SOCKET] = WAIT_INPUT, [TASK_FUTURE] = WAIT_INPUT,
    [TASK_LOCKED] = WAIT_LOCK,  [TASK_HELD] = WAIT_NONE};

/* Calls that serve many purposes. */
static const char *const VAGUE_CALLS[] = {"futex", "futex_waitv", "restart_syscall", NULL};

/* Parts of function names. The innermost frame that matches decides. */
static const Rule FUNCTIONS[] = {
    {"lll_lock_wait", WAIT_LOCK},   {"mutex_lock", WAIT_LOCK},      {"mutex_timedlock", WAIT_LOCK},
    {"mutex_clocklock", WAIT_LOCK}, {"pthread_rwlock_", WAIT_LOCK}, {"_contended", WAIT_LOCK},
    {"lock_slow", WAIT_LOCK},       {"cond_timedwait", WAIT_TIMED}, {"cond_clockwait", WAIT_TIMED},
    {"sem_timedwait", WAIT_TIMED},  {"sem_clockwait", WAIT_TIMED},  {"wait_timeout", WAIT_TIMED},
    {"nanosleep", WAIT_SLEEP},      {"__poll", WAIT_POLL},
};

static Wait wait_by_function(const Sample *sample)
{
    const Stack *stack = sample->stack;
    if (folded_of(sample)->labels.in_futex)
        return folded_of(sample)->labels.in_futex;
    for (unsigned i = 0; i < MIN(stack->depth, TELLING_FRAMES); i++) {
        if (language_of(stack->frames[i]->location))
            break;
        const char *function = stack->frames[i]->location->function;
        for (size_t rule = 0; function && rule < G_N_ELEMENTS(FUNCTIONS); rule++)
            if (strstr(function, FUNCTIONS[rule].name))
                return FUNCTIONS[rule].wait;
    }
    return WAIT_PEER;
}

Wait wait_of(const Sample *sample)
{
    const char *call = sample->call ? sample->call->name : NULL;
    if (folded_of(sample)->labels.idle && !sample->event_loop)
        return WAIT_PEER;
    if (!call || sample->call->for_gil || folded_of(sample)->labels.held)
        return WAIT_NONE;
    if (sample->holder)
        return WAIT_LOCK;
    if (sample->tasks)
        return TASK_WAITS[sample->task_wait];
    bool running = sample->state == THREAD_RUNNING;
    if (sample->call->for_peer)
        return running ? WAIT_NONE : WAIT_INPUT;
    /* On a CPU, a futex call is waking another thread and a read is copying: both are work. */
    if (g_strv_contains(VAGUE_CALLS, call))
        return running ? WAIT_NONE : wait_by_function(sample);
    for (size_t rule = 0; rule < G_N_ELEMENTS(CALLS); rule++) {
        Wait wait = CALLS[rule].wait;
        if (strcmp(call, CALLS[rule].name) != 0)
            continue;
        if (wait == WAIT_INPUT && sample->call->end.need == NEED_WORK)
            return WAIT_EVENTS;
        if (wait == WAIT_POLL && folded_of(sample)->labels.in_poll)
            return folded_of(sample)->labels.in_poll;
        return running && (wait == WAIT_INPUT || wait == WAIT_LOCK) ? WAIT_NONE : wait;
    }
    return WAIT_NONE;
}

bool waits_on_pipe(const Sample *sample)
{
    return sample->state == THREAD_WAITING && sample->call &&
           sample->call->on_kind == DESCRIPTOR_PIPE;
}

WaitEnd wait_end(const Sample *sample)
{
    return sample->call && sample->state == THREAD_WAITING ? sample->call->end : (WaitEnd){0};
}
