// Build: gcc -O2 -g
// Link: -lcmark
// Parses deeply nested lists that are followed by many blank lines.
#include <cmark.h>
#include <stdio.h>
#include <time.h>

#define SIZE 2000

static char page[SIZE * 4];

int main(void)
{
    size_t size = 0;
    for (int i = 0; i < SIZE; i++)
        size += sprintf(page + size, "- ");
    size += sprintf(page + size, "item");
    for (int i = 0; i < SIZE; i++)
        size += sprintf(page + size, "\n");
    puts("ready");
    fflush(stdout);
    for (time_t stop = time(NULL) + 60; time(NULL) < stop;)
        cmark_node_free(cmark_parse_document(page, size, CMARK_OPT_DEFAULT));
}
