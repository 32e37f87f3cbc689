#include "window.h"

static void keep_latest(PauseWindow *window, Recording *recording, unsigned count)
{
    GArray *pauses = recording->pauses;
    if (pauses->len <= count)
        return;
    double shift = recording_pause(recording, pauses->len - count - 1)->time;
    g_array_remove_range(pauses, 0, pauses->len - count);
    window->start += shift;
    recording->seconds -= shift;
    recording->stopped_us = 0;
    for (Pause *pause = (Pause *)pauses->data; pause < (Pause *)pauses->data + count; pause++) {
        pause->time -= shift;
        for (unsigned s = 0; s < pause->sample_count; s++)
            recording->stopped_us += pause->samples[s].stopped_us;
    }
}

void window_slide(PauseWindow *window, Recording *recording, Resolver *resolver,
                  const SamplerOptions *options)
{
    keep_latest(window, recording, options->pauses);
    resolver_catch_up(resolver);
    while (!options->watch(recording, options->context))
        keep_latest(window, recording, 1);
    /* By now every pause that is kept is young. */
    if (++window->young == options->pauses) {
        resolver_age(resolver);
        window->generation++;
        window->young = 0;
    }
}
