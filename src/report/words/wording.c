#include "wording.h"

#include <string.h>

enum { NAME_COLUMNS = 60, SHORT_TEMPLATE = 7 };

void append_separator(GString *out, const char *separator)
{
    if (out->len > 0)
        g_string_append(out, separator);
}

/* The > that closes the < at `open`, or NULL. */
static const char *closing_bracket(const char *open)
{
    unsigned nesting = 0;
    for (const char *c = open; *c; c++) {
        nesting += (*c == '<') - (*c == '>' && c[-1] != '-');
        if (nesting == 0)
            return c;
    }
    return NULL;
}

/* Short template arguments stay, since they may be all that tells two functions apart. */
static GString *without_templates(const char *name)
{
    GString *out = g_string_new(NULL);
    for (const char *c = name; *c; c++) {
        bool opens = *c == '<' && c > name && !strchr(":<", c[-1]) &&
                     !g_str_has_suffix(out->str, "operator");
        const char *end = opens ? closing_bracket(c) : NULL;
        if (end && end - c > SHORT_TEMPLATE)
            c = end;
        else
            g_string_append_c(out, *c);
    }
    g_string_replace(out, "__cxx11::", "", 0);
    g_string_replace(out, "(anonymous namespace)::", "", 0);
    g_string_set_size(out, strlen(g_strchomp(out->str)));
    return out;
}

/* "<alloc::vec::Vec as core::clone::Clone>::clone" is Vec::clone. */
static void shorten_rust(GString *name)
{
    const char *end = name->str[0] == '<' ? closing_bracket(name->str) : NULL;
    if (end) {
        const char *as = g_strstr_len(name->str, end - name->str, " as ");
        const char *type_end = as ? as : end;
        g_string_erase(name, type_end - name->str, end + 1 - type_end);
        g_string_erase(name, 0, 1);
    }
    /* Modules are in lower case and types are not: start at the type. */
    const char *part = name->str;
    while (g_ascii_islower(*part)) {
        part += strspn(part, "abcdefghijklmnopqrstuvwxyz0123456789_");
        if (!g_str_has_prefix(part, "::"))
            return;
        part += strlen("::");
    }
    if (g_ascii_isupper(*part))
        g_string_erase(name, 0, part - name->str);
}

/* "__GI___libc_write" is write, and "__strlen_avx2" is strlen. */
static void undecorate(GString *name)
{
    static const char *const PREFIXES[] = {"__GI_",     "__libc_", "_IO_new_", "_IO_",
                                           "__isoc99_", "___",     "__"};
    static const char *const VARIANTS[] = {"_avx", "_evex", "_sse", "_ssse", "_erms", "_fma", "@"};
    for (size_t i = 0; i < G_N_ELEMENTS(PREFIXES); i++)
        if (g_str_has_prefix(name->str, PREFIXES[i]))
            g_string_erase(name, 0, strlen(PREFIXES[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(VARIANTS); i++) {
        const char *variant = strstr(name->str, VARIANTS[i]);
        if (variant && variant > name->str)
            g_string_truncate(name, variant - name->str);
    }
}

/* "liblzma.so.5.4.1+0x15b10" is liblzma+0x15b10. */
static void drop_library_version(GString *name)
{
    const char *version = strstr(name->str, ".so"), *offset = strrchr(name->str, '+');
    if (version && offset && offset > version)
        g_string_erase(name, version - name->str, offset - version);
}

char *plain_function(const Location *location)
{
    if (!location->function)
        return g_strdup_printf("(unknown code%s%s)", location->module ? " in " : "",
                               location->module ? base_name(location->module) : "");
    if (code_labels(location).top_level && location->file)
        return g_strdup(telling_name(location));
    const Language *language = language_of(location);
    if (language) {
        g_autofree char *brief =
            language->short_name ? language->short_name(location->function) : NULL;
        return g_strdup(brief ?: location->function);
    }
    g_autoptr(GString) name = without_templates(location->function);
    const char *module = base_name(location->module);
    if (location->unnamed)
        drop_library_version(name);
    if (g_str_has_prefix(module, "libc.so") || g_str_has_prefix(module, "libm.so"))
        undecorate(name);
    if (name->str[0] == '<' || (location->file && g_str_has_suffix(location->file, ".rs")))
        shorten_rust(name);
    return g_strdup(name->str);
}

char *short_function(const Location *location)
{
    g_autofree char *name = plain_function(location);
    return location->function ? text_shortened(name, NAME_COLUMNS) : g_steal_pointer(&name);
}

char *described_function(const Location *location)
{
    g_autofree char *name = short_function(location);
    return location->clues ? g_strdup_printf("%s (%s)", name, location->clues)
                           : g_steal_pointer(&name);
}

char *short_place(const Location *location)
{
    if (!location->line)
        return short_function(location);
    g_autofree char *file = text_shortened(telling_name(location), NAME_COLUMNS / 2);
    return g_strdup_printf("%s:%d%s", file, location->line,
                           location->approximate ? " (approx.)" : "");
}

static char *step_name(const Step *step)
{
    if (code_labels(step->location).top_level)
        return short_place(step->location);
    g_autofree char *function = short_function(step->location);
    GString *out = g_string_new(function);
    if (step->location->line && !step->location->import)
        g_string_append_printf(out, ":%d", step->location->line);
    if (step->location->approximate)
        g_string_append(out, " (approx.)");
    if (step->recursive)
        g_string_append(out, " (recursive)");
    if (step->guessed)
        g_string_append(out, " (guessed)");
    return g_string_free(out, FALSE);
}

char *step_label(const Step *step)
{
    g_autofree char *name = step_name(step);
    g_autoptr(GString) marks = g_string_new(NULL);
    append_large_loops(marks, step, step->location->line);
    GString *out = g_string_new(name);
    append_marks(out, marks->str);
    return g_string_free(out, FALSE);
}

char *activities_label(const unsigned counts[ACTIVITY_COUNT], const Location *import)
{
    static const char *const PHRASES[ACTIVITY_COUNT] = {
        [ACTIVITY_SEARCHING] = "searching the path", [ACTIVITY_READING] = "reading",
        [ACTIVITY_COMPILING] = "compiling",          [ACTIVITY_EXTENSION] = "loading an extension",
        [ACTIVITY_RUNNING] = "running module code",  [ACTIVITY_OTHER] = "the loader's bookkeeping",
    };
    unsigned left[ACTIVITY_COUNT];
    memcpy(left, counts, sizeof left);
    GString *out = g_string_new(NULL);
    for (;;) {
        Activity most = 0;
        for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
            most = left[activity] > left[most] ? activity : most;
        if (left[most] == 0)
            return g_string_free(out, FALSE);
        append_separator(out, ", ");
        const Language *language = import ? language_of(import) : NULL;
        const char *own = language ? language->activities[most] : NULL;
        g_string_append_printf(out, "%ux %s", left[most],
                               import ? own ?: PHRASES[most] : activity_name(most));
        left[most] = 0;
    }
}

/* Offsets say little and crowd out names, so a run of them becomes a count. The last step stays. */
static GPtrArray *chain_names(const GPtrArray *steps)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < steps->len;) {
        unsigned run = 0;
        while (i + run + 1 < steps->len && ((const Step *)steps->pdata[i + run])->location->unnamed)
            run++;
        g_ptr_array_add(names, run > 1 ? g_strdup_printf("(%u unnamed)", run)
                                       : step_label(steps->pdata[i]));
        i += MAX(run, 1);
    }
    return names;
}

char *chain_label(const GPtrArray *steps, unsigned columns)
{
    static const char ARROW[] = " > ", GAP[] = "... > ";
    g_autoptr(GPtrArray) names = chain_names(steps);
    size_t used = 0, whole = 0;
    for (unsigned i = 0; i < names->len; i++)
        whole += text_width(names->pdata[i]) + (i ? strlen(ARROW) : 0);
    unsigned first = names->len;
    while (first > 0) {
        size_t more = text_width(names->pdata[first - 1]) + (used ? strlen(ARROW) : 0);
        if (whole > columns && used > 0 && used + more + strlen(GAP) > columns)
            break;
        used += more;
        first--;
    }
    GString *out = g_string_new(NULL);
    if (first > 1 && used + text_width(names->pdata[0]) + strlen(ARROW) + strlen(GAP) <= columns)
        g_string_printf(out, "%s%s", (const char *)names->pdata[0], ARROW);
    if (first > 0)
        g_string_append(out, GAP);
    for (unsigned i = first; i < names->len; i++)
        g_string_append_printf(out, "%s%s", i > first ? ARROW : "", (const char *)names->pdata[i]);
    return g_string_free(out, FALSE);
}
