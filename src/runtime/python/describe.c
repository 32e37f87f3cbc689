/* From a copy to plain bytes that can cross to the front process, and back. */
#include "lines.h"
#include "state.h"

#include <string.h>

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

static Value value_of(Runtime *runtime, const CopiedValue *value, bool exact, GString *text)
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

static char *import_name(const Runtime *runtime, const CopiedFrame *frame)
{
    if (!code_is_import(frame->code) || frame->value_count == 0)
        return NULL;
    GString *name = g_string_new(NULL);
    const CopiedValue *value = &g_array_index(runtime->values, CopiedValue, frame->first_value);
    if (!text_object_append(&runtime->layout, value->object, name) && name->len > 0)
        g_string_append(name, "...");
    return g_string_free(name, name->len == 0);
}

static void put_frame(Runtime *runtime, unsigned module, const CopiedFrame *frame, bool exact,
                      GString *out)
{
    const CodeObject *code = frame->code;
    DescribedFrame fixed = {frame->bytes.address,
                            frame->anchor,
                            module,
                            frame->chain,
                            0,
                            code->first_line,
                            runtime->arguments ? code->parameter_count : 0};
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
static bool put_frames(Runtime *runtime, unsigned module, bool exact, GString *out)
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

GBytes *python_describe(Python *python, bool exact)
{
    DescribedStack fixed = {.exact = exact, .module_count = python->runtimes->len};
    GString *out = g_string_set_size(g_string_new(NULL), sizeof fixed);
    for (unsigned i = 0; i < python->runtimes->len; i++) {
        const Runtime *runtime = python->runtimes->pdata[i];
        put_text(out, runtime->module);
        put_text(out, runtime->interpreter->problem);
        fixed.waits_for_gil |= runtime->waits_for_gil;
    }
    for (unsigned i = 0; i < python->runtimes->len; i++)
        fixed.half_built |= !put_frames(python->runtimes->pdata[i], i, exact, out);
    memcpy(out->str, &fixed, sizeof fixed);
    return g_string_free_to_bytes(out);
}

static void take_frame(PythonStack *stack, Cursor *cursor)
{
    DescribedFrame fixed;
    cursor_copy(cursor, &fixed, sizeof fixed);
    PythonFrame frame = {.line = fixed.line,
                         .first_line = fixed.first_line,
                         .module = fixed.module,
                         .chain = fixed.chain,
                         .address = fixed.address,
                         .anchor = fixed.anchor,
                         .first_arg = stack->args->len,
                         .arg_count = fixed.arg_count};
    frame.function = take_text(cursor);
    frame.file = take_text(cursor);
    frame.import = take_text(cursor);
    for (unsigned i = 0; i < frame.arg_count; i++) {
        Value arg;
        cursor_copy(cursor, &arg, sizeof arg);
        arg.name = take_text(cursor);
        arg.text = take_text(cursor);
        g_array_append_val(stack->args, arg);
    }
    g_array_append_val(stack->frames, frame);
}

void python_stack_read(PythonStack *stack, GBytes *description)
{
    size_t size;
    const void *bytes = g_bytes_get_data(description, &size);
    Cursor cursor = cursor_over(bytes, size);
    DescribedStack fixed;
    cursor_copy(&cursor, &fixed, sizeof fixed);
    *stack = (PythonStack){.exact = fixed.exact,
                           .half_built = fixed.half_built,
                           .waits_for_gil = fixed.waits_for_gil,
                           .modules = g_array_new(FALSE, FALSE, sizeof(PythonModule)),
                           .frames = g_array_new(FALSE, FALSE, sizeof(PythonFrame)),
                           .args = g_array_new(FALSE, FALSE, sizeof(Value))};
    for (unsigned i = 0; i < fixed.module_count; i++) {
        PythonModule module = {.path = take_text(&cursor)};
        module.problem = take_text(&cursor);
        g_array_append_val(stack->modules, module);
    }
    while (cursor.left > 0 && !cursor.failed)
        take_frame(stack, &cursor);
}

void python_stack_clear(PythonStack *stack)
{
    g_clear_pointer(&stack->modules, g_array_unref);
    g_clear_pointer(&stack->frames, g_array_unref);
    g_clear_pointer(&stack->args, g_array_unref);
}
