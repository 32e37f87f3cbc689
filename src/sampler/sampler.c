#include "pausesample/sampler.h"

#include "collect.h"
#include "pauses.h"

Recording *sampler_run(const SamplerOptions *options, GError **error)
{
    g_autoptr(Capture) capture = capture_new(
        &(CaptureOptions){.no_stop = options->no_stop, .arguments = options->arguments});
    for (unsigned i = 0; i < options->pid_count; i++)
        if (!capture_add(capture, options->pids[i], error))
            return NULL;

    Helper helper;
    if (!helper_start(&helper, error))
        return NULL;
    if (helper.pid == 0) {
        pauses_take(capture, options, helper.socket);
        helper_exit();
    }
    g_autoptr(Recording) recording = collect_pauses(helper.socket, options);
    helper_join(&helper);

    if (recording->pauses->len > 0)
        return g_steal_pointer(&recording);
    if (recording->ending == ENDED_BY_EXIT)
        fail(error, "the target exited before the first pause. Give it more work, or pause sooner "
                    "with a shorter -d.");
    else
        fail(error, "interrupted before the first pause. Let it run longer, or pause sooner with "
                    "a shorter -d.");
    return NULL;
}
