// threads MODE: a busy main thread beside others that sleep, come and go, or have odd names.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

__attribute__((noipa)) static void spin_for(double seconds)
{
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while (now.tv_sec - start.tv_sec + (now.tv_nsec - start.tv_nsec) / 1e9 < seconds);
}

static pthread_barrier_t named;

static void *sleeper(void *name)
{
    prctl(PR_SET_NAME, name);
    pthread_barrier_wait(&named);
    for (;;)
        pause();
}

static void *visitor(void *unused)
{
    spin_for(0.02);
    return unused;
}

static void *survivor(void *unused)
{
    spin_for(1e9);
    return unused;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    int sleepers = strcmp(mode, "sleepers") == 0 ? 3 : 0;
    pthread_t thread;
    pthread_barrier_init(&named, NULL, sleepers + 1);
    for (int i = 0; i < sleepers; i++)
        pthread_create(&thread, NULL, sleeper, "a) R (b\n\033[1m\xff");
    pthread_barrier_wait(&named);
    if (strcmp(mode, "protected") == 0)
        prctl(PR_SET_DUMPABLE, 0);
    if (strcmp(mode, "leaderless") == 0)
        pthread_create(&thread, NULL, survivor, NULL);
    spin_for(0.02);
    puts("ready");
    fflush(stdout);
    if (strcmp(mode, "leaderless") == 0)
        pthread_exit(NULL);
    while (strcmp(mode, "visitors") == 0) {
        pthread_create(&thread, NULL, visitor, NULL);
        pthread_join(thread, NULL);
    }
    spin_for(1e9);
}
