/* Measures, from the inside, the time that brief interruptions take from a nest of eight loops.
 * Prints "ready", works for 1.5 seconds, and prints that time in seconds. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* A longer gap is a preemption. */
enum { LEAST_GAP_NS = 1000, MOST_GAP_NS = 150000, LIFE_NS = 1500000000 };

static volatile int few = 3, many = 500;
static long began, last, lost;

static long now_ns(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000L + t.tv_nsec;
}

static void tick(void)
{
    long now = now_ns();
    lost += now - last > LEAST_GAP_NS && now - last < MOST_GAP_NS ? now - last : 0;
    last = now;
    if (now - began > LIFE_NS)
        exit(printf("%f\n", lost / 1e9) < 0);
}

#define LEVEL(name, passes, inner)                                                                 \
    __attribute__((noinline)) static void name(void)                                               \
    {                                                                                              \
        for (int i = 0; i < (passes); i++)                                                         \
            inner();                                                                               \
    }
LEVEL(level1, few, tick)
LEVEL(level2, few, level1)
LEVEL(level3, many, level2)
LEVEL(level4, 1 + few / 4, level3)
LEVEL(level5, few, level4)
LEVEL(level6, many, level5)
LEVEL(level7, few, level6)

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (began = last = now_ns();;)
        level7();
}
