/* --format folded: "outer;inner SAMPLES", a line for each distinct stack. */
#include "report/formats.h"
#include "report/words/functions.h"

/* The format has no escapes, so a ; is spelled as unprintable bytes are. */
static void append_frame(GString *stack, const char *name)
{
    g_autoptr(GString) escaped = g_string_new(name);
    g_string_replace(escaped, ";", "\\x3b", 0);
    g_string_append_printf(stack, "%s%s", stack->len ? ";" : "", escaped->str);
}

static char *fold(const Profile *profile, const Trace *trace)
{
    GString *stack = g_string_new(NULL);
    if (profile->analysis->processes->len > 1)
        append_frame(stack, trace->sample->process->name ?: "?");
    for (unsigned i = trace->depth; i-- > 0;) {
        g_autofree char *name = function_full_name(trace->functions[i]);
        append_frame(stack, name);
    }
    return g_string_free(stack, FALSE);
}

static gboolean write_line(gpointer stack, gpointer samples, gpointer out)
{
    return fprintf(out, "%s %u\n", (const char *)stack, GPOINTER_TO_UINT(samples)) < 0;
}

static int compare_stacks(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    return g_strcmp0(a, b);
}

void folded_write(const Analysis *analysis, const ReportOptions *options G_GNUC_UNUSED, FILE *out)
{
    g_autoptr(Profile) profile = profile_new(analysis);
    g_autoptr(GTree) stacks = g_tree_new_full(compare_stacks, NULL, g_free, NULL);
    for (unsigned t = 0; t < profile->traces->len; t++) {
        const Trace *trace = profile->traces->pdata[t];
        char *stack = fold(profile, trace);
        unsigned samples = GPOINTER_TO_UINT(g_tree_lookup(stacks, stack)) + trace->samples;
        g_tree_insert(stacks, stack, GUINT_TO_POINTER(samples));
    }
    g_tree_foreach(stacks, write_line, out);
}
