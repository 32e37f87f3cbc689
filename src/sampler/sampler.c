#include "pausesample/sampler.h"

#include "counting.h"
#include "sampler/collect/collect.h"
#include "sampler/live/live.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

/* SIGTERM to both processes is the user's wish, and either may get it first. To the helper alone
 * it is a blow from elsewhere. */
static void check_interruption(Recording *recording, int finish_fd, GError **error)
{
    enum { PATIENCE_MS = 500 };
    struct pollfd finish = {finish_fd, POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(&finish, 1, PATIENCE_MS)) > 0)
        return;
    fail(error, "the process that takes the pauses was killed by SIGTERM. If nobody sent that, "
                "look for a watchdog such as earlyoom.");
    recording->ending = ENDED_BY_FAILURE;
    recording_add_note(recording, "pausesample failed: %s", (*error)->message);
}

static bool fail_without_pauses(const SamplerOptions *options, Ending ending, GError **error)
{
    if (options->event && ending != ENDED_BY_USER)
        return fail(error,
                    "no %s could be caught, so there is no report. Sample for longer, or try "
                    "another event.",
                    options->event);
    if (options->command && ending != ENDED_BY_USER)
        return fail(error, "the command ended before the first pause, so there is no report. %s",
                    (options->duration_ns || options->delay_ns) && !options->watch
                        ? "Leave out -d and --delay, or shorten them."
                        : "Give it more work.");
    if (ending == ENDED_BY_EXIT)
        return fail(error, "the target exited before the first pause. Give it more work, or pause "
                           "sooner with a shorter -d.");
    return fail(error, "interrupted before the first pause. Let it run longer, or pause sooner "
                       "with a shorter -d.");
}

static void note_command(Recording *recording, const SamplerOptions *options,
                         const Command *command, int *status)
{
    if (command->ended) {
        *status = command->status;
        recording->command_seconds = (double)(command->ended_ns - command->started_ns) / NS_PER_S;
        recording->whole_command =
            !options->duration_ns && !options->delay_ns && recording->ending == ENDED_BY_EXIT;
        if (recording->whole_command)
            recording->seconds = recording->command_seconds;
    } else if (command->pid > 0) {
        *status = STATUS_SIGNAL_BASE + SIGTERM;
        if (options->left_running && !command->start_errno)
            *options->left_running = command->pid;
        recording_add_note(recording, "The command (pid %d) was left running.", command->pid);
    } else {
        recording_add_note(recording, "The command may still run, and its exit status is lost.");
    }
}

Recording *sampler_run(const SamplerOptions *options, int *status, GError **error)
{
    g_autoptr(Capture) capture =
        capture_new(&(CaptureOptions){.no_stop = options->no_stop, .children = options->children});
    for (unsigned i = 0; i < options->pid_count; i++)
        if (!capture_add(capture, options->pids[i], error))
            return NULL;

    if (options->event && !capture_check_event(capture, options->event, error))
        return NULL;

    Helper helper;
    g_autoptr(Counting) counting = counting_new(options, error);
    bool gated = options->command && options->counted;
    if (!counting || !capture_check(capture, error) ||
        (!options->command && !counting_take_window(counting, capture, error)) ||
        !helper_start(&helper, options->command, gated, error))
        return NULL;
    if (helper.pid == 0) {
        pauses_take(capture, options, &helper);
        helper_exit();
    }
    if (gated)
        counting_follow_command(counting, helper.gate);
    g_autoptr(GError) failure = NULL;
    SnapshotSource *source = live_source_new(&helper, options->command != NULL);
    g_autoptr(Look) look = look_new(options, helper.pid);
    g_autoptr(Recording) recording = collect_pauses(source, options, look, &failure);
    live_source_free(source);
    if (!failure && recording->ending == ENDED_BY_USER)
        check_interruption(recording, options->finish_fd, &failure);

    if (options->command)
        note_command(recording, options, &helper.command, status);
    counting_finish(counting, recording);
    if (options->command && helper.command.start_errno) {
        *status = command_explain(&helper.command, options->command[0], error);
        return NULL;
    }
    if (options->children && !target_lists_children())
        recording_add_note(recording, "Child processes were not sampled: this kernel does not list "
                                      "them (it lacks CONFIG_PROC_CHILDREN).");
    bool has_pauses = recording->pauses->len > 0 || (recording->whole_command && !options->event) ||
                      (options->watch && recording->ending == ENDED_BY_USER);
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else if (!has_pauses)
        fail_without_pauses(options, recording->ending, error);
    return has_pauses ? g_steal_pointer(&recording) : NULL;
}

Recording *sampler_read_core(int fd, const char *name, const CoreOptions *core,
                             const SamplerOptions *options, GError **error)
{
    SnapshotSource *source = core_source_new(fd, name, core, error);
    if (!source)
        return NULL;
    SamplerOptions one_pause = *options;
    one_pause.pauses = 1;
    one_pause.duration_ns = 1; /* a fixed schedule, with nothing to thin out */
    GError *failure = NULL;
    g_autoptr(Recording) recording = collect_pauses(source, &one_pause, NULL, &failure);
    core_source_free(source);
    if (failure)
        g_propagate_error(error, failure);
    return failure ? NULL : g_steal_pointer(&recording);
}
