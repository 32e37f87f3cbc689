/* Which suspended tasks the work hangs on. docs/waiting.md gives the reasons. */
#include "follow.h"

typedef enum { CAUSE_NONE, CAUSE_IF_ALONE, CAUSE_POSSIBLE, CAUSE_CLEAR } Cause;

static Cause cause_in(const Sample *task, const Sample *loop)
{
    bool serves = loop->service != SERVICE_NONE;
    Need needed = serves ? NEED_ANSWER : NEED_DATA;
    switch (task->task_wait) {
    case TASK_SOCKET:
        return wait_end(task).need >= needed ? CAUSE_CLEAR : CAUSE_NONE;
    case TASK_FUTURE:
        return wait_end(loop).need >= needed ? CAUSE_POSSIBLE : CAUSE_NONE;
    case TASK_SLEEPS:
        return !serves || loop->service >= SERVICE_MAY_OWE ? CAUSE_CLEAR : CAUSE_NONE;
    case TASK_TICKS:
        return serves ? CAUSE_NONE : CAUSE_IF_ALONE;
    default:
        return CAUSE_NONE;
    }
}

static void assign_loop(const Pause *pause, unsigned loop, uint8_t *roles)
{
    const Sample *thread = &pause->samples[loop];
    g_autoptr(GArray) own = array_new(sizeof(unsigned), NULL);
    bool names_socket = false, counts = false;
    for (unsigned s = 0; s < pause->sample_count; s++) {
        const Sample *task = &pause->samples[s];
        if (!task->tasks || task->tid != thread->tid || task->process != thread->process ||
            roles[s] != ROLE_IDLE)
            continue;
        g_array_append_val(own, s);
        names_socket |= task->task_wait == TASK_SOCKET && cause_in(task, thread) == CAUSE_CLEAR;
    }
    for (unsigned i = 0; i < own->len; i++) {
        unsigned s = g_array_index(own, unsigned, i);
        Cause cause = cause_in(&pause->samples[s], thread);
        if (cause == CAUSE_CLEAR || (cause == CAUSE_POSSIBLE && !names_socket) ||
            (cause == CAUSE_IF_ALONE && own->len == 1)) {
            roles[s] = ROLE_WORKING;
            counts = true;
        }
    }
    if (counts ||
        (own->len > 0 && wait_end(thread).need != NEED_ANSWER && roles[loop] == ROLE_WORKING))
        roles[loop] = ROLE_IDLE;
}

void tasks_assign_roles(const Pause *pause, uint8_t *roles)
{
    for (unsigned s = 0; s < pause->sample_count; s++)
        if (pause->samples[s].event_loop == EVENT_LOOP_WAITS && roles[s] != ROLE_LEFT_OUT)
            assign_loop(pause, s, roles);
}
