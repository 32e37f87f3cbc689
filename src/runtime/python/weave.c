/* Weaves a thread's Python frames into its native ones, and marks the interpreter's own. */
#include "weave.h"

#include <string.h>

/* As opposed to a program or library that has the interpreter linked in. */
static bool is_only_python(const char *path)
{
    const char *name = strrchr(path, '/') ?: path;
    if (g_str_has_prefix(name, "/libpython"))
        return true;
    const char *word = strstr(name, "/python") ?: strstr(name, "-python");
    const char *after = word ? word + strlen("/python") : NULL;
    return after && (!*after || g_ascii_isdigit(*after));
}

static bool has_python_name(const Location *location)
{
    const char *name = location->function ?: "";
    return g_str_has_prefix(name + strspn(name, "_"), "Py");
}

/* The top of CPython's source tree, as debug info gives it for `module`; or NULL. */
static char *source_root(const Weave *weave, const char *module)
{
    for (unsigned i = 0; i < weave->group_count; i++) {
        const Location *at = weave->groups[i].location;
        if (at->module != module || !at->file || !has_python_name(at))
            continue;
        const char *folder = g_strrstr(at->file, "Python/") ?: g_strrstr(at->file, "Objects/");
        if (folder)
            return g_strndup(at->file, folder - at->file);
    }
    return NULL;
}

/* A program that has the interpreter linked in keeps its own frames, as far as they have names. */
static bool is_interpreter(const Location *location, const char *root, bool called_by_python)
{
    static const char *const FOLDERS[] = {"Python/", "Objects/", "Modules/",
                                          "Parser/", "Include/", NULL};
    bool in_tree = root && location->file && g_str_has_prefix(location->file, root);
    return (in_tree && starts_with_any(location->file + strlen(root), FOLDERS)) ||
           is_only_python(location->module) || has_python_name(location) ||
           (called_by_python && (location->unnamed || !location->function));
}

/* The groups before `python_ends` have a Python frame outside of them. */
static void mark_interpreter(Weave *weave, const PythonModule *module, unsigned python_ends)
{
    g_autofree char *root = source_root(weave, module->path);
    for (unsigned i = 0; i < weave->group_count; i++) {
        const FrameGroup *group = &weave->groups[i];
        if (group->location->module != module->path)
            continue;
        if (module->problem)
            recording_add_note(weave->recording, "%s", module->problem);
        else if (is_interpreter(group->location, root, i < python_ends))
            weave_hide(weave, group);
    }
}

void python_weave(Weave *weave, Cursor description)
{
    g_autoptr(GArray) modules = g_array_new(FALSE, FALSE, sizeof(PythonModule));
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(PythonFrame));
    PythonStack python = {.modules = modules, .frames = frames};
    python_stack_read(&python, weave, description);
    cython_weave(weave);
    bool lost = false;
    g_autoptr(GArray) places = python_places(&python, weave, &lost);
    const PythonPlace *all = (const PythonPlace *)places->data;
    for (unsigned i = 0; i < modules->len; i++)
        mark_interpreter(weave, &g_array_index(modules, PythonModule, i),
                         places->len > 0 ? all[places->len - 1].group : 0);
    for (unsigned i = 0, inner = 0; i < places->len; i++) {
        unsigned group = all[i].group;
        inner = i > 0 && all[i - 1].group == group ? inner + 1 : 0;
        Frame frame = *all[i].frame->frame;
        if (all[i].frame->scan && inner == 0 && group > 0)
            frame.loop = all[i].frame->scan;
        g_ptr_array_insert(group < weave->group_count ? weave->groups[group].frames : weave->beyond,
                           (int)inner, (Frame *)recording_frame(weave->recording, &frame));
    }
    if (python.half_built || lost)
        weave->cut = "the Python stack was caught half-built";
}
