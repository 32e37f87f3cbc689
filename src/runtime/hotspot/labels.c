/* What the names in a Java stack mean. */
#include "state.h"

#include <string.h>

static bool is_java(const Location *location)
{
    return language_of(location) == &JAVA_LANGUAGE;
}

bool java_is_standard(const Location *location)
{
    static const char *const PACKAGES[] = {"java.", "jdk.internal.", "sun.", NULL};
    return location->module ? g_str_has_suffix(location->module, "/modules") ||
                                  g_str_equal(location->module, MODULE_JDK)
                            : starts_with_any(location->function, PACKAGES);
}

static bool loads_classes(const Location *location)
{
    static const char *const LOADERS[] = {"java.lang.ClassLoader.", "jdk.internal.loader.",
                                          "java.security.SecureClassLoader.",
                                          "java.net.URLClassLoader", NULL};
    return starts_with_any(location->function, LOADERS);
}

static CodeLabels label_code(const Location *location)
{
    static const char *const PASSING_ON[] = {"$$Lambda", "java.lang.invoke.LambdaForm$", "$Holder.",
                                             "jdk.internal.reflect.", NULL};
    const char *function = location->function;
    /* Frames that stand for no method have no class in their name. */
    bool is_made_up = !function || (!location->file && !strchr(function, '.'));
    bool standard = java_is_standard(location), wrapper = contains_any(function, PASSING_ON);
    return (CodeLabels){.role = is_made_up || wrapper          ? CODE_PLUMBING
                                : standard || location->module ? CODE_LIBRARY
                                                               : CODE_USERS,
                        .import_machinery = loads_classes(location),
                        .wrapper = wrapper,
                        .standard = standard};
}

static bool has_function(const Stack *stack, unsigned end, const char *const *parts)
{
    for (unsigned i = 0; i < end; i++)
        if (contains_any(stack->frames[i]->location->function, parts))
            return true;
    return false;
}

static Activity activity_under(const Stack *stack, unsigned import)
{
    static const char *const DEFINING[] = {".defineClass1", ".defineClass2",
                                           "ClassFileParser::", NULL};
    static const char *const READING[] = {"Resource.getBytes", "Resource.getByteBuffer", NULL};
    if (import > 0 &&
        g_str_has_suffix(stack->frames[import - 1]->location->function ?: "", ".<clinit>"))
        return ACTIVITY_RUNNING;
    return has_function(stack, import, DEFINING)  ? ACTIVITY_COMPILING
           : has_function(stack, import, READING) ? ACTIVITY_READING
                                                  : ACTIVITY_SEARCHING;
}

/* `top` is the innermost Java frame. Every wait of Java's is a futex. */
static void label_wait(const Stack *stack, unsigned top, StackLabels *out)
{
    enum { FRAMES_IN_LOCK = 8 };
    static const char *const MONITOR[] = {"ObjectMonitor::enter", NULL};
    static const char *const LOCKS[] = {"Lock.lock", "StampedLock.acquire", NULL};
    static const char *const FOR_THE_JVM[] = {"SafepointSynchronize::block", "VMThread::execute",
                                              "MemAllocator::", NULL};
    const char *function = stack->frames[top]->location->function ?: "";
    if (g_str_has_prefix(function, "java.lang.Thread.sleep"))
        out->in_futex = WAIT_SLEEP;
    else if (has_function(stack, top, MONITOR) ||
             (g_str_has_suffix(function, "Unsafe.park") &&
              has_function(stack, MIN(stack->depth, top + FRAMES_IN_LOCK), LOCKS)))
        out->in_futex = WAIT_LOCK;
    else
        out->held = has_function(stack, top, FOR_THE_JVM);
}

static void label_stack(G_GNUC_UNUSED const Recording *raw, const Sample *sample, bool present,
                        StackLabels *out)
{
    static const char *const ALLOCATING[] = {"MemAllocator::",   "::allocate_instance",
                                             "::new_instance",   "::new_array",
                                             "::new_type_array", NULL};
    static const char *const CLEANING[] = {"$ReferenceHandler.run", "$FinalizerThread.run",
                                           "jdk.internal.ref.CleanerImpl.run", NULL};
    static const char *const STARTING[] = {"Threads::create_vm", NULL};
    const Stack *stack = sample->stack;
    unsigned top = 0;
    while (present && top < stack->depth && !is_java(stack->frames[top]->location))
        top++;
    if (!present || top == stack->depth)
        return;
    const Location *at = stack->frames[top]->location;
    if (top + 1 == stack->depth && at->function && !at->file && !strchr(at->function, '.')) {
        out->phase = at->function;
        out->collects = g_str_equal(at->function, PHASE_COLLECTING);
        out->assists = !g_str_equal(at->function, JAVA_START_UP);
        out->idle = sample->state == THREAD_WAITING;
        return;
    }
    if (sample->state == THREAD_WAITING && has_function(stack, stack->depth, CLEANING)) {
        out->phase = JAVA_HOUSEKEEPING;
        out->idle = java_is_standard(at) && !sample->holder;
    }
    for (unsigned i = top; !out->imports && i < stack->depth; i++) {
        out->imports = is_java(stack->frames[i]->location) && stack->frames[i]->location->import;
        out->activity = out->imports ? activity_under(stack, i) : out->activity;
    }
    out->phase = has_function(stack, stack->depth, STARTING) ? JAVA_START_UP : out->phase;
    out->allocates = has_function(stack, top, ALLOCATING);
    label_wait(stack, top, out);
}

/* "a.b.C.m" is C.m. */
static char *short_name(const char *function)
{
    const char *method = strrchr(function, '.');
    const char *package =
        method && !strchr(function, ' ') ? g_strrstr_len(function, method - function, ".") : NULL;
    return g_strdup(package ? package + 1 : function);
}

/* As in guava-31.1-jre.jar. */
static void find_packages(Recording *recording, const GPtrArray *paths,
                          G_GNUC_UNUSED TargetFiles *files)
{
    for (unsigned i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        if (!g_str_has_suffix(path, ".jar"))
            continue;
        g_autofree char *name =
            g_strndup(base_name(path), strlen(base_name(path)) - strlen(".jar"));
        char *dash = strchr(name, '-');
        while (dash && !g_ascii_isdigit(dash[1]))
            dash = strchr(dash + 1, '-');
        if (dash)
            *dash = '\0';
        recording_add_package(recording, (Package){path, name, .version = dash ? dash + 1 : NULL});
    }
}

static const LanguageHint HINTS[] = {
    {"starting a process", .functions = "java.lang.ProcessBuilder.start"},
    {"starting threads", .functions = "java.lang.Thread.start*"},
    {"looking up a host name", .functions = "java.net.InetAddress.getAllByName*"},
    {"throwing exceptions", .functions = "java.lang.Throwable.fillInStackTrace"},
    {"compiling a regex", .functions = "java.util.regex.Pattern.compile"},
    {"matching a regex", .functions = "java.util.regex.Matcher.*"},
    {"logging", .functions = "java.util.logging.* org.apache.logging.* ch.qos.logback.*"},
    {"compressing or decompressing", .functions = "java.util.zip.??flater.??flate*"},
    {"reading or writing JSON", .functions = "com.fasterxml.jackson.* com.google.gson.*"},
    {"sorting", .functions = "java.util.Arrays.sort java.util.*.sort java.util.*TimSort.*"},
    {"converting dates and times", .functions = "java.text.SimpleDateFormat.* java.time.format.*"},
    {"parsing text", .functions = "java.lang.*.parse* java.util.Scanner.*"},
    {"formatting text", .functions = "java.util.Formatter.* java.text.*Format.format"},
    {"shifting the elements of an array", .functions = "java.util.ArrayList.fastRemove"},
    {"growing a container", .functions = "java.util.ArrayList.grow java.util.HashMap.resize"},
    {"searching a list one by one",
     .functions = "java.util.*List.indexOf* java.util.*List.contains java.util.Vector.indexOf "
                  "java.util.AbstractCollection.contains"},
    {"walking a linked list to an index", .functions = "java.util.LinkedList.node",
     .above = "searching a list one by one",
     .question = "Each get(i) starts from one end. Would an iterator, or an ArrayList, do?"},
    {"scanning a string", .functions = "java.lang.String.indexOf java.lang.String.contains"},
    {"comparing strings", .functions = "java.lang.String.equals* java.lang.String.compareTo*"},
    {"looking up keys", .functions = "java.util.*Map.get* java.util.*Map.containsKey"},
    {"waiting for the collector or another job of the JVM's",
     .above = "allocating and freeing memory",
     .functions = "VMThread::execute SafepointSynchronize::block",
     .question = "Could the program make fewer objects? If memory allows, would a larger heap do?"},
    {"allocating and freeing memory", .functions = "MemAllocator::*"},
    {"reading the clock", .functions = "os::javaTime*"},
    {0},
};

const Language JAVA_LANGUAGE = {
    .name = "java",
    .title = "Java",
    .label_code = label_code,
    .label_stack = label_stack,
    .short_name = short_name,
    .find_packages = find_packages,
    .activities = {[ACTIVITY_SEARCHING] = "searching for a class",
                   [ACTIVITY_COMPILING] = "defining a class",
                   [ACTIVITY_RUNNING] = "running a static initializer"},
    .qualifies_names = true,
    .hints = HINTS,
};
