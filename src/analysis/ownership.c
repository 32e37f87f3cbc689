/* Whose code a frame is. */
#include "state.h"

#include <string.h>

static const char *const RUNTIME_MODULES[] = {
    "libc.so",     "libc-2",  "libc.musl",  "ld-linux",   "ld-2.",       "ld-musl",
    "libm.so",     "libm-2",  "libmvec",    "libpthread", "libdl.",      "librt.",
    "libstdc++",   "libc++",  "libgcc_s",   "libgomp",    "libomp",      "libatomic",
    "libstd-",     "libasan", "libtsan",    "libubsan",   "libjemalloc", "libtcmalloc",
    "libmimalloc", "[vdso",   "linux-vdso", "[vsyscall",  NULL};

static const char *const RUNTIME_FILES[] = {"/usr/include/",   "/usr/local/include/",
                                            "/include/c++/",   "/lib/gcc/",
                                            "/lib/clang/",     "/rustc/",
                                            "/usr/src/rustc",  "/rustlib/",
                                            "/rust/deps/",     "/.cargo/registry/",
                                            "/.cargo/git/",    "/site-packages/",
                                            "/dist-packages/", "/lib/python3",
                                            "/.conan",         "/vcpkg_installed/",
                                            "/sysdeps/",       "/node_modules/",
                                            "node:",           NULL};

static const char *const RUNTIME_NAMESPACES[] = {
    "std::", "core::", "alloc::", "__gnu_cxx::", "__cxxabiv1::", "__rust", NULL};

/* The runtime as it is linked into a program, where it has no source lines. */
static const char *const LINKED_PREFIXES[] = {
    "__",      "_IO_",     "_int_",       "_dl_",         "_Unwind_",        "pthread_", "<std::",
    "<core::", "<alloc::", "hashbrown::", "operator new", "operator delete", NULL};
static const char *const LINKED_FUNCTIONS[] = {
    "_start", "start_thread", "clone", "clone3", "malloc",
    "calloc", "realloc",      "free",  "cfree",  NULL};

/* gdb names no module where it knows the line. These are how Debian built the C library. */
static const char *const LIBC_FOLDERS[] = {"./nptl/",   "./csu/",    "../csu/",         "./libio/",
                                           "./malloc/", "./stdlib/", "./stdio-common/", "./posix/",
                                           "./string/", "./elf/",    "./time/",         "./locale/",
                                           "./wcsmbs/", "./misc/",   "./io/",           NULL};

static const char *const SYSTEM_FOLDERS[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/",
                                             "/lib64/",  "/bin/",     "/sbin/",     NULL};

static bool is_runtime(const Location *location)
{
    const char *module = location->module, *function = location->function;
    const char *slash = module ? strrchr(module, '/') : NULL;
    if (starts_with_any(slash ? slash + 1 : module, RUNTIME_MODULES) ||
        contains_any(location->file, RUNTIME_FILES) ||
        starts_with_any(function, RUNTIME_NAMESPACES))
        return true;
    bool from_dump = !module && location->language == LANGUAGE_NATIVE;
    if (from_dump && starts_with_any(location->file, LIBC_FOLDERS))
        return true;
    if (location->file && !from_dump)
        return false;
    return !function || g_str_has_suffix(function, "@plt") ||
           starts_with_any(function, LINKED_PREFIXES) ||
           g_strv_contains(LINKED_FUNCTIONS, function);
}

static size_t match_location(const char *const *patterns, const Location *location)
{
    size_t function = patterns_match(patterns, location->function);
    size_t file = patterns_match(patterns, location->file);
    size_t module = patterns_match(patterns, location->module);
    size_t path = MAX(file, module);
    return MAX(function, path);
}

static Claim judge_python(const AnalysisState *state, const Location *location)
{
    if (g_hash_table_contains(state->generated, location))
        return CLAIM_RUNTIME;
    if (!python_is_library(location))
        return CLAIM_SOURCE;
    return location->file && location->file[0] != '<' ? CLAIM_PACKAGE : CLAIM_RUNTIME;
}

static Claim judge(const AnalysisState *state, const Location *location,
                   const AnalysisOptions *options)
{
    size_t mine = match_location(options->mine, location);
    size_t not_mine = match_location(options->not_mine, location);
    if (mine || not_mine) /* the longer pattern is the more particular one */
        return mine > not_mine ? CLAIM_STATED : CLAIM_RUNTIME;
    if (location->language == LANGUAGE_PYTHON)
        return judge_python(state, location);
    if (is_runtime(location))
        return CLAIM_RUNTIME;
    if (location->interpreter || python_is_library(location))
        return CLAIM_SYSTEM;
    if (location->language == LANGUAGE_NATIVE && starts_with_any(location->module, SYSTEM_FOLDERS))
        return CLAIM_SYSTEM;
    return location->line || location->function_line ? CLAIM_SOURCE : CLAIM_LOCAL;
}

Claim claim_of(const Analysis *analysis, const Location *location)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(analysis->state->claims, location));
}

Claim claim_needed(const Analysis *analysis, const Process *process)
{
    Claim best = GPOINTER_TO_INT(g_hash_table_lookup(analysis->state->claims_needed, process));
    return MAX(best, CLAIM_SYSTEM);
}

bool analysis_is_mine(const Analysis *analysis, const Process *process, const Location *location)
{
    return claim_of(analysis, location) >= claim_needed(analysis, process);
}

static void judge_stack(Analysis *analysis, const Sample *sample, const AnalysisOptions *options)
{
    AnalysisState *state = analysis->state;
    Claim best = claim_needed(analysis, sample->process);
    for (unsigned i = 0; i < sample->stack->depth; i++) {
        const Location *location = sample->stack->frames[i]->location;
        if (!g_hash_table_contains(state->claims, location))
            g_hash_table_insert(state->claims, (gpointer)location,
                                GINT_TO_POINTER(judge(state, location, options)));
        Claim claim = claim_of(analysis, location);
        if (claim != CLAIM_STATED) /* --mine adds to the user's code and takes nothing away */
            best = MAX(best, claim);
    }
    g_hash_table_insert(state->claims_needed, (gpointer)sample->process, GINT_TO_POINTER(best));
}

void ownership_judge(Analysis *analysis, const AnalysisOptions *options)
{
    g_autoptr(GHashTable) judged = key_table_new(g_free);
    for (unsigned p = 0; p < analysis->recording->pauses->len; p++) {
        const Pause *pause = recording_pause(analysis->recording, p);
        for (unsigned s = 0; s < pause->sample_count; s++) {
            const Sample *sample = &pause->samples[s];
            bool added;
            key_table_get(judged, (Key){{sample->stack, sample->process}}, sizeof(Key), &added);
            if (added)
                judge_stack(analysis, sample, options);
        }
    }
}
