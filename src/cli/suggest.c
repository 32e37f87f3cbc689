#include "parse.h"

#include <string.h>

enum { LONGEST = 32 };

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t slips_between(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST), columns = strnlen(b, LONGEST),
           slips[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t least = MAX(i, j);
            if (i > 0 && j > 0)
                least = MIN(MIN(slips[i - 1][j], slips[i][j - 1]) + 1,
                            slips[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = MIN(least, slips[i - 2][j - 2] + 1);
            slips[i][j] = least;
        }
    }
    return slips[rows][columns];
}

const char *nearest_word(const char *word, const char *const *words)
{
    const char *nearest = NULL;
    for (size_t fewest = 2 + (strlen(word) > 4); *words; words++) {
        size_t slips = slips_between(word, *words);
        if (slips < fewest) {
            fewest = slips;
            nearest = *words;
        }
    }
    return nearest;
}
