/* Keeps one output from destroying another, or an input. */
#pragma once

#include "options.h"

bool paths_check(const Options *options, GError **error);
