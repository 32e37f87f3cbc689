// blocked MODE: threads in states that decide how they may be read.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cpu.h"

#define KEEP __attribute__((noinline))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static char status[32] = "first";
static char big[1 << 22];
static volatile int sink, ticket = 4711;

KEEP static void in_epoll(int id, const char *text)
{
    struct epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, -1);
    sink = id + text[0];
}

KEEP static void in_condition(int id, const char *text)
{
    pthread_mutex_lock(&lock);
    pthread_cond_wait(&never, &lock);
    sink = id + text[0];
}

KEEP static void in_sleep(int id, const char *text)
{
    sleep(1000);
    sink = id + text[0];
}

KEEP static void *wait_in(void *wait)
{
    ((void (*)(int, const char *))wait)(ticket, status + sink);
    sink++;
    return NULL;
}

KEEP static void spin(int id)
{
    while (sink != id)
        continue;
}

KEEP void spin_on(const char *text)
{
    for (;;)
        IN_FIRST_ARGUMENT("", text);
}

static void on_term(int number)
{
    _exit(number);
}

KEEP static void spin_under_large_frame(void)
{
    volatile char room[200000];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
    spin(ticket);
    sink = room[0];
}

KEEP static void stream(int fd)
{
    while (write(fd, big, sizeof big) == sizeof big)
        continue;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    void (*waits[])(int, const char *) = {in_epoll, in_condition, in_sleep};
    pthread_t thread;
    for (int i = 0; strcmp(mode, "waits") == 0 && i < 3; i++)
        pthread_create(&thread, NULL, wait_in, waits[i]);
    sigset_t all;
    sigfillset(&all);
    if (strcmp(mode, "waiter-blocks-signals") == 0)
        pthread_sigmask(SIG_BLOCK, &all, NULL);
    if (strncmp(mode, "waiter", 6) == 0)
        pthread_create(&thread, NULL, wait_in, in_epoll);
    if (strcmp(mode, "handles-term") == 0) {
        signal(SIGTERM, on_term);
        pthread_create(&thread, NULL, wait_in, in_condition);
    }
    usleep(50000);
    puts("ready");
    fflush(stdout);
    if (strcmp(mode, "waits") == 0)
        for (int n = 0;; n++, usleep(20000))
            status[0] = 'a' + n % 26;
    if (strncmp(mode, "waiter", 6) == 0 || strcmp(mode, "handles-term") == 0)
        spin_on(status);
    if (strcmp(mode, "large-frame") == 0)
        spin_under_large_frame();
    while (strcmp(mode, "kernel") == 0)
        sink = syscall(SYS_getrandom, big, sizeof big, 0); /* not the vdso's */
    if (strcmp(mode, "stream") == 0)
        stream(STDERR_FILENO);
    else
        spin(ticket);
    return 1;
}
