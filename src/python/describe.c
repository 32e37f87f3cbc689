/* From a copy to plain bytes that can cross to the front process, and back. */
#include "lines.h"
#include "state.h"

#include <string.h>

enum { IS_HEAP_TYPE = 1 << 9 };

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

static char *value_text(Python *python, const CopiedValue *value, bool exact)
{
    const char *type = value->builtin;
    bool builtin = type;
    if (!type) {
        if (value->type_name->size == 0 ||
            !memchr(value->type_name->bytes, '\0', value->type_name->size))
            return NULL;
        type = (const char *)value->type_name->bytes;
        builtin = !(fetched_word(value->type, python->layout.object.type_flags) & IS_HEAP_TYPE);
        gpointer address = GSIZE_TO_POINTER(value->type->address);
        if (builtin && exact && !g_hash_table_contains(python->builtin_types, address))
            g_hash_table_insert(python->builtin_types, address, g_strdup(type));
    }
    GString *text = g_string_new(NULL);
    object_append(&python->layout, value->object, type, builtin, text);
    return g_string_free(text, FALSE);
}

static char *import_name(const Python *python, const CopiedFrame *frame)
{
    if (!code_is_import(frame->code) || frame->value_count == 0)
        return NULL;
    GString *name = g_string_new(NULL);
    const CopiedValue *value = &g_array_index(python->values, CopiedValue, frame->first_value);
    if (!text_object_append(&python->layout, value->object, name) && name->len > 0)
        g_string_append(name, "...");
    return g_string_free(name, name->len == 0);
}

static void put_frame(Python *python, const CopiedFrame *frame, bool exact, GString *out)
{
    const Code *code = frame->code;
    DescribedFrame fixed = {frame->anchor, 0, code->first_line,
                            python->arguments ? code->parameter_count : 0};
    size_t size = 0;
    const uint8_t *lines = code->lines ? g_bytes_get_data(code->lines, &size) : NULL;
    if (code->lines)
        fixed.line =
            python_line(python->layout.minor, lines, size, code->first_line, frame->position);
    g_autofree char *import = import_name(python, frame);
    g_string_append_len(out, (const char *)&fixed, sizeof fixed);
    put_text(out, code->name);
    put_text(out, code->file);
    put_text(out, import);
    for (unsigned i = 0; i < fixed.arg_count; i++) {
        g_autofree char *value =
            i < frame->value_count
                ? value_text(python,
                             &g_array_index(python->values, CopiedValue, frame->first_value + i),
                             exact)
                : NULL;
        put_text(out, code->parameters[i].name);
        put_text(out, value);
    }
}

GBytes *python_describe(Python *python, bool exact)
{
    unsigned count = 0;
    while (count < python->frames->len &&
           g_array_index(python->frames, CopiedFrame, count).code->name)
        count++;
    DescribedStack fixed = {exact, python->half_built || count < python->frames->len,
                            python->waits_for_gil};
    GString *out = g_string_new_len((const char *)&fixed, sizeof fixed);
    put_text(out, python->module);
    put_text(out, python->interpreter->problem);
    /* As in a traceback, frames that have not started are left out: some are only shims. */
    for (unsigned i = 0; i < count; i++)
        if (g_array_index(python->frames, CopiedFrame, i).started)
            put_frame(python, &g_array_index(python->frames, CopiedFrame, i), exact, out);
    codes_settle(python->codes, exact && !fixed.half_built);
    return g_string_free_to_bytes(out);
}

static void take_frame(PythonStack *stack, Cursor *cursor)
{
    DescribedFrame fixed;
    cursor_copy(cursor, &fixed, sizeof fixed);
    PythonFrame frame = {.line = fixed.line,
                         .first_line = fixed.first_line,
                         .anchor = fixed.anchor,
                         .first_arg = stack->args->len,
                         .arg_count = fixed.arg_count};
    frame.function = take_text(cursor);
    frame.file = take_text(cursor);
    frame.import = take_text(cursor);
    for (unsigned i = 0; i < frame.arg_count; i++) {
        PythonArg arg = {.name = take_text(cursor)};
        arg.value = take_text(cursor);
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
                           .frames = g_array_new(FALSE, FALSE, sizeof(PythonFrame)),
                           .args = g_array_new(FALSE, FALSE, sizeof(PythonArg))};
    stack->module = take_text(&cursor);
    stack->problem = take_text(&cursor);
    while (cursor.left > 0 && !cursor.failed)
        take_frame(stack, &cursor);
}

void python_stack_clear(PythonStack *stack)
{
    g_clear_pointer(&stack->frames, g_array_unref);
    g_clear_pointer(&stack->args, g_array_unref);
}
