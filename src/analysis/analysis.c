#include "analysis/summary/summary.h"
#include "inside.h"
#include "stages.h"

enum { MAX_FINDINGS = 5 };

static Stages *run_stages(const Recording *recording, const AnalysisOptions *options,
                          GError **error)
{
    Stages stages = {.folding = folding_new(recording, options)};
    stages.threads = threads_new(&stages.folding->recording, options, error);
    if (!stages.threads) {
        folding_free(stages.folding);
        return NULL;
    }
    stages.stalls = stalls_new(stages.threads);
    stages.owners = owners_new(stages.folding, options);
    stages.paths = paths_new(stages.stalls, stages.owners);
    stages.nests = nests_new(stages.paths);
    stages.charges = charges_new(stages.nests);
    stages.choices = choices_make(stages.paths, stages.charges, MAX_FINDINGS);
    return g_memdup2(&stages, sizeof stages);
}

static GArray *find_causes(Stages *stages, const GArray *deadlocks)
{
    const GArray *choices = stages->choices;
    GArray *findings = findings_explain(stages->nests, choices, deadlocks);
    stages->insides = g_ptr_array_new_with_free_func((GDestroyNotify)paths_free);
    for (unsigned i = 0; i < findings->len; i++) {
        Paths *within = inside_find(stages->paths, &g_array_index(choices, Choice, i), deadlocks,
                                    &g_array_index(findings, Finding, i));
        if (within)
            g_ptr_array_add(stages->insides, within);
    }
    return findings;
}

Analysis *analysis_new(const Recording *recording, const AnalysisOptions *options, GError **error)
{
    Stages *stages = run_stages(recording, options, error);
    if (!stages)
        return NULL;
    const Threads *threads = stages->threads;
    const Paths *paths = stages->paths;
    Analysis analysis = {
        .recording = threads->recording,
        .processes = threads->processes,
        .deadlocks = deadlocks_find(paths),
        .tree = tree_build(stages->nests),
        .programs = programs_collect(paths),
        .gil = threads->gil,
        .gil_only = options->gil_only,
        .busy_children = busy_children_find(threads),
        .stripped = stripped_find(paths),
        .idle = idle_places_collect(paths),
        .missed = cut_reasons_collect(threads, true),
        .cut = cut_reasons_collect(threads, false),
        .usable = threads->usable,
        .instants = stages->stalls->instants,
        .cpu = shortage_judge(paths),
        .working_threads = threads->working,
        .idle_threads = threads->idle,
        .parallel = threads->parallel,
        .samples = {paths->observations->len, stages->stalls->counted_echoes, paths->in_library,
                    paths->with_lines, threads->stopped_samples},
        .stages = stages,
    };
    unread_find(paths, &analysis);
    analysis.imports = imports_collect(paths, &analysis.importing);
    analysis.findings = find_causes(stages, analysis.deadlocks);
    return g_memdup2(&analysis, sizeof analysis);
}

void analysis_free(Analysis *analysis)
{
    g_array_unref(analysis->findings);
    g_array_unref(analysis->deadlocks);
    tree_free(analysis->tree);
    g_array_unref(analysis->programs);
    g_ptr_array_unref(analysis->imports);
    g_array_unref(analysis->idle);
    g_array_unref(analysis->missed);
    g_array_unref(analysis->cut);
    g_ptr_array_unref(analysis->stages->insides);
    g_array_unref(analysis->stages->choices);
    g_free(analysis->stages->charges);
    nests_free(analysis->stages->nests);
    paths_free(analysis->stages->paths);
    owners_free(analysis->stages->owners);
    stalls_free(analysis->stages->stalls);
    threads_free(analysis->stages->threads);
    folding_free(analysis->stages->folding);
    g_free(analysis->stages);
    g_free(analysis);
}

SampleRole analysis_role(const Analysis *analysis, unsigned pause, unsigned sample)
{
    return threads_role(analysis->stages->threads, pause, sample);
}

bool analysis_counts(const Analysis *analysis, SampleRole role)
{
    return threads_count_role(analysis->stages->threads, role);
}

bool analysis_pause_is_usable(const Analysis *analysis, unsigned pause)
{
    return !analysis->stages->threads->unusable[pause];
}

bool analysis_is_echo(const Analysis *analysis, unsigned pause, const Sample *sample)
{
    return stalls_is_echo(analysis->stages->stalls, pause, sample);
}

double analysis_inflation(const Analysis *analysis)
{
    const Stalls *stalls = analysis->stages->stalls;
    return stalls_inflation(stalls, stalls->twins, analysis->samples.counted);
}

bool analysis_is_mine(const Analysis *analysis, const Process *process, const Location *location)
{
    return owners_is_mine(analysis->stages->owners, process, location);
}

bool analysis_finding_has(const Analysis *analysis, unsigned index, const Sample *sample)
{
    const Stages *stages = analysis->stages;
    return choice_position(&g_array_index(stages->choices, Choice, index),
                           path_of(stages->paths, sample)) >= 0;
}
