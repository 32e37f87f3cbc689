/* From a copy to plain bytes that can cross to the front process, and back. */
#include "lines.h"
#include "state.h"
#include "weave.h"

#include <string.h>

/* The start of a description. Each module's path and problem follow, and then the frames. */
typedef struct {
    bool exact, half_built, waits_for_gil;
    uint8_t module_count;
} DescribedStack;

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

static void put_frame(CPython *runtime, unsigned module, const CopiedFrame *frame, bool exact,
                      GString *out)
{
    const CodeObject *code = frame->code;
    PythonFrame fixed = {.address = frame->bytes.address,
                         .anchor = frame->anchor,
                         .arg_count = code->parameter_count,
                         .module = module,
                         .chain = frame->chain,
                         .first_line = code->first_line};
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
}

/* Returns whether they are all there. */
static bool put_frames(CPython *runtime, unsigned module, bool exact, GString *out)
{
    bool whole = !runtime->half_built;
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
        put_text(out, runtime->interpreter->layout ? NULL : runtime->interpreter->problem);
        fixed.waits_for_gil |= runtime->waits_for_gil;
    }
    for (unsigned i = 0; i < all->len; i++)
        fixed.half_built |= !put_frames(all->pdata[i], i, exact, out);
    memcpy(out->str + start, &fixed, sizeof fixed);
}

static PythonFrame take_frame(Weave *weave, bool exact, Cursor *cursor)
{
    PythonFrame taken;
    cursor_copy(cursor, &taken, sizeof taken);
    Location at = {
        .line = taken.line, .function_line = taken.first_line, .language = PYTHON_LANGUAGE.name};
    at.function = take_text(cursor);
    at.file = take_text(cursor);
    at.import = take_text(cursor);
    Value args[MAX_PARAMETERS];
    Frame frame = {.location = recording_location(weave->recording, &at),
                   .args = args,
                   .arg_count = MIN(taken.arg_count, MAX_PARAMETERS),
                   .guessed = !exact};
    for (Value *arg = args; arg < args + frame.arg_count; arg++) {
        cursor_copy(cursor, arg, sizeof *arg);
        arg->name = take_text(cursor);
        arg->text = take_text(cursor);
        arg->late = arg->kind != VALUE_UNKNOWN && !exact;
    }
    if (at.file && at.file[0] != '<')
        weave->want_source(weave, frame.location, at.file);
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
        module.problem = take_text(&description);
        g_array_append_val(stack->modules, module);
    }
    while (description.left > 0 && !description.failed) {
        PythonFrame frame = take_frame(weave, fixed.exact, &description);
        g_array_append_val(stack->frames, frame);
    }
}
