/* Arguments as the text views spell them. */
#include "wording.h"

enum { VALUE_COLUMNS = 48, VARIED_VALUE_COLUMNS = 24 };

/* It is spelled in braces. */
static bool is_structure(const Value *value)
{
    if (value->kind == VALUE_POINTER)
        return value->part_count > 0 && is_structure(value->parts);
    if (value->kind == VALUE_RECORD)
        return value->spelled || !value->text;
    return (value->kind == VALUE_CONTAINER || value->kind == VALUE_TEXT) && !value->text;
}

static ArgFilter class_of(const ArgValues *arg, unsigned samples)
{
    return arg->value_count > 1            ? ARGS_VARIED
           : arg->exact >= MIN(samples, 2) ? ARGS_SAME
                                           : ARGS_ALIKE;
}

static bool passes(const ArgValues *arg, unsigned samples, ArgFilter filter)
{
    if (arg->known == 0 || arg->known < MIN(samples, 2) || value_is_address(arg->values[0]))
        return false;
    if (!(filter & ARGS_VARIED) && arg->values[0]->kind == VALUE_OBJECT)
        return false;
    return filter & class_of(arg, samples) &&
           (filter & ARGS_STRUCTURES || !is_structure(arg->values[0]));
}

/* Returns whether it marked them as late. `as_same` claims that only of the exact ones. */
static bool append_values(GString *out, const ArgValues *arg, unsigned samples, bool as_same)
{
    bool varied = arg->value_count > 1, late = arg->late && !as_same;
    unsigned known = as_same ? arg->exact : arg->known;
    g_autofree char *first = value_text(arg->values[0]);
    if (varied && is_structure(arg->values[0]) && text_width(first) > VARIED_VALUE_COLUMNS) {
        g_string_append(out, late ? "{...}*" : "{...}");
        return late;
    }
    for (unsigned v = 0; v < MIN(arg->value_count, KEPT_VALUES - 1); v++) {
        g_autofree char *text = value_text(arg->values[v]);
        g_autofree char *brief =
            text_shortened(text, varied ? VARIED_VALUE_COLUMNS : VALUE_COLUMNS);
        g_string_append_printf(out, "%s%s", v ? "|" : "", brief);
    }
    if (arg->value_count == KEPT_VALUES)
        g_string_append(out, "|...");
    if (late)
        g_string_append_c(out, '*');
    if (!varied && known < samples)
        g_string_append_printf(out, " [known in %u of %u]", known, samples);
    return late;
}

void append_arguments(GString *out, const Step *step, ArgFilter filter, bool *late)
{
    unsigned shown = 0;
    for (unsigned a = 0; a < step->arg_count; a++) {
        const ArgValues *arg = &step->args[a];
        if (!passes(arg, step->samples, filter))
            continue;
        g_string_append_printf(out, "%s%s=", shown++ ? ", " : "(", arg->name);
        *late |= append_values(out, arg, step->samples, !(filter & (ARGS_ALIKE | ARGS_VARIED)));
    }
    if (shown > 0)
        g_string_append_c(out, ')');
}

char *arguments_label(const Frame *frame, bool *late)
{
    GString *out = g_string_new(NULL);
    for (unsigned a = 0; a < frame->arg_count; a++) {
        const Value *arg = &frame->args[a];
        g_autofree char *text = value_text(arg);
        g_string_append_printf(out, "%s%s=%s%s%s", a ? ", " : "(", arg->name ?: "?", text ?: "?",
                               text && arg->late ? "*" : "", a + 1 == frame->arg_count ? ")" : "");
        if (late)
            *late |= text && arg->late;
    }
    return g_string_free(out, FALSE);
}
