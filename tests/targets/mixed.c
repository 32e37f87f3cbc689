// Everyday C with many kinds of calls: recursion, callbacks, tail calls, a second thread.
#include <pthread.h>
#include <regex.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile long sink;
static volatile int width = 300;

static int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

KEEP static long sort_names(size_t count, unsigned seed, short stride)
{
    char(*names)[24] = calloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        snprintf(names[i], sizeof *names, "%x %.3f", seed *= 2654435761U, i * 0.37 * stride);
    qsort(names, count, sizeof *names, compare);
    long first = names[0][0];
    free(names);
    return first + stride;
}

KEEP static long match(const char *pattern, int flags, int64_t rounds)
{
    regex_t compiled;
    long found = regcomp(&compiled, pattern, flags);
    for (int64_t i = 0; i < rounds; i++)
        found += regexec(&compiled, "order 4711 of 2020-02-02", 0, NULL, 0);
    regfree(&compiled);
    return found + flags;
}

KEEP static long dispatch(int kind, unsigned seed)
{
    if (kind % 2)
        return sort_names(width + kind, seed, -kind);
    return match("([a-z]+) ([0-9]+) of ([0-9-]+)", REG_EXTENDED + kind % 2, kind + 20);
}

static inline long scaled(int kind, unsigned seed, long factor)
{
    return dispatch(kind, seed) * factor + kind;
}

KEEP static long descend(int depth, unsigned seed, uint8_t tag, int a, int b, int c, long spilled)
{
    long result = depth == 0 ? scaled(seed % 7, seed, spilled)
                             : descend(depth - 1, seed * 3 + 1, tag + 1, b, c, a, spilled - depth);
    sink = result;
    return result + depth + tag + a + b + c + spilled;
}

KEEP static void *nap(void *unused)
{
    for (;;)
        sleep(1000);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, nap, NULL);
    puts("ready");
    fflush(stdout);
    for (unsigned seed = 1;; seed++)
        descend(3 + seed % 4, seed, 200, -1, width, seed, -5000000000L);
}
