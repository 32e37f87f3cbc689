/* From the command line to what the other folders take, and recordings from and to files. */
#pragma once

#include "options.h"
#include "pausesample/rename.h"

enum { RECORDING_MODE = 0600 }; /* values may be secrets */

RenameOptions debug_info_options(const Options *options);
AnalysisOptions analysis_options(const Options *options);
/* With no callback set, and no `finish_fd`. */
SamplerOptions sampler_options(const Options *options);

/* So many of the files as one Recording, with all the names that can be found. */
Recording *inputs_load(const Options *options, unsigned first, unsigned count, GError **error);
bool recording_save(const Recording *recording, Outfile *file, GError **error);
