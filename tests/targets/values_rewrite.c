// Rewrites a string on the heap about every microsecond. In hold(), it spells `serial`.
#include <stdio.h>
#include <stdlib.h>

volatile unsigned long sink;

// Without optimisation, a leaf keeps its parameters below the stack pointer.
__attribute__((noinline)) void leaf(unsigned long serial, int turns)
{
    for (int i = 0; i < turns; i++)
        sink = serial;
}

// The compiler cannot see which registers this spares.
void (*volatile call_leaf)(unsigned long, int) = leaf;

__attribute__((noinline)) void hold(const char *text, unsigned long serial)
{
    call_leaf(serial, 500);
    sink = serial;
    sink = (unsigned long)text;
}

int main(void)
{
    char *text = malloc(32);
    puts("ready");
    fflush(stdout);
    for (unsigned long serial = 0;; serial++) {
        snprintf(text, 32, "item %lu", serial);
        hold(text, serial);
    }
}
