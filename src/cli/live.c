/* `pausesample top`: joins a run without end to the live view. */
#include "live.h"

#include "inputs.h"
#include "pausesample/store.h"
#include "pausesample/top.h"
#include "terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

/* The sampler's `progress` has no context. */
static Top *top;

static void open_at_start(unsigned taken G_GNUC_UNUSED, unsigned wanted G_GNUC_UNUSED)
{
    static bool is_open;
    if (!is_open)
        top_open(top);
    is_open = true;
}

static bool show_window(Recording *window, const void *options)
{
    if (top_wants_reset(top))
        return false;
    top_show(top, store_merge(&window, 1, ((const Options *)options)->no_args));
    return true;
}

static char *unused_name(void)
{
    for (unsigned number = 1;; number++) {
        char *name = g_strdup_printf("top-%u.pause", number);
        if (!g_file_test(name, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
            return name;
        g_free(name);
    }
}

static char *save_window(const Recording *window, const void *options, GError **error)
{
    g_autofree char *name = g_strdup(((const Options *)options)->save) ?: unused_name();
    g_autoptr(Outfile) file = outfile_open(name, NULL, RECORDING_MODE, error);
    return file && recording_save(window, file, error) ? g_steal_pointer(&name) : NULL;
}

/* The terminal is the view's, so a command reads nothing and writes to a file. */
typedef struct {
    char *path;
    int error_fd; /* ours, as it was */
} CommandOutput;

static bool divert(CommandOutput *output, GError **error)
{
    g_autoptr(GError) failure = NULL;
    int file = g_file_open_tmp("pausesample-XXXXXX.log", &output->path, &failure);
    if (file < 0)
        return fail(error,
                    "cannot keep the command's output: %s. Set TMPDIR to a folder that you "
                    "can write to.",
                    failure->message);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    output->error_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(nothing, STDIN_FILENO);
    dup2(file, STDOUT_FILENO);
    if (isatty(STDERR_FILENO))
        dup2(file, STDERR_FILENO);
    close(nothing);
    close(file);
    return true;
}

static void hand_over(CommandOutput *output, pid_t still_running, FILE *terminal)
{
    dup2(output->error_fd, STDERR_FILENO);
    close(output->error_fd);
    FILE *kept = still_running ? NULL : fopen(output->path, "re");
    if (!kept) {
        fprintf(stderr, "pausesample: the command (pid %d) runs on. Its output goes to %s\n",
                still_running, output->path);
        return;
    }
    char block[BUFSIZ];
    for (size_t size; (size = fread(block, 1, sizeof block, kept)) > 0;)
        fwrite(block, 1, size, terminal);
    fclose(kept);
    if (fflush(terminal) == 0)
        unlink(output->path);
}

/* NULL if the view is to close, as it is when Ctrl-C has ended the command. */
static char *ending_words(const Options *options, const Recording *run, int status)
{
    enum { STATUS_INTERRUPTED = 128 + SIGINT };
    if (!run || run->ending != ENDED_BY_EXIT || status == STATUS_INTERRUPTED)
        return NULL;
    return options->command ? g_strdup_printf("The command exited with status %d.", status)
                            : g_strdup("The program has exited.");
}

static bool watch(const Options *options, const TopOptions *view, int *status, GError **error)
{
    CommandOutput output = {0};
    if (options->command && !divert(&output, error)) {
        top_finish(top, NULL);
        return false;
    }
    pid_t left_running = 0;
    SamplerOptions sampler = sampler_options(options);
    sampler.watch = show_window;
    sampler.progress = open_at_start;
    sampler.finish_fd = view->finish_fd;
    sampler.left_running = &left_running;
    int command_status = -1;
    g_autoptr(Recording) run = sampler_run(&sampler, &command_status, error);
    g_autofree char *ending = ending_words(options, run, command_status);
    g_autoptr(Recording) last = top_finish(top, ending);
    if (options->command)
        hand_over(&output, left_running, view->out);
    g_free(output.path);
    if (last && options->save)
        g_free(save_window(last, options, *error ? NULL : error));
    *status = !run ? command_status : *error ? ERROR_FAILED : 0;
    return !*error;
}

static FILE *copy_of(int fd, const char *mode)
{
    return fdopen(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), mode);
}

bool live_run(const Options *options, int *status, GError **error)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail_usage(error,
                          "top needs a terminal, for its input and its output. For a report that "
                          "can go to a file or a pipe, leave out `top`: `pausesample -n 20 -p "
                          "PID`. Over ssh, add -t.");
    g_autoptr(Outfile) tried =
        options->save ? outfile_open(options->save, NULL, RECORDING_MODE, error) : NULL;
    if (options->save && !tried)
        return false;
    TopOptions view = {copy_of(STDIN_FILENO, "r"),
                       copy_of(STDOUT_FILENO, "w"),
                       terminal_wants_color(STDOUT_FILENO, options->color),
                       analysis_options(options),
                       options->command ? finish_beside_command() : finish_on_interrupt(),
                       save_window,
                       options};
    if (!view.in || !view.out || view.finish_fd < 0)
        return fail(error, "cannot start: %s. Raise `ulimit -n`.", g_strerror(errno));
    top = top_new(&view, error);
    bool watched = top && watch(options, &view, status, error);
    fclose(view.in);
    fclose(view.out);
    return watched;
}
