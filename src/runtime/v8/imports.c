/* Which module a stack is loading, by Node's own frames. */
#include "state.h"

#include <string.h>

#define LOADERS "node:internal/modules/"

static bool is_in(const Location *location, const char *folder)
{
    return is_javascript(location) && location->file && g_str_has_prefix(location->file, folder);
}

bool v8_is_loader(const Location *location)
{
    static const char *const BETWEEN[] = {LOADERS, "node:diagnostics_channel",
                                          "node:internal/bootstrap/", NULL};
    return is_javascript(location) && starts_with_any(location->file, BETWEEN);
}

static bool is_named(const Location *location, const char *ending)
{
    return location->function && g_str_has_suffix(location->function, ending);
}

static const char *text_argument(const Frame *frame, unsigned index)
{
    return index < frame->arg_count && frame->args[index].whole ? frame->args[index].text : NULL;
}

/* A package's file goes by what follows node_modules, and the user's by its way from the working
 * folder. */
static char *module_name(const Weave *weave, const char *path)
{
    static const char PACKAGES[] = "/node_modules/";
    const char *folder = weave->thread->image->folder, *package = g_strrstr(path, PACKAGES);
    if (package)
        return g_strdup(package + strlen(PACKAGES));
    path += g_str_has_prefix(path, "file://") ? strlen("file://") : 0;
    return *folder && g_str_has_prefix(path, folder) && path[strlen(folder)] == '/'
               ? g_strconcat(".", path + strlen(folder), NULL)
               : g_strdup(path);
}

/* The command may name it through a link, or without its ending. */
static bool is_main_file(Weave *weave, const char *file)
{
    const Image *image = weave->thread->image;
    GHashTable *answers = weave_table(weave, "main files", NULL);
    g_autofree char *key = g_strdup_printf("%d %s", image->pid, file);
    gpointer known;
    if (g_hash_table_lookup_extended(answers, key, NULL, &known))
        return known;
    uint64_t inode = weave->files ? weave->files->identify(weave->files, file) : 0;
    g_auto(GStrv) words = g_strsplit(image->command, " ", -1);
    bool is_main = !inode || !words[0] || !words[1]; /* it may have changed its title */
    for (unsigned i = 1; !is_main && words[i]; i++) {
        g_autofree char *path =
            g_canonicalize_filename(words[i], *image->folder == '/' ? image->folder : "/");
        is_main = weave->files->identify(weave->files, path) == inode ||
                  (g_str_has_prefix(file, path) && file[strlen(path)] == '.') ||
                  g_str_has_suffix(file, base_name(path));
    }
    g_hash_table_insert(answers, g_steal_pointer(&key), GINT_TO_POINTER(is_main));
    return is_main;
}

/* What the frames further in have told, since the last import. */
typedef struct {
    const char *path;
    bool runs; /* a file's own code is on the stack, not only Node's */
    bool runs_top_level;
    bool has_gap; /* a frame that could not be read may have been a file's code, or an import */
} ImportSigns;

/* NULL unless this frame stands for an import. `require` has a frame for each module. ES modules
 * are loaded side by side, and then run one after another. */
static const char *imported_by(Weave *weave, const Frame *frame, const ImportSigns *signs,
                               bool is_last)
{
    const Location *at = frame->location;
    if (is_in(at, LOADERS "cjs/loader") && is_named(at, "_load")) {
        bool is_main =
            g_strcmp0(text_argument(frame, 2), "true") == 0 ||
            (!text_argument(frame, 2) && signs->path && is_main_file(weave, signs->path));
        if (is_main || (signs->has_gap && !signs->path))
            return NULL;
        return signs->path ?: text_argument(frame, 0) ?: "(a module)";
    }
    if (!is_in(at, LOADERS "esm/"))
        return NULL;
    if (signs->runs)
        return signs->runs_top_level && is_in(at, LOADERS "esm/module_job") &&
                       !is_main_file(weave, signs->path)
                   ? signs->path
                   : NULL;
    return is_last ? signs->path ?: "(ES modules)" : NULL;
}

static void note_signs(const Frame *frame, ImportSigns *signs)
{
    const Location *at = frame->location;
    const char *first = text_argument(frame, 0);
    if (is_javascript(at) && !at->function) {
        *signs = (ImportSigns){.runs = true, .has_gap = true};
    } else if (is_javascript(at) && at->file && !is_in(at, "node:")) {
        *signs = (ImportSigns){.runs = true, .runs_top_level = is_named(at, JS_TOP_LEVEL)};
        signs->path = signs->runs_top_level ? at->file : NULL;
    } else if (first && ((is_in(at, LOADERS "cjs/loader") && is_named(at, ".load")) ||
                         (!signs->runs && is_in(at, LOADERS "esm/") &&
                          g_str_has_prefix(first, "file://")))) {
        signs->path = first;
    }
}

static bool has_es_loader_from(const Weave *weave, unsigned group)
{
    for (; group < weave->group_count; group++)
        if (is_in(((const Frame *)weave->groups[group].frames->pdata[0])->location, LOADERS "esm/"))
            return true;
    return false;
}

void v8_mark_imports(Weave *weave)
{
    ImportSigns signs = {0};
    for (unsigned g = 0; g < weave->group_count; g++) {
        const FrameGroup *group = &weave->groups[g];
        for (unsigned i = 0; i < group->frames->len; i++) {
            const Frame *frame = group->frames->pdata[i];
            Location at = *frame->location;
            note_signs(frame, &signs);
            bool is_last = is_in(&at, LOADERS "esm/") && !has_es_loader_from(weave, g + 1);
            const char *path = imported_by(weave, frame, &signs, is_last);
            if (!path)
                continue;
            g_autofree char *name = module_name(weave, path);
            at.import = name;
            weave_relocate(weave, group, i, &at);
            signs = (ImportSigns){.runs = true};
        }
    }
}

bool v8_import_activity(const Stack *stack, Activity *activity)
{
    static const char *const COMPILING[] = {"wrapSafe",        "compileSourceTextModule",
                                            "moduleStrategy",  "CompileFunction",
                                            "ModuleWrap::New", NULL};
    static const char *const SEARCHING[] = {
        "esolve", "_findPath", "readPackage", "PackageScope", "NearestParentPackage", NULL};
    static const char *const READING[] = {"readFile", "loadSource", "getSource", NULL};
    *activity = ACTIVITY_OTHER;
    for (unsigned i = 0; i < stack->depth; i++) {
        const Location *at = stack->frames[i]->location;
        if (is_javascript(at) && at->import)
            return true;
        if (is_javascript(at) && at->file && !v8_is_loader(at) && is_named(at, JS_TOP_LEVEL))
            *activity = ACTIVITY_RUNNING;
        else if (is_in(at, "node:internal/bootstrap/"))
            *activity = *activity == ACTIVITY_OTHER ? ACTIVITY_RUNNING : *activity;
        else if (*activity == ACTIVITY_RUNNING || (is_javascript(at) && !is_in(at, "node:")))
            continue;
        else if (contains_any(at->function, SEARCHING))
            *activity = ACTIVITY_SEARCHING;
        else if (contains_any(at->function, COMPILING))
            *activity = ACTIVITY_COMPILING;
        else if (contains_any(at->function, READING))
            *activity = ACTIVITY_READING;
        else if (at->function && strstr(at->function, "DLOpen"))
            *activity = ACTIVITY_EXTENSION;
    }
    return false;
}
