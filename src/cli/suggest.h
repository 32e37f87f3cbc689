#pragma once

/* The one of a NULL-terminated list that `word` is most likely a slip for, or NULL. */
const char *nearest_word(const char *word, const char *const *words);
