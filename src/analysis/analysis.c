#include "state.h"

static AnalysisState *state_new(const AnalysisOptions *options)
{
    AnalysisState *state = g_new0(AnalysisState, 1);
    state->count_idle = options->count_idle;
    state->threads = key_table_new(g_free);
    state->claims = g_hash_table_new(NULL, NULL);
    state->claims_needed = g_hash_table_new(NULL, NULL);
    state->site_table = key_table_new(g_free);
    state->path_table = key_table_new(path_free);
    state->hint_matches = key_table_new(g_free);
    state->sites = g_ptr_array_new();
    state->paths = g_ptr_array_new();
    state->observations = g_array_new(FALSE, FALSE, sizeof(Observation));
    return state;
}

static void state_free(AnalysisState *state)
{
    fold_clear(state);
    g_clear_pointer(&state->imports, g_hash_table_unref);
    g_free(state->first_role);
    g_free(state->roles);
    g_free(state->echoes);
    g_free(state->unusable);
    g_hash_table_unref(state->threads);
    g_hash_table_unref(state->claims);
    g_hash_table_unref(state->claims_needed);
    g_hash_table_unref(state->site_table);
    g_hash_table_unref(state->path_table);
    g_clear_pointer(&state->nodes, g_hash_table_unref);
    g_hash_table_unref(state->hint_matches);
    g_ptr_array_unref(state->sites);
    g_ptr_array_unref(state->paths);
    g_array_unref(state->observations);
    g_free(state);
}

Analysis *analysis_new(const Recording *recording, const AnalysisOptions *options, GError **error)
{
    g_autoptr(Analysis) analysis = g_new0(Analysis, 1);
    analysis->processes = g_ptr_array_new();
    analysis->findings = g_array_new(FALSE, FALSE, sizeof(Finding));
    g_array_set_clear_func(analysis->findings, finding_clear);
    analysis->deadlocks = g_array_new(FALSE, FALSE, sizeof(Deadlock));
    g_array_set_clear_func(analysis->deadlocks, deadlock_clear);
    analysis->programs = g_array_new(FALSE, FALSE, sizeof(Program));
    analysis->imports = g_ptr_array_new();
    analysis->idle = g_array_new(FALSE, FALSE, sizeof(IdlePlace));
    analysis->missed = g_array_new(FALSE, FALSE, sizeof(ReasonCount));
    analysis->cut = g_array_new(FALSE, FALSE, sizeof(ReasonCount));
    analysis->state = state_new(options);
    analysis->recording = fold_recording(analysis->state, recording, options->native);

    if (!threads_classify(analysis, options, error))
        return NULL;
    stalls_find(analysis);
    ownership_judge(analysis, options);
    paths_collect(analysis);
    shortage_judge(analysis);
    deadlocks_find(analysis);
    findings_choose(analysis);
    tree_build(analysis);
    imports_collect(analysis);
    programs_collect(analysis);
    uncounted_summarize(analysis);
    return g_steal_pointer(&analysis);
}

void analysis_free(Analysis *analysis)
{
    g_ptr_array_unref(analysis->processes);
    g_array_unref(analysis->findings);
    g_array_unref(analysis->deadlocks);
    g_array_unref(analysis->programs);
    g_ptr_array_unref(analysis->imports);
    g_array_unref(analysis->idle);
    g_array_unref(analysis->missed);
    g_array_unref(analysis->cut);
    state_free(analysis->state);
    g_free(analysis);
}

SampleRole analysis_role(const Analysis *analysis, unsigned pause, unsigned sample)
{
    return analysis->state->roles[analysis->state->first_role[pause] + sample];
}

bool analysis_counts(const Analysis *analysis, SampleRole role)
{
    if (role == ROLE_IDLE)
        return analysis->state->count_idle;
    return role != ROLE_GIL && role != ROLE_MISSED && role != ROLE_LEFT_OUT;
}

bool analysis_pause_is_usable(const Analysis *analysis, unsigned pause)
{
    return !analysis->state->unusable[pause];
}

const char *sample_state_name(const Sample *sample, SampleRole role)
{
    if (sample->state == THREAD_STOPPED)
        return "stopped";
    if (role == ROLE_IDLE)
        return "idle";
    return sample->state == THREAD_RUNNING && role != ROLE_GIL ? "running" : "waiting";
}
