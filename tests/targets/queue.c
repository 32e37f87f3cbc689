// queue [GIGABYTES]: three threads wait for a mutex that a fourth holds, and a fifth computes.
// With -DLIBRARY it is the library in which the holder sleeps.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef LIBRARY
void fetch(const char *table, int row)
{
    sleep(LIBRARY + row); // FETCH
}
#else
void fetch(const char *table, int row);

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t held;
static volatile double total;

static void *hold(void *table)
{
    pthread_mutex_lock(&cache_lock);
    pthread_barrier_wait(&held);
    fetch(table, 42); // HOLD
    return NULL;
}

static void *queue_up(void *unused)
{
    pthread_mutex_lock(&cache_lock); // QUEUE
    return unused;
}

static void compute(double rate, const char *label)
{
    for (;;)
        total += rate;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    char *table = malloc(16);
    snprintf(table, 16, "orders-%d", 7);
    if (argc > 1)
        *(char *)mmap(NULL, (size_t)atoi(argv[1]) << 30, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) = 1;
    pthread_barrier_init(&held, NULL, 2);
    pthread_create(&thread, NULL, hold, table);
    pthread_barrier_wait(&held);
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, queue_up, NULL);
    puts("ready");
    fflush(stdout);
    compute(0.25, "totals");
}
#endif
