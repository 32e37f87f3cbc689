/* JavaScript on V8, as Node has it. */
#include "script.h"
#include "state.h"

#include <string.h>

static void v8_free(void *state)
{
    V8Process *v8 = state;
    g_hash_table_unref(v8->scripts);
    g_array_unref(v8->mappings);
    peeker_free(v8->peeker);
    g_free(v8->path);
    g_free(v8);
}

static void *v8_prepare(void *old, const GArray *files, const ProcessView *process)
{
    const RuntimeFile *file = &g_array_index(files, RuntimeFile, 0);
    V8Process *v8 = old;
    if (v8 && v8->layout != file->detected)
        g_clear_pointer(&v8, v8_free);
    if (!v8) {
        v8 = g_new(V8Process, 1);
        *v8 = (V8Process){file->detected, g_strdup(file->first->path), file->first->inode,
                          .peeker = peeker_new(process->fetch),
                          .scripts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                           (GDestroyNotify)js_script_free)};
    }
    g_clear_pointer(&v8->mappings, g_array_unref);
    v8->mappings = g_array_ref((GArray *)process->mappings);
    v8->process = walked_process(process);
    for (unsigned i = 0; i < v8->mappings->len; i++)
        if (g_str_equal(g_array_index(v8->mappings, Mapping, i).path, "[vdso]"))
            v8->vdso = g_array_index(v8->mappings, Mapping, i).start;
    return v8;
}

/* A program that has V8 linked in keeps its own frames. */
static bool is_engine(const FrameGroup *group, const char *file)
{
    static const char *const ONLY_NODE[] = {"node", "libnode", NULL};
    static const char *const NAMES[] = {"v8::", "node::", "Builtins_", "uv_", NULL};
    const Location *at = group->location;
    if (!at->module)
        return group->waypoint;
    return (strcmp(at->module, file) == 0 &&
            (group->waypoint || starts_with_any(at->function, NAMES))) ||
           (starts_with_any(base_name(at->module), ONLY_NODE) &&
            starts_with_any(base_name(file), ONLY_NODE) &&
            !g_str_has_suffix(at->module, ".node")) ||
           g_str_has_prefix(base_name(at->module), "libuv.");
}

/* Of a thread that runs no JavaScript. NULL for an event loop, and for work that one has asked for.
 */
static const char *job_of(const Weave *weave)
{
    static const char *const COLLECTING[] = {
        "Scavenge",         "Marking", "MarkCompact", "Sweep", "Evacuat", "v8::internal::Heap::",
        "PointersUpdating", NULL};
    static const char *const COMPILING[] = {"compiler::",     "maglev::",   "CompileDispatcher",
                                            "CompilationJob", "baseline::", NULL};
    static const char *const WAITING[] = {"uv_cond_wait", "uv_sem_wait",          "uv__sem_wait",
                                          "sem_wait",     "DelayedTaskScheduler", NULL};
    bool is_main = weave->thread->facts.tid == weave->thread->image->pid;
    for (unsigned i = weave->group_count; i-- > 0;) {
        const char *function = weave->groups[i].location->function;
        if (contains_any(function, COLLECTING))
            return PHASE_COLLECTING;
        if (contains_any(function, COMPILING))
            return PHASE_COMPILING;
        if (!is_main && contains_any(function, WAITING))
            return JS_HELPERS;
    }
    return NULL;
}

static void v8_weave(Weave *weave, Cursor file)
{
    bool has_javascript = false;
    for (unsigned i = 0; i < weave->group_count; i++)
        has_javascript |=
            is_javascript(((const Frame *)weave->groups[i].frames->pdata[0])->location);
    const char *job = has_javascript ? NULL : job_of(weave);
    if (job)
        weave_add_frame(weave, weave->beyond,
                        (Location){job, .language = JAVASCRIPT_LANGUAGE.name});
    for (unsigned i = 0; (job || has_javascript) && i < weave->group_count; i++)
        if (is_engine(&weave->groups[i], (const char *)file.next))
            weave_hide(weave, &weave->groups[i]);
    if (has_javascript)
        v8_mark_imports(weave);
}

const Runtime V8 = {
    .language = &JAVASCRIPT_LANGUAGE,
    .detect = v8_detect,
    .prepare = v8_prepare,
    .free = v8_free,
    .walk = v8_walk,
    .place = v8_follow_source_map,
    .weave = v8_weave,
};
