/* What the names in a Go stack mean. */
#include "state.h"

#include <string.h>

/* The first folder of each package of the standard library. */
static const char *const STANDARD[] = {
    "archive",  "bufio",    "bytes",   "cmp",     "compress", "container", "context",
    "crypto",   "database", "debug",   "embed",   "encoding", "errors",    "expvar",
    "flag",     "fmt",      "go",      "hash",    "html",     "image",     "index",
    "internal", "io",       "iter",    "log",     "maps",     "math",      "mime",
    "net",      "os",       "path",    "plugin",  "reflect",  "regexp",    "runtime",
    "slices",   "sort",     "strconv", "strings", "sync",     "syscall",   "testing",
    "text",     "time",     "unicode", "unique",  "vendor",   "weak",      NULL};

static const GoWait WAITS[] = {
    {"runtime.chanrecv", TASK_FUTURE, "a channel, to receive"},
    {"runtime.chansend", TASK_IDLE, "a channel, to send"},
    {"runtime.selectgo", TASK_FUTURE, "channels, in a select"},
    {"runtime.block", TASK_IDLE, "an empty select"},
    {"runtime.netpollblock", TASK_SOCKET, "the network"},
    {"time.Sleep", TASK_SLEEPS, "a sleep"},
    {"sync.runtime_SemacquireMutex", TASK_LOCKED, "a mutex"},
    {"sync.runtime_SemacquireRWMutex", TASK_LOCKED, "a mutex"},
    {"internal/sync.runtime_SemacquireMutex", TASK_LOCKED, "a mutex"},
    {"sync.(*WaitGroup).Wait", TASK_IDLE, "a WaitGroup"},
    {"sync.(*Cond).Wait", TASK_IDLE, "a condition"},
    {"runtime.gcStart", TASK_HELD, "the garbage collector"},
    {"runtime.gcMarkDone", TASK_HELD, "the garbage collector"},
    {"runtime.gcAssistAlloc", TASK_HELD, "the garbage collector"},
    {"runtime.GC", TASK_HELD, "the garbage collector"},
};

const GoWait *go_wait_in(const char *function)
{
    for (size_t i = 0; function && i < G_N_ELEMENTS(WAITS); i++)
        if (g_str_has_prefix(function, WAITS[i].function))
            return &WAITS[i];
    return NULL;
}

static bool starts_with_standard(const char *path, const char *separators)
{
    g_autofree char *first = g_strndup(path, strcspn(path, separators));
    return path[strlen(first)] && g_strv_contains(STANDARD, first);
}

/* What follows GOROOT/src/, or NULL. A project may have its own "log" under such a folder. A
 * closure that was inlined is named after its caller, so the function alone does not tell either.
 */
static const char *standard_path(const char *function, const char *file)
{
    const char *root = *file == '/' ? g_strrstr(file, "/src/") : NULL;
    const char *path = root ? root + strlen("/src/") : file;
    if (!starts_with_standard(path, "/"))
        return NULL;
    if (!root || !function || starts_with_standard(function, "/."))
        return path;
    const char *folder = g_strrstr_len(file, root - file, "/");
    return folder && (g_str_has_prefix(folder, "/go") || strstr(file, "/toolchain@")) ? path : NULL;
}

/* ".../pkg/mod/example.com/name@v1.2.3" of a file in that module; or 0. */
static size_t module_length(const char *file)
{
    const char *version = strstr(file, "@v");
    return version && g_ascii_isdigit(version[2]) ? version - file + strcspn(version, "/") : 0;
}

CodeRole go_role(const char *function, const char *file)
{
    static const char *const PLUMBING[] = {"runtime/", "internal/", "syscall/", NULL};
    static const char *const LIBRARIES[] = {"/vendor/", "/share/gocode/", NULL};
    if (!file || *file == '<' || g_str_has_prefix(base_name(file), "_cgo_"))
        return CODE_PLUMBING;
    const char *standard = standard_path(function, file);
    if (standard)
        return starts_with_any(standard, PLUMBING) ? CODE_PLUMBING : CODE_LIBRARY;
    bool is_main = function && g_str_has_prefix(function, "main.");
    return !is_main && (module_length(file) || contains_any(file, LIBRARIES)) ? CODE_LIBRARY
                                                                              : CODE_USERS;
}

static CodeLabels label_code(const Location *location)
{
    static const char *const STARTING[] = {"runtime.main", "runtime.doInit", "runtime.doInit1",
                                           "runtime.goexit", NULL};
    const char *file = location->file;
    CodeLabels labels = {go_role(location->function, file),
                         .import_machinery = g_strv_contains(STARTING, location->function ?: "")};
    if (labels.role != CODE_LIBRARY || !file)
        return labels;
    labels.standard = standard_path(location->function, file);
    labels.package_length =
        (labels.standard ? 0 : module_length(file)) ?: (size_t)(base_name(file) - file);
    return labels;
}

/* What cgo writes to pass a call on. */
static CodeRole native_role(const Location *location)
{
    static const char *const GLUE[] = {"_cgo_", "_cgoexp_", "x_cgo_", "crosscall", NULL};
    return starts_with_any(location->function, GLUE) ||
                   g_str_has_prefix(base_name(location->file), "_cgo_") ||
                   strstr(location->file ?: "", "/runtime/cgo/")
               ? CODE_PLUMBING
               : CODE_USERS;
}

static bool is_go(const Location *location)
{
    return language_of(location) == &GO_LANGUAGE;
}

static bool passes_through(const Stack *stack, const char *const *functions)
{
    for (unsigned i = 0; i < stack->depth; i++)
        if (is_go(stack->frames[i]->location) &&
            starts_with_any(stack->frames[i]->location->function, functions))
            return true;
    return false;
}

static void label_runtimes_own(const Sample *sample, StackLabels *out)
{
    static const char *const COLLECTOR[] = {"runtime.gc",           "runtime.bgsweep",
                                            "runtime.bgscavenge",   "runtime.forcegchelper",
                                            "runtime.wbBuf",        "runtime.(*sweepLocked)",
                                            "runtime.(*mheap)",     "runtime.(*pageAlloc)",
                                            "runtime.stopTheWorld", NULL};
    static const char *const SCHEDULER[] = {"runtime.schedule", "runtime.mcall", "runtime.sysmon",
                                            "runtime.templateThread", NULL};
    static const char *const STARTING[] = {"runtime.rt0_go", "runtime.main", NULL};
    const Stack *stack = sample->stack;
    bool schedules = passes_through(stack, SCHEDULER);
    out->idle = schedules || sample->state == THREAD_WAITING;
    out->collects = !schedules && passes_through(stack, COLLECTOR);
    out->assists = !passes_through(stack, STARTING);
    out->phase = schedules       ? "Go's scheduler"
                 : out->collects ? PHASE_COLLECTING
                 : out->assists  ? "Go's runtime"
                                 : "Go's start-up";
}

static void label_stack(G_GNUC_UNUSED const Recording *raw, const Sample *sample, bool present,
                        StackLabels *out)
{
    static const char *const ALLOCATING[] = {"runtime.mallocgc", NULL};
    static const char *const SIGNALS[] = {"os/signal.signal_recv", NULL};
    const Stack *stack = sample->stack;
    bool has_go = false, has_program = false;
    for (unsigned i = 0; present && i < stack->depth; i++) {
        const Location *at = stack->frames[i]->location;
        has_go |= is_go(at);
        has_program |= is_go(at) && label_code(at).role != CODE_PLUMBING;
        if (is_go(at) && at->import) {
            out->imports = true;
            out->activity = ACTIVITY_RUNNING;
        }
    }
    if (!has_go)
        return;
    out->allocates = passes_through(stack, ALLOCATING);
    out->idle = passes_through(stack, SIGNALS);
    if (!has_program && !out->imports && !sample->tasks)
        label_runtimes_own(sample, out);
}

/* "example.com/a/b.(*T).F" is b.(*T).F. */
static char *short_name(const char *function)
{
    const char *slash = g_strrstr_len(function, (gssize)strcspn(function, "[("), "/");
    return g_strdup(slash ? slash + 1 : function);
}

static bool owns_file(const char *file)
{
    return g_str_has_suffix(file, ".go");
}

void go_find_packages(Recording *recording, const GPtrArray *paths,
                      G_GNUC_UNUSED TargetFiles *files)
{
    for (unsigned i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i], *cache = strstr(path, "/pkg/mod/");
        size_t length = owns_file(path) && !standard_path(NULL, path) ? module_length(path) : 0;
        const char *start = cache ? cache + strlen("/pkg/mod/") : path, *at = strstr(start, "@v");
        if (!length || !at || at > path + length || !path[length])
            continue;
        g_autofree char *folder = g_strndup(path, length + 1), *name = g_strndup(start, at - start);
        g_autofree char *version = g_strndup(at + 1, path + length - at - 1);
        recording_add_package(recording, (Package){folder, name, .version = version});
    }
}

static const LanguageHint HINTS[] = {
    {"starting a process", .functions = "os?exec.(?Cmd).Start os.StartProcess"},
    {"looking up a host name", .functions = "net.(?Resolver).*ookup*"},
    {"throwing exceptions", .functions = "runtime.gopanic"},
    {"compiling a regex", .functions = "regexp.compile regexp.Compile* regexp.MustCompile*"},
    {"matching a regex", .functions = "regexp.(?Regexp).*"},
    {"logging", .functions = "log.Print* log.(?Logger).* log?slog.*"},
    {"compressing or decompressing", .functions = "compress?flate.* compress?gzip.*"},
    {"reading or writing JSON", .functions = "encoding?json.*"},
    {"sorting",
     .functions = "sort.Sort sort.Slice* sort.Stable sort.Strings sort.Ints slices.Sort*"},
    {"converting dates and times", .functions = "time.Parse* time.Time.Format time.LoadLocation"},
    {"parsing text", .functions = "strconv.Parse* strconv.Atoi fmt.?scan*"},
    {"formatting text", .functions = "fmt.?print* fmt.Print* fmt.Errorf"},
    {"growing a container",
     .functions = "runtime.growslice runtime.hashGrow *maps.(?table).rehash"},
    {"searching a list one by one", .functions = "slices.Contains* slices.Index*"},
    {"scanning a string",
     .functions = "strings.Index* strings.Contains* strings.Count bytes.Index*"},
    {"comparing strings", .functions = "memeqbody cmpbody runtime.memequal runtime.cmpstring"},
    {"looking up keys", .functions = "runtime.mapaccess* runtime.mapassign*"},
    {"joining strings", .functions = "runtime.concatstring*", .above = "growing a container",
     .question = "Each + copies all the text so far. Would a strings.Builder do?"},
    {"allocating and freeing memory", .functions = "runtime.mallocgc* runtime.newobject"},
    {"filling memory", .functions = "runtime.memclr*"},
    {"copying memory", .functions = "runtime.memmove runtime.typedslicecopy"},
    {"reading the clock", .functions = "time.Now time.Since"},
    {0},
};

const Language GO_LANGUAGE = {
    .name = "go",
    .title = "Go",
    .label_code = label_code,
    .native_role = native_role,
    .label_stack = label_stack,
    .short_name = short_name,
    .find_packages = go_find_packages,
    .activities = {[ACTIVITY_RUNNING] = "running init"},
    .compiled = true,
    .qualifies_names = true,
    .hints = HINTS,
};
