/* From pauses to findings. No I/O. */
#pragma once

#include "pausesample/model.h"

/* The lists are NULL or NULL-terminated. */
typedef struct {
    const char *const *mine;     /* --mine */
    const char *const *not_mine; /* --not-mine */
    const char *const *threads;  /* --thread */
    bool count_idle;             /* --idle */
} AnalysisOptions;

typedef struct Analysis Analysis;

/* The Recording must outlive the Analysis. Fails if the options leave no thread. */
Analysis *analysis_new(const Recording *recording, const AnalysisOptions *options, GError **error);
void analysis_free(Analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)
