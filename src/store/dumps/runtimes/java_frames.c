/* Java's frames, `a.b.C.run(java.base@17/C.java:12)` or `java.base/a.b.C.run(C.java:12)`. */
#include "jstack.h"

#include <string.h>

enum { FRAMES_IN_WAIT = 10 };

/* A class that the JVM has made up has its address in its name, which differs from run to run. */
static void drop_address(char *name)
{
    char *slash = strrchr(name, '/');
    char *method = slash && g_ascii_isdigit(slash[1]) ? strchr(slash, '.') : NULL;
    if (method)
        memmove(slash, method, strlen(method) + 1);
}

/* Takes "loader/module@version/" off the text, and notes whether that is a module of the JDK. */
static char *after_module(char *text, bool *of_jdk)
{
    char *slash = strrchr(text, '/');
    *of_jdk |= slash && (after_prefix(text, "java.") || after_prefix(text, "jdk."));
    return slash ? slash + 1 : text;
}

/* A dump names no jars, so only well-known libraries can be told from the user's code. */
static const char *module_of(const char *function, bool of_jdk)
{
    static const char *const JDK[] = {"java.", "javax.", "jdk.", "sun.", "com.sun.", NULL};
    static const char *const LIBRARIES[] = {"org.apache.",
                                            "org.springframework.",
                                            "org.eclipse.jetty.",
                                            "org.hibernate.",
                                            "org.postgresql.",
                                            "com.mysql.",
                                            "com.zaxxer.",
                                            "com.google.",
                                            "com.fasterxml.",
                                            "io.netty.",
                                            "io.grpc.",
                                            "ch.qos.",
                                            "jakarta.",
                                            "okhttp3.",
                                            "kotlin.",
                                            "kotlinx.",
                                            "scala.",
                                            NULL};
    if (of_jdk || starts_with_any(function, JDK))
        return MODULE_JDK;
    return starts_with_any(function, LIBRARIES) ? "[library]" : NULL;
}

bool java_frame_add(Dump *dump, char *text)
{
    char *open = strchr(text, '('), *close = open ? strchr(open, ')') : NULL;
    if (!close)
        return false;
    *open = *close = '\0';
    bool of_jdk = false;
    drop_address(g_strchomp(text));
    char *function = after_module(text, &of_jdk), *source = after_module(open + 1, &of_jdk);
    const char *method = strrchr(function, '.');
    if (!method)
        return false;
    int line = take_line_number(source);
    const char *class = g_strrstr_len(function, method - function, ".");
    g_autofree char *folder = g_strndup(function, class ? class + 1 - function : 0);
    /* Otherwise it is "Native Method" or "Unknown Source". */
    g_autofree char *file = strchr(source, '.') || line > 0
                                ? g_strconcat(g_strdelimit(folder, ".", '/'), source, NULL)
                                : NULL;
    Location location = {function, file, module_of(function, of_jdk), "java", .line = line};
    dump_add_frame(dump, location, NULL);
    return true;
}

/* The JVM calls a thread in a native method runnable, whatever that waits for. */
static Call native_wait(const Dump *dump)
{
    static const char *const ACCEPTING[] = {".accept", ".socketAccept", NULL};
    static const char *const POLLING[] = {"Poll.wait", ".epollWait", "KQueue.poll",
                                          ".kevent",   ".poll0",     "LinuxWatchService.poll",
                                          NULL};
    static const char *const READING[] = {
        ".socketRead0", "Net.poll", "SocketDispatcher.read0", "FileInputStream.readBytes",
        ".receive0",    NULL};
    static const char *const WAITING[] = {".waitForReferencePendingList", ".waitForProcessExit",
                                          ".takeVirtualThreadListToUnblock",
                                          "ThreadSnapshot.create", NULL};
    static const char *const CLIENTS[] = {
        "jdbc.",    "org.postgresql.", "com.mysql.",     "HttpURLConnection.",
        "okhttp3.", ".http.impl.",     "redis.clients.", NULL};
    if (((const Frame *)dump->frames->pdata[0])->location->line > 0)
        return (Call){0};
    bool reads = dump_passes_through(dump, 1, READING);
    if (dump_passes_through(dump, reads ? FRAMES_IN_WAIT / 2 + 1 : 1, ACCEPTING) &&
        ((const Frame *)dump->frames->pdata[0])->location->module)
        return (Call){.name = "accept"};
    if (reads)
        return (Call){.name = "read",
                      .end.need = dump_passes_through(dump, UINT_MAX, CLIENTS) ? NEED_ANSWER
                                                                               : NEED_UNKNOWN};
    return (Call){.name = dump_passes_through(dump, 1, POLLING)   ? "poll"
                          : dump_passes_through(dump, 1, WAITING) ? CALL_WAIT
                                                                  : NULL};
}

Call java_frames_wait(const Dump *dump)
{
    static const char *const SLEEPING[] = {"java.lang.Thread.sleep", "VirtualThread.sleep", NULL};
    static const char *const PARKING[] = {"Unsafe.park", "VirtualThread.park", NULL};
    static const char *const LOCKING[] = {"Lock.lock", "Lock.tryLock", "StampedLock.acquire", NULL};
    static const char *const WAITING[] = {"java.lang.Object.wait", NULL};
    bool parks = dump_passes_through(dump, 1, PARKING);
    if (dump_passes_through(dump, parks ? 2 : 1, SLEEPING))
        return (Call){.name = CALL_SLEEP};
    if (parks && dump_passes_through(dump, FRAMES_IN_WAIT, LOCKING))
        return (Call){.name = CALL_LOCK};
    return parks || dump_passes_through(dump, 1, WAITING) ? (Call){.name = CALL_WAIT}
                                                          : native_wait(dump);
}
