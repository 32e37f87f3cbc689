#include "inputs.h"

#include "pausesample/store.h"
#include "terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

typedef struct {
    RenameOptions debug_info;
    bool arguments, has_read_core;
} CoreReading;

RenameOptions debug_info_options(const Options *options)
{
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    return (RenameOptions){list_or_null(options->debug_folders), list_or_null(options->source_maps),
                           !servers || !*servers        ? NULL
                           : options_are_quiet(options) ? download_quietly
                                                        : download_show,
                           AT_FDCWD};
}

AnalysisOptions analysis_options(const Options *options)
{
    return (AnalysisOptions){
        .mine = list_or_null(options->mine),
        .not_mine = list_or_null(options->not_mine),
        .threads = list_or_null(options->threads),
        .count_idle = options->idle,
        .gil_only = options->gil,
        .native = options->native,
    };
}

SamplerOptions sampler_options(const Options *options)
{
    RenameOptions debug_info = debug_info_options(options);
    return (SamplerOptions){
        .pids = (const pid_t *)options->pids->data,
        .pid_count = options->pids->len,
        .command = options->command,
        .children = options->children,
        .pauses = options->pauses,
        .context = options,
        .counted = list_or_null(options->counted),
        .duration_ns = options->duration_ns,
        .delay_ns = options->delay_ns,
        .seed = options->seed,
        .event = options->event,
        .no_stop = options->no_stop,
        .arguments = !options->no_args,
        .source_maps = debug_info.source_maps,
        .download = debug_info.download,
        .debug_folders = debug_info.debug_folders,
    };
}

static void warn(const char *notice)
{
    fprintf(stderr, "pausesample: warning: %s\n", notice);
}

static Recording *read_core(int fd, const char *name, void *context, GError **error)
{
    CoreReading *reading = context;
    const RenameOptions *places = &reading->debug_info;
    reading->has_read_core = true;
    return sampler_read_core(fd, name, &(CoreOptions){places->root_fd, places->debug_folders, warn},
                             &(SamplerOptions){.arguments = reading->arguments,
                                               .source_maps = places->source_maps,
                                               .download = places->download,
                                               .debug_folders = places->debug_folders},
                             error);
}

Recording *inputs_load(const Options *options, unsigned first, unsigned count, GError **error)
{
    CoreReading reading = {debug_info_options(options), .arguments = !options->no_args};
    RenameOptions *places = &reading.debug_info;
    if (options->sysroot && (places->root_fd = open(options->sysroot, O_PATH | O_CLOEXEC)) < 0) {
        fail(error, "cannot open %s: %s.", options->sysroot, g_strerror(errno));
        return NULL;
    }
    Recording *recording =
        store_load((const char *const *)options->files->pdata + first, count,
                   &(LoadOptions){options->no_args, warn, read_core, &reading}, error);
    if (recording && recording_rename(recording, places) == 0 && places->debug_folders &&
        !reading.has_read_core)
        warn("--debug-dir has added no name: no file there has the build id of a module that lacks "
             "lines.");
    if (places->download == download_show)
        progress_erase();
    if (options->sysroot)
        close(places->root_fd);
    return recording;
}

bool recording_save(const Recording *recording, Outfile *file, GError **error)
{
    signal(SIGXFSZ, SIG_IGN); /* past `ulimit -f`, fail as on a full disk */
    store_write(recording, outfile_stream(file));
    return outfile_commit(file, error);
}
