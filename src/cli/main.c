#include "options.h"
#include "terminal.h"

#include <string.h>
#include <unistd.h>

#define VERSION "0.1.0"

static ReportOptions report_options(const Options *options)
{
    int fd = !options->output || strcmp(options->output, "-") == 0 ? STDOUT_FILENO : -1;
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

static Recording *record(const Options *options, GError **error)
{
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    SamplerOptions sampler = {
        .pids = (const pid_t *)options->pids->data,
        .pid_count = options->pids->len,
        .pauses = options->pauses,
        .duration_ns = options->duration_ns,
        .delay_ns = options->delay_ns,
        .seed = options->seed,
        .no_stop = options->no_stop,
        .arguments = !options->no_args,
        .source_maps = patterns(options->source_maps),
        .download = !servers || !*servers ? NULL
                    : options->quiet      ? download_quietly
                                          : download_show,
        .finish_fd = finish_on_interrupt(),
        .progress = options->quiet ? NULL : progress_show,
    };
    Recording *recording = sampler_run(&sampler, error);
    if (sampler.progress)
        progress_erase();
    return recording;
}

static bool sample(const Options *options, GError **error)
{
    ReportOptions report = report_options(options);
    if (!report_check(&report, options->pauses, error))
        return false;
    g_autoptr(Outfile) out = outfile_open(options->output, stdout, 0666, error);
    g_autoptr(Recording) recording = out ? record(options, error) : NULL;
    if (!recording)
        return false;
    AnalysisOptions choice = {
        .mine = patterns(options->mine),
        .not_mine = patterns(options->not_mine),
        .threads = patterns(options->threads),
        .count_idle = options->idle,
        .native = options->native,
    };
    g_autoptr(Analysis) analysis = analysis_new(recording, &choice, error);
    return analysis && report_write(analysis, &report, outfile_stream(out), error) &&
           outfile_commit(out, error);
}

static bool act(const Options *options, GError **error)
{
    if (options->action == ACTION_HELP)
        options_print_help(stdout);
    else if (options->action == ACTION_VERSION)
        puts("pausesample " VERSION);
    else
        return sample(options, error);
    return true;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_auto(Options) options = {0};
    if (options_parse(&options, argc, argv, &error) && act(&options, &error))
        return 0;
    fprintf(stderr, "pausesample: %s\n", error->message);
    return error->code;
}
