/* The stage that makes a Finding of each Choice. */
#pragma once

#include "analysis/rank/choose.h"

/* Of Deadlock. */
GArray *deadlocks_find(const Paths *paths);
/* Of Finding. */
GArray *findings_explain(const Nests *nests, const GArray *choices, const GArray *deadlocks);
