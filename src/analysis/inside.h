#pragma once

#include "analysis/explain/explain.h"

/* Sets the finding's `inside` and `package`, if it can. They point into the result, or it is NULL.
 */
Paths *inside_find(const Paths *paths, const Choice *choice, const GArray *deadlocks,
                   Finding *finding);
