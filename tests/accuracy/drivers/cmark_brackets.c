// Build: gcc -O2 -g
// Link: -lcmark
// Parses a paragraph with many links, each after an image's bracket that never closes.
#include <cmark.h>
#include <stdio.h>
#include <time.h>

#define SIZE 5000

static char page[SIZE * 40];

int main(void)
{
    size_t size = 0;
    for (int i = 0; i < SIZE; i++)
        size += sprintf(page + size, "![see [photo](%d.png) ", i);
    puts("ready");
    fflush(stdout);
    for (time_t stop = time(NULL) + 60; time(NULL) < stop;)
        cmark_node_free(cmark_parse_document(page, size, CMARK_OPT_DEFAULT));
}
