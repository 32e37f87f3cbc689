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

bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; text && *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

bool contains_any(const char *text, const char *const *parts)
{
    for (; text && *parts; parts++)
        if (strstr(text, *parts))
            return true;
    return false;
}
