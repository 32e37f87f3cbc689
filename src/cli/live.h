#pragma once

#include "options.h"

/* `pausesample top`. Sets *status, unless the error's code is to be the exit status. */
bool live_run(const Options *options, int *status, GError **error);
