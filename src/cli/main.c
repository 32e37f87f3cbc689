#include "inputs.h"
#include "live.h"
#include "pausesample/diff_report.h"
#include "pausesample/learn.h"
#include "pausesample/store.h"
#include "terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define VERSION "0.1.0"

/* Where the report goes; -1 for a file. */
static int report_fd(const Options *options)
{
    if (options->output)
        return strcmp(options->output, "-") == 0 ? STDOUT_FILENO : -1;
    return options->command ? STDERR_FILENO : STDOUT_FILENO;
}

static ReportOptions report_options(const Options *options)
{
    int fd = report_fd(options);
    return (ReportOptions){
        .format = options->format,
        .path = options->output,
        .view = options->view,
        .width = terminal_width(fd),
        .color = terminal_wants_color(fd, options->color),
    };
}

static bool is_enough(const Recording *recording, const void *options)
{
    AnalysisOptions choice = analysis_options(options);
    g_autoptr(Analysis) analysis = analysis_new(recording, &choice, NULL);
    return !analysis || analysis_is_enough(analysis);
}

static unsigned top_lines(Recording *recording, const void *options,
                          const Location *lines[static MAX_LINES_WATCHED])
{
    AnalysisOptions choice = analysis_options(options);
    g_autoptr(Analysis) analysis = analysis_new(recording, &choice, NULL);
    unsigned count = analysis ? MIN(analysis->findings->len, MAX_LINES_WATCHED) : 0;
    for (unsigned i = 0; i < count; i++)
        lines[i] = recording_location(recording,
                                      g_array_index(analysis->findings, Finding, i).step.location);
    return count;
}

static Recording *record(const Options *options, int *status, GError **error)
{
    SamplerOptions sampler = sampler_options(options);
    /* A command's run cannot be extended, so it gets the most from the start. */
    if (options->until_sure && options->command)
        sampler.pauses = MAX(options->pauses, MAX_PAUSES_UNTIL_SURE);
    sampler.enough = options->until_sure && !options->command ? is_enough : NULL;
    sampler.top_lines = options->no_second_look || options->event ? NULL : top_lines;
    sampler.finish_fd = options->command ? finish_beside_command() : finish_on_interrupt();
    sampler.progress = options_are_quiet(options) ? NULL : progress_show;
    if (sampler.finish_fd < 0) {
        fail(error, "cannot start: %s. Raise `ulimit -n`.", g_strerror(errno));
        return NULL;
    }
    Recording *recording = sampler_run(&sampler, status, error);
    if (sampler.progress)
        progress_erase();
    if (!recording || !options->no_args)
        return recording;
    g_autoptr(Recording) with_values = recording;
    return store_merge(&with_values, 1, true);
}

/* For refusing --view pause=N before the work begins. */
static unsigned most_pauses(const Options *options)
{
    if (options->action == ACTION_REPORT)
        return UINT_MAX;
    return options->until_sure ? MAX(options->pauses, MAX_PAUSES_UNTIL_SURE) : options->pauses;
}

static bool write_report(const Options *options, const Recording *recording, Outfile *out,
                         GError **error)
{
    ReportOptions report = report_options(options);
    AnalysisOptions choice = analysis_options(options);
    g_autoptr(Analysis) analysis = analysis_new(recording, &choice, error);
    return analysis && report_write(analysis, &report, outfile_stream(out), error) &&
           outfile_commit(out, error);
}

/* Samples or loads a run, saves it and reports on it. */
static bool examine(const Options *options, FILE *stream, int *status, GError **error)
{
    g_autoptr(Outfile) out = outfile_open(options->output, stream, 0666, error);
    ReportOptions report = report_options(options);
    report.to_terminal = out && outfile_is_terminal(out);
    if (!out || !report_check(&report, most_pauses(options), error))
        return false;
    g_autoptr(Outfile) saved =
        options->save ? outfile_open(options->save, stdout, RECORDING_MODE, error) : NULL;
    if (options->save && !saved)
        return false;
    g_autoptr(Recording) recording = options->action == ACTION_REPORT
                                         ? inputs_load(options, 0, options->files->len, error)
                                         : record(options, status, error);
    if (!recording)
        return false;
    /* The pauses may be hard to take again, so no failure keeps the next step from its turn. */
    g_autoptr(GError) broken = g_steal_pointer(error);
    bool kept = !saved || recording_save(recording, saved, error);
    bool written = write_report(options, recording, out, kept ? error : NULL);
    if (broken && *error)
        g_prefix_error(error, "%s Also: ", broken->message);
    else if (broken)
        *error = g_steal_pointer(&broken);
    return kept && written && !*error;
}

static bool compare(const Options *options, GError **error)
{
    ReportOptions report = report_options(options);
    AnalysisOptions choice = analysis_options(options);
    if (!diff_report_check(&report, error))
        return false;
    g_autoptr(Outfile) out = outfile_open(options->output, stdout, 0666, error);
    g_autoptr(Recording) earlier = out ? inputs_load(options, BEFORE, 1, error) : NULL;
    g_autoptr(Recording) later = earlier ? inputs_load(options, AFTER, 1, error) : NULL;
    if (later && (earlier->event || later->event))
        return fail(error, "diff compares time, and a recording made with --event holds none. Use "
                           "`pausesample report` on each, or record without --event.");
    g_autoptr(Analysis) before = later ? analysis_new(earlier, &choice, error) : NULL;
    g_autoptr(Analysis) after = before ? analysis_new(later, &choice, error) : NULL;
    if (!after)
        return false;
    g_autoptr(Diff) diff = diff_new(before, after);
    diff_report_write(diff, &report, outfile_stream(out));
    return outfile_commit(out, error);
}

/* Standard output is left to the command, and standard error has no buffer: use a copy. */
static bool sample_command(const Options *options, int *status, GError **error)
{
    FILE *copy = fdopen(fcntl(report_fd(options), F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
    bool reported = examine(options, copy ? copy : stderr, status, error);
    if (copy)
        fclose(copy);
    return reported;
}

static bool learn(const Options *options, GError **error)
{
    if (options->list || options->copy)
        return options->list ? learn_list(error) : learn_copy(options->copy, error);
    CourseOptions course = {terminal_width(STDOUT_FILENO),
                            terminal_wants_color(STDOUT_FILENO, options->color),
                            isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)};
    return learn_play(options->files->len ? options->files->pdata[0] : NULL, &course, error);
}

static bool act(const Options *options, int *status, GError **error)
{
    if (options->action == ACTION_HELP)
        options_print_help(stdout);
    else if (options->action == ACTION_VERSION)
        puts("pausesample " VERSION);
    else if (options->action == ACTION_LEARN)
        return learn(options, error);
    else if (!paths_check(options, error) || (options->name && !names_resolve(options, error)))
        return false;
    else if (options->action == ACTION_TOP)
        return live_run(options, status, error);
    else if (options->action == ACTION_DIFF)
        return compare(options, error);
    else if (options->command)
        return sample_command(options, status, error);
    else
        return examine(options, stdout, status, error);
    return true;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_auto(Options) options = {0};
    int command_status = -1;
    if (!options_parse(&options, argc, argv, &error) || !act(&options, &command_status, &error))
        fprintf(stderr, "pausesample: %s\n", error->message);
    if (command_status >= 0)
        return command_status;
    if (error)
        return error->code;
    return options.command ? ERROR_FAILED : 0;
}
