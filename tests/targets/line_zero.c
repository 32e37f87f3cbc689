/* clang -O2 merges each pair of calls, and gives the merged call line 0: no source line. */
#include <stdio.h>

volatile int sink;

__attribute__((noinline)) void spin(int n)
{
    puts("ready");
    fflush(stdout);
    while (sink != n)
        ;
}

static inline __attribute__((always_inline)) void inner(int i)
{
    if (i & 1)       // INNER
        spin(i * 3); // INNER
    else
        spin(i + 7); // INNER
    sink++;
}

__attribute__((noinline)) void label(int i)
{
    sink = 0;
    inner(i); // LABEL
}

int main(int count, char **words)
{
    if (words[1])         // MAIN
        label(count * 5); // MAIN
    else
        label(count + 9); // MAIN
    return sink;
}
