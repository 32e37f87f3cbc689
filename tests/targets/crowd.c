// crowd THREADS: more spinning threads than CPUs. A third of them are in one function.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cpu.h"

static pthread_barrier_t all_started;

__attribute__((noipa)) void third(long id)
{
    for (;;)
        IN_FIRST_ARGUMENT("", id);
}

__attribute__((noipa)) void rest(long id)
{
    for (;;)
        IN_FIRST_ARGUMENT("nop", id);
}

static void *work(void *id)
{
    pthread_barrier_wait(&all_started);
    ((long)id % 3 ? rest : third)((long)id);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? atoi(argv[1]) : 1;
    pthread_t thread;
    alarm(60);
    pthread_barrier_init(&all_started, NULL, count + 1);
    for (long id = 0; id < count; id++)
        pthread_create(&thread, NULL, work, (void *)id);
    pthread_barrier_wait(&all_started);
    puts("ready");
    fflush(stdout);
    pthread_join(thread, NULL);
}
