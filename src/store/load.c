/* From file names to one Recording: decompress, pick a reader by the content, merge. */
#include "pausesample/store.h"

#include "store/dumps/dump.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK = 64 << 10 };

typedef struct {
    bool (*recognize)(const char *start);
    bool (*read)(Input *input, Recording *recording, GError **error);
} InputKind;

/* The first that recognizes a file reads it. */
static const InputKind KINDS[] = {
    {saved_recognize, saved_read},
    {eu_stack_recognize, eu_stack_read},
    {gdb_recognize, gdb_read},
    {folded_recognize, folded_read},
};

/* Appends a chunk. Returns its size, 0 at the end or -1. */
static int read_chunk(gzFile file, Input *input, GString *text, GError **error)
{
    char chunk[CHUNK];
    int size = gzread(file, chunk, sizeof chunk), code, number = errno;
    gzerror(file, &code);
    input->cut_off |= code == Z_BUF_ERROR;
    if (code == Z_ERRNO) {
        fail(error, "cannot read %s: %s. Give a recording or a stack dump.", input->name,
             g_strerror(number));
        return -1;
    }
    if (size < 0 || (code != Z_OK && code != Z_BUF_ERROR)) {
        fail(error, "%s is damaged: it does not decompress. Copy or record it again.", input->name);
        return -1;
    }
    g_string_append_len(text, chunk, size);
    input->spent->bytes += size;
    return budget_check(input->spent, input->name, error) ? size : -1;
}

static const InputKind *recognize(const Input *input, const GString *start, GError **error)
{
    if (start->len == 0 && !input->cut_off) {
        fail(error,
             "%s is empty. Make a recording with --save FILE, or give stacks from gdb or eu-stack, "
             "or folded ones.",
             input->name);
        return NULL;
    }
    /* ELF, and what systemd packs cores with: zstd, LZ4 and xz. */
    static const char *const PACKED[] = {ELFMAG, "\x28\xb5\x2f\xfd", "\x04\x22\x4d\x18",
                                         "\xfd\x37\x7a\x58\x5a", NULL};
    if (starts_with_any(start->str, PACKED)) {
        fail(
            error,
            "%s is compressed, or a core in a pipe. A core must be a plain file: unpack or save it "
            "first, as `coredumpctl dump -o FILE` does.",
            input->name);
        return NULL;
    }
    bool is_binary = strlen(start->str) < MIN(start->len, 32);
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS) && !is_binary; i++)
        if (KINDS[i].recognize(start->str))
            return &KINDS[i];
    dump_refuse(input->name, error);
    return NULL;
}

static bool read_stream(gzFile file, Input *input, Recording *recording, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    int size = read_chunk(file, input, text, error);
    const InputKind *kind = size < 0 ? NULL : recognize(input, text, error);
    while (kind && size > 0)
        size = read_chunk(file, input, text, error);
    input->text = text->str;
    input->size = text->len;
    return kind && size == 0 && kind->read(input, recording, error);
}

static bool starts_as_elf(int fd)
{
    char start[SELFMAG];
    return pread(fd, start, sizeof start, 0) == sizeof start && memcmp(start, ELFMAG, SELFMAG) == 0;
}

static Recording *read_path(const char *path, Input *input, const LoadOptions *options,
                            GError **error)
{
    int fd = g_str_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        fail(error, "cannot read %s: %s. %s", input->name, g_strerror(errno),
             errno == EACCES ? "Only its owner may read a recording: ask for a copy."
                             : "Give a recording or a stack dump.");
        return NULL;
    }
    if (options->read_core && starts_as_elf(fd)) {
        Recording *core = options->read_core(fd, input->name, options->context, error);
        close(fd);
        return core;
    }
    g_autoptr(Recording) recording = recording_new();
    gzFile file = gzdopen(fd, "r");
    bool ok = read_stream(file, input, recording, error);
    gzclose(file);
    return ok ? g_steal_pointer(&recording) : NULL;
}

/* What is left no longer stands for the whole run. */
static void note_cut(Recording *recording, const char *name, const LoadOptions *options)
{
    unsigned kept = recording->pauses->len;
    g_autofree char *notice = g_strdup_printf(
        "%s is cut off: only its first %u pause%s could be read.", name, kept, kept > 1 ? "s" : "");
    recording_add_note(recording, "%s", notice);
    if (options->warn)
        options->warn(notice);
    if (kept >= recording->pauses_wanted)
        return;
    recording->seconds = recording_pause(recording, kept - 1)->time;
    recording->whole_command = false;
    recording->ending = ENDED_ON_SCHEDULE;
}

static Recording *load_one(const char *path, Spent *spent, const LoadOptions *options,
                           GError **error)
{
    g_autofree char *name = text_printable(g_str_equal(path, "-") ? "standard input" : path);
    Input input = {.name = name, .spent = spent};
    g_autoptr(Recording) recording = read_path(path, &input, options, error);
    if (!recording)
        return NULL;
    if (recording->pauses->len == 0) {
        fail(error, "%s %s. Copy or record it again.", name,
             input.cut_off ? "is cut off before the end of its first pause" : "holds no pause");
        return NULL;
    }
    if (input.cut_off)
        note_cut(recording, name, options);
    return g_steal_pointer(&recording);
}

Recording *store_load(const char *const *paths, unsigned count, const LoadOptions *options,
                      GError **error)
{
    Spent spent = {0};
    if (count == 1 && !options->no_values)
        return load_one(paths[0], &spent, options, error);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)recording_free);
    for (unsigned i = 0; i < count; i++) {
        Recording *part = load_one(paths[i], &spent, options, error);
        if (!part)
            return NULL;
        g_ptr_array_add(parts, part);
        const char *first = ((const Recording *)parts->pdata[0])->event;
        if (g_strcmp0(part->event, first) != 0) {
            fail(error,
                 "pauses taken at %s cannot be merged with pauses taken at %s. Report on each "
                 "recording alone.",
                 first ?: "random moments", part->event ?: "random moments");
            return NULL;
        }
    }
    return store_merge((Recording **)parts->pdata, count, options->no_values);
}
