/* What a thread's frames say of it beyond its stack: the GIL, and an event loop. */
#include "state.h"

#include <string.h>

static bool has_uvloop(const CPython *runtime)
{
    for (unsigned i = 0; i < runtime->mappings->len; i++) {
        const Mapping *mapping = &g_array_index(runtime->mappings, Mapping, i);
        if (mapping->executable && strstr(mapping->path, "/uvloop/"))
            return true;
    }
    return false;
}

void sights_note(CPython *runtime)
{
    ThreadSight *sight = &runtime->sight;
    if (!sight->tid)
        return;
    for (unsigned i = 0; i < runtime->frames->len && !sight->loop; i++) {
        const CopiedFrame *frame = &g_array_index(runtime->frames, CopiedFrame, i);
        const CodeObject *code = frame->code;
        /* A notebook runs its cells in a loop that is none of its user's business. */
        if (!code->name || strstr(code->file, "/ipykernel/")) {
            sight->in_task = false;
            break;
        }
        sight->in_task |= code->is_coroutine || g_str_has_suffix(code->file, "/asyncio/events.py");
        if (frame->value_count > 0 && g_str_has_suffix(code->name, "run_forever") &&
            g_str_has_suffix(code->file, "/asyncio/base_events.py"))
            sight->loop = g_array_index(runtime->values, CopiedValue, frame->first_value).address;
    }
    g_hash_table_insert(runtime->sights, GINT_TO_POINTER(sight->tid),
                        g_memdup2(sight, sizeof *sight));
}

static EventLoop loop_state(CPython *runtime, const ThreadSight *sight, const ThreadFacts *facts)
{
    static const char *const SELECTING[] = {"epoll_",  "poll",     "ppoll", "select",
                                            "pselect", "restart_", NULL};
    bool selects = facts->state == SEEN_ASLEEP && starts_with_any(facts->syscall.name, SELECTING);
    if (!sight->loop) { /* uvloop's tasks cannot be told apart by thread, so it may have only one */
        bool may_be_uvloop =
            sight->in_task || (selects && g_str_has_prefix(facts->syscall.name, "epoll_"));
        if (!may_be_uvloop || runtime->uvloop_seen || !has_uvloop(runtime))
            return EVENT_LOOP_NONE;
        runtime->uvloop_seen = true;
    }
    return sight->in_task ? EVENT_LOOP_RUNS : selects ? EVENT_LOOP_WAITS : EVENT_LOOP_NONE;
}

void python_follow(void *state, ThreadFacts *facts, TaskSink *sink)
{
    const GPtrArray *all = state;
    for (unsigned i = 0; i < all->len; i++)
        copy_forget(all->pdata[i]);
    for (unsigned i = 0; i < all->len; i++) {
        CPython *runtime = all->pdata[i];
        const ThreadSight *sight =
            g_hash_table_lookup(runtime->sights, GINT_TO_POINTER(facts->tid));
        if (!sight)
            continue;
        facts->holds_gil |= sight->holds_gil;
        if (facts->event_loop)
            continue;
        facts->event_loop = loop_state(runtime, sight, facts);
        if (facts->event_loop == EVENT_LOOP_RUNS || (facts->event_loop && sink))
            tasks_read(runtime, sight, facts, sink);
    }
}
