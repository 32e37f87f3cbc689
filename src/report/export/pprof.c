/* --format pprof: a gzipped profile.proto. Protocol buffers let repeated fields interleave, so each
 * string, mapping and location is written when it is first used. */
#include "report/formats.h"
#include "report/words/functions.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, GZIP_WINDOW = 15 + 16, MEMORY_LEVEL = 8 };

/* Field numbers. */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING, DURATION = 10, PERIOD_TYPE };
enum { PERIOD = 12, COMMENT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_LINE = 4 };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4, FUNCTION_LINE };

typedef struct {
    GString *message;
    GHashTable *strings, *mappings, *locations; /* to their ids, counted from 1 */
    uint64_t period_ns;                         /* 0 if the pauses have no times */
} PprofWriter;

static void put_varint(GString *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, (char)(value | 0x80));
    g_string_append_c(out, (char)value);
}

static void put_number(GString *out, unsigned field, uint64_t value)
{
    put_varint(out, field << 3 | WIRE_NUMBER);
    put_varint(out, value);
}

/* Takes over `part`. */
static void put_part(GString *out, unsigned field, GString *part)
{
    put_varint(out, field << 3 | WIRE_BYTES);
    put_varint(out, part->len);
    g_string_append_len(out, part->str, (gssize)part->len);
    g_string_free(part, TRUE);
}

/* A message of two numbers: a Line is its function and line. */
static GString *pair(uint64_t first, uint64_t second)
{
    GString *part = g_string_new(NULL);
    put_number(part, 1, first);
    put_number(part, 2, second);
    return part;
}

static GHashTable *ids_new(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

/* Returns whether the bytes are new. */
static bool find_id(GHashTable *ids, const char *bytes, size_t size, unsigned *id)
{
    g_autoptr(GBytes) key = g_bytes_new(bytes, size);
    *id = GPOINTER_TO_UINT(g_hash_table_lookup(ids, key));
    if (*id)
        return false;
    *id = g_hash_table_size(ids) + 1;
    return g_hash_table_insert(ids, g_steal_pointer(&key), GUINT_TO_POINTER(*id));
}

static unsigned string_index(PprofWriter *writer, const char *text)
{
    unsigned id;
    if (find_id(writer->strings, text, strlen(text), &id))
        put_part(writer->message, STRING, g_string_new(text));
    return id - 1;
}

/* A ValueType or a Label. */
static GString *text_pair(PprofWriter *writer, const char *first, const char *second)
{
    unsigned first_index = string_index(writer, first);
    return pair(first_index, string_index(writer, second));
}

/* It is marked as symbolized in every way, so that pprof looks for no binary. */
static unsigned mapping_id(PprofWriter *writer, const char *module)
{
    unsigned id;
    if (find_id(writer->mappings, module, strlen(module), &id)) {
        GString *mapping = g_string_new(NULL);
        put_number(mapping, MAPPING_ID, id);
        put_number(mapping, MAPPING_FILE, string_index(writer, module));
        for (unsigned has = MAPPING_HAS_FUNCTIONS; has <= MAPPING_HAS_INLINES; has++)
            put_number(mapping, has, true);
        put_part(writer->message, MAPPING, mapping);
    }
    return id;
}

/* The Location of the frames from *next to the first that is not inlined. Moves past them. */
static unsigned location_id(PprofWriter *writer, const Trace *trace, unsigned *next)
{
    g_autoptr(GString) location = g_string_new(NULL);
    const Location *at;
    do {
        at = trace->sample->stack->frames[*next]->location;
        put_part(location, LOCATION_LINE, pair(trace->functions[*next]->index + 1, at->line));
    } while (++*next < trace->depth && at->inlined);
    put_number(location, LOCATION_MAPPING, mapping_id(writer, at->module ?: ""));
    unsigned id;
    if (find_id(writer->locations, location->str, location->len, &id)) {
        put_number(location, LOCATION_ID, id);
        put_part(writer->message, LOCATION, g_steal_pointer(&location));
    }
    return id;
}

static void put_labels(PprofWriter *writer, GString *out, const Trace *trace)
{
    const Sample *sample = trace->sample;
    g_autofree char *pid = g_strdup_printf("%d", sample->process->pid);
    g_autofree char *tid = g_strdup_printf("%d", sample->tid);
    const char *const labels[][2] = {{"process", sample->process->name},
                                     {"pid", pid},
                                     {"thread", sample->name},
                                     {"tid", tid},
                                     {"state", trace->state}};
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if (labels[i][1])
            put_part(out, SAMPLE_LABEL, text_pair(writer, labels[i][0], labels[i][1]));
}

static void put_sample(PprofWriter *writer, const Trace *trace)
{
    GString *sample = g_string_new(NULL), *locations = g_string_new(NULL);
    for (unsigned next = 0; next < trace->depth;)
        put_varint(locations, location_id(writer, trace, &next));
    put_part(sample, SAMPLE_LOCATIONS, locations);
    put_number(sample, SAMPLE_VALUES, trace->samples);
    if (writer->period_ns)
        put_number(sample, SAMPLE_VALUES, trace->samples * writer->period_ns);
    put_labels(writer, sample, trace);
    put_part(writer->message, SAMPLE, sample);
}

/* With a system name pprof would demangle again, and reduce "<module>" to nothing. */
static void put_function(PprofWriter *writer, const Function *function)
{
    g_autofree char *name = function_full_name(function);
    GString *part = g_string_new(NULL);
    put_number(part, FUNCTION_ID, function->index + 1);
    put_number(part, FUNCTION_NAME, string_index(writer, name));
    put_number(part, FUNCTION_FILE, string_index(writer, function->location->file ?: ""));
    put_number(part, FUNCTION_LINE, function->location->function_line);
    put_part(writer->message, FUNCTION, part);
}

static void put_header(PprofWriter *writer, const Profile *profile)
{
    const Analysis *analysis = profile->analysis;
    g_autofree char *title = profile_title(profile);
    string_index(writer, ""); /* the format wants it first */
    put_number(writer->message, COMMENT, string_index(writer, title));
    put_part(writer->message, SAMPLE_TYPE, text_pair(writer, "samples", "count"));
    const char *type = writer->period_ns ? "wall" : "samples";
    const char *unit = writer->period_ns ? "nanoseconds" : "count";
    if (writer->period_ns)
        put_part(writer->message, SAMPLE_TYPE, text_pair(writer, type, unit));
    put_part(writer->message, PERIOD_TYPE, text_pair(writer, type, unit));
    put_number(writer->message, PERIOD, writer->period_ns ?: 1);
    put_number(writer->message, DURATION, writer->period_ns * analysis->usable);
    if (analysis->processes->len > 0) /* the first mapping is the main program */
        mapping_id(writer, ((const Process *)analysis->processes->pdata[0])->program ?: "");
}

static void write_gzipped(const GString *bytes, FILE *out)
{
    z_stream stream = {.next_in = (Bytef *)bytes->str, .avail_in = bytes->len};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    stream.avail_out = deflateBound(&stream, bytes->len);
    g_autofree Bytef *packed = stream.next_out = g_malloc(stream.avail_out);
    deflate(&stream, Z_FINISH);
    fwrite(packed, 1, stream.total_out, out);
    deflateEnd(&stream);
}

void pprof_write(const Analysis *analysis, const ReportOptions *options G_GNUC_UNUSED, FILE *out)
{
    g_autoptr(Profile) profile = profile_new(analysis);
    g_autoptr(GString) message = g_string_new(NULL);
    g_autoptr(GHashTable) strings = ids_new();
    g_autoptr(GHashTable) mappings = ids_new();
    g_autoptr(GHashTable) locations = ids_new();
    PprofWriter writer = {message, strings, mappings, locations,
                          llround(profile->pause_seconds * NS_PER_S)};
    put_header(&writer, profile);
    for (unsigned f = 0; f < profile->functions->len; f++)
        put_function(&writer, profile->functions->pdata[f]);
    for (unsigned t = 0; t < profile->traces->len; t++)
        put_sample(&writer, profile->traces->pdata[t]);
    write_gzipped(message, out);
}
