// Build: gcc -O2 -g -I/usr/include/libxml2
// Link: -lxml2
// Parses a wide table's row, which has an attribute for each column.
#include <libxml/parser.h>
#include <stdio.h>
#include <time.h>

#define SIZE 4000

static char text[SIZE * 30];

int main(void)
{
    int size = sprintf(text, "<row");
    for (int i = 0; i < SIZE; i++)
        size += sprintf(text + size, " column%d='%d'", i, i % 7);
    size += sprintf(text + size, "/>");
    puts("ready");
    fflush(stdout);
    for (time_t stop = time(NULL) + 60; time(NULL) < stop;) {
        xmlDocPtr document = xmlReadMemory(text, size, "row.xml", NULL, 0);
        if (!document)
            return 1;
        xmlFreeDoc(document);
    }
}
