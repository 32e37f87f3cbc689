// Twenty equal stages in each of N threads (the argument, or one): there is nothing to find.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FIVE(X, p) X(p##a) X(p##b) X(p##c) X(p##d) X(p##e)
#define STAGES(X) FIVE(X, a) FIVE(X, b) FIVE(X, c) FIVE(X, d)
#define DEFINE(name)                                                                               \
    __attribute__((noipa)) void stage_##name(void)                                                 \
    {                                                                                              \
        for (volatile int at = 0; at < 20000; at++) {                                              \
        }                                                                                          \
    }
#define CALL(name) stage_##name();

STAGES(DEFINE)

static void *play(void *unused)
{
    for (;;) {
        STAGES(CALL)
    }
    return unused;
}

int main(int argc, char **argv)
{
    alarm(120);
    for (int more = argc > 1 ? atoi(argv[1]) : 1; more > 1; more--)
        pthread_create(&(pthread_t){0}, NULL, play, NULL);
    puts("ready");
    fflush(stdout);
    play(NULL);
}
