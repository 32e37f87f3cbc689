// One call chain, main > outer > middle (inlined) > inner, that ends in the way argv[1] names.
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static volatile long sink;
static char *volatile escaped;
static int poller;

// Once it has said "ready", a thread never leaves the function that said it.
static inline __attribute__((always_inline)) void ready(void)
{
    sink = write(1, "ready\n", 6);
}

KEEP static void spin(void)
{
    for (ready(); sink >= 0;)
        sink = 1;
}

// A stop would disturb epoll_wait, so this is read asleep, with no frame pointer known.
KEEP static void block(long a, long b, long c, long d, long e, long f, long g, long h)
{
    struct epoll_event events[40];
    ready();
    sink = epoll_wait(poller, events, 40, 600000) + a + b + c + d + e + f + g + h;
}

// Leaves frames behind that a search of the stack would take for callers.
KEEP static void litter(int depth)
{
    if (depth > 0)
        litter(depth - 1);
    sink++;
}

KEEP static void grown(void)
{
    escaped = alloca(200 + sink % 2);
    struct epoll_event event;
    ready();
    sink = epoll_wait(poller, &event, 1, 600000);
}

KEEP static void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        spin();
    sink++;
}

KEEP static void large(void)
{
    char buffer[400000];
    escaped = buffer;
    spin();
    sink++;
}

KEEP static void ask_time(void)
{
    struct timespec now;
    for (ready();;)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

KEEP static void handler(int signal)
{
    spin();
    sink += signal;
}

// With frame pointers, these make the caller's frame its own caller, or give it none.
KEEP static void damage(int cycle)
{
    void *volatile *frame = __builtin_frame_address(0);
    frame[cycle ? 0 : 1] = cycle ? (void *)frame : NULL;
    spin();
    sink++;
}

KEEP __attribute__((cold)) static void complain(void)
{
    spin();
    sink++;
}

KEEP static void mostly_fine(int problem)
{
    if (problem) {
        complain(); // COLD
        sink += problem;
    }
    sink++;
}

// The handler runs on a stack in the heap.
static void use_alternate_stack(void)
{
    stack_t stack = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    sigaltstack(&stack, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
}

static void *nothing(void *argument)
{
    return argument;
}

KEEP static void churn(void)
{
    pthread_t thread;
    for (ready(); pthread_create(&thread, NULL, nothing, NULL) == 0;)
        pthread_join(thread, NULL);
}

KEEP static void inner(const char *mode)
{
    litter(40);
    if (!strcmp(mode, "spin"))
        spin(); // SPIN
    else if (!strcmp(mode, "block"))
        block(sink, sink, sink, sink, sink, sink, sink, sink); // BLOCK
    else if (!strcmp(mode, "alloca"))
        grown();
    else if (!strcmp(mode, "deep"))
        recurse(10000);
    else if (!strcmp(mode, "large"))
        large();
    else if (!strcmp(mode, "vdso"))
        ask_time();
    else if (!strcmp(mode, "signal"))
        raise(SIGUSR1);
    else if (!strcmp(mode, "altstack"))
        raise(SIGUSR2);
    else if (!strcmp(mode, "cold"))
        mostly_fine(sink);
    else if (!strcmp(mode, "churn"))
        churn();
    else
        damage(!strcmp(mode, "cycle"));
    sink++;
}

static inline __attribute__((always_inline)) void middle(const char *mode)
{
    inner(mode); // MIDDLE
    sink++;
}

KEEP static void outer(const char *mode)
{
    middle(mode); // OUTER
    sink++;
}

int main(int argc, char **argv)
{
    poller = epoll_create1(0);
    signal(SIGUSR1, handler);
    use_alternate_stack();
    outer(argv[argc - 1]); // MAIN
    return sink == 0;
}
