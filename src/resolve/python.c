#include "python.h"

#include "python_places.h"

#include <string.h>

static const char HALF_BUILT[] = "the Python stack was caught half-built";

static const Frame *python_frame(const MergeContext *context, const PythonStack *python,
                                 const PythonFrame *frame)
{
    const Location *location =
        recording_location(context->recording, &(Location){.function = frame->function,
                                                           .file = frame->file,
                                                           .line = frame->line,
                                                           .function_line = frame->first_line,
                                                           .language = LANGUAGE_PYTHON,
                                                           .import = frame->import});
    if (frame->file[0] != '<') {
        g_autofree char *path = g_canonicalize_filename(
            frame->file,
            *context->thread->image->folder == '/' ? context->thread->image->folder : "/");
        sources_want(context->sources,
                     &(SourceOrigin){path, context->thread->image, context->thread->image->started},
                     location);
    }
    g_autofree Value *args = g_new(Value, frame->arg_count);
    for (unsigned i = 0; i < frame->arg_count; i++) {
        args[i] = g_array_index(python->args, Value, frame->first_arg + i);
        args[i].late = args[i].kind != VALUE_UNKNOWN && !python->exact;
    }
    return recording_frame(context->recording, &(Frame){.location = location,
                                                        .args = args,
                                                        .arg_count = frame->arg_count,
                                                        .guessed = !python->exact});
}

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
static char *source_root(const GArray *groups, const char *module)
{
    for (unsigned i = 0; i < groups->len; i++) {
        const Location *at = group_location(&g_array_index(groups, NativeGroup, i));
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
    static const char *const FOLDERS[] = {"Python/", "Objects/", "Modules/", "Parser/", "Include/"};
    bool in_tree = root && location->file && g_str_has_prefix(location->file, root);
    for (size_t i = 0; in_tree && i < G_N_ELEMENTS(FOLDERS); i++)
        if (g_str_has_prefix(location->file + strlen(root), FOLDERS[i]))
            return true;
    return is_only_python(location->module) || has_python_name(location) ||
           (called_by_python && (location->unnamed || !location->function));
}

static void add_group(const MergeContext *context, const NativeGroup *group, bool interpreter,
                      GPtrArray *frames)
{
    for (unsigned i = 0; i < group->count; i++) {
        Frame frame = *group->frames[i];
        Location location = *frame.location;
        location.interpreter = interpreter;
        if (interpreter)
            frame.location = recording_location(context->recording, &location);
        g_ptr_array_add(frames, (Frame *)(interpreter ? recording_frame(context->recording, &frame)
                                                      : group->frames[i]));
    }
}

const char *python_merge_frames(const MergeContext *context, const PythonStack *python,
                                const GArray *groups, const char *native_cut, GPtrArray *frames)
{
    unsigned modules = python->modules->len;
    g_autofree const char **paths = g_new(const char *, modules);
    g_autoptr(GPtrArray) roots = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < modules; i++) {
        paths[i] = recording_text(context->recording,
                                  g_array_index(python->modules, PythonModule, i).path);
        g_ptr_array_add(roots, source_root(groups, paths[i]));
    }
    bool lost = false;
    g_autoptr(GArray) places = python_places(python, paths, groups, &context->thread->memory,
                                             !native_cut && !python->half_built, &lost);
    for (unsigned i = 0, next = 0; i <= groups->len; i++) {
        for (; next < places->len && g_array_index(places, PythonPlace, next).group <= i; next++)
            g_ptr_array_add(frames,
                            (Frame *)python_frame(context, python,
                                                  g_array_index(places, PythonPlace, next).frame));
        if (i == groups->len)
            break;
        const NativeGroup *group = &g_array_index(groups, NativeGroup, i);
        unsigned module = 0;
        while (module < modules && paths[module] != group_location(group)->module)
            module++;
        const char *problem =
            module < modules ? g_array_index(python->modules, PythonModule, module).problem : NULL;
        if (problem)
            recording_add_note(context->recording, "%s", problem);
        add_group(
            context, group,
            module < modules && !problem &&
                is_interpreter(group_location(group), roots->pdata[module], next < places->len),
            frames);
    }
    return python->half_built || lost ? HALF_BUILT : native_cut;
}
