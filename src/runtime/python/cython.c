/* Moves the frames of a Cython module from the generated C to the .pyx. Before the C of each
 * statement stands a comment with its place, and then its text, marked among its neighbours. */
#include "weave.h"

#include <string.h>

typedef struct {
    int c_line, line;
    const char *file, *text; /* inside the C file's text; `text` may be NULL */
} CythonMark;

typedef struct {
    char *text;
    GArray *marks;
} CythonFile;

static void cython_file_free(gpointer data)
{
    CythonFile *file = data;
    g_array_unref(file->marks);
    g_free(file->text);
    g_free(file);
}

static void read_line(CythonFile *file, char *line, int number)
{
    static const char OPENING[] = "/* \"", POINTER[] = "             # <<<<<<<<<<<<<<";
    char *start = g_strchomp(line) + strspn(line, " "), *colon = g_strrstr(line, "\":");
    if (g_str_has_prefix(start, OPENING) && colon > start + strlen(OPENING) &&
        g_ascii_isdigit(colon[2])) {
        *colon = '\0';
        CythonMark mark = {number, (int)MIN(g_ascii_strtoull(colon + 2, NULL, 10), INT_MAX),
                           start + strlen(OPENING), NULL};
        g_array_append_val(file->marks, mark);
    } else if (file->marks->len > 0 && g_str_has_prefix(start, "* ") &&
               g_str_has_suffix(start + 2, POINTER)) {
        start[strlen(start) - strlen(POINTER)] = '\0';
        g_array_index(file->marks, CythonMark, file->marks->len - 1).text = start + 2;
    }
}

/* It has no marks if it is missing, or is not the one that was compiled. */
static const CythonFile *file_at(Weave *weave, const char *path)
{
    GHashTable *files = weave_table(weave, "cython files", cython_file_free);
    CythonFile *file = g_hash_table_lookup(files, path);
    if (file)
        return file;
    bool newer = false;
    file = g_new(CythonFile, 1);
    *file = (CythonFile){weave->files->read(weave->files, path, &newer),
                         g_array_new(FALSE, FALSE, sizeof(CythonMark))};
    char *rest = newer ? NULL : file->text;
    for (int number = 1; rest; number++)
        read_line(file, strsep(&rest, "\n"), number);
    g_hash_table_insert(files, g_strdup(path), file);
    return file;
}

static const CythonMark *mark_before(const CythonFile *file, int c_line)
{
    const CythonMark *all = (const CythonMark *)file->marks->data;
    unsigned past = 0;
    for (unsigned step = file->marks->len; step > 0; step /= 2)
        while (past + step <= file->marks->len && all[past + step - 1].c_line <= c_line)
            past += step;
    return past ? &all[past - 1] : NULL;
}

/* A mark's path starts where the build ran, which the C file's path may share. */
static char *source_path(const char *c_file, const char *marked)
{
    g_autofree char *folder = g_path_get_dirname(c_file),
                    *marked_folder = g_path_get_dirname(marked);
    bool is_beside = g_str_equal(marked_folder, ".") || g_str_has_suffix(folder, marked_folder);
    return is_beside ? g_build_filename(folder, base_name(marked), NULL) : g_strdup(marked);
}

/* The word before the bracket in its `def` or `cdef`, if the C function's name ends so too. */
static char *function_name_in(const CythonMark *head, const char *symbol)
{
    const char *end = head && head->text ? strchr(head->text, '(') : NULL, *start = end;
    while (start && start > head->text && (g_ascii_isalnum(start[-1]) || start[-1] == '_'))
        start--;
    g_autofree char *name = start != end ? g_strndup(start, end - start) : NULL;
    return name && g_str_has_suffix(symbol, name) ? g_steal_pointer(&name) : g_strdup(symbol);
}

static const Loop *move_loop(Weave *weave, const CythonFile *file, const Loop *loop, int line)
{
    if (!loop)
        return NULL;
    Loop moved = *loop;
    const CythonMark *first = mark_before(file, loop->line),
                     *last = mark_before(file, loop->last_line);
    moved.outer = move_loop(weave, file, loop->outer, line);
    moved.line = first && loop->line ? first->line : 0;
    moved.last_line = moved.line ? MAX(last ? last->line : 0, MAX(moved.line, line)) : 0;
    return recording_loop(weave->recording, &moved);
}

static const Frame *move_frame(Weave *weave, const Frame *frame, const CythonFile *file,
                               const CythonMark *mark)
{
    static const char VARIABLE[] = "__pyx_v_";
    Recording *recording = weave->recording;
    Location at = *frame->location;
    const CythonMark *head = mark_before(file, at.function_line);
    g_autofree char *path = source_path(at.file, mark->file),
                    *name = function_name_in(head, at.function);
    bool has_head = head && g_str_equal(head->file, mark->file) && head->line <= mark->line;
    at = (Location){name,
                    path,
                    at.module,
                    .line = mark->line,
                    .function_line = has_head ? head->line : 0,
                    .inlined = at.inlined,
                    .approximate = at.approximate};
    g_autoptr(GArray) args = g_array_new(FALSE, FALSE, sizeof(Value));
    for (unsigned i = 0; i < frame->arg_count; i++) {
        Value arg = frame->args[i];
        bool is_users = arg.name && g_str_has_prefix(arg.name, VARIABLE);
        arg.name += is_users ? strlen(VARIABLE) : 0;
        g_array_append_vals(args, &arg, is_users);
    }
    Frame moved = *frame;
    moved.location = recording_location(recording, &at);
    moved.args = (const Value *)args->data;
    moved.arg_count = args->len;
    moved.loop = move_loop(weave, file, frame->loop, mark->line);
    if (mark->text && !recording_source(recording, moved.location->file, mark->line))
        recording_add_source(recording, moved.location->file, mark->line, mark->text);
    if (*path == '/')
        weave->want_source(weave, moved.location, path);
    return recording_frame(recording, &moved);
}

void cython_weave(Weave *weave)
{
    static const char *const BODIES[] = {
        "__pyx_pf_",   "__pyx_f_",          "__pyx_gb_", "__pyx_lambda_",
        "__pyx_fuse_", "__pyx_pymod_exec_", NULL};
    static const char *const GLUE[] = {"__Pyx_", "__pyx_pw_", NULL};
    for (const FrameGroup *group = weave->groups; group < weave->groups + weave->group_count;
         group++) {
        for (unsigned i = 0; i < group->frames->len; i++) {
            const Frame *frame = group->frames->pdata[i];
            Location at = *frame->location;
            bool is_body =
                starts_with_any(at.function, BODIES) && at.line && *at.file == '/' && weave->files;
            const CythonFile *file = is_body ? file_at(weave, at.file) : NULL;
            const CythonMark *mark = file ? mark_before(file, at.line) : NULL;
            if (mark) {
                group->frames->pdata[i] = (Frame *)move_frame(weave, frame, file, mark);
            } else if (at.line && starts_with_any(at.function, GLUE)) {
                at.interpreter = true;
                weave_relocate(weave, group, i, &at);
            }
        }
    }
}
