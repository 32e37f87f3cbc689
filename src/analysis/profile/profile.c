/* The one walk over the counted samples that the function views and the exports share. */
#include "analysis/classify/fold.h"
#include "analysis/paths/steps.h"
#include "analysis/stages.h"
#include "tally.h"

typedef struct {
    Key key;
    Function function;
} FunctionEntry;

typedef struct {
    Key key;
    Trace trace;
} TraceEntry;

static void free_function(gpointer data)
{
    FunctionEntry *entry = data;
    tally_clear(&entry->function.inclusive);
    tally_clear(&entry->function.exclusive);
    g_free(entry);
}

static void free_trace(gpointer data)
{
    g_free(((TraceEntry *)data)->trace.functions);
    g_free(data);
}

static Function *function_at(Profile *profile, const Location *location)
{
    Key key = {{location->function, location->file ?: location->module,
                GINT_TO_POINTER(location->function_line)}};
    bool added;
    FunctionEntry *entry = key_table_get(profile->function_table, key, sizeof *entry, &added);
    if (added) {
        entry->function = (Function){.location = location, .index = profile->functions->len};
        g_ptr_array_add(profile->functions, &entry->function);
    }
    return &entry->function;
}

static Trace *trace_of(Profile *profile, const Sample *sample, const char *state)
{
    /* A folded stack belongs to one process. */
    Key key = {{sample->stack, GINT_TO_POINTER(sample->tid), sample->name, state}};
    bool added;
    TraceEntry *entry = key_table_get(profile->trace_table, key, sizeof *entry, &added);
    if (added) {
        unsigned depth = sample->stack->depth;
        entry->trace =
            (Trace){sample, state, g_new(Function *, depth), profile->traces->len, depth, 0};
        for (unsigned i = 0; i < depth; i++)
            entry->trace.functions[i] = function_at(profile, sample->stack->frames[i]->location);
        g_ptr_array_add(profile->traces, &entry->trace);
        profile->deepest = MAX(profile->deepest, depth);
        if (folded_of(sample)->raw->frames[0]->location->interpreter &&
            !sample->stack->frames[0]->location->interpreter)
            profile->hidden = folded_of(sample)->language ?: profile->hidden;
    }
    return &entry->trace;
}

static void add_hits(Profile *profile, unsigned index)
{
    const Pause *pause = recording_pause(profile->analysis->recording, index);
    for (unsigned s = 0; s < pause->sample_count; s++) {
        const Sample *sample = &pause->samples[s];
        SampleRole role = analysis_role(profile->analysis, index, s);
        if (!analysis_counts(profile->analysis, role) || sample->stack->depth == 0)
            continue;
        Trace *trace = trace_of(profile, sample, sample_state_name(sample, role));
        trace->samples++;
        g_array_append_vals(profile->hits, &(Hit){trace, index}, 1);
    }
}

static void find_namesakes(const Profile *profile)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (unsigned f = 0; f < profile->functions->len; f++) {
        Function *function = profile->functions->pdata[f];
        Function *other = g_hash_table_lookup(named, function->location->function);
        if (other)
            other->has_namesake = function->has_namesake = true;
        g_hash_table_insert(named, (gpointer)function->location->function, function);
    }
}

static void mark_functions(TallyCounter *counter, void *data G_GNUC_UNUSED)
{
    const Trace *trace = counter->trace;
    tally_mark(counter, &trace->functions[0]->exclusive, 0);
    for (unsigned i = 0; i < trace->depth; i++) {
        Tally *inclusive = &trace->functions[i]->inclusive;
        inclusive->step.recursive |= !tally_mark(counter, inclusive, i);
        const Frame *frame = trace->sample->stack->frames[i];
        step_add_loops(&inclusive->step, counter->profile->analysis->stages->nests, frame->location,
                       frame);
    }
}

Profile *profile_new(const Analysis *analysis)
{
    Profile *profile = g_new(Profile, 1);
    *profile = (Profile){
        .analysis = analysis,
        .functions = g_ptr_array_new(),
        .traces = g_ptr_array_new(),
        .hits = g_array_new(FALSE, FALSE, sizeof(Hit)),
        .pause_seconds = analysis->recording->event
                             ? 0
                             : analysis->recording->seconds / MAX(analysis->usable, 1),
        .function_table = key_table_new(free_function),
        .trace_table = key_table_new(free_trace),
    };
    for (unsigned p = 0; p < analysis->recording->pauses->len; p++)
        add_hits(profile, p);
    find_namesakes(profile);
    tally_traces(profile, mark_functions, NULL);
    return profile;
}

void profile_free(Profile *profile)
{
    g_ptr_array_unref(profile->functions);
    g_ptr_array_unref(profile->traces);
    g_array_unref(profile->hits);
    g_hash_table_unref(profile->function_table);
    g_hash_table_unref(profile->trace_table);
    g_free(profile);
}
