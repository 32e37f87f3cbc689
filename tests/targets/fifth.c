// Spends 2 ms of every 10 in short_part, by the clock.
#include <stdio.h>
#include <time.h>

static long long microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

__attribute__((noipa)) static void short_part(void)
{
    while (microseconds() % 10000 < 2000)
        continue;
}

__attribute__((noipa)) static void long_part(void)
{
    while (microseconds() % 10000 >= 2000)
        continue;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (;;) {
        short_part();
        long_part();
    }
}
