#include "intern.h"

#include <string.h>

enum { TAB_WIDTH = 4, MAX_SOURCE_COLUMNS = 400 };

static void clear_pause(gpointer pause)
{
    g_free(((Pause *)pause)->samples);
}

Recording *recording_new(void)
{
    Recording *recording = g_new0(Recording, 1);
    recording->pauses = g_array_new(FALSE, FALSE, sizeof(Pause));
    g_array_set_clear_func(recording->pauses, clear_pause);
    recording->notes = g_ptr_array_new();
    recording->progress = g_array_new(FALSE, FALSE, sizeof(FileProgress));
    recording->counts = g_array_new(FALSE, FALSE, sizeof(CallCount));
    recording->rates = g_array_new(FALSE, FALSE, sizeof(Rate));
    recording->outlines = g_array_new(FALSE, FALSE, sizeof(Outline));
    recording->packages = g_array_new(FALSE, FALSE, sizeof(Package));
    recording->sources =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    recording->interner = interner_new();
    return recording;
}

void recording_free(Recording *recording)
{
    g_array_unref(recording->pauses);
    g_ptr_array_unref(recording->notes);
    g_array_unref(recording->progress);
    g_array_unref(recording->counts);
    g_array_unref(recording->rates);
    g_array_unref(recording->packages);
    g_array_unref(recording->outlines);
    g_hash_table_unref(recording->sources);
    interner_free(recording->interner);
    g_free(recording);
}

void recording_add_pause(Recording *recording, double time, const Sample *samples, unsigned count)
{
    Pause pause = {time, g_new(Sample, count + 1), .sample_count = count};
    for (unsigned i = 0; i < count; i++)
        pause.samples[i] = samples[i];
    g_array_append_val(recording->pauses, pause);
}

void recording_add_note(Recording *recording, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *raw = g_strdup_vprintf(format, args);
    va_end(args);
    const char *note = recording_text(recording, raw);
    rescue_make_room(recording->notes->len);
    if (!g_ptr_array_find(recording->notes, note, NULL))
        g_ptr_array_add(recording->notes, (char *)note);
}

void recording_set_source(Recording *recording, const SourceLine *source)
{
    const char *file = recording_text(recording, source->file);
    GHashTable *lines = g_hash_table_lookup(recording->sources, file);
    if (!lines) {
        lines = g_hash_table_new(NULL, NULL);
        rescue_insert(recording->sources, (char *)file, lines);
    }
    rescue_insert(lines, GINT_TO_POINTER(source->line),
                  (char *)recording_text(recording, source->text));
}

void recording_add_source(Recording *recording, const char *file, int line, const char *bytes)
{
    g_autoptr(GString) spaced = g_string_new(NULL);
    for (; *bytes && spaced->len < MAX_SOURCE_COLUMNS; bytes++) {
        if (*bytes == '\t')
            g_string_append_printf(spaced, "%*s", (int)(TAB_WIDTH - spaced->len % TAB_WIDTH), "");
        else
            g_string_append_c(spaced, *bytes);
    }
    recording_set_source(recording, &(SourceLine){file, g_strchomp(spaced->str), line});
}

const char *recording_source(const Recording *recording, const char *file, int line)
{
    GHashTable *lines = g_hash_table_lookup(recording->sources, file);
    return lines ? g_hash_table_lookup(lines, GINT_TO_POINTER(line)) : NULL;
}

const char *recording_statement(const Recording *recording, const char *file, int line)
{
    const char *text = recording_source(recording, file, line);
    return text ? text + strspn(text, " ") : NULL;
}

static int compare_sources(gconstpointer left, gconstpointer right)
{
    const SourceLine *a = left, *b = right;
    return g_strcmp0(a->file, b->file) ?: (a->line > b->line) - (a->line < b->line);
}

GArray *recording_list_sources(const Recording *recording)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(SourceLine));
    GHashTableIter files, lines;
    gpointer file, table, line, text;
    for (g_hash_table_iter_init(&files, recording->sources);
         g_hash_table_iter_next(&files, &file, &table);)
        for (g_hash_table_iter_init(&lines, table); g_hash_table_iter_next(&lines, &line, &text);)
            g_array_append_vals(list, &(SourceLine){file, text, GPOINTER_TO_INT(line)}, 1);
    g_array_sort(list, compare_sources);
    return list;
}

void recording_add_outline(Recording *recording, Outline outline)
{
    outline = (Outline){recording_text(recording, outline.build_id), outline.loop,
                        recording_text(recording, outline.text)};
    g_array_append_val(recording->outlines, outline);
}

void recording_add_package(Recording *recording, Package package)
{
    package =
        (Package){recording_text(recording, package.path), recording_text(recording, package.name),
                  recording_text(recording, package.version), package.from_dpkg};
    for (unsigned i = 0; i < recording->packages->len; i++) {
        Package *known = &g_array_index(recording->packages, Package, i);
        if (known->path != package.path)
            continue;
        if (known->version != package.version) /* merged runs, from before and after an upgrade */
            known->version = NULL;
        return;
    }
    g_array_append_val(recording->packages, package);
}

const Package *recording_package(const Recording *recording, const Location *location)
{
    const char *path = package_path(location);
    const Package *best = NULL;
    for (unsigned i = 0; path && i < recording->packages->len; i++) {
        const Package *package = &g_array_index(recording->packages, Package, i);
        bool fits = g_str_has_suffix(package->path, "/") ? g_str_has_prefix(path, package->path)
                                                         : g_str_equal(path, package->path);
        if (fits && (!best || strlen(package->path) > strlen(best->path)))
            best = package;
    }
    return best;
}

static int furthest_first(gconstpointer left, gconstpointer right)
{
    const FileProgress *a = left, *b = right;
    uint64_t ours = a->last_position - a->first_position;
    uint64_t theirs = b->last_position - b->first_position;
    return (ours < theirs) - (ours > theirs);
}

void recording_sort_progress(Recording *recording)
{
    g_array_sort(recording->progress, furthest_first);
}

void recording_add_quota(Recording *recording, Quota quota)
{
    Quota *kept = &recording->quota;
    quota.cgroup = recording_text(recording, quota.cgroup);
    if (!quota.cgroup)
        return;
    if (quota.cgroup == kept->cgroup) {
        kept->periods += quota.periods;
        kept->throttled_periods += quota.throttled_periods;
        kept->throttled_seconds =
            MIN(kept->throttled_seconds + quota.throttled_seconds, G_MAXFLOAT);
    } else if (!kept->cgroup || quota.throttled_seconds > kept->throttled_seconds ||
               (quota.throttled_seconds == kept->throttled_seconds &&
                quota.throttled_periods > kept->throttled_periods)) {
        *kept = quota;
    }
}
