/* --icf=all makes one function of the twins. */
#include <stdio.h>

volatile long sink;

__attribute__((noinline)) void first(long count)
{                                    // first
    for (long i = 0; i < count; i++) // first
        sink += i * i % 7;           // first
} // first

__attribute__((noinline)) void second(long count)
{                                    // second
    for (long i = 0; i < count; i++) // second
        sink += i * i % 7;           // second
} // second

int main(void)
{
    first(sink);
    puts("ready");
    fflush(stdout);
    second(sink + (1L << 60));
    return sink;
}
