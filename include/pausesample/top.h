/* The findings of the latest pauses, on a terminal. The view has a thread of its own, so that keys
 * are answered while debug info is read. */
#pragma once

#include "pausesample/analysis.h"

typedef struct {
    FILE *in, *out;
    bool color;
    AnalysisOptions analysis;
    int finish_fd; /* the view closes once this is readable, and makes it so when the user quits */
    /* Gives the file's name, to be freed, or NULL. It is called on the view's thread. */
    char *(*save)(const Recording *window, const void *context, GError **error);
    const void *context;
} TopOptions;

typedef struct Top Top;

/* Fails if that kind of terminal cannot show it. Nothing is drawn yet. */
Top *top_new(const TopOptions *options, GError **error);
/* Takes over the terminal. Call it after any fork, and before the first rescue_run. */
void top_open(Top *top);
/* Whether the user has asked to drop the pauses so far, since the last call. */
bool top_wants_reset(Top *top);
/* Takes over `window`. */
void top_show(Top *top, Recording *window);
/* No more pauses will come. With a `reason`, the view says so and stays until the user quits;
 * without, it closes at once. Frees `top`, and returns the pauses last shown, or NULL. */
Recording *top_finish(Top *top, const char *reason);
