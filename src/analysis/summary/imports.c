/* The import tree. */
#include "summary.h"

typedef struct {
    Key key;
    Import import;
    PauseCount pauses, own_pauses, activities[ACTIVITY_COUNT];
} ImportEntry;

static void free_import(gpointer import)
{
    g_ptr_array_unref(((Import *)import)->children);
    g_free((char *)import - offsetof(ImportEntry, import));
}

/* A module hangs where it was first seen: another process may import it from elsewhere. */
static ImportEntry *entry_for(GHashTable *entries, GPtrArray *imports, const Location *location,
                              ImportEntry *importer)
{
    bool added;
    ImportEntry *entry = key_table_get(entries, (Key){{location->import}}, sizeof *entry, &added);
    if (added) {
        entry->import = (Import){.location = location,
                                 .importer = importer ? &importer->import : NULL,
                                 .children = g_ptr_array_new()};
        g_ptr_array_add(imports, &entry->import);
    }
    return entry;
}

static bool has_unread_frame(const Stack *stack)
{
    for (unsigned i = 0; i < stack->depth; i++)
        if (stack->frames[i]->location->language && !stack->frames[i]->location->function)
            return true;
    return false;
}

/* A frame that could not be read may hide an importer, so the other stacks shape the tree. */
static void hang_modules(GHashTable *entries, GPtrArray *imports, const Paths *paths)
{
    FOR_EACH_OBSERVATION (observation, paths) {
        const Stack *stack = observation->sample->stack;
        if (!folded_of(observation->sample)->labels.imports || has_unread_frame(stack))
            continue;
        ImportEntry *entry = NULL;
        for (unsigned i = stack->depth; i-- > 0;)
            if (stack->frames[i]->location->import)
                entry = entry_for(entries, imports, stack->frames[i]->location, entry);
    }
}

static void add_observation(GHashTable *entries, GPtrArray *imports, const Observation *observation)
{
    const Stack *stack = observation->sample->stack;
    ImportEntry *entry = NULL;
    for (unsigned i = stack->depth; i-- > 0;) {
        if (!stack->frames[i]->location->import)
            continue;
        entry = entry_for(entries, imports, stack->frames[i]->location, entry);
        entry->import.seen = pause_count_add(&entry->pauses, observation->pause);
    }
    if (!entry)
        return;
    Activity activity = folded_of(observation->sample)->labels.activity;
    entry->import.self = pause_count_add(&entry->own_pauses, observation->pause);
    entry->import.activities[activity] =
        pause_count_add(&entry->activities[activity], observation->pause);
}

static int compare_imports(gconstpointer a, gconstpointer b)
{
    return (int)(*(Import *const *)b)->seen - (int)(*(Import *const *)a)->seen;
}

GPtrArray *imports_collect(const Paths *paths, Importing *importing)
{
    g_autoptr(GHashTable) entries = key_table_new(NULL);
    GPtrArray *imports = g_ptr_array_new_with_free_func(free_import);
    PauseCount pauses = {0}, activities[ACTIVITY_COUNT] = {0};
    hang_modules(entries, imports, paths);
    FOR_EACH_OBSERVATION (observation, paths) {
        const Folded *folded = folded_of(observation->sample);
        if (!folded->labels.imports)
            continue;
        add_observation(entries, imports, observation);
        importing->seen = pause_count_add(&pauses, observation->pause);
        importing->activities[folded->labels.activity] =
            pause_count_add(&activities[folded->labels.activity], observation->pause);
    }
    g_ptr_array_sort(imports, compare_imports);
    for (unsigned i = 0; i < imports->len; i++) {
        Import *import = imports->pdata[i];
        if (import->importer)
            g_ptr_array_add(import->importer->children, import);
    }
    return imports;
}

const char *activity_name(Activity activity)
{
    static const char *const NAMES[] = {"searching", "reading", "compiling",
                                        "extension", "running", "other"};
    return NAMES[activity];
}
