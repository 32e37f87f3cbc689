/* Which programs the time went to, when a command starts others. */
#include "summary.h"

typedef struct {
    Key key;
    unsigned index;
    PauseCount pauses;
} ProgramEntry;

static int compare_programs(gconstpointer a, gconstpointer b)
{
    return (int)((const Program *)b)->seen - (int)((const Program *)a)->seen;
}

GArray *programs_collect(const Paths *paths)
{
    GArray *programs = array_new(sizeof(Program), NULL);
    g_autoptr(GHashTable) entries = key_table_new(g_free);
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    FOR_EACH_OBSERVATION (observation, paths) {
        const Process *process = observation->sample->process;
        bool added;
        ProgramEntry *entry =
            key_table_get(entries, (Key){{process->program, process->name}}, sizeof *entry, &added);
        if (added) {
            entry->index = programs->len;
            g_array_append_vals(programs, &(Program){.process = process}, 1);
        }
        Program *program = &g_array_index(programs, Program, entry->index);
        program->seen = pause_count_add(&entry->pauses, observation->pause);
        program->process_count += g_hash_table_add(processes, (gpointer)process);
    }
    g_array_sort(programs, compare_programs);
    return programs;
}
