// Build: gcc -O2 -g -I/usr/include/libxml2
// Link: -lxml2
// Includes a text file in a document.
#include <libxml/parser.h>
#include <libxml/xinclude.h>
#include <stdio.h>
#include <time.h>

#define SIZE 5000

static const char manual[] = "<listing xmlns:xi='http://www.w3.org/2001/XInclude'>"
                             "<xi:include href='example.txt' parse='text'/></listing>";

int main(void)
{
    FILE *example = fopen("example.txt", "wx");
    if (!example)
        return 1;
    for (int i = 0; i < SIZE; i++)
        fprintf(example, "total += price[%d];\n", i);
    fclose(example);
    puts("ready");
    fflush(stdout);
    for (time_t stop = time(NULL) + 60; time(NULL) < stop;) {
        xmlDocPtr document = xmlReadMemory(manual, sizeof manual - 1, "manual.xml", NULL, 0);
        if (xmlXIncludeProcess(document) != 1)
            return 1;
        xmlFreeDoc(document);
    }
}
