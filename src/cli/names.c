#include "options.h"

#include "pausesample/find.h"
#include "terminal.h"

enum { MOST_LISTED = 40, PID_COLUMNS = 10 };

static void list(const GArray *found)
{
    for (unsigned i = 0; i < MIN(found->len, MOST_LISTED); i++) {
        const NamedProcess *process = &g_array_index(found, NamedProcess, i);
        g_autofree char *command = text_abridged(
            process->command, MAX(terminal_width(STDERR_FILENO), 4 * PID_COLUMNS) - PID_COLUMNS);
        fprintf(stderr, "%8d  %s\n", process->pid, command);
    }
    if (found->len > MOST_LISTED)
        fprintf(stderr, "and %u more\n", found->len - MOST_LISTED);
}

bool names_resolve(const Options *options, GError **error)
{
    g_autoptr(GArray) found = processes_named(options->name, error);
    if (!found)
        return false;
    if (found->len == 0)
        return fail(error,
                    "no running process is named '%s'. `ps -e -o pid,args` lists them; then give "
                    "a part of its name, or `-p PID`.",
                    options->name);
    if (found->len > 1 && !options->all) {
        list(found);
        return fail(error,
                    "%u processes match '%s'. Choose one with `-p PID`, or add --all to sample "
                    "them together.",
                    found->len, options->name);
    }
    for (unsigned i = 0; i < found->len; i++)
        g_array_append_val(options->pids, g_array_index(found, NamedProcess, i).pid);
    return true;
}
