/* The files that `report` and `diff` are given, and where their debug info is. */
#pragma once

#include "options.h"
#include "pausesample/rename.h"

RenameOptions debug_info_options(const Options *options);

/* So many of the files as one Recording, with all the names that can be found. */
Recording *inputs_load(const Options *options, unsigned first, unsigned count, GError **error);
