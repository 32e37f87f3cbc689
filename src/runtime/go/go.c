/* Go 1.18 to 1.26. Its frames are machine frames, so they need only a few marks. */
#include "state.h"

#include <string.h>

static const Frame *frame_in(const FrameGroup *group, unsigned index)
{
    return group->frames->pdata[index];
}

/* The runtime calls a package's `init` and `init.N`. Dots in its path's last part are escaped. */
static void mark_init(Weave *weave, const FrameGroup *group, const char *callee)
{
    Location at = *frame_in(group, 0)->location;
    const char *end = callee ? g_strrstr(callee, ".init") : NULL;
    if (!end || !at.function || !g_str_has_prefix(at.function, "runtime.doInit"))
        return;
    g_autofree char *escaped = g_strndup(callee, end - callee);
    g_autofree char *package = g_uri_unescape_string(escaped, NULL);
    at.import = package ?: escaped;
    weave_relocate(weave, group, 0, &at);
}

/* The values are those of one goroutine, and would pass for those of all. */
static void drop_arguments(Weave *weave, const FrameGroup *group, unsigned index)
{
    Frame frame = *frame_in(group, index);
    frame.args = NULL;
    frame.arg_count = 0;
    group->frames->pdata[index] = (Frame *)recording_frame(weave->recording, &frame);
}

static void describe_wait(Weave *weave)
{
    bool endless = false;
    for (const FrameGroup *group = weave->groups; group < weave->groups + weave->group_count;
         group++) {
        for (unsigned i = 0; i < group->frames->len; i++) {
            const Frame *frame = frame_in(group, i);
            const GoWait *wait = go_wait_in(frame->location->function);
            weave->awaited = weave->awaited ?: wait ? wait->awaited : NULL;
            endless |= frame->loop && frame->loop->endless &&
                       code_labels(frame->location).role == CODE_USERS;
            if (weave->thread->facts.tasks > 1)
                drop_arguments(weave, group, i);
        }
    }
    if (weave->task_wait == TASK_SLEEPS && endless)
        weave->task_wait = TASK_TICKS;
}

static void go_weave(Weave *weave, G_GNUC_UNUSED Cursor path)
{
    for (unsigned i = 1; i < weave->group_count; i++)
        mark_init(weave, &weave->groups[i], weave->groups[i - 1].location->function);
    if (weave->thread->facts.tasks)
        describe_wait(weave);
}

const Runtime GO = {
    .language = &GO_LANGUAGE,
    .detect = go_detect,
    .prepare = go_prepare,
    .free = go_free,
    .walk = go_walk,
    .find_stacks = go_find_stacks,
    .task_host = go_task_host,
    .follow = go_follow,
    .weave = go_weave,
    .open_code_table = go_open_code_table,
};
