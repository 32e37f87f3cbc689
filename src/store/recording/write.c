/* Each record is written just before its first use, so any start of the file stands alone. */
#include "pausesample/store.h"

#include "budget.h"
#include "schema.h"

#include <jansson.h>
#include <string.h>
#include <zlib.h>

enum { GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8, FLOAT_DIGITS = 9 };

typedef struct {
    const Recording *recording;
    FILE *out;
    z_stream zip;
    uLong crc;
    GHashTable *numbers[NUMBERED_KINDS]; /* record -> its number */
    GHashTable *quoted;                  /* "line file" of the source lines written so far */
} RecordingWriter;

static void compress_bytes(RecordingWriter *writer, const char *bytes, size_t size, int flush)
{
    writer->crc = crc32_z(writer->crc, (const Bytef *)bytes, size);
    writer->zip.next_in = (Bytef *)bytes;
    writer->zip.avail_in = size;
    do {
        Bytef buffer[1 << 14];
        writer->zip.next_out = buffer;
        writer->zip.avail_out = sizeof buffer;
        deflate(&writer->zip, flush);
        fwrite(buffer, 1, sizeof buffer - writer->zip.avail_out, writer->out);
    } while (writer->zip.avail_out == 0);
}

static void put(RecordingWriter *writer, const char *text)
{
    compress_bytes(writer, text, strlen(text), Z_NO_FLUSH);
}

static void put_check(RecordingWriter *writer)
{
    g_autofree char *line = g_strdup_printf(CHECK_WORD "%08lx\n", writer->crc);
    put(writer, line);
}

static json_t *link_json(RecordingWriter *writer, Kind kind, const void *record);

/* NULL for what is unknown, false or 0, which is left out. */
static json_t *field_json(RecordingWriter *writer, const SchemaField *field, const void *at)
{
    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_LANGUAGE:
        return json_string(*(const char *const *)at);
    case FIELD_FLAG:
        return *(const bool *)at ? json_true() : NULL;
    case FIELD_ENUM:
    case FIELD_INT: {
        unsigned number = *(const unsigned *)at;
        return number && number <= field->limit ? json_integer(number) : NULL;
    }
    case FIELD_UINT64:
        return *(const int64_t *)at ? json_integer(*(const int64_t *)at) : NULL;
    case FIELD_DOUBLE:
        return *(const double *)at > 0 ? json_real(*(const double *)at) : NULL;
    case FIELD_FLOAT:
        return *(const float *)at > 0 ? json_real(*(const float *)at) : NULL;
    default:
        return link_json(writer, field->limit, *(const void *const *)at);
    }
}

static json_t *record_json(RecordingWriter *writer, Kind kind, const void *record)
{
    json_t *object = json_object();
    for (const SchemaField *field = schema_of(kind)->fields; field->name; field++) {
        json_t *member = field_json(writer, field, (const char *)record + field->offset);
        if (member)
            json_object_set_new(object, field->name, member);
    }
    const Frame *frame = kind == KIND_FRAME ? record : NULL;
    const Stack *stack = kind == KIND_STACK ? record : NULL;
    const MachineStack *machine = kind == KIND_MACHINE_STACK ? record : NULL;
    const Value *value = kind == KIND_VALUE ? record : NULL;
    json_t *list = json_array();
    for (unsigned i = 0; frame && i < frame->arg_count; i++)
        json_array_append_new(list, record_json(writer, KIND_VALUE, &frame->args[i]));
    for (unsigned i = 0; value && i < value->part_count; i++)
        json_array_append_new(list, record_json(writer, KIND_VALUE, &value->parts[i]));
    for (unsigned i = 0; stack && i < stack->depth; i++)
        json_array_append_new(list, link_json(writer, KIND_FRAME, stack->frames[i]));
    for (unsigned i = 0; machine && i < machine->depth; i++)
        json_array_append_new(list, link_json(writer, KIND_MACHINE_FRAME, machine->frames[i]));
    if (json_array_size(list) > 0)
        json_object_set(object, frame ? "args" : value ? "parts" : "frames", list);
    json_decref(list);
    return object;
}

static void put_record(RecordingWriter *writer, Kind kind, const void *record)
{
    json_auto_t *object = record_json(writer, kind, record);
    char *json = json_dumps(
        object, JSON_COMPACT | (kind == KIND_THREAD ? JSON_REAL_PRECISION(FLOAT_DIGITS) : 0));
    g_autofree char *line = g_strdup_printf("%s %s\n", schema_of(kind)->word, json);
    free(json);
    put(writer, line);
}

static void put_source(RecordingWriter *writer, const char *file, int line)
{
    const char *text = recording_source(writer->recording, file, line);
    if (text && file && line > 0 &&
        g_hash_table_add(writer->quoted, g_strdup_printf("%d %s", line, file)))
        put_record(writer, KIND_SOURCE, &(SourceLine){file, text, line});
}

static json_t *link_json(RecordingWriter *writer, Kind kind, const void *record)
{
    if (!record)
        return NULL;
    GHashTable *numbers = writer->numbers[kind];
    if (!g_hash_table_contains(numbers, record)) {
        put_record(writer, kind, record);
        g_hash_table_insert(numbers, (void *)record,
                            GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
        if (kind == KIND_LOCATION) {
            const Location *location = record;
            put_source(writer, location->file, location->line);
            put_source(writer, location->file, location->object_line);
        }
    }
    return json_integer(GPOINTER_TO_UINT(g_hash_table_lookup(numbers, record)));
}

/* Stops short of a file that the reader would refuse. Returns how many pauses it wrote. */
static unsigned put_pauses(RecordingWriter *writer)
{
    uint64_t work = 0;
    unsigned p = 0;
    for (; p < writer->recording->pauses->len && !ferror(writer->out); p++) {
        const Pause *pause = recording_pause(writer->recording, p);
        for (unsigned s = 0; s < pause->sample_count; s++)
            work += work_of_sample(&pause->samples[s], s) + work_of_stack(pause->samples[s].stack);
        if (work > MAX_WORK || writer->zip.total_in > MAX_BYTES - MAX_BYTES / 8)
            break;
        put_record(writer, KIND_PAUSE, pause);
        for (unsigned s = 0; s < pause->sample_count; s++)
            put_record(writer, KIND_THREAD, &pause->samples[s]);
        put_check(writer);
    }
    return p;
}

static void put_shortfall(RecordingWriter *writer, unsigned written)
{
    Recording part = *writer->recording;
    g_autofree char *note =
        g_strdup_printf("Only the first %u of %u pauses were saved: a recording holds no more.",
                        written, part.pauses->len);
    part.seconds = recording_pause(&part, written)->time;
    part.whole_command = false;
    part.ending = ENDED_ON_SCHEDULE;
    put_record(writer, KIND_RUN, &part);
    put_record(writer, KIND_NOTE, &(Note){note});
}

static void put_recording(RecordingWriter *writer)
{
    const Recording *recording = writer->recording;
    g_autofree char *header = g_strdup_printf(FORMAT_MAGIC "%d\n", FORMAT_VERSION);
    put(writer, header);
    put_record(writer, KIND_RUN, recording);
    for (unsigned i = 0; i < recording->notes->len; i++)
        put_record(writer, KIND_NOTE, &(Note){recording->notes->pdata[i]});
    for (unsigned i = 0; i < recording->counts->len; i++)
        put_record(writer, KIND_COUNT, &g_array_index(recording->counts, CallCount, i));
    for (unsigned i = 0; i < recording->rates->len; i++)
        put_record(writer, KIND_RATE, &g_array_index(recording->rates, Rate, i));
    for (unsigned i = 0; i < recording->packages->len; i++)
        put_record(writer, KIND_PACKAGE, &g_array_index(recording->packages, Package, i));
    for (unsigned i = 0; i < recording->outlines->len; i++)
        put_record(writer, KIND_OUTLINE, &g_array_index(recording->outlines, Outline, i));
    for (unsigned i = 0; i < recording->progress->len; i++)
        put_record(writer, KIND_PROGRESS, &g_array_index(recording->progress, FileProgress, i));
    unsigned written = put_pauses(writer);
    if (written < recording->pauses->len)
        put_shortfall(writer, written);
    g_autoptr(GArray) sources = recording_list_sources(recording);
    for (unsigned i = 0; i < sources->len; i++)
        put_source(writer, g_array_index(sources, SourceLine, i).file,
                   g_array_index(sources, SourceLine, i).line);
    put_check(writer);
    put(writer, END_WORD "\n");
}

void store_write(const Recording *recording, FILE *out)
{
    RecordingWriter writer = {
        recording, out, .quoted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    for (Kind kind = 0; kind < NUMBERED_KINDS; kind++)
        writer.numbers[kind] = g_hash_table_new(NULL, NULL);
    if (deflateInit2(&writer.zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    put_recording(&writer);
    compress_bytes(&writer, "", 0, Z_FINISH);
    deflateEnd(&writer.zip);
    for (Kind kind = 0; kind < NUMBERED_KINDS; kind++)
        g_hash_table_unref(writer.numbers[kind]);
    g_hash_table_unref(writer.quoted);
}
