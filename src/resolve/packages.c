#include "packages.h"

#include "access.h"
#include "dpkg.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* For one root. They bound the time that it can take. */
enum { MAX_NAMES = 100000, MAX_FILES = 20000, MAX_BYTES = 128 << 20, CLOCK_SLACK_S = 1 };

/* A root directory, as the first process that had it sees it. */
typedef struct {
    TargetFiles files;
    Viewpoint viewpoint;
    struct stat status;
    int64_t started, bytes_read;
    unsigned files_read;
    GHashTable *seen;           /* paths */
    GPtrArray *modules, *paths; /* not yet looked up; the second has runtimes' files too */
} TargetRoot;

struct Packages {
    GPtrArray *roots;
    GHashTable *root_of;  /* by pid */
    unsigned roots_named; /* in the Recording's `system` */
};

static char *read_file(TargetFiles *files, const char *path, bool *newer)
{
    TargetRoot *root = (TargetRoot *)files;
    int fd = root->files_read++ < MAX_FILES ? open_as_target(&root->viewpoint, path) : -1;
    if (fd < 0)
        return NULL;
    struct stat status;
    char *text = NULL;
    if (fstat(fd, &status) == 0 && status.st_size <= MAX_BYTES - root->bytes_read)
        text = g_try_malloc0(status.st_size + 1);
    if (text) {
        root->bytes_read += status.st_size;
        *newer = root->started > 0 && status.st_ctime > root->started + CLOCK_SLACK_S;
        if (read(fd, text, status.st_size) != status.st_size)
            g_clear_pointer(&text, g_free);
    }
    close(fd);
    return text;
}

static GStrv list_folder(TargetFiles *files, const char *path)
{
    int fd = open_folder_as_target(&((TargetRoot *)files)->viewpoint, path);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;
    GPtrArray *names = g_ptr_array_new();
    for (struct dirent *entry; folder && names->len < MAX_NAMES && (entry = readdir(folder));)
        g_ptr_array_add(names, g_strdup(entry->d_name));
    if (folder)
        closedir(folder);
    else if (fd >= 0)
        close(fd);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}

static uint64_t identify_file(TargetFiles *files, const char *path)
{
    int fd = open_as_target(&((TargetRoot *)files)->viewpoint, path);
    struct stat status = {0};
    if (fd >= 0) {
        fstat(fd, &status);
        close(fd);
    }
    return status.st_ino;
}

static void root_free(gpointer data)
{
    TargetRoot *root = data;
    g_hash_table_unref(root->seen);
    g_ptr_array_unref(root->modules);
    g_ptr_array_unref(root->paths);
    g_free(root);
}

Packages *packages_new(void)
{
    Packages *packages = g_new(Packages, 1);
    *packages =
        (Packages){g_ptr_array_new_with_free_func(root_free), g_hash_table_new(NULL, NULL), 0};
    return packages;
}

void packages_free(Packages *packages)
{
    g_ptr_array_unref(packages->roots);
    g_hash_table_unref(packages->root_of);
    g_free(packages);
}

static TargetRoot *find_root(Packages *packages, const Image *image)
{
    struct stat status;
    if (fstat(image->root_fd, &status) != 0)
        return NULL;
    for (unsigned i = 0; i < packages->roots->len; i++) {
        TargetRoot *root = packages->roots->pdata[i];
        if (root->status.st_dev == status.st_dev && root->status.st_ino == status.st_ino &&
            root->viewpoint.uid == image->uid) {
            root->started = MIN(root->started, image->started);
            return root;
        }
    }
    TargetRoot *root = g_new(TargetRoot, 1);
    *root = (TargetRoot){.files = {read_file, list_folder, identify_file},
                         .viewpoint = {image->root_fd, image->uid, image->gid},
                         .status = status,
                         .started = image->started,
                         .seen = g_hash_table_new(NULL, NULL),
                         .modules = g_ptr_array_new(),
                         .paths = g_ptr_array_new()};
    g_ptr_array_add(packages->roots, root);
    return root;
}

TargetFiles *packages_note_process(Packages *packages, const Image *image)
{
    gpointer pid = GINT_TO_POINTER(image->pid);
    if (!g_hash_table_contains(packages->root_of, pid))
        rescue_insert(packages->root_of, pid, find_root(packages, image));
    TargetRoot *root = g_hash_table_lookup(packages->root_of, pid);
    return root ? &root->files : NULL;
}

/* Nearly every stack has these, and nobody is told to upgrade them. */
static bool is_c_runtime(const char *module)
{
    static const char *const NAMES[] = {"/libc.so",  "/libc-2",     "/libm.so",   "/libm-2", "/ld-",
                                        "/libgcc_s", "/libpthread", "/libstdc++", NULL};
    return starts_with_any(strrchr(module, '/'), NAMES);
}

static void add_paths(TargetRoot *root, const Stack *stack)
{
    for (unsigned i = 0; i < stack->depth; i++) {
        const Location *at = stack->frames[i]->location;
        char *path = (char *)package_path(at);
        if (at->interpreter || !path || (*path != '/' && !at->language) ||
            !g_hash_table_add(root->seen, path))
            continue;
        g_ptr_array_add(root->paths, path);
        if (!at->language && !is_c_runtime(path))
            g_ptr_array_add(root->modules, path);
    }
}

/* As in libxml2.so.2.9.14. A single number is only that of the interface. */
static void add_by_name(Recording *recording, const char *module)
{
    const char *file = strrchr(module, '/') + 1, *ending = strstr(file, ".so.");
    const char *version = ending ? ending + strlen(".so.") : "";
    if (!strchr(version, '.') || version[strspn(version, "0123456789.")])
        return;
    g_autofree char *name = g_strndup(file, ending - file);
    recording_add_package(recording, (Package){module, name, .version = version});
}

static void drop_known(const Recording *recording, GPtrArray *modules)
{
    for (unsigned i = modules->len; i-- > 0;)
        if (recording_package(recording, &(Location){.module = modules->pdata[i]}))
            g_ptr_array_remove_index(modules, i);
}

/* As in "linuxmint ubuntu debian". */
static char *system_of(TargetFiles *files)
{
    g_autofree char *release = files->read(files, "/etc/os-release", &(bool){false});
    GString *ids = g_string_new(NULL);
    char *rest = release;
    for (char *line; (line = strsep(&rest, "\n"));) {
        bool is_own = g_str_has_prefix(line, "ID=");
        g_autofree char *value = is_own || g_str_has_prefix(line, "ID_LIKE=")
                                     ? g_shell_unquote(g_strchomp(strchr(line, '=') + 1), NULL)
                                     : NULL;
        if (value)
            g_string_insert(g_string_insert_c(ids, is_own ? 0 : -1, ' '), is_own ? 0 : -1, value);
    }
    return g_strstrip(g_string_free(ids, FALSE));
}

static void record_root(TargetRoot *root, Recording *recording)
{
    if (root->paths->len == 0)
        return;
    for (unsigned i = 0; language_at(i); i++)
        if (language_at(i)->find_packages)
            language_at(i)->find_packages(recording, root->paths, &root->files);
    drop_known(recording, root->modules);
    dpkg_find_packages(recording, root->modules, &root->files);
    drop_known(recording, root->modules);
    for (unsigned i = 0; i < root->modules->len; i++)
        add_by_name(recording, root->modules->pdata[i]);
    g_ptr_array_set_size(root->modules, 0);
    g_ptr_array_set_size(root->paths, 0);
    root->bytes_read = root->files_read = 0;
}

void packages_record(Packages *packages, Recording *recording)
{
    g_autoptr(GHashTable) root_of_stack = g_hash_table_new(NULL, NULL);
    for (unsigned p = 0; p < recording->pauses->len; p++) {
        const Pause *pause = recording_pause(recording, p);
        for (const Sample *sample = pause->samples; sample < pause->samples + pause->sample_count;
             sample++) {
            TargetRoot *root =
                g_hash_table_lookup(packages->root_of, GINT_TO_POINTER(sample->process->pid));
            if (!root || g_hash_table_lookup(root_of_stack, sample->stack) == root)
                continue;
            g_hash_table_insert(root_of_stack, (Stack *)sample->stack, root);
            add_paths(root, sample->stack);
        }
    }
    for (unsigned i = packages->roots_named; i < packages->roots->len; i++) {
        g_autofree char *system = system_of(packages->roots->pdata[i]);
        bool agrees = i == 0 || g_strcmp0(recording->system, system) == 0;
        recording->system = agrees && *system ? recording_text(recording, system) : NULL;
    }
    packages->roots_named = packages->roots->len;
    for (unsigned i = 0; i < packages->roots->len; i++)
        record_root(packages->roots->pdata[i], recording);
}
