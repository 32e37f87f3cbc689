/* What the names in a JavaScript stack mean. */
#include "state.h"

#include <jansson.h>
#include <string.h>

static const char PACKAGES[] = "/node_modules/";

/* ".../node_modules/@scope/name" of a file in that package; or 0. */
static size_t package_length(const char *file)
{
    const char *name = g_strrstr(file, PACKAGES);
    if (!name)
        return 0;
    name += strlen(PACKAGES);
    if (*name == '@' && strchr(name, '/'))
        name = strchr(name, '/') + 1;
    return name - file + strcspn(name, "/");
}

/* Node's own modules are to a script what the C library is to a program. */
static CodeLabels label_code(const Location *location)
{
    const char *file = location->file;
    bool of_node = !file || g_str_has_prefix(file, "node:") || g_str_has_suffix(file, "]-wrapper");
    size_t length = of_node ? 0 : package_length(file);
    return (CodeLabels){.role = of_node  ? CODE_PLUMBING
                                : length ? CODE_LIBRARY
                                         : CODE_USERS,
                        .import_machinery = v8_is_loader(location),
                        .top_level = g_strcmp0(location->function, JS_TOP_LEVEL) == 0,
                        .package_length = length};
}

static CodeRole native_role(const Location *location)
{
    return location->module && g_str_has_suffix(location->module, ".node") &&
                   package_length(location->module)
               ? CODE_LIBRARY
               : CODE_USERS;
}

/* Code from `new Function` and eval. */
static bool is_generated(const Location *location, G_GNUC_UNUSED const Process *process,
                         bool by_library)
{
    return by_library && g_strcmp0(location->file, "<eval>") == 0;
}

static void label_stack(G_GNUC_UNUSED const Recording *raw, const Sample *sample, bool present,
                        StackLabels *out)
{
    static const char *const JOBS[] = {PHASE_COLLECTING, PHASE_COMPILING, JS_HELPERS, NULL};
    static const char *const COLLECTING[] = {"Heap::CollectGarbage",
                                             "Heap::PerformGarbageCollection", NULL};
    static const char *const ALLOCATING[] = {"Runtime_AllocateIn",
                                             "HeapAllocator::", "Heap::Allocate", NULL};
    static const char *const STARTING[] = {"node:internal/bootstrap/", "node:internal/main/", NULL};
    const Stack *stack = sample->stack;
    const Location *outermost = NULL;
    bool has_program = false, collects = false, allocates = false;
    for (unsigned i = 0; present && i < stack->depth; i++) {
        const Location *at = stack->frames[i]->location;
        collects |= !outermost && contains_any(at->function, COLLECTING);
        allocates |= !outermost && contains_any(at->function, ALLOCATING);
        outermost = is_javascript(at) ? at : outermost;
        has_program |= is_javascript(at) && label_code(at).role != CODE_PLUMBING;
    }
    if (!outermost)
        return;
    if (!outermost->file && outermost->function && g_strv_contains(JOBS, outermost->function)) {
        out->phase = outermost->function;
        out->collects = g_str_equal(out->phase, PHASE_COLLECTING);
        out->assists = true;
        out->idle = sample->state == THREAD_WAITING || g_str_equal(out->phase, JS_HELPERS);
        return;
    }
    out->allocates = allocates || collects;
    out->held = collects;
    Activity activity;
    if (v8_import_activity(stack, &activity)) {
        out->imports = true;
        out->activity = activity;
    } else if (!has_program && starts_with_any(outermost->file, STARTING)) {
        out->phase = "Node's start-up";
    }
}

/* A line that calls the function by name, and neither iterates nor awaits, starts a new call. */
static bool may_resume(const Location *function, const char *line)
{
    static const char *const RESUMING[] = {" of ", "await ", "yield", "...", NULL};
    g_autofree char *call = g_strconcat(function->function ?: "", "(", NULL);
    return !line || !strstr(line, call) || contains_any(line, RESUMING);
}

static void find_packages(Recording *recording, const GPtrArray *paths, TargetFiles *files)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        size_t length = *path == '/' ? package_length(path) : 0;
        if (!length || !path[length] || !g_hash_table_add(seen, g_strndup(path, length)))
            continue;
        g_autofree char *folder = g_strndup(path, length + 1),
                        *manifest = g_strconcat(folder, "package.json", NULL);
        g_autofree char *name = g_strndup(path, length);
        bool newer = false;
        g_autofree char *text = files->read(files, manifest, &newer);
        json_t *json =
            text && !newer && strchr(text, '{') ? json_loads(strchr(text, '{'), 0, NULL) : NULL;
        recording_add_package(
            recording, (Package){folder, g_strrstr(name, PACKAGES) + strlen(PACKAGES),
                                 .version = json_string_value(json_object_get(json, "version"))});
        json_decref(json);
    }
}

/* Built-in functions have no file, so their bare names match, like those of V8's own code. */
static const LanguageHint HINTS[] = {
    {"starting a process", .functions = "node::SyncProcessRunner::* uv_spawn"},
    {"throwing exceptions", .functions = "v8::internal::Isolate::CaptureAndSetErrorStack "
                                         "v8::internal::Isolate::UnwindAndFindHandler"},
    {"compiling a regex",
     .functions = "v8::internal::RegExp::Compile v8::internal::RegExpImpl::Compile*"},
    {"matching a regex",
     .functions = "(regular?expression) Builtins_RegExp* v8::internal::Runtime_RegExp*"},
    {"logging", .functions = "node:internal/console/*"},
    {"reading or writing JSON",
     .functions = "v8::internal::Json* v8::internal::Builtin_Json* Builtins_Json*"},
    {"sorting", .functions = "Builtins_ArrayTimSort Builtins_ArrayPrototypeSort toSorted"},
    {"converting dates and times",
     .functions = "v8::internal::Builtin_Date* v8::internal::JSDateTimeFormat::*"},
    {"copying a container", .functions =
                                "Builtins_ArrayPrototypeSlice Builtins_CloneFastJSArray* "
                                "v8::internal::Builtin_ArrayConcat Builtins_CopyDataProperties "
                                "v8::internal::JSReceiver::SetOrCopyDataProperties"},
    {"shifting the elements of an array",
     .functions = "v8::internal::Builtin_Array*hift Builtins_ArrayPrototype*hift "
                  "Builtins_ArrayPrototypeSplice"},
    {"searching a list one by one",
     .functions = "Builtins_ArrayIndexOf* Builtins_ArrayIncludes* Builtins_ArrayPrototypeFind* "
                  "v8::internal::ArrayIndexOfIncludes* v8::internal::Runtime_ArrayIn*"},
    {"comparing strings", .functions = "Builtins_StringEqual Builtins_StringLessThan*"},
    {"collecting the garbage that it makes", .functions = "v8::internal::Heap::CollectGarbage*",
     .above = "creating and destroying",
     .question = "Could this line make fewer objects, or reuse them?"},
    {0},
};

const Language JAVASCRIPT_LANGUAGE = {
    .name = "javascript",
    .title = "JavaScript",
    .label_code = label_code,
    .native_role = native_role,
    .label_stack = label_stack,
    .is_generated = is_generated,
    .may_resume = may_resume,
    .find_packages = find_packages,
    .package_file = "index.js",
    .hints = HINTS,
};
