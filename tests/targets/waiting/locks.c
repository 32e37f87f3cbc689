/* locks MODE: two threads take two locks in opposite orders, or one holds a lock for long. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_rwlock_t accounts = PTHREAD_RWLOCK_INITIALIZER, ledger = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t both_hold;
static const char *mode;

static void *transfer(void *first)
{
    pthread_rwlock_t *second = first == &accounts ? &ledger : &accounts;
    if (strcmp(mode, "writers") == 0)
        pthread_rwlock_wrlock(first);
    else
        pthread_rwlock_rdlock(first);
    pthread_barrier_wait(&both_hold);
    if (first == &accounts) {
        puts("ready");
        fflush(stdout);
        if (strcmp(mode, "long") == 0)
            sleep(1000);
    }
    pthread_rwlock_wrlock(second); // STUCK
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[2];
    mode = argv[1];
    pthread_barrier_init(&both_hold, NULL, 2);
    pthread_create(&threads[0], NULL, transfer, &accounts);
    pthread_create(&threads[1], NULL, transfer, &ledger);
    return pthread_join(threads[0], NULL);
}
