// Build: gcc -O2 -g -pthread
// Four threads wait for a mutex. The cause is what its holder is doing.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noipa)) static int refresh_entry(const char *key)
{
    pthread_mutex_lock(&cache_lock); // BLAME
    usleep(5000);                    // BLAME
    pthread_mutex_unlock(&cache_lock);
    return key[0];
}

static void *serve(void *unused)
{
    for (;;) {
        refresh_entry("user:42");
        usleep(50);
    }
    return unused;
}

int main(void)
{
    pthread_t threads[5];
    for (int i = 0; i < 5; i++)
        pthread_create(&threads[i], NULL, serve, NULL);
    puts("ready");
    fflush(stdout);
    pthread_join(threads[0], NULL);
}
