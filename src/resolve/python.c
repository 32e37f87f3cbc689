#include "python.h"

#include <string.h>

static const char HALF_BUILT[] = "the Python stack was caught half-built";

static const Location *group_location(const NativeGroup *group)
{
    return group->frames[group->count - 1]->location;
}

static bool is_loop(const NativeGroup *group)
{
    return g_strcmp0(group_location(group)->function, "_PyEval_EvalFrameDefault") == 0;
}

static uint64_t frame_size(const NativeGroup *group)
{
    return group->machine->cfa - group->machine->registers.value[ARCH_SP];
}

/* Before 3.11 each Python frame has a loop of its own. In a stripped interpreter the loop's cold
 * part has no name, but it has the loop's frame size. */
static GArray *find_loops(const GArray *groups, unsigned wanted)
{
    const NativeGroup *all = (const NativeGroup *)groups->data;
    GArray *loops = g_array_new(FALSE, FALSE, sizeof(unsigned));
    uint64_t size = 0;
    unsigned named = 0;
    for (unsigned i = 0; i < groups->len; i++) {
        named += is_loop(&all[i]);
        size = is_loop(&all[i]) ? frame_size(&all[i]) : size;
    }
    for (unsigned i = 0; i < groups->len; i++)
        if (is_loop(&all[i]) ||
            (named < wanted && group_location(&all[i])->unnamed && frame_size(&all[i]) == size))
            g_array_append_val(loops, i);
    return loops;
}

/* For each Python frame, the group that it goes just inside of. Never falls. */
static unsigned *place_by_count(const PythonStack *python, const GArray *groups, bool whole)
{
    unsigned count = python->frames->len, *places = g_new(unsigned, count);
    g_autoptr(GArray) loops = find_loops(groups, count);
    /* The innermost loop may not have its frame yet, so whole stacks match from the outside. */
    int64_t shift = whole ? (int64_t)loops->len - count : 0;
    for (unsigned i = 0; i < count; i++) {
        int64_t loop = MAX(i + shift, 0);
        places[i] = loop < loops->len ? g_array_index(loops, unsigned, loop) : groups->len;
    }
    return places;
}

static unsigned *place_by_anchor(const PythonStack *python, const GArray *groups)
{
    unsigned *places = g_new(unsigned, python->frames->len), group = 0;
    for (unsigned i = 0; i < python->frames->len; i++) {
        uint64_t anchor = g_array_index(python->frames, PythonFrame, i).anchor;
        while (group < groups->len &&
               g_array_index(groups, NativeGroup, group).machine->cfa <= anchor)
            group++;
        places[i] = group;
    }
    return places;
}

static const Frame *python_frame(const Loom *loom, const PythonStack *python,
                                 const PythonFrame *frame)
{
    const Location *location =
        recording_location(loom->recording, &(Location){.function = frame->function,
                                                        .file = frame->file,
                                                        .line = frame->line,
                                                        .function_line = frame->first_line,
                                                        .language = LANGUAGE_PYTHON,
                                                        .import = frame->import});
    if (frame->file[0] != '<') {
        g_autofree char *path = g_canonicalize_filename(
            frame->file, *loom->image->folder == '/' ? loom->image->folder : "/");
        sources_want(loom->sources, &(SourceOrigin){path, loom->image, loom->image->started},
                     location);
    }
    g_autofree Arg *args = g_new(Arg, frame->arg_count);
    for (unsigned i = 0; i < frame->arg_count; i++) {
        const PythonArg *arg = &g_array_index(python->args, PythonArg, frame->first_arg + i);
        args[i] = (Arg){arg->name, arg->value, arg->value && !python->exact};
    }
    return recording_frame(loom->recording, &(Frame){.location = location,
                                                     .args = args,
                                                     .arg_count = frame->arg_count,
                                                     .guessed = !python->exact});
}

/* A program that has the interpreter linked in keeps its own frames. */
static bool is_interpreter(const char *module, const Location *location)
{
    if (location->module != module)
        return false;
    const char *name = location->function ?: "";
    return strstr(strrchr(module, '/') ?: module, "python") ||
           g_str_has_prefix(name + strspn(name, "_"), "Py") ||
           (location->file &&
            (strstr(location->file, "Python/") || strstr(location->file, "Objects/")));
}

static void add_group(const Loom *loom, const char *module, const NativeGroup *group,
                      GPtrArray *frames)
{
    for (unsigned i = 0; i < group->count; i++) {
        Frame frame = *group->frames[i];
        Location location = *frame.location;
        location.interpreter = module && is_interpreter(module, group_location(group));
        if (location.interpreter)
            frame.location = recording_location(loom->recording, &location);
        g_ptr_array_add(frames,
                        (Frame *)(location.interpreter ? recording_frame(loom->recording, &frame)
                                                       : group->frames[i]));
    }
}

const char *python_weave(const Loom *loom, const PythonStack *python, const GArray *groups,
                         const char *native_cut, GPtrArray *frames)
{
    if (python->problem)
        recording_add_note(loom->recording, "%s", python->problem);
    const char *module = python->problem ? NULL : recording_text(loom->recording, python->module);
    unsigned count = python->frames->len, next = 0, loops = 0;
    bool anchored = count > 0 && g_array_index(python->frames, PythonFrame, 0).anchor;
    g_autofree unsigned *places =
        anchored ? place_by_anchor(python, groups)
                 : place_by_count(python, groups, !native_cut && !python->half_built);
    for (unsigned i = 0; i <= groups->len; i++) {
        for (; next < count && places[next] <= i; next++)
            g_ptr_array_add(
                frames, (Frame *)python_frame(loom, python,
                                              &g_array_index(python->frames, PythonFrame, next)));
        if (i == groups->len)
            break;
        add_group(loom, module, &g_array_index(groups, NativeGroup, i), frames);
        loops += is_loop(&g_array_index(groups, NativeGroup, i));
    }
    bool lost = module && !anchored && loops > count + 1;
    return python->half_built || lost ? HALF_BUILT : native_cut;
}
