/* Which programs the time went to, when a command starts others. */
#include "analysis/state.h"

typedef struct {
    Key key;
    unsigned index;
    PauseCount pauses;
} ProgramEntry;

static int compare_programs(gconstpointer a, gconstpointer b)
{
    return (int)((const Program *)b)->seen - (int)((const Program *)a)->seen;
}

void programs_collect(Analysis *analysis)
{
    g_autoptr(GHashTable) entries = key_table_new(g_free);
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    for (unsigned s = 0; s < analysis->state->observations->len; s++) {
        const Observation *observation =
            &g_array_index(analysis->state->observations, Observation, s);
        const Process *process = observation->sample->process;
        bool added;
        ProgramEntry *entry =
            key_table_get(entries, (Key){{process->program, process->name}}, sizeof *entry, &added);
        if (added) {
            entry->index = analysis->programs->len;
            g_array_append_vals(analysis->programs, &(Program){.process = process}, 1);
        }
        Program *program = &g_array_index(analysis->programs, Program, entry->index);
        pause_count_add(&entry->pauses, observation->pause);
        program->seen = entry->pauses.count;
        program->process_count += g_hash_table_add(processes, (gpointer)process);
    }
    g_array_sort(analysis->programs, compare_programs);
}
