/* Three programs that use almost no CPU and are slow all the same: waiter sleep|disk|lock */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;

static void send_record(FILE *out, long id)
{
    fprintf(out, "record %ld\n", id);
    usleep(20000); /* "be nice to the server" */
}

static void store_record(FILE *out, long id)
{
    rewind(out);
    fprintf(out, "record %ld\n", id);
    fflush(out);
    fsync(fileno(out));
}

static void ask_server(const char *key)
{
    usleep(1000 * strlen(key)); /* stands for a network's delay */
}

static void *serve(void *key)
{
    for (;; usleep(100)) {
        pthread_mutex_lock(&cache_lock);
        ask_server(key);
        pthread_mutex_unlock(&cache_lock);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argv[argc - 1];
    FILE *out = tmpfile();
    for (long id = 0; out && strcmp(mode, "sleep") == 0; id++)
        send_record(out, id);
    for (long id = 0; out && strcmp(mode, "disk") == 0; id++)
        store_record(out, id);
    pthread_t thread;
    for (int i = 0; i < 4; i++)
        pthread_create(&thread, NULL, serve, "user:42");
    return pthread_join(thread, NULL);
}
