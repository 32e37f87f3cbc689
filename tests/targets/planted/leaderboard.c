// Build: gcc -O0 -g
// A quadratic sort whose time is spread over several lines, and a list that is walked to its
// end for every append, beside honest work.
#include <stdio.h>
#include <stdlib.h>

enum { PLAYERS = 1200 };

struct entry {
    int score;
    struct entry *next;
};

static void sort_scores(int *scores, int count)
{
    for (int i = 0; i < count; i++)
        for (int j = 1; j < count - i; j++)  // BLAME
            if (scores[j - 1] > scores[j]) { // BLAME
                int kept = scores[j];        // BLAME
                scores[j] = scores[j - 1];   // BLAME
                scores[j - 1] = kept;        // BLAME
            }
}

static void append(struct entry *list, struct entry *entry)
{
    while (list->next)     // BLAME
        list = list->next; // BLAME
    list->next = entry;
}

static int play(unsigned seed)
{
    for (int turn = 0; turn < 150; turn++)
        seed = seed * 1103515245 + 12345;
    return seed >> 8;
}

int main(void)
{
    static int scores[PLAYERS];
    static struct entry entries[PLAYERS];
    puts("ready");
    fflush(stdout);
    for (unsigned round = 0;; round++) {
        for (int i = 0; i < PLAYERS; i++)
            scores[i] = play(round * PLAYERS + i);
        sort_scores(scores, PLAYERS); // BLAME
        struct entry list = {0};
        for (int i = 0; i < PLAYERS; i++) {
            entries[i] = (struct entry){scores[i], NULL};
            append(&list, &entries[i]); // BLAME
        }
    }
}
