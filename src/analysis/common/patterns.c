#include "common.h"

#include <string.h>

size_t patterns_match(const char *const *patterns, const char *text)
{
    size_t longest = 0;
    for (; text && patterns && *patterns; patterns++) {
        const char *pattern = *patterns;
        if (strstr(text, pattern) || g_pattern_match_simple(pattern, text))
            longest = MAX(longest, strlen(pattern));
    }
    return longest;
}
