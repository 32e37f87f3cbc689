/* Naming functions, and finding the one that a user names. */
#include "functions.h"
#include "wording.h"

#include <string.h>

enum { MOST_OFFERED = 5, COMPARED_BYTES = 64 };

char *function_full_name(const Function *function)
{
    const Location *location = function->location;
    return location->function ? g_strdup(location->function) : short_function(location);
}

static char *full_origin(const Location *location)
{
    if (location->file && location->function_line)
        return g_strdup_printf("%s:%d", location->file, location->function_line);
    return g_strdup(location->file ?: location->module ?: "");
}

char *function_origin(const Function *function)
{
    g_autofree char *origin = full_origin(function->location);
    return g_strdup(base_name(origin));
}

char *function_unique_name(const Function *function)
{
    g_autofree char *name = function_full_name(function);
    g_autofree char *origin = full_origin(function->location);
    return function->has_namesake ? g_strconcat(name, "@", origin, NULL) : g_steal_pointer(&name);
}

/* Whether `part` is all of `text`, or all that follows one of the `separators` in it. */
static bool is_last_part(const char *part, const char *text, const char *separators)
{
    if (!g_str_has_suffix(text, part))
        return false;
    size_t start = strlen(text) - strlen(part);
    return start == 0 || strchr(separators, text[start - 1]);
}

typedef enum { FIT_NONE, FIT_END, FIT_SHORT, FIT_WHOLE } Fit;

static bool is_qualified_name(const char *given, const Location *location, const char *name)
{
    const Language *language = language_of(location);
    if (!language || !language->qualified_name || !location->file)
        return false;
    g_autofree char *qualified = language->qualified_name(location->file, name);
    return qualified && is_last_part(given, qualified, ".");
}

static Fit fit_name(const Function *function, const char *given)
{
    g_autofree char *whole = function_full_name(function);
    g_autofree char *brief = short_function(function->location);
    if (g_str_equal(given, whole))
        return FIT_WHOLE;
    if (g_str_equal(given, brief))
        return FIT_SHORT;
    bool ends = is_last_part(given, whole, ":.") || is_last_part(given, brief, ":.") ||
                is_qualified_name(given, function->location, whole);
    return ends ? FIT_END : FIT_NONE;
}

/* Names and paths may hold an @ too, so each one is tried as the separator. */
static Fit fit(const Function *function, const char *given)
{
    const Location *location = function->location;
    g_autofree char *origin = full_origin(location);
    Fit best = fit_name(function, given);
    for (const char *at = strchr(given, '@'); at && !best; at = strchr(at + 1, '@')) {
        g_autofree char *name = g_strndup(given, at - given);
        if (is_last_part(at + 1, origin, "/") ||
            (location->file && is_last_part(at + 1, location->file, "/")))
            best = fit_name(function, name);
    }
    return best;
}

/* The fewest edits that turn `given` into some part of `name`, whatever the case. */
static unsigned edits_into(const char *given, const char *name)
{
    unsigned row[COMPARED_BYTES + 1] = {0}, length = MIN(strlen(given), COMPARED_BYTES);
    for (unsigned i = 0; i <= length; i++)
        row[i] = i;
    unsigned fewest = length;
    for (; *name; name++) {
        unsigned diagonal = 0;
        for (unsigned i = 1; i <= length; i++) {
            unsigned changed = diagonal + (g_ascii_tolower(given[i - 1]) != g_ascii_tolower(*name));
            diagonal = row[i];
            row[i] = MIN(changed, MIN(row[i], row[i - 1]) + 1);
        }
        fewest = MIN(fewest, row[length]);
    }
    return fewest;
}

static void find_near(const Profile *profile, const char *given, GPtrArray *near)
{
    unsigned allowed = (MIN(strlen(given), COMPARED_BYTES) + 1) / 3;
    for (unsigned f = 0; f < profile->functions->len; f++) {
        g_autofree char *name = function_full_name(profile->functions->pdata[f]);
        unsigned edits = edits_into(given, name);
        if (edits < allowed) {
            allowed = edits;
            g_ptr_array_set_size(near, 0);
        }
        if (edits == allowed)
            g_ptr_array_add(near, profile->functions->pdata[f]);
    }
}

static int most_seen_first(gconstpointer a, gconstpointer b)
{
    return (int)(*(Function *const *)b)->inclusive.seen -
           (int)(*(Function *const *)a)->inclusive.seen;
}

static char *offer(GPtrArray *functions)
{
    GString *out = g_string_new(NULL);
    g_ptr_array_sort(functions, most_seen_first);
    for (unsigned f = 0; f < MIN(functions->len, MOST_OFFERED); f++) {
        const Function *function = functions->pdata[f];
        g_autofree char *name = function_unique_name(function);
        g_string_append_printf(out, "%s %s (%u pause%s)", f ? "," : "", name,
                               function->inclusive.seen, plural(function->inclusive.seen));
    }
    if (functions->len > MOST_OFFERED)
        g_string_append_printf(out, " and %u more", functions->len - MOST_OFFERED);
    return g_string_free(out, FALSE);
}

const Function *function_find(const Profile *profile, const char *given, GError **error)
{
    g_autofree char *name = text_printable(given);
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    Fit best = FIT_END;
    for (unsigned f = 0; f < profile->functions->len; f++) {
        Fit fits = fit(profile->functions->pdata[f], name);
        if (fits > best) {
            best = fits;
            g_ptr_array_set_size(found, 0);
        }
        if (fits == best)
            g_ptr_array_add(found, profile->functions->pdata[f]);
    }
    if (found->len == 1)
        return found->pdata[0];
    bool ambiguous = found->len > 1;
    if (!ambiguous)
        find_near(profile, name, found);
    g_autofree char *names = offer(found);
    if (ambiguous)
        fail(error, "'%s' names %u functions. Give one of these:%s", name, found->len, names);
    else
        fail(error, "no pause saw a function '%s' at work. --view flat lists those seen.%s%s", name,
             found->len ? " Near names:" : "", names);
    return NULL;
}

static void append_call_rates(GString *out, const Profile *profile, const Function *function,
                              int line)
{
    const GArray *rates = profile->analysis->recording->rates;
    for (unsigned i = 0; i < rates->len; i++) {
        const Rate *rate = &g_array_index(rates, Rate, i);
        const Location *at = rate->location, *own = function->location;
        if (rate->loop || rate->per_second < 1 || !at->line || (line && line != at->line) ||
            at->function != own->function || at->file != own->file ||
            at->function_line != own->function_line)
            continue;
        g_autofree char *count = brief_count((Passes){rate->per_second, rate->at_least});
        append_separator(out, ", ");
        g_string_append_printf(out, "%s calls/s", count);
        if (!line)
            g_string_append_printf(out, " from line %d", at->line);
    }
}

char *function_marks(const Profile *profile, const Function *function, int line)
{
    GString *out = g_string_new(NULL);
    append_large_loops(out, &function->inclusive.step, line);
    append_call_rates(out, profile, function, line);
    return g_string_free(out, FALSE);
}

char *line_marks(const Profile *profile, const Function *function, int line)
{
    const GArray *loops = function->inclusive.step.loops;
    GString *out = g_string_new(NULL);
    for (unsigned i = 0; loops && i < loops->len; i++) {
        const LoopSizes *sizes = &g_array_index(loops, LoopSizes, i);
        if (sizes->large && sizes->loop->scan && sizes_hold_line(sizes, line))
            append_sizes(out, sizes);
    }
    append_call_rates(out, profile, function, line);
    return g_string_free(out, FALSE);
}

char *pauses_label(const Tally *tally, unsigned columns)
{
    static const char MORE[] = ",...";
    GString *out = g_string_new(NULL);
    unsigned listed = 0;
    for (unsigned s = 0; s < tally->span_count; s++) {
        Span span = tally->spans[s];
        size_t before = out->len;
        g_string_append_printf(out, "%c%u", s ? ',' : '#', span.first + 1);
        if (span.last > span.first)
            g_string_append_printf(out, "-%u", span.last + 1);
        unsigned with_it = listed + span.last - span.first + 1;
        if (s > 0 && out->len + (with_it < tally->seen ? strlen(MORE) : 0) > columns) {
            g_string_truncate(out, before);
            break;
        }
        listed = with_it;
    }
    if (listed < tally->seen)
        g_string_append(out, MORE);
    return g_string_free(out, FALSE);
}

char *profile_title(const Profile *profile)
{
    const Analysis *analysis = profile->analysis;
    const Process *process = analysis->processes->len ? analysis->processes->pdata[0] : NULL;
    return g_strdup_printf("%s%s: %u pause%s", process && process->name ? process->name : "stacks",
                           analysis->processes->len > 1 ? " and other processes" : "",
                           analysis->usable, plural(analysis->usable));
}
