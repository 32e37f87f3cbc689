/* Java 11 to 25 on HotSpot. In the front process, it finds sources and names the JVM's threads. */
#include "state.h"

#include <string.h>

/* The folders of the command line, as a class path or a source file names them, and the working
 * folder. */
static GPtrArray *folders_of(const Image *image)
{
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    const char *here = *image->folder == '/' ? image->folder : "/";
    g_auto(GStrv) words = g_strsplit_set(image->command, " :", -1);
    for (unsigned i = 1; words[0] && words[i] && folders->len < 16; i++) {
        bool is_file = g_str_has_suffix(words[i], ".java") || g_str_has_suffix(words[i], ".jar");
        g_autofree char *folder = is_file ? g_path_get_dirname(words[i]) : g_strdup(words[i]);
        if (*words[i] && *words[i] != '-')
            g_ptr_array_add(folders, g_canonicalize_filename(folder, here));
    }
    g_ptr_array_add(folders, g_strdup(here));
    return folders;
}

/* A class knows only its file's name. These are where Maven, Gradle and plain javac leave it. */
static char *find_source(const Weave *weave, const char *file)
{
    static const char *const ROOTS[] = {".",
                                        "src",
                                        "./src/main/java",
                                        "./src/test/java",
                                        "../src",
                                        "../src/main/java",
                                        "../../src/main/java",
                                        "../../../../src/main/java",
                                        ".."};
    g_autoptr(GPtrArray) folders = folders_of(weave->thread->image);
    for (size_t root = 0; root < G_N_ELEMENTS(ROOTS); root++) {
        for (unsigned i = 0; i < folders->len; i++) {
            g_autofree char *joined = g_build_filename(folders->pdata[i], ROOTS[root], file, NULL);
            g_autofree char *path = g_canonicalize_filename(joined, "/");
            if (weave->files->identify(weave->files, path))
                return g_steal_pointer(&path);
        }
    }
    return NULL;
}

static void place_in_source(Weave *weave, TrailFrame *frame)
{
    Location *at = &frame->location;
    if (!at->file || at->module || !weave->files || strstr(at->file, ".."))
        return;
    GHashTable *sources = weave_table(weave, "java sources", g_free);
    g_autofree char *key = g_strdup_printf("%d %s", weave->thread->image->pid, at->file);
    gpointer path;
    if (!g_hash_table_lookup_extended(sources, key, NULL, &path))
        g_hash_table_insert(sources, g_steal_pointer(&key), path = find_source(weave, at->file));
    at->file = path ?: at->file;
}

static bool calls_any(const Weave *weave, const char *const *parts)
{
    for (unsigned i = 0; i < weave->group_count; i++)
        if (contains_any(weave->groups[i].location->function, parts))
            return true;
    return false;
}

/* Of a thread that has no Java frames. The one that runs safepoints has several jobs. */
static const char *job_of(const Weave *weave)
{
    static const char *const COMPILERS[] = {"C1 Compiler", "C2 Compiler", "JVMCI", NULL};
    static const char *const COLLECTORS[] = {"GC Thread", "G1 ",     "ParGC",     "Shenandoah",
                                             "ZWorker",   "ZDriver", "ZDirector", "XWorker",
                                             "XDriver",   NULL};
    static const char *const COLLECTING[] = {"Collect", "VM_G1", "VM_Parallel", "VM_Z", NULL};
    static const char *const STARTING[] = {"CreateJavaVM", "LoadJavaVM", NULL};
    const char *name = weave->thread->facts.name;
    if (starts_with_any(name, COMPILERS))
        return PHASE_COMPILING;
    if (calls_any(weave, STARTING))
        return JAVA_START_UP;
    return starts_with_any(name, COLLECTORS) || calls_any(weave, COLLECTING) ? PHASE_COLLECTING
                                                                             : JAVA_HOUSEKEEPING;
}

/* The JVM loads the JDK's own classes by itself, and does not show their names. */
static void mark_loading(Weave *weave, const FrameGroup *group)
{
    if (g_strcmp0(group->location->function, "SystemDictionary::resolve_instance_class_or_null") ==
        0)
        weave_add_frame(weave, group->frames,
                        (Location){"class loading", .language = JAVA_LANGUAGE.name,
                                   .import = "(classes of the JDK)"});
}

/* The library is JDK/lib/server/libjvm.so. */
static void jvm_weave(Weave *weave, Cursor library)
{
    g_autofree char *server = g_path_get_dirname((const char *)library.next);
    g_autofree char *lib = g_path_get_dirname(server), *jdk = g_path_get_dirname(lib);
    g_autofree char *launchers = g_build_filename(jdk, "bin/", NULL);
    bool has_java = false, in_jvm = false;
    for (const FrameGroup *group = weave->groups; group < weave->groups + weave->group_count;
         group++) {
        const char *module = group->location->module;
        bool of_jdk =
            module && (g_str_has_prefix(module, lib) || g_str_has_prefix(module, launchers));
        if (of_jdk || (!module && (group->waypoint || !group->location->function)))
            weave_hide(weave, group);
        in_jvm |= of_jdk;
        has_java |=
            language_of(((const Frame *)group->frames->pdata[0])->location) == &JAVA_LANGUAGE;
        if (!has_java)
            mark_loading(weave, group);
    }
    const char *job = in_jvm && !has_java ? job_of(weave) : NULL;
    if (job &&
        !(weave->cut && g_str_equal(job, JAVA_HOUSEKEEPING))) /* Java frames may be missing */
        weave_add_frame(weave, weave->beyond, (Location){job, .language = JAVA_LANGUAGE.name});
}

const Runtime HOTSPOT = {
    .language = &JAVA_LANGUAGE,
    .detect = jvm_detect,
    .prepare = jvm_prepare,
    .free = jvm_free,
    .walk = jvm_walk,
    .holder = jvm_holder,
    .place = place_in_source,
    .weave = jvm_weave,
};
