#include "options.h"
#include "terminal.h"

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

static const char *const *patterns(const GPtrArray *list)
{
    return list->len > 0 ? (const char *const *)list->pdata : NULL;
}

static AnalysisOptions analysis_options(const Options *options)
{
    return (AnalysisOptions){
        .mine = patterns(options->mine),
        .not_mine = patterns(options->not_mine),
        .threads = patterns(options->threads),
        .count_idle = options->idle,
        .native = options->native,
    };
}

static bool is_enough(const Recording *recording, const void *options)
{
    AnalysisOptions choice = analysis_options(options);
    g_autoptr(Analysis) analysis = analysis_new(recording, &choice, NULL);
    return !analysis || analysis_is_enough(analysis);
}

static Recording *record(const Options *options, int *status, GError **error)
{
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    bool quiet = options->quiet || options->command; /* the terminal is the command's */
    SamplerOptions sampler = {
        .pids = (const pid_t *)options->pids->data,
        .pid_count = options->pids->len,
        .command = options->command,
        .children = options->children,
        /* A command's run cannot be extended, so it gets the most from the start. */
        .pauses = options->until_sure && options->command
                      ? MAX(options->pauses, MAX_PAUSES_UNTIL_SURE)
                      : options->pauses,
        .enough = options->until_sure && !options->command ? is_enough : NULL,
        .context = options,
        .counted = patterns(options->counted),
        .duration_ns = options->duration_ns,
        .delay_ns = options->delay_ns,
        .seed = options->seed,
        .no_stop = options->no_stop,
        .arguments = !options->no_args,
        .source_maps = patterns(options->source_maps),
        .download = !servers || !*servers ? NULL
                    : quiet               ? download_quietly
                                          : download_show,
        .finish_fd = options->command ? finish_beside_command() : finish_on_interrupt(),
        .progress = quiet ? NULL : progress_show,
    };
    Recording *recording = sampler_run(&sampler, status, error);
    if (sampler.progress)
        progress_erase();
    return recording;
}

static bool sample(const Options *options, FILE *stream, int *status, GError **error)
{
    ReportOptions report = report_options(options);
    if (!report_check(&report,
                      options->until_sure ? MAX(options->pauses, MAX_PAUSES_UNTIL_SURE)
                                          : options->pauses,
                      error))
        return false;
    g_autoptr(Outfile) out = outfile_open(options->output, stream, 0666, error);
    g_autoptr(Recording) recording = out ? record(options, status, error) : NULL;
    if (!recording)
        return false;
    AnalysisOptions choice = analysis_options(options);
    g_autoptr(Analysis) analysis = analysis_new(recording, &choice, error);
    return analysis && report_write(analysis, &report, outfile_stream(out), error) &&
           outfile_commit(out, error);
}

/* Standard output is left to the command, and standard error has no buffer: use a copy. */
static bool sample_command(const Options *options, int *status, GError **error)
{
    FILE *copy = fdopen(fcntl(report_fd(options), F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
    bool reported = sample(options, copy ? copy : stderr, status, error);
    if (copy)
        fclose(copy);
    return reported;
}

static bool act(const Options *options, int *status, GError **error)
{
    if (options->action == ACTION_HELP)
        options_print_help(stdout);
    else if (options->action == ACTION_VERSION)
        puts("pausesample " VERSION);
    else if (options->command)
        return sample_command(options, status, error);
    else
        return sample(options, stdout, status, error);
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
