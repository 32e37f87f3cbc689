/* Reads what --save writes. A first pass checks the sums, so that damage is refused before
 * anything is built; the second trusts no field, since anyone can compute a sum. */
#include "schema.h"
#include "store/readers.h"

#include <jansson.h>
#include <string.h>
#include <zlib.h>

enum { MAX_ARGS = 1024, MAX_VALUE_DEPTH = 32 };
/* Reals are 0 or lie between these, so that their sums and ratios are finite. */
static const double LEAST_REAL = 1e-12, MOST_REAL = 1e15;

typedef struct {
    const char *start;
    size_t size; /* without the newline */
    unsigned number;
} Line;

typedef struct {
    Input *input;
    Recording *recording;
    GPtrArray *numbered[NUMBERED_KINDS];
    GHashTable *stack_work;
    GArray *samples; /* of the open pause */
    double time;
    bool in_pause;
    const char *problem; /* the field at fault */
} RecordingReader;

typedef union {
    Location location;
    Loop loop;
    Frame frame;
    Stack stack;
    MachineFrame machine_frame;
    Call call;
    Process process;
    Note note;
    CallCount count;
    Rate rate;
    Package package;
    Outline outline;
    FileProgress progress;
    SourceLine source;
    Pause pause;
    Sample sample;
} Record;

bool saved_recognize(const char *start)
{
    return g_str_has_prefix(start, FORMAT_MAGIC) || g_str_has_prefix(FORMAT_MAGIC, start);
}

/* Steps to the next whole line before `end`. */
static bool next_line(Line *line, const char *end)
{
    const char *start = line->number ? line->start + line->size + 1 : line->start;
    const char *newline = memchr(start, '\n', end - start);
    if (newline)
        *line = (Line){start, newline - start, line->number + 1};
    return newline;
}

static bool line_is(const Line *line, const char *text)
{
    return line->size == strlen(text) && memcmp(line->start, text, line->size) == 0;
}

static bool fail_damaged(const Input *input, const Line *line, const char *fault, GError **error)
{
    return fail(error, "%s is damaged: line %u has a bad %s. Copy or record it again.", input->name,
                line->number, fault);
}

static bool check_version(const Input *input, const Line *line, GError **error)
{
    g_autofree char *header = g_strndup(line->start, line->size);
    uint64_t version;
    if (!g_ascii_string_to_unsigned(header + strlen(FORMAT_MAGIC), 10, 1, UINT_MAX, &version, NULL))
        return fail_damaged(input, line, "version", error);
    return version <= FORMAT_VERSION ||
           fail(error,
                "%s is a recording of version %u, and this pausesample reads up to version %d. "
                "Open it with a newer pausesample.",
                input->name, (unsigned)version, FORMAT_VERSION);
}

/* Sets *sound to the end of the last line that a checksum vouches for. */
static bool verify(Input *input, const char **sound, GError **error)
{
    const char *end = input->text + input->size;
    Line line = {.start = *sound = input->text};
    if (next_line(&line, end) && !check_version(input, &line, error))
        return false;
    for (uLong crc = 0; line.number && next_line(&line, end);) {
        if (line.size > MAX_LINE_BYTES)
            return fail(error,
                        "%s is too large: line %u passes the limit of 4 MiB. Record it again.",
                        input->name, line.number);
        if (line_is(&line, END_WORD)) {
            if (line.start != *sound + strlen(CHECK_WORD "12345678\n"))
                return fail_damaged(input, &line, "end, with no checksum before it", error);
            return line.start + line.size + 1 == end ||
                   fail(error, "%s has more after its end. To merge recordings, name each file.",
                        input->name);
        }
        input->spent->pauses += strncmp(line.start, "pause ", strlen("pause ")) == 0;
        if (strncmp(line.start, CHECK_WORD, strlen(CHECK_WORD)) != 0)
            continue;
        char expected[sizeof CHECK_WORD "12345678"];
        crc = crc32_z(crc, (const Bytef *)*sound, line.start - *sound);
        g_snprintf(expected, sizeof expected, CHECK_WORD "%08lx", crc);
        if (!line_is(&line, expected))
            return fail_damaged(input, &line, "checksum", error);
        *sound = line.start;
    }
    input->cut_off = true;
    return true;
}

static const void *linked(const RecordingReader *reader, Kind kind, const json_t *value)
{
    json_int_t number = json_integer_value(value);
    const GPtrArray *records = reader->numbered[kind];
    return number >= 1 && number <= records->len ? records->pdata[number - 1] : NULL;
}

static const char *text_of(RecordingReader *reader, const json_t *value)
{
    if (json_string_length(value) <= MAX_TEXT_BYTES)
        return recording_text(reader->recording, json_string_value(value));
    g_autofree char *cut =
        g_strdup_printf("%.*s...", MAX_TEXT_BYTES - 16, json_string_value(value));
    return recording_text(reader->recording, cut);
}

static bool read_field(RecordingReader *reader, const SchemaField *field, const json_t *value,
                       void *at)
{
    json_int_t integer = json_integer_value(value);
    double real = json_number_value(value);
    bool is_real =
        json_is_number(value) && (real == 0 || (real >= LEAST_REAL && real <= MOST_REAL));
    switch (field->type) {
    case FIELD_LANGUAGE: {
        static const char *const NUMBERED[] = {NULL, "python", LANGUAGE_JIT, "unknown"};
        *(const char **)at = text_of(reader, value) ?: NUMBERED[CLAMP(integer, 0, 3)];
        return json_is_string(value) || (json_is_integer(value) && integer >= 0);
    }
    case FIELD_TEXT:
        *(const char **)at = text_of(reader, value);
        return json_is_string(value);
    case FIELD_FLAG:
        *(bool *)at = json_is_true(value);
        return json_is_boolean(value);
    case FIELD_INT:
        *(unsigned *)at = integer;
        return json_is_integer(value) && integer >= field->required && integer <= field->limit;
    case FIELD_ENUM:
        *(unsigned *)at = integer <= field->limit ? integer : field->unknown;
        return json_is_integer(value) && integer >= 0;
    case FIELD_UINT64:
        *(uint64_t *)at = integer;
        return json_is_integer(value);
    case FIELD_DOUBLE:
        *(double *)at = real;
        return is_real;
    case FIELD_FLOAT:
        *(float *)at = is_real ? (float)real : 0;
        return is_real;
    default:
        *(const void **)at = linked(reader, field->limit, value);
        return *(const void **)at;
    }
}

static bool refuse(RecordingReader *reader, const char *problem)
{
    reader->problem = problem;
    return false;
}

static bool read_fields(RecordingReader *reader, Kind kind, const json_t *object, void *record)
{
    if (!json_is_object(object))
        return refuse(reader, "JSON object");
    for (const SchemaField *field = schema_of(kind)->fields; field->name; field++) {
        const json_t *value = json_object_get(object, field->name);
        if (value ? !read_field(reader, field, value, (char *)record + field->offset)
                  : field->required)
            return refuse(reader, field->name);
    }
    return true;
}

static bool number(RecordingReader *reader, Kind kind, const void *record)
{
    g_ptr_array_add(reader->numbered[kind], (void *)record);
    return true;
}

/* The arrays go to `owned`. */
static bool read_values(RecordingReader *reader, const json_t *list, unsigned depth,
                        GPtrArray *owned, const Value **out, unsigned *count)
{
    *count = json_array_size(list);
    if ((list && !json_is_array(list)) || *count > MAX_ARGS || depth > MAX_VALUE_DEPTH)
        return refuse(reader, "list of arguments");
    Value *values = g_new0(Value, *count);
    g_ptr_array_add(owned, values);
    *out = values;
    for (unsigned i = 0; i < *count; i++) {
        const json_t *object = json_array_get(list, i);
        const json_t *spelled = json_object_get(object, "value"); /* format 1 */
        Value *value = &values[i];
        if (!read_fields(reader, KIND_VALUE, object, value) ||
            !read_values(reader, json_object_get(object, "parts"), depth + 1, owned, &value->parts,
                         &value->part_count))
            return false;
        if (value->kind == VALUE_UNKNOWN) /* what else it says may mean anything */
            *value = (Value){.name = value->name, .late = value->late};
        if (spelled && !json_is_string(spelled))
            return refuse(reader, "value");
        if (spelled) {
            value->text = text_of(reader, spelled);
            value->spelled = true;
        }
    }
    return true;
}

static bool add_frame(RecordingReader *reader, Frame frame, const json_t *list)
{
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    return read_values(reader, list, 0, owned, &frame.args, &frame.arg_count) &&
           number(reader, KIND_FRAME, recording_frame(reader->recording, &frame));
}

/* Of either kind. */
static bool add_stack(RecordingReader *reader, Kind kind, const char *cut, const json_t *list)
{
    if (list && !json_is_array(list))
        return refuse(reader, "list of frames");
    unsigned depth = json_array_size(list);
    g_autofree const void **frames = g_new(const void *, depth);
    for (unsigned i = 0; i < depth; i++) {
        frames[i] = linked(reader, kind == KIND_STACK ? KIND_FRAME : KIND_MACHINE_FRAME,
                           json_array_get(list, i));
        if (!frames[i])
            return refuse(reader, "list of frames");
    }
    Stack stack = {(const Frame **)frames, depth, cut};
    MachineStack machine = {(const MachineFrame **)frames, .depth = depth};
    return kind == KIND_STACK
               ? number(reader, kind, recording_stack(reader->recording, &stack))
               : number(reader, kind, recording_machine_stack(reader->recording, &machine));
}

static bool add_sample(RecordingReader *reader, Sample *sample)
{
    if (sample->machine && sample->machine->span > sample->stack->depth)
        return refuse(reader, "machine stack");
    if (sample->state == THREAD_UNKNOWN) { /* it may be at work or not, so it counts as missed */
        sample->stack = recording_stack(
            reader->recording, &(Stack){.cut = "only a newer pausesample knows its state"});
        sample->machine = NULL;
        sample->call = NULL;
    }
    if (!reader->in_pause)
        return refuse(reader, "thread, outside any pause");
    gpointer work;
    if (!g_hash_table_lookup_extended(reader->stack_work, sample->stack, NULL, &work)) {
        work = GSIZE_TO_POINTER(work_of_stack(sample->stack));
        g_hash_table_insert(reader->stack_work, (void *)sample->stack, work);
    }
    reader->input->spent->work +=
        GPOINTER_TO_SIZE(work) + work_of_sample(sample, reader->samples->len);
    g_array_append_vals(reader->samples, sample, 1);
    return true;
}

static void close_pause(RecordingReader *reader)
{
    if (reader->in_pause)
        recording_add_pause(reader->recording, reader->time, (const Sample *)reader->samples->data,
                            reader->samples->len);
    g_array_set_size(reader->samples, 0);
}

static bool open_pause(RecordingReader *reader, double time)
{
    if (time < reader->time)
        return refuse(reader, "time, before the last pause's");
    close_pause(reader);
    reader->time = time;
    reader->in_pause = true;
    return true;
}

static bool add_remark(RecordingReader *reader, Kind kind, const Record *record)
{
    const FileProgress *file = &record->progress;
    reader->input->spent->remarks++;
    if (kind == KIND_NOTE)
        recording_add_note(reader->recording, "%s", record->note.text);
    else if (kind == KIND_COUNT)
        g_array_append_vals(reader->recording->counts, &record->count, 1);
    else if (kind == KIND_RATE)
        g_array_append_vals(reader->recording->rates, &record->rate, 1);
    else if (kind == KIND_OUTLINE)
        recording_add_outline(reader->recording, record->outline);
    else if (kind == KIND_PACKAGE)
        recording_add_package(reader->recording, record->package);
    else if (file->first_position < file->last_position && file->last_position <= file->size &&
             file->first_time < file->last_time)
        g_array_append_vals(reader->recording->progress, file, 1);
    else
        return refuse(reader, "file position");
    return true;
}

static bool add_record(RecordingReader *reader, Kind kind, const json_t *object)
{
    Recording *recording = reader->recording;
    Record record;
    memset(&record, 0, sizeof record);
    if (kind == KIND_RUN) { /* it replaces an earlier one */
        recording->whole_command = false;
        recording->ending = ENDED_ON_SCHEDULE;
        return read_fields(reader, kind, object, recording);
    }
    if (!read_fields(reader, kind, object, &record))
        return false;
    switch (kind) {
    case KIND_LOCATION:
        return number(reader, kind, recording_location(recording, &record.location));
    case KIND_LOOP:
        return number(reader, kind, recording_loop(recording, &record.loop));
    case KIND_FRAME:
        return add_frame(reader, record.frame, json_object_get(object, "args"));
    case KIND_STACK:
    case KIND_MACHINE_STACK:
        return add_stack(reader, kind, record.stack.cut, json_object_get(object, "frames"));
    case KIND_MACHINE_FRAME:
        return number(reader, kind, recording_machine_frame(recording, &record.machine_frame));
    case KIND_CALL:
        return number(reader, kind, recording_call(recording, &record.call));
    case KIND_PROCESS:
        return number(reader, kind, recording_process(recording, &record.process));
    case KIND_SOURCE:
        recording_set_source(recording, &record.source);
        return true;
    case KIND_PAUSE:
        return open_pause(reader, record.pause.time);
    case KIND_THREAD:
        return add_sample(reader, &record.sample);
    default:
        return add_remark(reader, kind, &record);
    }
}

/* A line of an unknown kind is a later release's, and is skipped. */
static bool read_line(RecordingReader *reader, const Line *line)
{
    const char *space = memchr(line->start, ' ', line->size);
    Line word = {line->start, space ? (size_t)(space - line->start) : 0, line->number};
    for (Kind kind = 0; space && kind < LINE_KINDS; kind++) {
        if (line_is(&word, schema_of(kind)->word)) {
            json_auto_t *object = json_loadb(space, line->size - word.size, 0, NULL);
            return add_record(reader, kind, object);
        }
    }
    return true;
}

bool saved_read(Input *input, Recording *recording, GError **error)
{
    const char *sound;
    if (!verify(input, &sound, error))
        return false;
    g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(Sample));
    g_autoptr(GHashTable) stack_work = g_hash_table_new(NULL, NULL);
    RecordingReader reader = {input, recording, .stack_work = stack_work, .samples = samples};
    for (Kind kind = 0; kind < NUMBERED_KINDS; kind++)
        reader.numbered[kind] = g_ptr_array_new();
    bool ok = true;
    for (Line line = {.start = input->text}; ok && next_line(&line, sound);)
        ok = (read_line(&reader, &line) || fail_damaged(input, &line, reader.problem, error)) &&
             budget_check(input->spent, input->name, error);
    close_pause(&reader);
    for (Kind kind = 0; kind < NUMBERED_KINDS; kind++)
        g_ptr_array_unref(reader.numbered[kind]);
    return ok;
}
