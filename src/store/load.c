/* From file names to one Recording: decompress, pick a reader by the content, merge. */
#include "pausesample/store.h"

#include "store/dumps/dump.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    CHUNK = 64 << 10,
    TELLING_BYTES = 16 << 20, /* a dump may come late in a log */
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

static bool has_utf16_mark(const GString *text)
{
    return g_str_has_prefix(text->str, "\xff\xfe") || g_str_has_prefix(text->str, "\xfe\xff");
}

static bool refuse_encoding(const Input *input, GError **error)
{
    return fail(error,
                "%s looks like UTF-32, or UTF-16 that is damaged or has no byte order mark. Save "
                "it as UTF-8.",
                input->name);
}

/* As PowerShell's > writes it. The portable build has no iconv modules. */
static bool decode_utf16(const Input *input, GString *text, GError **error)
{
    gunichar2 *units = (gunichar2 *)text->str;
    glong count = (glong)text->len / 2, read = 0;
    for (glong i = count; units[0] != 0xfeff && i-- > 0;)
        units[i] = GUINT16_SWAP_LE_BE(units[i]);
    g_autofree char *decoded = g_utf16_to_utf8(units + 1, count - 1, &read, NULL, NULL);
    if (!decoded || read < count - 1)
        return refuse_encoding(input, error);
    g_string_assign(text, decoded);
    return true;
}

/* Refuses what is not text, with what to do about it. */
static bool check_start(const Input *input, const GString *start, GError **error)
{
    /* ELF, and what systemd packs cores with: zstd, LZ4 and xz. */
    static const char *const PACKED[] = {ELFMAG, "\x28\xb5\x2f\xfd", "\x04\x22\x4d\x18",
                                         "\xfd\x37\x7a\x58\x5a", NULL};
    const char *bytes = start->str;
    if (start->len == 0 && !input->cut_off)
        return fail(error,
                    "%s is empty. Make a recording with --save FILE, or give stacks from gdb or "
                    "eu-stack, or folded ones.",
                    input->name);
    if (starts_with_any(bytes, PACKED))
        return fail(error,
                    "%s is compressed, or a core in a pipe. A core must be a plain file: unpack or "
                    "save it first, as `coredumpctl dump -o FILE` does.",
                    input->name);
    if (g_str_has_prefix(bytes, "PERFILE2"))
        return fail(error, "%s is perf's own data. Give the output of `perf script`.", input->name);
    if (has_utf16_mark(start) || strlen(bytes) >= MIN(start->len, 32))
        return true;
    bool is_wide = start->len >= 4 && ((g_ascii_isprint(bytes[0]) && !bytes[1] && !bytes[3]) ||
                                       (!bytes[0] && !bytes[2] && g_ascii_isprint(bytes[3])));
    return is_wide ? refuse_encoding(input, error) : dump_refuse(input->name, error);
}

/* Until the text has `most` bytes. */
static bool read_up_to(size_t most, gzFile file, Input *input, GString *text, GError **error)
{
    int size = 1;
    while (size > 0 && text->len < most)
        size = read_chunk(file, input, text, error);
    return size >= 0;
}

static bool read_stream(gzFile file, Input *input, Recording *recording, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!read_up_to(CHUNK, file, input, text, error) || !check_start(input, text, error))
        return false;
    bool is_utf16 = has_utf16_mark(text);
    if (!read_up_to(is_utf16 ? SIZE_MAX : TELLING_BYTES, file, input, text, error) ||
        (is_utf16 && !decode_utf16(input, text, error)))
        return false;
    InputReader *read = reader_for(text->str, MIN(text->len, TELLING_BYTES));
    if (!read)
        return dump_refuse(input->name, error);
    if (!read_up_to(SIZE_MAX, file, input, text, error))
        return false;
    input->text = text->str;
    input->size = text->len;
    return read(input, recording, error);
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
