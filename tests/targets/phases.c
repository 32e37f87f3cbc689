/* Works in `parse` until SIGUSR1, and then in `render`. With an argument, a second thread works
 * too. Each call has a new text, as a server's would. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t has_moved_on;

static void move_on(int number)
{
    has_moved_on = number;
}

static void parse(const char *request, int depth)
{
    if (depth > 0)
        parse(request, depth - 1);
    for (volatile int i = 0; depth == 0 && i < 100000; i++) // PARSE
        ;
}

static void render(int width)
{
    for (volatile int i = 0; i < width * 1000; i++) // RENDER
        ;
}

static void *compress(void *unused)
{
    pthread_setname_np(pthread_self(), "zip\033[2J\xe6\x97\xa5");
    for (volatile unsigned i = 0;; i++) // COMPRESS
        ;
    return unused;
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    signal(SIGUSR1, move_on);
    pthread_create(&thread, NULL, argc > 1 && argv[1] ? compress : rest, NULL);
    puts("ready");
    fflush(stdout);
    for (unsigned long number = 0;; number++) {
        char request[64];
        snprintf(request, sizeof request, "request %lu", number);
        if (has_moved_on)
            render(640);
        else
            parse(request, 3);
    }
}
