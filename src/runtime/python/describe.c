/* From a copy to plain bytes that can cross to the front process, and back. */
#include "lines.h"
#include "state.h"
#include "weave.h"

#include <string.h>

/* The start of a description. Each module's path, version and problem follow, and then the frames.
 */
typedef struct {
    bool exact, half_built, waits_for_gil, suspended;
    uint8_t module_count;
} DescribedStack;

/* A Loop without pointers or padding. Its `scan` follows. */
typedef struct {
    uint64_t id, size, pass;
    int line, last_line;
    uint16_t at_least, endless;
    uint32_t again;
} DescribedLoop;

/* One byte says whether there is a text. */
static void put_text(GString *out, const char *text)
{
    g_string_append_c(out, text != NULL);
    if (text)
        g_string_append_len(out, text, strlen(text) + 1);
}

static const char *take_text(Cursor *cursor)
{
    bool present;
    cursor_copy(cursor, &present, sizeof present);
    return present ? cursor_take(cursor, strnlen((const char *)cursor->next, cursor->left) + 1)
                   : NULL;
}

static Value value_of(CPython *runtime, const CopiedValue *value, bool exact, GString *text)
{
    const char *type = value->builtin;
    bool builtin = type;
    if (!type) {
        if (value->type_name->size == 0 ||
            !memchr(value->type_name->bytes, '\0', value->type_name->size))
            return (Value){0};
        type = (const char *)value->type_name->bytes;
        builtin = !(fetched_word(value->type, runtime->layout.object.type_flags) & IS_HEAP_TYPE);
        gpointer address = GSIZE_TO_POINTER(value->type->address);
        if (builtin && exact && !g_hash_table_contains(runtime->builtin_types, address))
            g_hash_table_insert(runtime->builtin_types, address, g_strdup(type));
    }
    return object_read(&runtime->layout, value->object, type, builtin, text);
}

static char *import_name(const CPython *runtime, const CopiedFrame *frame)
{
    if (!code_is_import(frame->code) || frame->value_count == 0)
        return NULL;
    GString *name = g_string_new(NULL);
    const CopiedValue *value = &g_array_index(runtime->values, CopiedValue, frame->first_value);
    if (!text_object_append(&runtime->layout, value->object, name) && name->len > 0)
        g_string_append(name, "...");
    return g_string_free(name, name->len == 0);
}

static void mark_again(Progress *progress, GHashTable *outer)
{
    progress->again = progress->object && progress->size > 0 &&
                      !g_hash_table_add(outer, GSIZE_TO_POINTER(progress->object));
}

static void mark_repeated_objects(CPython *runtime)
{
    g_autoptr(GHashTable) outer = g_hash_table_new(NULL, NULL);
    unsigned next = runtime->progress->len;
    for (unsigned i = runtime->frames->len; i-- > 0;) {
        CopiedFrame *frame = &g_array_index(runtime->frames, CopiedFrame, i);
        while (frame->at && next > frame->first_progress)
            mark_again(&g_array_index(runtime->progress, Progress, --next), outer);
        if (frame->scan)
            mark_again(&frame->scanned, outer);
    }
}

static void put_loop(DescribedLoop loop, const char *scan, const Progress *progress, GString *out)
{
    if (progress) {
        loop.size = progress->size;
        loop.pass = progress->pass;
        loop.at_least = progress->at_least;
        loop.again = progress->again;
    }
    g_string_append_len(out, (const char *)&loop, sizeof loop);
    put_text(out, scan);
}

/* Innermost first. A value stack that was read while the thread ran on tells nothing. Ids are
 * offsets plus 1, or plus 2 for a scan, and offsets are even. */
static int put_loops(const CPython *runtime, const CopiedFrame *frame, bool exact, GString *out)
{
    const Bytecode *bytecode = frame->code->bytecode;
    const PythonOp *at = bytecode_at(bytecode, frame->position);
    int count = 0;
    if (exact && frame->scan)
        put_loop((DescribedLoop){.id = at->offset + 2, .line = at->line, .last_line = at->line},
                 frame->scan, &frame->scanned, out);
    for (const PythonLoop *loop = bytecode_loop(bytecode, at ? at->loop : NOWHERE);
         loop && count < MAX_LOOP_DEPTH - 1; loop = bytecode_loop(bytecode, loop->outer), count++) {
        DescribedLoop fixed = {.id = bytecode->instructions[loop->header].offset + 1,
                               .line = loop->line,
                               .last_line = loop->last_line,
                               .endless = loop->endless};
        put_loop(fixed, NULL,
                 exact && frame->at
                     ? &g_array_index(runtime->progress, Progress, frame->first_progress + count)
                     : NULL,
                 out);
    }
    return count + (exact && frame->scan);
}

static void put_frame(CPython *runtime, unsigned module, const CopiedFrame *frame, bool exact,
                      GString *out)
{
    const CodeObject *code = frame->code;
    g_autoptr(GString) loops = g_string_new(NULL);
    code_bytecode(code, runtime->layout.minor);
    PythonFrame fixed = {.address = frame->bytes.address,
                         .anchor = frame->anchor,
                         .arg_count =
                             runtime->suspended ? frame->value_count : code->parameter_count,
                         .module = module,
                         .chain = frame->chain,
                         .first_line = code->first_line,
                         .last_line = code->last_line,
                         .loop_count = put_loops(runtime, frame, exact, loops)};
    size_t size = 0;
    const uint8_t *lines = code->lines ? g_bytes_get_data(code->lines, &size) : NULL;
    if (code->lines)
        fixed.line =
            python_line(runtime->layout.minor, lines, size, code->first_line, frame->position);
    g_autofree char *import = import_name(runtime, frame);
    g_string_append_len(out, (const char *)&fixed, sizeof fixed);
    put_text(out, code->name);
    put_text(out, code->file);
    put_text(out, import);
    for (unsigned i = 0; i < fixed.arg_count; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        Value value = {0};
        if (i < frame->value_count)
            value = value_of(runtime,
                             &g_array_index(runtime->values, CopiedValue, frame->first_value + i),
                             exact, text);
        g_string_append_len(out, (const char *)&value, sizeof value); /* it holds no pointer */
        put_text(out, code->parameters[i].name);
        put_text(out, value.kind != VALUE_UNKNOWN ? text->str : NULL);
    }
    g_string_append_len(out, loops->str, (gssize)loops->len);
}

/* Returns whether they are all there. */
static bool put_frames(CPython *runtime, unsigned module, bool exact, GString *out)
{
    bool whole = !runtime->half_built;
    mark_repeated_objects(runtime);
    sights_note(runtime);
    if (exact)
        locks_note(runtime);
    for (unsigned i = 0; i < runtime->frames->len; i++) {
        const CopiedFrame *frame = &g_array_index(runtime->frames, CopiedFrame, i);
        if (!frame->code->name) {
            whole = false;
            break;
        }
        /* As in a traceback, frames that have not started are left out: some are only shims. */
        if (frame->started)
            put_frame(runtime, module, frame, exact, out);
    }
    codes_settle(runtime->codes, exact && whole);
    return whole;
}

void python_describe(void *state, bool exact, GString *out)
{
    const GPtrArray *all = state;
    DescribedStack fixed = {.exact = exact, .module_count = all->len};
    size_t start = out->len;
    g_string_set_size(out, start + sizeof fixed);
    for (unsigned i = 0; i < all->len; i++) {
        const CPython *runtime = all->pdata[i];
        put_text(out, runtime->module);
        put_text(out, runtime->interpreter->version);
        put_text(out, runtime->interpreter->layout ? NULL : runtime->interpreter->problem);
        fixed.waits_for_gil |= runtime->waits_for_gil;
        fixed.suspended |= runtime->suspended;
    }
    for (unsigned i = 0; i < all->len; i++)
        fixed.half_built |= !put_frames(all->pdata[i], i, exact, out);
    memcpy(out->str + start, &fixed, sizeof fixed);
}

static void want_line(Weave *weave, Location at, int line)
{
    at.line = line;
    if (at.file && at.file[0] != '<')
        weave->want_source(weave, recording_location(weave->recording, &at), at.file);
}

static const Loop *take_loops(Weave *weave, const Location *at, int count, Cursor *cursor)
{
    if (count <= 0)
        return NULL;
    DescribedLoop taken;
    cursor_copy(cursor, &taken, sizeof taken);
    Loop loop = {.id = taken.id,
                 .line = taken.line,
                 .last_line = taken.last_line,
                 .scan = take_text(cursor),
                 .size = taken.size,
                 .pass = taken.pass,
                 .at_least = taken.at_least,
                 .endless = taken.endless,
                 .again = taken.again};
    loop.outer = take_loops(weave, at, count - 1, cursor);
    want_line(weave, *at, loop.line);
    return recording_loop(weave->recording, &loop);
}

static PythonFrame take_frame(Weave *weave, const DescribedStack *stack, Cursor *cursor)
{
    PythonFrame taken;
    cursor_copy(cursor, &taken, sizeof taken);
    Location at = {.line = taken.line,
                   .function_line = taken.first_line,
                   .function_end = taken.last_line,
                   .language = PYTHON_LANGUAGE.name};
    at.function = take_text(cursor);
    at.file = take_text(cursor);
    at.import = take_text(cursor);
    Value args[MAX_PARAMETERS];
    Frame frame = {.location = recording_location(weave->recording, &at),
                   .args = args,
                   .arg_count = MIN(taken.arg_count, MAX_PARAMETERS),
                   .guessed = !stack->exact};
    for (Value *arg = args; arg < args + frame.arg_count; arg++) {
        cursor_copy(cursor, arg, sizeof *arg);
        arg->name = take_text(cursor);
        arg->text = take_text(cursor);
        arg->late = arg->kind != VALUE_UNKNOWN && (!stack->exact || stack->suspended);
    }
    want_line(weave, at, at.line);
    frame.loop = take_loops(weave, &at, taken.loop_count, cursor);
    if (frame.loop && frame.loop->scan) {
        taken.scan = frame.loop;
        frame.loop = frame.loop->outer;
    }
    taken.frame = recording_frame(weave->recording, &frame);
    return taken;
}

void python_stack_read(PythonStack *stack, Weave *weave, Cursor description)
{
    DescribedStack fixed;
    cursor_copy(&description, &fixed, sizeof fixed);
    stack->half_built = fixed.half_built;
    weave->waits_for_gil |= fixed.waits_for_gil;
    for (unsigned i = 0; i < fixed.module_count; i++) {
        PythonModule module = {.path = recording_text(weave->recording, take_text(&description))};
        module.version = take_text(&description);
        module.problem = take_text(&description);
        g_array_append_val(stack->modules, module);
    }
    while (description.left > 0 && !description.failed) {
        PythonFrame frame = take_frame(weave, &fixed, &description);
        if (frame.module < stack->modules->len)
            python_note_standard_library(
                weave->recording, frame.frame->location->file,
                g_array_index(stack->modules, PythonModule, frame.module).version);
        g_array_append_val(stack->frames, frame);
    }
}
