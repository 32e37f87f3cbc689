/* How to get the debug info that a report lacks most. */
#pragma once

#include "pausesample/analysis.h"

#include <jansson.h>

/* To be freed; NULL if there is none to give. A command has a line of its own. */
char *debug_info_advice(const Analysis *analysis);
json_t *debug_info_json(const Analysis *analysis);
