#include "sources.h"

#include "access.h"
#include "loop_heads.h"
#include "pausesample/language.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CLOCK_SLACK_S = 1,
    MAX_FILE_SIZE = 32 << 20,
    MAX_LINES_AROUND = 120,
    LINES_AROUND_WITHOUT_FUNCTION = 3
};

typedef struct {
    const char *path;
    char *real_path; /* these three come from the first process that named the file */
    Viewpoint viewpoint;
    int64_t built;
    bool newer;             /* than the code */
    bool recorded;          /* all that is wanted of it */
    GHashTable *wanted;     /* of Location */
    GHashTable *loop_lines; /* by the debug info -> by the text */
    char *text;
    GPtrArray *lines; /* into `text`; NULL until it is read */
} SourceFile;

struct Sources {
    GHashTable *files; /* interned path -> SourceFile */
    const char *const *maps;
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
    g_hash_table_unref(file->loop_lines);
    g_free(file->real_path);
    g_free(file);
}

Sources *sources_new(const char *const *maps)
{
    Sources *sources = g_new(Sources, 1);
    sources->files = g_hash_table_new_full(NULL, NULL, NULL, source_file_free);
    sources->maps = maps;
    return sources;
}

void sources_free(Sources *sources)
{
    g_hash_table_unref(sources->files);
    g_free(sources);
}

/* What follows `folder` in `path`, or NULL. "." holds every relative path. */
static const char *path_below(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    while (length > 0 && folder[length - 1] == '/')
        length--;
    if (length == 1 && folder[0] == '.')
        return g_path_is_absolute(path) ? NULL : path;
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length : NULL;
}

static char *mapped_path(const char *const *maps, const char *path)
{
    for (; maps && *maps; maps++) {
        const char *equals = strchrnul(*maps, '=');
        g_autofree char *old = g_strndup(*maps, equals - *maps);
        const char *rest = *equals ? path_below(path, old) : NULL;
        if (rest) {
            g_autofree char *joined = g_build_filename(equals + 1, rest, NULL);
            return g_canonicalize_filename(joined, NULL);
        }
    }
    return NULL;
}

void sources_want(Sources *sources, const SourceOrigin *origin, const Location *location)
{
    if (!location->file || location->line <= 0)
        return;
    SourceFile *file = g_hash_table_lookup(sources->files, location->file);
    if (!file) {
        file = g_new(SourceFile, 1);
        const Image *image = origin->image;
        g_assert(origin->path);
        char *mapped = mapped_path(sources->maps, origin->path);
        *file =
            (SourceFile){.path = location->file,
                         .real_path = mapped ?: g_strdup(origin->path),
                         .viewpoint = {mapped ? AT_FDCWD : image->root_fd, image->uid, image->gid},
                         .built = origin->built,
                         .wanted = g_hash_table_new(NULL, NULL),
                         .loop_lines = g_hash_table_new(NULL, NULL)};
        rescue_insert(sources->files, (char *)location->file, file);
    }
    if (!g_hash_table_contains(file->wanted, location)) {
        rescue_insert(file->wanted, (Location *)location, (Location *)location);
        file->recorded = false;
    }
}

static char *read_text(SourceFile *file)
{
    int fd = open_as_target(&file->viewpoint, file->real_path);
    if (fd < 0)
        return NULL;
    struct stat status;
    char *text = NULL;
    if (fstat(fd, &status) == 0 && status.st_size <= MAX_FILE_SIZE) {
        text = g_malloc(status.st_size + 1);
        ssize_t size = read(fd, text, status.st_size);
        text[MAX(size, 0)] = '\0';
        if (size != status.st_size) /* its last line may be cut */
            *(strrchr(text, '\n') ?: text) = '\0';
        fstat(fd, &status); /* again, in case it was being written */
        file->newer = file->built > 0 && status.st_mtime > file->built + CLOCK_SLACK_S;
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

int sources_loop_line(Sources *sources, const Location *location, const Loop *loop)
{
    SourceFile *file = g_hash_table_lookup(sources->files, location->file);
    if (!file || !loop->line)
        return loop->line;
    gpointer key = GINT_TO_POINTER(loop->line), head = g_hash_table_lookup(file->loop_lines, key);
    if (!head) {
        load_lines(file);
        /* A loop on one line may be all inside a macro. */
        bool may_move = !file->newer && loop->last_line > loop->line;
        head =
            may_move
                ? GINT_TO_POINTER(loop_head_line(file->lines, location->function_line, loop->line))
                : key;
        g_hash_table_insert(file->loop_lines, key, head);
        file->recorded = false;
    }
    return GPOINTER_TO_INT(head);
}

/* Debug info does not say where a function ends: take the brace that lines up with its start, or
 * where blocks are indented the next line that does. */
static int function_end(const SourceFile *file, const Location *location)
{
    size_t indent = strspn(line_at(file, location->function_line), " \t");
    bool indented = language_of(location) && language_of(location)->indents_blocks;
    int line = location->line;
    for (; line < location->line + MAX_LINES_AROUND && line_at(file, line + 1); line++) {
        const char *text = line_at(file, line);
        size_t depth = strspn(text, " \t");
        if (indented && line > location->line && depth <= indent && text[depth])
            return line - 1;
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
    if (start > 0 && start <= line && !code_labels(location).top_level)
        record_lines(file, recording, MAX(start, line - MAX_LINES_AROUND),
                     function_end(file, location));
    else
        record_lines(file, recording, line - LINES_AROUND_WITHOUT_FUNCTION,
                     line + LINES_AROUND_WITHOUT_FUNCTION);
    record_lines(file, recording, start, start);
    record_lines(file, recording, location->object_line, location->object_line);
}

static void note_newer(Recording *recording, GPtrArray *paths)
{
    if (paths->len == 0)
        return;
    texts_sort(paths);
    g_autofree char *others = g_strdup_printf(" and %u more are", paths->len - 1);
    recording_add_note(recording,
                       "%s%s newer than the program, so the lines quoted may not be those that "
                       "ran. Rebuild and restart it.",
                       (const char *)paths->pdata[0], paths->len > 1 ? others : " is");
}

void sources_record(Sources *sources, Recording *recording)
{
    g_autoptr(GPtrArray) newer = g_ptr_array_new();
    GHashTableIter files, locations, lines;
    gpointer value, location, line;
    for (g_hash_table_iter_init(&files, sources->files);
         g_hash_table_iter_next(&files, NULL, &value);) {
        SourceFile *file = value;
        if (file->recorded)
            continue;
        file->recorded = true;
        load_lines(file);
        for (g_hash_table_iter_init(&locations, file->wanted);
             g_hash_table_iter_next(&locations, &location, NULL);)
            record_location(file, recording, location);
        for (g_hash_table_iter_init(&lines, file->loop_lines);
             g_hash_table_iter_next(&lines, NULL, &line);)
            record_lines(file, recording, GPOINTER_TO_INT(line), GPOINTER_TO_INT(line));
        forget_text(file);
        /* A package manager sets the times of headers and libraries as it pleases. */
        if (file->newer && !g_str_has_prefix(file->path, "/usr/"))
            g_ptr_array_add(newer, (char *)file->path);
    }
    note_newer(recording, newer);
}
