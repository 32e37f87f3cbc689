// Build: gcc -O2 -g -pthread
// Thirty-two idle workers are on every pause and are not the problem. The
// problem uses no CPU: a sleep after every record.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;

static void *worker(void *unused)
{
    pthread_mutex_lock(&lock);
    for (;;)
        pthread_cond_wait(&work_arrived, &lock);
    return unused;
}

__attribute__((noipa)) static int store_record(const char *table, int id)
{
    usleep(2000); // BLAME
    return table[0] + id;
}

int main(void)
{
    for (int i = 0; i < 32; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, NULL);
    }
    puts("ready");
    fflush(stdout);
    for (int id = 0;; id++)
        store_record("orders", id);
}
