/* The words of a command line. */
#pragma once

#include "pausesample/base.h"

/* Seconds, or a number with us, ms, s, m or h. `option` is the name for error messages. */
bool parse_duration(const char *option, const char *text, bool allow_zero, int64_t *ns,
                    GError **error);

/* Appends ids that commas or white space separate, as `pgrep` and `pidof` print them. */
bool parse_pids(const char *text, GArray *pids, GError **error);

/* The one of a NULL-terminated list that `word` is most likely a slip for, or NULL. */
const char *nearest_word(const char *word, const char *const *words);
