/* The values that options take. `option` is the name for error messages. */
#pragma once

#include "pausesample/base.h"

bool parse_number(const char *option, const char *text, uint64_t least, uint64_t most,
                  uint64_t *number, GError **error);

/* Seconds, or a number with us, ms, s, m or h. */
bool parse_duration(const char *option, const char *text, bool allow_zero, int64_t *ns,
                    GError **error);

/* Appends ids that commas or white space separate, as `pgrep` and `pidof` print them. */
bool parse_pids(const char *option, const char *text, GArray *pids, GError **error);
