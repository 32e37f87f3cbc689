/* The import tree, and what lies under a finding that is an import. */
#include "analysis/state.h"

#include <string.h>

typedef struct {
    Key key;
    Import import;
    PauseCount pauses, own_pauses, activities[ACTIVITY_COUNT];
} ImportEntry;

static void free_entry(gpointer entry)
{
    g_ptr_array_unref(((ImportEntry *)entry)->import.children);
    g_free(entry);
}

/* A module hangs where it was first seen: another process may import it from elsewhere. */
static ImportEntry *entry_for(Analysis *analysis, const Location *location, ImportEntry *importer)
{
    bool added;
    ImportEntry *entry =
        key_table_get(analysis->state->imports, (Key){{location->import}}, sizeof *entry, &added);
    if (added) {
        entry->import = (Import){.location = location,
                                 .importer = importer ? &importer->import : NULL,
                                 .children = g_ptr_array_new()};
        g_ptr_array_add(analysis->imports, &entry->import);
    }
    return entry;
}

static unsigned count_pause(PauseCount *pauses, unsigned pause)
{
    pause_count_add(pauses, pause);
    return pauses->count;
}

static void add_observation(Analysis *analysis, const Observation *observation)
{
    const Stack *stack = observation->sample->stack;
    ImportEntry *entry = NULL;
    for (unsigned i = stack->depth; i-- > 0;) {
        if (!stack->frames[i]->location->import)
            continue;
        entry = entry_for(analysis, stack->frames[i]->location, entry);
        entry->import.seen = count_pause(&entry->pauses, observation->pause);
    }
    if (!entry)
        return;
    Activity activity = folded_of(observation->sample)->activity;
    entry->import.self = count_pause(&entry->own_pauses, observation->pause);
    entry->import.activities[activity] =
        count_pause(&entry->activities[activity], observation->pause);
}

static int compare_imports(gconstpointer a, gconstpointer b)
{
    return (int)(*(Import *const *)b)->seen - (int)(*(Import *const *)a)->seen;
}

void imports_collect(Analysis *analysis)
{
    AnalysisState *state = analysis->state;
    state->imports = key_table_new(free_entry);
    PauseCount importing = {0}, activities[ACTIVITY_COUNT] = {0};
    for (unsigned s = 0; s < state->observations->len; s++) {
        const Observation *observation = &g_array_index(state->observations, Observation, s);
        const Folded *folded = folded_of(observation->sample);
        if (!folded->imports)
            continue;
        add_observation(analysis, observation);
        analysis->importing.seen = count_pause(&importing, observation->pause);
        analysis->importing.activities[folded->activity] =
            count_pause(&activities[folded->activity], observation->pause);
    }
    g_ptr_array_sort(analysis->imports, compare_imports);
    for (unsigned i = 0; i < analysis->imports->len; i++) {
        Import *import = analysis->imports->pdata[i];
        if (import->importer)
            g_ptr_array_add(import->importer->children, import);
    }
}

static void count_name(GArray *counts, const char *name)
{
    unsigned i = 0;
    while (i < counts->len && !g_str_equal(g_array_index(counts, NameCount, i).name, name))
        i++;
    if (i == counts->len)
        g_array_append_vals(counts, &(NameCount){name, 0}, 1);
    NameCount *list = (NameCount *)counts->data, raised = {list[i].name, list[i].samples + 1};
    for (; i > 0 && list[i - 1].samples < raised.samples; i--)
        list[i] = list[i - 1];
    list[i] = raised;
}

void imports_explain(const Analysis *analysis, Finding *finding, const Sample *sample)
{
    const Frame *const *frame = sample->stack->frames;
    while (!(*frame)->location->import)
        frame++;
    const char *module = (*frame)->location->import;
    g_autofree char *package = g_strndup(module, strcspn(module, "."));
    count_name(finding->modules, module);
    count_name(finding->packages, g_string_chunk_insert_const(analysis->state->names, package));
    finding->activities[folded_of(sample)->activity]++;
}

const char *activity_name(Activity activity)
{
    static const char *const NAMES[] = {"searching", "reading", "compiling",
                                        "extension", "running", "other"};
    return NAMES[activity];
}
