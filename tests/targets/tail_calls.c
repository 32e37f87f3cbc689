// Two chains of tail calls lead from `choose` to `spin`, and nothing on the stack tells which ran.
#include <stdio.h>

#include "cpu.h"

#define KEEP __attribute__((noipa))

static volatile int sink, one = 1;

KEEP static void spin(int tag)
{
    sink = tag;
    for (;;)
        CLEAR_FIRST_ARGUMENT();
}

KEEP static void left(int tag)
{
    spin(tag + 100);
}

KEEP static void right(int tag)
{
    spin(tag + 200);
}

KEEP static void choose(int tag)
{
    if (tag % 2)
        left(tag);
    else
        right(tag);
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    choose(1);
    return sink + one;
}
