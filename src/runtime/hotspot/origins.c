/* Whose a class is. The JVM keeps its jars open, and each ends with a list of its files. */
#include "state.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LIST_SIZE = 32 << 20, MAX_ALL_LISTS = 128 << 20 };

#define RESCAN_NS (100 * NS_PER_MS)

struct ClassOrigins {
    char *jdk;        /* its file of modules */
    char *main_jar;   /* the base name of one that is run as such, or NULL */
    char *main_class; /* as "a/b/C", or NULL */
    GHashTable *jars; /* path -> GBytes of its list, which may be empty */
    size_t list_bytes;
    GHashTable *answers; /* by class */
    int64_t scanned_ns;
};

ClassOrigins *class_origins_new(const char *library, const char *command)
{
    g_autofree char *server = g_path_get_dirname(library), *lib = g_path_get_dirname(server);
    const char *jar = strstr(command, ".jar");
    bool runs_jar = jar && (!jar[4] || jar[4] == ' ') && jar < strchrnul(command, ' ');
    g_autofree char *first = g_strndup(command, strcspn(command, " "));
    ClassOrigins *origins = g_new(ClassOrigins, 1);
    *origins = (ClassOrigins){
        g_build_filename(lib, "modules", NULL),
        runs_jar ? g_strdup(base_name(first)) : NULL,
        runs_jar ? NULL : g_strdelimit(g_strdup(base_name(first)), ".", '/'), /* after its module */
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
        .answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return origins;
}

void class_origins_free(ClassOrigins *origins)
{
    g_hash_table_unref(origins->answers);
    g_hash_table_unref(origins->jars);
    g_free(origins->main_class);
    g_free(origins->main_jar);
    g_free(origins->jdk);
    g_free(origins);
}

/* The list lies just before the last record, which has its size. */
static GBytes *read_list(int fd, size_t limit)
{
    enum { LAST_RECORD = 22, SIZE_AT = 12, MAX_TAIL = 4096 };
    struct stat status;
    uint8_t tail[MAX_TAIL];
    off_t length =
        fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? MIN(status.st_size, MAX_TAIL) : 0;
    if (length == 0 || pread(fd, tail, length, status.st_size - length) != length)
        return g_bytes_new(NULL, 0);
    for (off_t at = length - LAST_RECORD; at >= 0; at--) {
        uint32_t size;
        memcpy(&size, tail + at + SIZE_AT, sizeof size);
        if (memcmp(tail + at, "PK\5\6", 4) != 0 || size > limit)
            continue;
        char *list = g_malloc(size);
        ssize_t got = pread(fd, list, size, status.st_size - length + at - size);
        return g_bytes_new_take(list, MAX(got, 0));
    }
    return g_bytes_new(NULL, 0);
}

static void scan_jars(ClassOrigins *origins, pid_t tid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", tid);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    for (const char *number; descriptors && (number = g_dir_read_name(descriptors));) {
        g_autofree char *link = g_build_filename(folder, number, NULL);
        g_autofree char *path = g_file_read_link(link, NULL);
        if (!path || !g_str_has_suffix(path, ".jar") ||
            g_hash_table_contains(origins->jars, path) ||
            !g_file_test(link, G_FILE_TEST_IS_REGULAR))
            continue;
        int fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (fd < 0)
            continue;
        GBytes *list = read_list(fd, MIN(MAX_LIST_SIZE, MAX_ALL_LISTS - origins->list_bytes));
        origins->list_bytes += g_bytes_get_size(list);
        g_hash_table_insert(origins->jars, g_steal_pointer(&path), list);
        close(fd);
    }
    origins->scanned_ns = clock_ns();
}

/* A name's length stands a fixed way before it, which tells it from the end of a longer one. */
static bool lists_class(GBytes *list, const char *name)
{
    enum { LENGTH_BEFORE = 18 };
    g_autofree char *file = g_strconcat(name, ".class", NULL);
    gsize size, length = strlen(file);
    const uint8_t *start = g_bytes_get_data(list, &size), *end = start + size;
    for (const uint8_t *at = start; size && (at = memmem(at, end - at, file, length)); at++)
        if (at - start >= LENGTH_BEFORE &&
            (gsize)(at[-LENGTH_BEFORE] | at[1 - LENGTH_BEFORE] << 8) == length)
            return true;
    return false;
}

static const char *library_with(ClassOrigins *origins, const char *name, bool *found)
{
    GHashTableIter each;
    gpointer path, list;
    for (g_hash_table_iter_init(&each, origins->jars);
         g_hash_table_iter_next(&each, &path, &list);) {
        *found = lists_class(list, name);
        if (!*found)
            continue;
        bool is_main = origins->main_jar ? g_str_equal(base_name(path), origins->main_jar)
                                         : lists_class(list, origins->main_class);
        return is_main ? NULL : path;
    }
    return NULL;
}

/* Whoever runs one of the JDK's tools wants to know about that tool. */
static bool is_of_jdk(const ClassOrigins *origins, const char *name)
{
    static const char *const PACKAGES[] = {"java/",    "javax/",       "jdk/",     "sun/",
                                           "com/sun/", "org/w3c/dom/", "org/xml/", NULL};
    const char *tool = origins->main_class;
    return starts_with_any(name, PACKAGES) &&
           !(tool && base_name(tool) > tool && strncmp(name, tool, base_name(tool) - tool) == 0);
}

const char *class_origin(ClassOrigins *origins, pid_t tid, const char *name)
{
    enum { MAX_ANSWERS = 1 << 16 };
    static const char *const ONLY_JDK[] = {"java/", "jdk/", "sun/", NULL};
    bool of_jdk = is_of_jdk(origins, name), found = false;
    gpointer answer;
    if (of_jdk && starts_with_any(name, ONLY_JDK))
        return origins->jdk;
    if (g_hash_table_lookup_extended(origins->answers, name, NULL, &answer))
        return answer;
    const char *library = library_with(origins, name, &found);
    if (!found && clock_ns() > origins->scanned_ns + (of_jdk ? RESCAN_NS : 0)) {
        scan_jars(origins, tid);
        library = library_with(origins, name, &found);
    }
    library = !found && of_jdk ? origins->jdk : library;
    if (g_hash_table_size(origins->answers) == MAX_ANSWERS)
        g_hash_table_remove_all(origins->answers);
    g_hash_table_insert(origins->answers, g_strdup(name), (char *)library);
    return library;
}
