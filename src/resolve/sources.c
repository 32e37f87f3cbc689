#include "sources.h"

#include "pausesample/symbols.h"

#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE_SIZE = 32 << 20, MAX_LINES_AROUND = 120, LINES_AROUND_WITHOUT_FUNCTION = 3 };

typedef struct {
    const char *path;
    int root_fd; /* this, uid and gid are those of the first process that named the file */
    uid_t uid;
    gid_t gid;
    GHashTable *wanted; /* of Location */
    char *text;
    GPtrArray *lines; /* into `text`; NULL until it is read */
} SourceFile;

struct Sources {
    GHashTable *files; /* interned path -> SourceFile */
};

static void forget_text(SourceFile *file)
{
    g_clear_pointer(&file->lines, g_ptr_array_unref);
    g_clear_pointer(&file->text, g_free);
}

static void source_file_free(gpointer data)
{
    SourceFile *file = data;
    forget_text(file);
    g_hash_table_unref(file->wanted);
    g_free(file);
}

Sources *sources_new(void)
{
    Sources *sources = g_new(Sources, 1);
    sources->files = g_hash_table_new_full(NULL, NULL, NULL, source_file_free);
    return sources;
}

void sources_free(Sources *sources)
{
    g_hash_table_unref(sources->files);
    g_free(sources);
}

void sources_want(Sources *sources, const Image *image, const Location *location)
{
    if (!location->file || location->line <= 0)
        return;
    SourceFile *file = g_hash_table_lookup(sources->files, location->file);
    if (!file) {
        file = g_new(SourceFile, 1);
        *file = (SourceFile){.path = location->file,
                             .root_fd = image->root_fd,
                             .uid = image->uid,
                             .gid = image->gid,
                             .wanted = g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(sources->files, (char *)location->file, file);
    }
    g_hash_table_add(file->wanted, (Location *)location);
}

/* Debug info can name any file, so root must not read for a target what its user could not.
 * The file system ids belong to this thread alone. */
static int open_as_target(const SourceFile *file)
{
    if (geteuid() != 0 || file->uid == 0)
        return open_regular_file(file->root_fd, file->path);
    gid_t own_gid = setfsgid(file->gid);
    uid_t own_uid = setfsuid(file->uid);
    int fd = open_regular_file(file->root_fd, file->path);
    setfsuid(own_uid);
    setfsgid(own_gid);
    return fd;
}

static char *read_text(const SourceFile *file)
{
    int fd = open_as_target(file);
    if (fd < 0)
        return NULL;
    struct stat status;
    char *text = NULL;
    if (fstat(fd, &status) == 0 && status.st_size <= MAX_FILE_SIZE) {
        text = g_malloc(status.st_size + 1);
        ssize_t size = read(fd, text, status.st_size);
        text[MAX(size, 0)] = '\0';
    }
    close(fd);
    return text;
}

static void load_lines(SourceFile *file)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (file->lines)
        return;
    file->lines = g_ptr_array_new();
    char *next = file->text = read_text(file);
    if (next && g_str_has_prefix(next, byte_order_mark))
        next += strlen(byte_order_mark);
    while (next && *next)
        g_ptr_array_add(file->lines, g_strchomp(strsep(&next, "\n")));
}

static const char *line_at(const SourceFile *file, int line)
{
    return line >= 1 && (unsigned)line <= file->lines->len ? file->lines->pdata[line - 1] : NULL;
}

const char *sources_line(Sources *sources, const Location *location)
{
    SourceFile *file = g_hash_table_lookup(sources->files, location->file);
    if (!file)
        return NULL;
    load_lines(file);
    return line_at(file, location->line);
}

/* Debug info does not say where a function ends: take the brace that lines up with its start. */
static int function_end(const SourceFile *file, const Location *location)
{
    size_t indent = strspn(line_at(file, location->function_line), " \t");
    int line = location->line;
    for (; line < location->line + MAX_LINES_AROUND && line_at(file, line + 1); line++) {
        const char *text = line_at(file, line);
        size_t depth = strspn(text, " \t");
        if (depth <= indent && text[depth] && g_str_has_suffix(text, "}"))
            break;
        if (depth <= indent && text[depth] == '}')
            break;
    }
    return line;
}

static void record_lines(const SourceFile *file, Recording *recording, int first, int last)
{
    for (int line = MAX(first, 1); line <= last && line_at(file, line); line++)
        if (!recording_source(recording, file->path, line))
            recording_add_source(recording, file->path, line, line_at(file, line));
}

static void record_location(const SourceFile *file, Recording *recording, const Location *location)
{
    int line = location->line, start = location->function_line;
    if (!line_at(file, line))
        return;
    if (start > 0 && start <= line)
        record_lines(file, recording, MAX(start, line - MAX_LINES_AROUND),
                     function_end(file, location));
    else
        record_lines(file, recording, line - LINES_AROUND_WITHOUT_FUNCTION,
                     line + LINES_AROUND_WITHOUT_FUNCTION);
    record_lines(file, recording, start, start);
    record_lines(file, recording, location->object_line, location->object_line);
}

void sources_record(Sources *sources, Recording *recording)
{
    GHashTableIter files, locations;
    gpointer value, location;
    for (g_hash_table_iter_init(&files, sources->files);
         g_hash_table_iter_next(&files, NULL, &value);) {
        SourceFile *file = value;
        load_lines(file);
        for (g_hash_table_iter_init(&locations, file->wanted);
             g_hash_table_iter_next(&locations, &location, NULL);)
            record_location(file, recording, location);
        forget_text(file);
    }
}
