/* Loops and calls whose counts are known.
 *
 *   trips WORK [SECONDS | thread | workers]
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

/* Volatile, so that no loop is unrolled, and no pause can read its size. */
static volatile int three = 3, five = 5, hundred = 100, hundreds = 300, thousands = 2000, sink;

KEEP static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

KEEP static void spend(double seconds)
{
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        sink++;
}

KEEP static void check_name(void)
{
    for (int i = 0; i < five; i++)
        sink = sink / three + i;
}

KEEP static void scan_all(void)
{
    for (int i = 0; i < hundreds; i++)
        check_name();
}

KEEP static void retry(void)
{
    for (int i = 0; i < three; i++)
        scan_all();
}

KEEP static void nest(void)
{
    for (int i = 0; i < thousands; i++)
        retry();
}

KEEP static void slow_passes(void)
{
    for (int i = 0; i < hundreds; i++)
        spend(50e-6);
}

KEEP static void slow_calls(void)
{
    spend(1e-3); // slow
    sink++;
}

KEEP static void fast_calls(void)
{
    for (int i = 0; i < thousands; i++)
        sink += rand(); // fast
}

static int numbers[100];

KEEP static int sum(int count)
{
    int total = 0;
    for (int i = 0; i < count; i++)
        total += numbers[i] * numbers[i];
    return total;
}

KEEP static void sums(void)
{
    for (int i = 0; i < thousands; i++)
        numbers[0] = sum(hundred) & 1;
}

/* About 8,000 calls a second, but 33,000 while they last. */
KEEP static void bursts(void)
{
    for (int i = 0; i < hundred; i++)
        spend(30e-6); // burst
    usleep(9000);
}

static void (*work)(void);
static double limit = 60;

static void *keep_working(void *unused)
{
    while (cpu_seconds() < limit)
        work();
    return unused;
}

int main(int argc, char **argv)
{
    const char *names[] = {"nest", "slow_passes", "slow_calls", "fast_calls", "sums", "bursts"};
    void (*works[])(void) = {nest, slow_passes, slow_calls, fast_calls, sums, bursts};
    for (unsigned i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(argv[1], names[i]) == 0)
            work = works[i];
    const char *how = argc > 2 ? argv[2] : "60";
    puts("ready");
    fflush(stdout);
    pthread_t thread;
    if (strcmp(how, "thread") == 0)
        return pthread_create(&thread, NULL, keep_working, NULL) || pthread_join(thread, NULL);
    for (time_t end = time(NULL) + 60; strcmp(how, "workers") == 0 && time(NULL) < end; wait(NULL))
        if (fork() == 0)
            execl(argv[0], argv[0], argv[1], "0.03", NULL);
    limit = atof(how);
    fclose(stdout);
    keep_working(NULL);
}
