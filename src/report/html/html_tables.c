/* A run as tables of JSON rows that name each other by number. assets/model.js lists the columns.
 */
#include "html.h"
#include "pausesample/diff.h"
#include "report/words/waiting.h"
#include "report/words/wording.h"

typedef enum { STRINGS, LOCATIONS, FRAMES, STACKS, THREADS, TABLE_COUNT } TableName;

typedef struct {
    GHashTable *numbers; /* a row's text -> its number */
    GString *rows;
} JsonTable;

struct HtmlTables {
    const Analysis *analysis;
    bool for_diff;
    JsonTable table[TABLE_COUNT];
    /* Process -> (Location, Frame or Stack -> number), since whose code it is varies by process. */
    GHashTable *known;
};

static int append_bytes(const char *bytes, size_t size, void *out)
{
    g_string_append_len(out, bytes, (gssize)size);
    return 0;
}

void html_append_json(GString *out, const char *before, json_t *value)
{
    g_string_append(out, before);
    json_dump_callback(value, append_bytes, out,
                       JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(9));
    json_decref(value);
}

/* Takes over `row`. Numbers start at 1, and 0 stands for none. */
static unsigned add_row(HtmlTables *tables, TableName name, json_t *row)
{
    JsonTable *table = &tables->table[name];
    g_autoptr(GString) text = g_string_new(NULL);
    html_append_json(text, ",", row);
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(table->numbers, text->str));
    if (!number) {
        number = g_hash_table_size(table->numbers) + 1;
        g_hash_table_insert(table->numbers, g_strdup(text->str), GUINT_TO_POINTER(number));
        g_string_append(table->rows, text->str);
    }
    return number;
}

static unsigned add_string(HtmlTables *tables, const char *text)
{
    return text ? add_row(tables, STRINGS, json_string(text)) : 0;
}

static GHashTable *known_in(HtmlTables *tables, const Process *process)
{
    GHashTable *known = g_hash_table_lookup(tables->known, process);
    if (!known) {
        known = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(tables->known, (void *)process, known);
    }
    return known;
}

static unsigned recall(GHashTable *known, const void *thing)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(known, thing));
}

static unsigned remember(GHashTable *known, const void *thing, unsigned number)
{
    g_hash_table_insert(known, (void *)thing, GUINT_TO_POINTER(number));
    return number;
}

unsigned html_location(HtmlTables *tables, const Process *process, const Location *location)
{
    GHashTable *known = known_in(tables, process);
    unsigned number = recall(known, location);
    if (number)
        return number;
    g_autofree char *plain = plain_function(location);
    g_autofree char *label =
        location->clues ? g_strdup_printf("%s (%s)", plain, location->clues) : g_strdup(plain);
    const char *home =
        tables->for_diff ? diff_function_home(location) : location->file ?: location->module;
    json_t *row = json_pack(
        "[iiiiiiiiiiii]", add_string(tables, location->function), add_string(tables, label),
        add_string(tables, home), add_string(tables, location->file),
        add_string(tables, location->file ? telling_name(location) : NULL),
        add_string(tables, location->module), location->line,
        process && analysis_is_mine(tables->analysis, process, location), location->import != NULL,
        code_labels(location).top_level && location->file, location->inlined,
        location->approximate);
    return remember(known, location, add_row(tables, LOCATIONS, row));
}

json_t *html_samples(const HtmlTables *tables, bool (*passes)(const Sample *, const void *context),
                     const void *context)
{
    const Analysis *analysis = tables->analysis;
    json_t *samples = json_array();
    for (unsigned p = 0, number = 0; p < analysis->recording->pauses->len; p++) {
        const Pause *pause = recording_pause(analysis->recording, p);
        for (unsigned s = 0; s < pause->sample_count; s++) {
            if (!analysis_counts(analysis, analysis_role(analysis, p, s)))
                continue;
            if (passes(&pause->samples[s], context))
                json_array_append_new(samples, json_integer(number));
            number++;
        }
    }
    return samples;
}

/* A line for each loop that the frame stands in, innermost first. */
static unsigned add_positions(HtmlTables *tables, const Frame *frame)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const Loop *loop = frame->loop; loop; loop = loop->outer) {
        if (!position_tells(loop, true))
            continue;
        g_autofree char *position = position_label(loop);
        append_separator(text, "\n");
        g_string_append(text, position);
    }
    return add_string(tables, text->len ? text->str : NULL);
}

static unsigned add_frame(HtmlTables *tables, const Process *process, const Frame *frame)
{
    GHashTable *known = known_in(tables, process);
    unsigned number = recall(known, frame);
    if (number)
        return number;
    json_t *row = json_pack("[iiii]", html_location(tables, process, frame->location),
                            frame->guessed, frame->tail_call, add_positions(tables, frame));
    for (unsigned i = 0; i < frame->arg_count; i++) {
        json_array_append_new(row, json_integer(add_string(tables, frame->args[i].name)));
        g_autofree char *value = value_text(&frame->args[i]);
        json_array_append_new(row, json_integer(add_string(tables, value)));
        json_array_append_new(row, json_integer(frame->args[i].late));
    }
    return remember(known, frame, add_row(tables, FRAMES, row));
}

static unsigned add_stack(HtmlTables *tables, const Process *process, const Stack *stack)
{
    GHashTable *known = known_in(tables, process);
    unsigned number = recall(known, stack);
    if (number)
        return number;
    json_t *row = json_pack("[i]", add_string(tables, stack->cut));
    for (unsigned i = 0; i < stack->depth; i++)
        json_array_append_new(row, json_integer(add_frame(tables, process, stack->frames[i])));
    return remember(known, stack, add_row(tables, STACKS, row));
}

static unsigned add_circumstances(HtmlTables *tables, const Sample *sample)
{
    g_autofree char *call = sample->call ? call_label(sample->call) : NULL;
    g_autoptr(GString) text = g_string_new(call);
    if (sample->holder)
        g_string_append_printf(text, ", held by thread %d", sample->holder);
    if (sample->tasks)
        g_string_append_printf(text, ", by %u task%s", sample->tasks, plural(sample->tasks));
    append_circumstances(text, sample);
    if (sample->loading) {
        append_separator(text, ", ");
        g_string_append_printf(text, "loading %s", sample->loading);
    }
    return add_string(tables, text->len ? text->str : NULL);
}

static void append_sample(HtmlTables *tables, const Sample *sample, SampleRole role, GString *out)
{
    const Process *process = sample->process;
    unsigned thread = add_row(tables, THREADS,
                              json_pack("[iiii]", process->pid, add_string(tables, process->name),
                                        sample->tid, add_string(tables, sample->name)));
    const char *state = role == ROLE_MISSED ? "missed" : sample_state_name(sample, role);
    g_string_append_printf(out, ",%u,%u,%u,%d,%u", thread,
                           add_stack(tables, process, sample->stack), add_string(tables, state),
                           analysis_counts(tables->analysis, role),
                           add_circumstances(tables, sample));
}

static void append_pauses(HtmlTables *tables, GString *out)
{
    const Analysis *analysis = tables->analysis;
    for (unsigned p = 0; p < analysis->recording->pauses->len; p++) {
        const Pause *pause = recording_pause(analysis->recording, p);
        html_append_json(out, p ? ",[" : "[", json_real(pause->time));
        g_string_append_printf(out, ",%d", analysis_pause_is_usable(analysis, p));
        for (unsigned s = 0; s < pause->sample_count; s++)
            if (analysis_role(analysis, p, s) != ROLE_LEFT_OUT)
                append_sample(tables, &pause->samples[s], analysis_role(analysis, p, s), out);
        g_string_append_c(out, ']');
    }
}

static json_t *sources_json(const Recording *recording)
{
    json_t *files = json_array(), *lines = NULL;
    g_autoptr(GArray) sources = recording_list_sources(recording);
    for (unsigned i = 0; i < sources->len; i++) {
        const SourceLine *source = &g_array_index(sources, SourceLine, i);
        if (i == 0 || source->file != source[-1].file) {
            lines = json_array();
            json_array_append_new(files, json_pack("[so]", source->file, lines));
        }
        json_array_append_new(lines, json_pack("[is]", source->line, source->text));
    }
    return files;
}

void html_tables_append(HtmlTables *tables, GString *out)
{
    static const char *const NAMES[] = {"strings", "locations", "frames", "stacks", "threads"};
    g_string_append(out, "{\"pauses\":[");
    append_pauses(tables, out);
    html_append_json(out, "],\"sources\":", sources_json(tables->analysis->recording));
    for (TableName name = 0; name < TABLE_COUNT; name++)
        g_string_append_printf(out, ",\"%s\":[%s%s]", NAMES[name], name == STRINGS ? "\"\"" : "[]",
                               tables->table[name].rows->str);
    g_string_append_c(out, '}');
}

HtmlTables *html_tables_new(const Analysis *analysis, bool for_diff)
{
    HtmlTables *tables = g_new0(HtmlTables, 1);
    tables->analysis = analysis;
    tables->for_diff = for_diff;
    tables->known = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    for (TableName name = 0; name < TABLE_COUNT; name++)
        tables->table[name] = (JsonTable){
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), g_string_new(NULL)};
    return tables;
}

void html_tables_free(HtmlTables *tables)
{
    for (TableName name = 0; name < TABLE_COUNT; name++) {
        g_hash_table_unref(tables->table[name].numbers);
        g_string_free(tables->table[name].rows, TRUE);
    }
    g_hash_table_unref(tables->known);
    g_free(tables);
}
