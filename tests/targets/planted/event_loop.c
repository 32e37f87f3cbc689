// Build: gcc -O2 -g -pthread
// A loop that mostly waits for events, a housekeeping timer and a heartbeat. None of that waiting
// is the problem: the handler rebuilds a table for every event.
#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

static volatile double table[4096];

static void *housekeeping(void *unused)
{
    for (;;)
        usleep(200000);
    return unused;
}

static void *heartbeat(void *unused)
{
    for (;;)
        usleep(5000);
    return unused;
}

__attribute__((noipa)) static void build_table(int passes)
{
    for (int i = 0; i < passes * 4096; i++)             // BLAME
        table[i % 4096] = table[i % 4096] / 3 + i / 7.; // BLAME
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, housekeeping, NULL);
    pthread_create(&thread, NULL, heartbeat, NULL);
    int events = epoll_create1(0);
    puts("ready");
    fflush(stdout);
    for (;;) {
        struct epoll_event event;
        epoll_wait(events, &event, 1, 3);
        build_table(500); // BLAME
    }
}
